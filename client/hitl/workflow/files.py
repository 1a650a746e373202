"""Saving and restoring the run's files where git allows it, and saying so where it does not."""

import asyncio
from pathlib import Path

from hitl.cli.output import tell
from hitl.errors import Aborted
from hitl.workflow.snapshots import GitError, Snapshots, work_tree_of


class Files:
    def __init__(self, folder: Path, scratch: Path, run_id: str) -> None:
        top = work_tree_of(folder)
        self._snapshots = Snapshots(top, scratch / "index", run_id) if top else None

    async def snapshot(self) -> str | None:
        try:
            return await asyncio.to_thread(self._snapshots.take) if self._snapshots else None
        except GitError as error:
            tell(f"warning: this checkpoint has no snapshot of the files: {error}")
            return None

    async def restore(self, commit: str | None) -> None:
        if self._snapshots is None or commit is None:
            why = "this checkpoint has no snapshot" if self._snapshots else "git does not keep this folder"
            tell(f"the files were not rolled back: {why}")
            return
        try:
            saved = await asyncio.to_thread(self._snapshots.save_before_restoring, commit)
            tell(f"the files as they were before the rollback are in {saved}")
            await asyncio.to_thread(self._snapshots.restore, commit, saved)
        except GitError as error:
            raise Aborted("halted", f"the files could not be rolled back: {error}") from None
        tell(f"rolled the files back to {commit[:12]}")

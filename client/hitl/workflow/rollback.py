"""Saving and restoring the run's files where git allows it, and saying so where it does not."""

import asyncio
from pathlib import Path

from hitl.cli.output import tell
from hitl.errors import Aborted, HitlError
from hitl.tasks import AsyncTask
from hitl.workflow.git_snapshots import GitError, Snapshots, work_tree_of


class FileRollback:
    def __init__(self, folder: Path, scratch: Path, run_id: str) -> None:
        top = work_tree_of(folder)
        self._snapshots = Snapshots(top, scratch / "index", run_id) if top else None

    async def snapshot(self) -> str | None:
        try:
            return await asyncio.to_thread(self._snapshots.take) if self._snapshots else None
        except GitError as error:
            tell(f"warning: this checkpoint has no snapshot of the files: {error}")
            return None

    async def restore(self, commit: str | None, task: AsyncTask) -> None:
        """Restores a snapshot. A failure is reported to the person who asked for the rollback."""
        if self._snapshots is None or commit is None:
            why = "this checkpoint has no snapshot" if self._snapshots else "git does not keep this folder"
            tell(f"the files were not rolled back: {why}")
            await _report(task, f"The files were not rolled back: {why}.")
            return
        try:
            saved = await asyncio.to_thread(self._snapshots.save_before_restoring, commit)
            tell(f"the files as they were before the rollback are in {saved}")
            await asyncio.to_thread(self._snapshots.restore, commit, saved)
        except GitError as error:
            await _report(task, f"The files could not be rolled back: {error}")
            raise Aborted("halted", f"the files could not be rolled back: {error}") from None
        tell(f"rolled the files back to {commit[:12]}")


async def _report(task: AsyncTask, failure: str) -> None:
    try:
        await task.rollback_failed(failure)
    except HitlError as error:
        tell(f"warning: this could not be said in Slack: {error}")

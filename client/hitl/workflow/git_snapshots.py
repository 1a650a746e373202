"""Snapshots of a git work tree, made through an index of our own so that the user's is never touched."""

import os
import re
import subprocess
from pathlib import Path

from hitl._http.base_client import child_environment

_IDENTITY = {
    f"GIT_{role}_{part}": value
    for role in ("AUTHOR", "COMMITTER")
    for part, value in (("NAME", "hitl"), ("EMAIL", "hitl@localhost"))
}
_SETTINGS = (
    "core.autocrlf=false",
    "core.safecrlf=false",
    "core.splitIndex=false",
    "core.hooksPath=/dev/null",
)


class GitError(Exception):
    """Its message is git's own."""


def _git(
    folder: Path, *args: str, index: Path | None = None, stdin: bytes = b"", ok_codes: tuple[int, ...] = (0,)
) -> bytes:
    settings = [word for setting in _SETTINGS for word in ("-c", setting)]
    try:
        ended = subprocess.run(
            ["git", *settings, *args],
            cwd=folder,
            env=child_environment() | _IDENTITY | ({"GIT_INDEX_FILE": str(index)} if index else {}),
            input=stdin,
            capture_output=True,
            # Ctrl-C must not leave a restore half done.
            start_new_session=True,
        )
    except OSError as error:
        raise GitError(str(error)) from None
    if ended.returncode not in ok_codes:
        raise GitError(ended.stderr.decode(errors="replace").strip())
    return ended.stdout


def work_tree_of(folder: Path) -> Path | None:
    """Returns the root of the folder's git work tree, or None if there is none or git ignores the folder."""
    try:
        top = Path(os.fsdecode(_git(folder, "rev-parse", "--show-toplevel").removesuffix(b"\n")))
        is_ignored = not top.samefile(folder) and _git(folder, "check-ignore", ".", ok_codes=(0, 1))
    except GitError:
        return None
    return None if is_ignored else top


class Snapshots:
    def __init__(self, top: Path, index: Path, run_id: str) -> None:
        self._top = top
        self._index = index
        self._refs = f"refs/hitl/{run_id[:12]}"
        self._commit_of_tree: dict[str, str] = {}

    def take(self) -> str:
        """The commit that holds the files as they are now."""
        if not self._index.exists():
            # Files that are tracked in spite of an ignore rule belong in it too.
            tracked = _git(self._top, "ls-files", "--stage", "-z")
            self._git("update-index", "-z", "--index-info", stdin=tracked)
        self._git("add", "-A")
        tree = self._git("write-tree").decode().strip()
        if tree not in self._commit_of_tree:
            commit = self._git("commit-tree", "--no-gpg-sign", "-m", "hitl snapshot", tree).decode().strip()
            self._git("update-ref", self._ref(commit), commit)
            self._commit_of_tree[tree] = commit
        return self._commit_of_tree[tree]

    def save_before_restoring(self, commit: str) -> str:
        """Returns the ref of a new snapshot, which includes ignored files that `commit` would overwrite."""
        if not re.fullmatch("[0-9a-f]{40,64}", commit):
            raise GitError(f"{commit!r:.80} is not a snapshot")
        missing = self._only_in(commit, self.take()).split(b"\0")[:-1]
        in_the_way = {path for name in missing if (path := self._obstacle(Path(os.fsdecode(name))))}
        if in_the_way:
            add = ("--literal-pathspecs", "add", "--force", "--pathspec-from-file=-", "--pathspec-file-nul")
            self._git(*add, stdin=b"\0".join(map(os.fsencode, in_the_way)))
        return self._ref(self.take())

    def restore(self, commit: str, saved: str) -> None:
        self._git("read-tree", "--reset", "-u", commit)
        # An ignored file such as .env is in no snapshot, but probably existed then, so put it back.
        removed = self._only_in(saved, commit)
        if ignored := self._git(
            "check-ignore", "--no-index", "-z", "--stdin", stdin=removed, ok_codes=(0, 1)
        ):
            self._git("read-tree", saved)
            self._git("checkout-index", "-z", "--stdin", stdin=ignored)
            self._git("read-tree", commit)

    def _only_in(self, commit: str, other: str) -> bytes:
        return self._git("diff-tree", "-r", "-z", "--name-only", "--diff-filter=D", commit, other)

    def _obstacle(self, path: Path) -> Path | None:
        """Returns the existing path that restoring this one would overwrite: itself, or a file in a parent's
        place.
        """
        for parent in reversed(path.parents[:-1]):
            if (self._top / parent).is_symlink() or (self._top / parent).is_file():
                return parent
        return path if os.path.lexists(self._top / path) else None

    def _ref(self, commit: str) -> str:
        return f"{self._refs}/{commit[:12]}"

    def _git(self, *args: str, stdin: bytes = b"", ok_codes: tuple[int, ...] = (0,)) -> bytes:
        return _git(self._top, *args, index=self._index, stdin=stdin, ok_codes=ok_codes)

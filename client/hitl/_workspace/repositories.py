"""Finds git repositories, and asks git about them."""

import os


def repository_of(folder: str) -> str | None:
    while not os.path.lexists(os.path.join(folder, ".git")):
        if folder == (parent := os.path.dirname(folder)):
            return None
        folder = parent
    return folder


def is_in_git_folder(real: str) -> bool:
    """Whether it is among a repository's own files, which need not be in a folder named `.git`."""
    while not _has(real, ".git"):
        if _has(real, "HEAD") and (_has(real, "objects") or _has(real, "refs") or _has(real, "commondir")):
            return True
        if real == (parent := os.path.dirname(real)):
            break
        real = parent
    return False


def git_output(folder: str, *arguments: str, timeout: float) -> list[str]:
    """The entries that a command with `-z` prints. It raises `OSError` if git fails."""
    # Few calls need it, and the hook starts for every call.
    import subprocess

    # The file system monitor is a program that the repository's settings name.
    command = ["git", "-c", "core.fsmonitor=", "-C", folder, *arguments]
    try:
        done = subprocess.run(
            command, stdin=subprocess.DEVNULL, capture_output=True, check=True, timeout=timeout
        )
    except subprocess.SubprocessError as error:
        raise OSError(error) from None
    return os.fsdecode(done.stdout).split("\0")[:-1]


def _has(folder: str, name: str) -> bool:
    return os.path.lexists(os.path.join(folder, name))

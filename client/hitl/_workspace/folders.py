"""Looks into the workspace's folders, within one budget of entries and time."""

import os
import re
import time
from collections.abc import Callable, Iterator
from fnmatch import fnmatchcase

from hitl._workspace.repositories import git_output, repository_of
from hitl.shared.secret_files import FileSet, is_secret, is_source

MAX_ENTRIES = 50_000
MAX_MATCHES = 500
MAX_SECONDS = 1.0
_MAX_NPMRC = 10_000
_MAX_GIT_CONFIG = 1_000_000
_LOGIN_IN_GIT_CONFIG = re.compile(rb"https?://[^/\s]*@|extraheader|password|token|smtppass", re.IGNORECASE)
_RIPGREP_IGNORE_FILES = (".ignore", ".rgignore")


class TooMuchWork(OSError):
    """Like a folder that cannot be read, it leaves the answer unknown."""


class Folders:
    def __init__(self, root: str) -> None:
        self._root = root
        self._entries_left = MAX_ENTRIES
        self._deadline = time.monotonic() + MAX_SECONDS
        self._ignored_in: dict[str, set[str]] = {}

    def contains(self, real: str) -> bool:
        return real == self._root or real.startswith(self._root + "/")

    def matches(self, directory: str, glob: str) -> list[str]:
        """What the shell puts in place of a glob. Case is ignored, since some shells are set to ignore it."""
        found = [""]
        for position, segment in enumerate(glob.split("/")):
            prefixes = [each + "/" for each in found] if position else found
            if "*" not in segment and "?" not in segment:
                found = [prefix + segment for prefix in prefixes]
                continue
            found = [
                prefix + entry.name
                for prefix in prefixes
                for entry in self._entries(os.path.join(directory, prefix))
                if fnmatchcase(entry.name.lower(), segment.lower())
                and (segment.startswith(".") or not entry.name.startswith("."))
            ]
            if len(found) > MAX_MATCHES:
                raise TooMuchWork
        return sorted(each for each in found if os.path.lexists(os.path.join(directory, each)))

    def has_no_secrets(self, real: str, files: FileSet) -> bool:
        if not os.path.isdir(real):
            return not self._is_secret(real)
        if files == FileSet.TRACKED:
            return self._tracks_no_secrets(real)
        if files == FileSet.ALL:
            return not any(map(self._may_leak, self._files(real, lambda _: False, git_folders=True)))
        if files == FileSet.SOURCE:
            ignored = self._ignored(real)
            found = self._files(real, lambda each: each.path in ignored and each.is_dir())
            return not any(is_source(each.name) and self._is_secret(each.path) for each in found)
        if any(map(_overrides_git, _with_parents(real))):
            return False
        if files == FileSet.NOT_HIDDEN:
            # In a repository, a line such as `!.env` in `.gitignore` makes ripgrep search a hidden file.
            if repository_of(real):
                return False
            found = self._files(
                real, lambda each: each.name[0] == "." and each.name not in _RIPGREP_IGNORE_FILES
            )
        else:
            ignored = self._ignored(real)
            found = self._files(
                real, lambda each: each.path in ignored and each.name not in _RIPGREP_IGNORE_FILES
            )
        return not any(
            self._is_secret(each.path)
            or (each.name in _RIPGREP_IGNORE_FILES and _overrides_git(os.path.dirname(each.path)))
            for each in found
        )

    def _is_secret(self, path: str) -> bool:
        return is_secret(path[len(self._root) + 1 :]) and not _is_npmrc_without_login(path)

    def _may_leak(self, entry: os.DirEntry[str]) -> bool:
        """`grep -R` follows links, so a link counts unless it leads to an ordinary file in the project."""
        if entry.name == ".git":
            return _has_login(os.path.join(entry.path, "config"))
        if entry.is_symlink():
            real = os.path.realpath(entry.path)
            if not self.contains(real) or os.path.isdir(real) or self._is_secret(real):
                return True
        return self._is_secret(entry.path)

    def _files(
        self, folder: str, skip: Callable[[os.DirEntry[str]], bool], git_folders: bool = False
    ) -> Iterator[os.DirEntry[str]]:
        """It never enters a `.git`. With `git_folders`, it gives each one as if it were a file."""
        folders = [folder]
        while folders:
            for entry in self._entries(folders.pop()):
                if (entry.name == ".git" and not git_folders) or skip(entry):
                    continue
                if entry.name != ".git" and entry.is_dir(follow_symlinks=False):
                    folders.append(entry.path)
                else:
                    yield entry

    def _entries(self, folder: str) -> Iterator[os.DirEntry[str]]:
        if not os.path.isdir(folder):
            return
        with os.scandir(folder) as entries:
            for entry in entries:
                self._entries_left -= 1
                if self._entries_left < 0 or time.monotonic() > self._deadline:
                    raise TooMuchWork
                yield entry

    def _ignored(self, folder: str) -> set[str]:
        """It is kept, because one search may ask about several sets of files, and git is a process."""
        if repository_of(folder) is None:
            return set()
        if folder not in self._ignored_in:
            names = self._git_files(folder, "--others", "--ignored", "--exclude-standard", "--directory")
            self._ignored_in[folder] = {os.path.join(folder, name.rstrip("/")) for name in names}
        return self._ignored_in[folder]

    def _tracks_no_secrets(self, folder: str) -> bool:
        if (repository := repository_of(folder)) is None:
            return True
        if not self.contains(repository):
            return False
        try:
            # After `git rm --cached .env`, the file is gone from the index, but `git diff HEAD` shows it.
            names = self._git_files(repository, "--with-tree=HEAD")
        except OSError:
            # A new repository has no commit yet.
            names = self._git_files(repository)
        return len(names) <= MAX_ENTRIES and not any(
            self._is_secret(f"{repository}/{each}") for each in names
        )

    def _git_files(self, folder: str, *options: str) -> list[str]:
        return git_output(folder, "ls-files", "-z", *options, timeout=self._deadline - time.monotonic())


def _with_parents(folder: str) -> Iterator[str]:
    yield folder
    while folder != (parent := os.path.dirname(folder)):
        yield (folder := parent)


def _overrides_git(folder: str) -> bool:
    """A line such as `!.env` in ripgrep's own ignore files makes it search what git ignores."""
    for name in _RIPGREP_IGNORE_FILES:
        if os.path.isfile(path := os.path.join(folder, name)):
            with open(path, "rb") as file:
                if any(line.startswith(b"!") for line in file):
                    return True
    return False


def _is_npmrc_without_login(path: str) -> bool:
    """Many projects commit one with only settings, which would otherwise stop every search of them."""
    if os.path.basename(path) != ".npmrc" or not os.path.isfile(path):
        return False
    with open(path, "rb") as file:
        text = file.read(_MAX_NPMRC).lower()
    return len(text) < _MAX_NPMRC and not any(each in text for each in (b"_auth", b"_password", b"key", b"@"))


def _has_login(git_config: str) -> bool:
    if not os.path.isfile(git_config):
        return False
    with open(git_config, "rb") as file:
        text = file.read(_MAX_GIT_CONFIG)
    return len(text) == _MAX_GIT_CONFIG or bool(_LOGIN_IN_GIT_CONFIG.search(text))

"""Reading and writing files that another process may be using."""

import os
import shutil
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from hitl._http.request_calls import nonce
from hitl.shared.constants import MAX_CALL_BYTES


class UnusableFile(Exception):
    """The file cannot be used as it is. The message is logged after the file's name."""


class FileVersion(NamedTuple):
    inode: int
    size: int
    modified: int
    # The change time, so that fixing a file's permissions counts as a change.
    touched: int


def version_of(path: Path) -> FileVersion | None:
    try:
        found = path.lstat()
    except FileNotFoundError:
        return None
    return FileVersion(found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns)


def read_prefix(path: Path, characters: int) -> str:
    try:
        mode = path.lstat().st_mode
        # Opening a named pipe would wait for ever.
        if not stat.S_ISREG(mode):
            raise UnusableFile("is a symbolic link" if stat.S_ISLNK(mode) else "is not a regular file")
        with path.open(encoding="utf-8-sig") as file:
            return file.read(characters)
    except FileNotFoundError:
        raise UnusableFile("is missing") from None
    except OSError as error:
        raise UnusableFile(f"cannot be read: {error.strerror}") from None
    except UnicodeDecodeError:
        raise UnusableFile("is not UTF-8; save it as UTF-8") from None


def read_text_file(path: Path, limit: int = MAX_CALL_BYTES) -> str:
    text = read_prefix(path, limit + 1)
    if len(text) > limit:
        raise UnusableFile(f"is over the limit of {limit:,} characters")
    return text


@contextmanager
def temporary_replacement(path: Path, text: str) -> Iterator[Path]:
    """Writes the text to a temporary file beside `path`, which the caller can rename over it."""
    draft = path.with_name(f".{nonce()}.tmp")
    try:
        with draft.open("x", encoding="utf-8", errors="backslashreplace") as file:
            with suppress(FileNotFoundError):
                shutil.copymode(path, draft)
            file.write(text)
            file.flush()
            os.fsync(file.fileno())
        yield draft
    finally:
        draft.unlink(missing_ok=True)


def write_atomically(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with temporary_replacement(path, text) as draft:
        draft.replace(path)


class Watcher:
    """Tells which of a folder's files have stopped changing."""

    def __init__(self, folder: Path, *suffixes: str) -> None:
        self._folder = folder
        self._suffixes = suffixes
        self._before: dict[str, FileVersion] = {}
        self._latest: dict[str, FileVersion] = {}
        self._ignored: set[str] = set()

    def poll(self) -> list[tuple[Path, FileVersion]]:
        """Returns the files that have not changed since the last poll, sorted by name."""
        try:
            paths = list(self._folder.iterdir())
        except FileNotFoundError:
            paths = []
        # Editors keep their locks and drafts in hidden files.
        wanted = (
            each for each in paths if each.name.lower().endswith(self._suffixes) and each.name[0] != "."
        )
        found = {each.name: version for each in wanted if (version := version_of(each))}
        self._before, self._latest = self._latest, found
        steady = {name for name, version in found.items() if self._before.get(name) == version}
        self._ignored &= steady
        return [(self._folder / name, found[name]) for name in sorted(steady - self._ignored)]

    def ignore_until_changed(self, path: Path) -> None:
        """Leaves the file out of later polls until it changes."""
        self._ignored.add(path.name)

    def is_gone(self, name: str) -> bool:
        """Whether two polls in a row missed the file. Some programs save by deleting and writing again."""
        return name not in self._latest and name not in self._before

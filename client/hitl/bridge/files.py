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


class Unusable(Exception):
    """The file cannot be acted on as it is. The message follows its name."""


class Version(NamedTuple):
    inode: int
    size: int
    modified: int
    # Moves with its permissions too, so that mending those counts as a change.
    touched: int


def version_of(path: Path) -> Version | None:
    try:
        found = path.lstat()
    except FileNotFoundError:
        return None
    return Version(found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns)


def read_start(path: Path, characters: int) -> str:
    try:
        mode = path.lstat().st_mode
        # Opening a named pipe would wait for ever.
        if not stat.S_ISREG(mode):
            raise Unusable("is a symbolic link" if stat.S_ISLNK(mode) else "is not a regular file")
        with path.open(encoding="utf-8-sig") as file:
            return file.read(characters)
    except FileNotFoundError:
        raise Unusable("is missing") from None
    except OSError as error:
        raise Unusable(f"cannot be read: {error.strerror}") from None
    except UnicodeDecodeError:
        raise Unusable("is not UTF-8; save it as UTF-8") from None


def read_whole(path: Path, most: int = MAX_CALL_BYTES) -> str:
    text = read_start(path, most + 1)
    if len(text) > most:
        raise Unusable(f"is over the limit of {most:,} characters")
    return text


@contextmanager
def draft_of(path: Path, text: str) -> Iterator[Path]:
    """A finished file beside `path`, ready to replace it."""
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
    with draft_of(path, text) as draft:
        draft.replace(path)


class Watcher:
    """Tells which of a folder's files have stopped changing."""

    def __init__(self, folder: Path, *suffixes: str) -> None:
        self._folder = folder
        self._suffixes = suffixes
        self._before: dict[str, Version] = {}
        self._latest: dict[str, Version] = {}
        self._set_aside: set[str] = set()

    def look(self) -> list[tuple[Path, Version]]:
        """In name order, those that are as they were at the last look."""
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
        self._set_aside &= steady
        return [(self._folder / name, found[name]) for name in sorted(steady - self._set_aside)]

    def set_aside(self, path: Path) -> None:
        """Until it changes."""
        self._set_aside.add(path.name)

    def is_gone(self, name: str) -> bool:
        """For two looks running, since some programs save by deleting and writing again."""
        return name not in self._latest and name not in self._before

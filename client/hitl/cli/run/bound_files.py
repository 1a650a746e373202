"""The files that a command depends on, hashed so that an approval covers their content too."""

import hashlib
import json
import os
import shlex
import shutil
import stat
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from hitl.cli.output import tell
from hitl.cli.run.named_paths import MAX_PATH_LENGTH, mentioned_files, mentioned_programs, named_paths
from hitl.errors import Refused
from hitl.shared.constants import Code

# Limits for a folder among the arguments, which could be a whole disk. --bind lifts them.
MAX_FOLDER_ENTRIES = 50_000
MAX_FOLDER_BYTES = 2 << 30
_BYTES_WORTH_A_NOTICE = 1 << 30


@dataclass(frozen=True)
class _Entry:
    """A file, a folder or a broken link. `status` is that of a link's target."""

    path: Path
    status: os.stat_result
    link: str | None

    @property
    def version(self) -> tuple[int, ...]:
        """Changes with every write. Unlike the modification time, the change time cannot be set back."""
        return self.status.st_ino, self.status.st_size, self.status.st_mtime_ns, self.status.st_ctime_ns


class BoundFiles:
    """Hashes the command's program, the paths among its arguments, and those in `bind`."""

    def __init__(
        self,
        command: Sequence[str],
        bind: Sequence[str],
        no_bind: Sequence[str],
        input_text: str | None = None,
    ) -> None:
        self._command = command
        self._input_text = input_text
        self._bind = bind
        self._excluded = {_canonical_path(Path(path)) for path in no_bind}
        self._own_output = _identities(1, 2)
        self._own_input = _identities(0)
        for path in bind:
            if _canonical_path(Path(path)) in self._excluded:
                raise Refused(Code.INVALID, f"{path} is given to both --bind and --no-bind")
            if not self._entry(Path(path)):
                raise Refused(Code.INVALID, f"--bind {path}: there is no such file or folder")
        listed = self._scan_listed()
        self._hashes = _hash_all(self._scan_programs() | listed)
        self.descriptions = [_describe(name, self._hashes[name]) for name in listed]

    def change(self) -> str | None:
        """Describes the first change since the files were hashed, or returns None."""
        try:
            scanned = self._scan()
            hashes = _hash_all(scanned)
            # Compare timestamps too, because a file could be rewritten while a later, large one is hashed.
            return _difference(self._hashes, hashes) or _difference(
                _versions(scanned), _versions(self._scan())
            )
        except Refused as refusal:
            return refusal.message

    def _scan(self) -> dict[str, list[_Entry]]:
        return self._scan_programs() | self._scan_listed()

    def _scan_listed(self) -> dict[str, list[_Entry]]:
        program = shutil.which(self._command[0]) or self._command[0]
        # A lone slash is a separator, as in `tr / _`, or the whole machine, which never stays the same.
        named = [name for name in named_paths(self._command) if name.strip("/")]
        mentioned = self._mentioned(mentioned_files)
        return self._scan_paths([*self._bind, program, *named, *mentioned])

    def _scan_programs(self) -> dict[str, list[_Entry]]:
        """These are checked but not listed on the card, since most are only words, such as `test`."""
        return self._scan_paths(self._mentioned(mentioned_programs))

    def _mentioned(self, find: Callable[[Sequence[str], str | None], Iterator[str]]) -> list[str]:
        """What `find` gives, except for anything inside a folder that --no-bind names."""
        paths = find(self._command, self._input_text)
        return [path for path in paths if self._excluded.isdisjoint(_canonical_path(Path(path)).parents)]

    def _scan_paths(self, names: list[str]) -> dict[str, list[_Entry]]:
        """For each path that exists: its own entry, and then those of everything inside it."""
        scanned: dict[str, list[_Entry]] = {}
        seen = set(self._excluded)
        for name in dict.fromkeys(names):
            entry = self._entry(Path(name)) if 0 < len(name) <= MAX_PATH_LENGTH else None
            if entry is None or (place := _canonical_path(entry.path)) in seen:
                continue
            seen.add(place)
            mode = entry.status.st_mode
            if name.startswith(("/dev/", "/proc/")) and _identity(entry.status) in self._own_input:
                continue
            if stat.S_ISFIFO(mode):
                raise Refused(
                    Code.INVALID,
                    f"{name} is a pipe, whose content cannot be checked. Save it in a file, "
                    f"or give --no-bind {shlex.quote(name)}",
                )
            if stat.S_ISDIR(mode):
                scanned[name] = self._folder(name, entry)
            elif stat.S_ISREG(mode) or stat.S_ISLNK(mode):
                scanned[name] = [entry]
        return scanned

    def _folder(self, name: str, top: _Entry) -> list[_Entry]:
        entries, to_visit, size = [top], [top], 0
        # Links can lead to one folder twice, or in a circle.
        visited = {_identity(top.status)}
        while to_visit:
            folder = to_visit.pop().path
            real_folder = Path(os.path.realpath(folder))
            try:
                names = sorted(os.listdir(folder))  # noqa: PTH208
            except OSError:
                continue
            for each in names:
                if self._excluded and real_folder / each in self._excluded:
                    continue
                if not (entry := self._entry(folder / each)):
                    continue
                entries.append(entry)
                size += entry.status.st_size
                if name not in self._bind and (len(entries) > MAX_FOLDER_ENTRIES or size > MAX_FOLDER_BYTES):
                    raise Refused(
                        Code.TOO_LARGE,
                        f"the folder {name} holds over {MAX_FOLDER_ENTRIES:,} entries or "
                        f"{MAX_FOLDER_BYTES >> 30} GiB. Give --bind {shlex.quote(name)} to check it all the "
                        "same, or --no-bind to leave it, or a part of it, out",
                    )
                if stat.S_ISDIR(entry.status.st_mode) and _identity(entry.status) not in visited:
                    visited.add(_identity(entry.status))
                    to_visit.append(entry)
        return entries

    def _entry(self, path: Path) -> _Entry | None:
        try:
            status = path.lstat()
            link = str(path.readlink()) if stat.S_ISLNK(status.st_mode) else None
        except (OSError, ValueError):
            return None
        if link:
            with suppress(OSError):
                status = path.stat()
        # Skip the file that this process's own output is redirected to, since it always changes.
        return None if _identity(status) in self._own_output else _Entry(path, status, link)


def _canonical_path(path: Path) -> Path:
    """Resolves links in the parent folders only, because a link and its target are separate entries."""
    if path.name in ("", ".."):
        return Path(os.path.realpath(path))
    return Path(os.path.realpath(path.parent), path.name)


def _identity(status: os.stat_result) -> tuple[int, int]:
    return status.st_dev, status.st_ino


def _identities(*descriptors: int) -> set[tuple[int, int]]:
    found = set()
    for descriptor in descriptors:
        with suppress(OSError):
            found.add(_identity(os.fstat(descriptor)))
    return found


def _hash_all(scanned: dict[str, list[_Entry]]) -> dict[str, dict[str, str]]:
    size = sum(each.status.st_size for entries in scanned.values() for each in entries)
    if size > _BYTES_WORTH_A_NOTICE:
        tell(f"hashing {size / (1 << 30):,.1f} GiB of files; --no-bind leaves one out")
    return {name: {str(each.path): _hash(each) for each in entries} for name, entries in scanned.items()}


def _versions(scanned: dict[str, list[_Entry]]) -> dict[str, dict[str, str]]:
    return {
        name: {str(each.path): str(each.version) for each in entries if stat.S_ISREG(each.status.st_mode)}
        for name, entries in scanned.items()
    }


def _hash(entry: _Entry) -> str:
    """Describes an entry's content for the card. Different content gives a different description."""
    mode = entry.status.st_mode
    link = f"a link to {entry.link}, " if entry.link else ""
    if stat.S_ISDIR(mode) and os.access(entry.path, os.R_OK | os.X_OK):
        return f"{link}a folder"
    if not (stat.S_ISREG(mode) or stat.S_ISDIR(mode)):
        return f"{link}no content"
    try:
        with entry.path.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256").hexdigest()
    except OSError:
        # The command may have rights that this process lacks, as under sudo.
        return f"{link}unreadable, so known only by its last change, at {entry.status.st_ctime_ns} ns"
    return f"{link}{entry.status.st_size:,} bytes, sha256 {digest}"


def _describe(name: str, hashes: dict[str, str]) -> str:
    (top, own), *inside = hashes.items()
    if not inside:
        return f"{name} ({own})"
    listing = json.dumps([[path.removeprefix(top), text] for path, text in inside])
    count = "1 entry" if len(inside) == 1 else f"{len(inside):,} entries"
    return f"{name} ({own} with {count}, sha256 {hashlib.sha256(listing.encode()).hexdigest()})"


def _difference(before: dict[str, dict[str, str]], after: dict[str, dict[str, str]]) -> str | None:
    for name in before | after:
        old, new = before.get(name, {}), after.get(name, {})
        for path in old | new:
            if path not in new:
                return f"{path} has been removed"
            if path not in old:
                return f"{path} has appeared"
            if old[path] != new[path]:
                return f"{path} has changed"
    return None

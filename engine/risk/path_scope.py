"""Comparing paths as text. The server never sees the caller's files, so links are not followed."""

import posixpath
from collections.abc import Iterable
from fnmatch import fnmatchcase
from typing import Any

_TEMPORARY_ROOTS = ("/tmp/", "/var/tmp/", "tmp/", "temp/", ".tmp/")
_TEMPORARY_FOLDERS = {"__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache"}
_TEMPORARY_ENDINGS = (".tmp", ".temp", ".swp", ".pyc")
# Only at the start of a path, and no wildcard or folder in scope stands for them.
_WAYS_OUT = ("..", "/")
# A step is about one comparison of a short name with a wildcard, so this is about a second.
_MAX_STEPS = 3_000_000
_MAX_PARTS = 5000

Segments = tuple[str, ...]


def _segments(path: str) -> Segments:
    """The first is "/" for a path that does not start in the working directory."""
    normal = posixpath.normpath(path.replace("\\", "/"))
    parts = tuple(part for part in normal.split("/") if part not in ("", "."))
    rooted = normal.startswith(("/", "~", "$")) or normal[1:2] == ":"
    return ("/", *parts) if rooted else parts


def is_glob(pattern: str) -> bool:
    return "*" in pattern or "?" in pattern


def outside(paths: Iterable[str], scope: list[str]) -> list[str]:
    """The paths that are neither an entry of the scope nor under one."""
    entries = dict.fromkeys(map(_segments, scope))
    plain = _Tree(entries)
    globs = _Globs(entry for entry in entries if any(map(is_glob, entry)))
    return [path for path in paths if not (plain.holds(parts := _segments(path)) or globs.hold(parts))]


class _Tree:
    """Entries taken literally."""

    def __init__(self, entries: Iterable[Segments]) -> None:
        self._root: dict[str | None, Any] = {}
        for entry in entries:
            node = self._root
            for segment in entry:
                node = node.setdefault(segment, {})
            node[None] = None

    def holds(self, path: Segments) -> bool:
        node = self._root
        for segment in path:
            if None in node and segment not in _WAYS_OUT:
                return True
            if segment not in node:
                return False
            node = node[segment]
        return None in node


class _Globs:
    """`*` and `?` stay within a segment, `**` spans any number, and brackets are literal.

    All are followed at once: each part of each glob has a bit, which is set while that part is next to match.
    Past either limit they hold less than they might, so that a person is asked.
    """

    def __init__(self, globs: Iterable[Segments]) -> None:
        self._firsts = self._ends = self._spans = 0
        self._places: dict[str, int] = {}
        bit = 1
        for glob in globs:
            if bit.bit_length() + len(glob) > _MAX_PARTS:
                break
            self._firsts |= bit
            for before, part in zip(("", *glob), glob, strict=False):
                if part != "**":
                    self._places[part] = self._places.get(part, 0) | bit
                elif before == "**":
                    continue
                else:
                    self._spans |= bit
                bit <<= 1
            self._ends |= bit
            bit <<= 1
        self._wild = {
            part.replace("[", "[[]"): places for part, places in self._places.items() if is_glob(part)
        }
        self._wild_length = sum(map(len, self._wild))
        self._matched: dict[str, int] = {}
        self._width = bit.bit_length()
        self._steps = 0

    def hold(self, path: Segments) -> bool:
        reached = self._past_spans(self._firsts)
        for segment in path:
            stays_in = segment not in _WAYS_OUT
            if stays_in and reached & self._ends:
                return True
            self._steps += 1 + self._width // 1000
            if not reached or self._steps > _MAX_STEPS:
                return False
            spanning = reached & self._spans if stays_in else 0
            reached = self._past_spans((reached & self._matching(segment)) << 1 | spanning)
        return bool(reached & self._ends)

    def _past_spans(self, reached: int) -> int:
        return reached | (reached & self._spans) << 1

    def _matching(self, segment: str) -> int:
        if segment not in self._matched:
            places = self._places.get(segment, 0)
            # A path that is itself a glob, as in a sub-task's scope, could stand for more than a part does.
            if segment not in _WAYS_OUT and not is_glob(segment):
                self._steps += len(self._wild) + self._width // 30 + len(segment) * self._wild_length // 300
                for part, its_places in self._wild.items():
                    places |= its_places if fnmatchcase(segment, part) else 0
            self._matched[segment] = places
        return self._matched[segment]


def is_temporary(path: str) -> bool:
    if ".." in path or any(character in path for character in "$`{") or len(path.split()) != 1:
        return False
    normal = posixpath.normpath(path.replace("\\", "/"))
    return (
        normal.startswith(_TEMPORARY_ROOTS)
        or normal.endswith(_TEMPORARY_ENDINGS)
        or not _TEMPORARY_FOLDERS.isdisjoint(normal.split("/"))
    )

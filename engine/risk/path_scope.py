"""Comparing paths as text. The server never sees the caller's files, so links are not followed."""

import posixpath
from collections.abc import Iterable
from fnmatch import fnmatchcase
from typing import Any

_TEMPORARY_ROOTS = ("/tmp/", "/var/tmp/", "tmp/", "temp/", ".tmp/")
_TEMPORARY_FOLDERS = {"__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache"}
_TEMPORARY_ENDINGS = (".tmp", ".temp", ".swp", ".pyc")
# Segments that lead out of the working directory. They occur only at the start of a normalised path, and no
# wildcard or enclosing folder covers them.
_ESCAPING_SEGMENTS = ("..", "/")
# A step is about one comparison of a short name with a wildcard, so this is about a second.
_MAX_STEPS = 3_000_000
_MAX_PARTS = 5000

Segments = tuple[str, ...]


def _segments(path: str) -> Segments:
    """Splits a normalised path. The first segment is "/" unless the path is relative."""
    normal = posixpath.normpath(path.replace("\\", "/"))
    parts = tuple(part for part in normal.split("/") if part not in ("", "."))
    rooted = normal.startswith(("/", "~", "$")) or normal[1:2] == ":"
    return ("/", *parts) if rooted else parts


def is_glob(pattern: str) -> bool:
    return "*" in pattern or "?" in pattern


def outside(paths: Iterable[str], scope: list[str]) -> list[str]:
    """The paths that are neither an entry of the scope nor under one."""
    entries = dict.fromkeys(map(_segments, scope))
    plain = _LiteralScope(entries)
    globs = _GlobScope(entry for entry in entries if any(map(is_glob, entry)))
    return [path for path in paths if not (plain.contains(parts := _segments(path)) or globs.contains(parts))]


class _LiteralScope:
    """The scope's entries as a trie of segments. The key None marks the end of an entry."""

    def __init__(self, entries: Iterable[Segments]) -> None:
        self._root: dict[str | None, Any] = {}
        for entry in entries:
            node = self._root
            for segment in entry:
                node = node.setdefault(segment, {})
            node[None] = None

    def contains(self, path: Segments) -> bool:
        node = self._root
        for segment in path:
            if None in node and segment not in _ESCAPING_SEGMENTS:
                return True
            if segment not in node:
                return False
            node = node[segment]
        return None in node


class _GlobScope:
    """Matches a path against all of the scope's globs at once.

    `*` and `?` stay within a segment, `**` spans any number, and brackets are literal.

    This simulates an NFA with one integer as its set of states. Each segment of each glob has a bit, which is
    set while that segment is the next to match. Past either limit, paths count as outside the scope, so that
    a person is asked.
    """

    def __init__(self, globs: Iterable[Segments]) -> None:
        self._start_bits = self._end_bits = self._double_star_bits = 0
        self._bits_by_part: dict[str, int] = {}
        bit = 1
        for glob in globs:
            if bit.bit_length() + len(glob) > _MAX_PARTS:
                break
            self._start_bits |= bit
            for before, part in zip(("", *glob), glob, strict=False):
                if part != "**":
                    self._bits_by_part[part] = self._bits_by_part.get(part, 0) | bit
                elif before == "**":
                    continue
                else:
                    self._double_star_bits |= bit
                bit <<= 1
            self._end_bits |= bit
            bit <<= 1
        self._wildcard_bits = {
            part.replace("[", "[[]"): bits for part, bits in self._bits_by_part.items() if is_glob(part)
        }
        self._wildcard_length = sum(map(len, self._wildcard_bits))
        self._matched: dict[str, int] = {}
        self._width = bit.bit_length()
        self._steps = 0

    def contains(self, path: Segments) -> bool:
        active = self._skip_double_stars(self._start_bits)
        for segment in path:
            stays_inside = segment not in _ESCAPING_SEGMENTS
            if stays_inside and active & self._end_bits:
                return True
            self._steps += 1 + self._width // 1000
            if not active or self._steps > _MAX_STEPS:
                return False
            repeating = active & self._double_star_bits if stays_inside else 0
            active = self._skip_double_stars((active & self._bits_matching(segment)) << 1 | repeating)
        return bool(active & self._end_bits)

    def _skip_double_stars(self, active: int) -> int:
        return active | (active & self._double_star_bits) << 1

    def _bits_matching(self, segment: str) -> int:
        if segment not in self._matched:
            bits = self._bits_by_part.get(segment, 0)
            # A path that is itself a glob, as in a sub-task's scope, could stand for more than a part does.
            if segment not in _ESCAPING_SEGMENTS and not is_glob(segment):
                self._steps += (
                    len(self._wildcard_bits) + self._width // 30 + len(segment) * self._wildcard_length // 300
                )
                for part, part_bits in self._wildcard_bits.items():
                    if fnmatchcase(segment, part):
                        bits |= part_bits
            self._matched[segment] = bits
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

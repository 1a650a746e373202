"""Comparing paths as text. The server never sees the caller's files, so links are not followed."""

import posixpath
from collections.abc import Iterable
from fnmatch import fnmatchcase
from functools import lru_cache

_TEMPORARY_ROOTS = ("/tmp/", "/var/tmp/", "tmp/", "temp/", ".tmp/")
_TEMPORARY_FOLDERS = {"__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache"}
_TEMPORARY_ENDINGS = (".tmp", ".temp", ".swp", ".pyc")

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
    plain = {_segments(entry) for entry in scope}
    globs = {glob: {part for part in glob if not is_glob(part)} for glob in plain if any(map(is_glob, glob))}

    def inside(path: Segments) -> bool:
        if any(path[:n] in plain and not _leaves(path[n:]) for n in range(len(path) + 1)):
            return True
        # A glob's literal segments must all be in the path, which rules out most at little cost.
        present = set(path)
        return any(needed <= present and _under_glob(path, glob) for glob, needed in globs.items())

    return [path for path in paths if not inside(_segments(path))]


def _leaves(rest: Segments) -> bool:
    return rest[:1] in (("..",), ("/",))


def _under_glob(path: Segments, glob: Segments) -> bool:
    """`*` and `?` stay within a segment, `**` spans any number, and brackets are literal."""
    reached = {0}
    for part in glob:
        if part == "**":
            first = min(reached)
            reached = reached if _leaves(path[first:]) else set(range(first, len(path) + 1))
        else:
            reached = {n + 1 for n in reached if n < len(path) and _matches(path[n], part)}
        if not reached:
            return False
    return any(not _leaves(path[n:]) for n in reached)


@lru_cache(maxsize=100_000)
def _matches(segment: str, part: str) -> bool:
    # A path that is itself a glob, as in a sub-task's scope, could stand for more than `part` does.
    return segment == part or (
        segment not in ("..", "/") and not is_glob(segment) and fnmatchcase(segment, part.replace("[", "[[]"))
    )


def is_temporary(path: str) -> bool:
    if ".." in path or any(character in path for character in "$`{") or len(path.split()) != 1:
        return False
    normal = posixpath.normpath(path.replace("\\", "/"))
    return (
        normal.startswith(_TEMPORARY_ROOTS)
        or normal.endswith(_TEMPORARY_ENDINGS)
        or not _TEMPORARY_FOLDERS.isdisjoint(normal.split("/"))
    )

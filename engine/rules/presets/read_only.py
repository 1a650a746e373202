"""The preset `read_only`: tools and programs that read the workspace's ordinary files, and no more."""

import posixpath
import re
from collections.abc import Callable, Sequence
from typing import Any

from engine.rules.paths import Directory
from engine.rules.presets import git, programs, searches
from engine.rules.presets.file_tools import path_of
from engine.shell.programs import names
from engine.shell.syntax import Word

_PROGRAMS: dict[str, Callable[[Sequence[Word], Directory], bool]] = {
    **programs.PROGRAMS,
    "egrep": searches.allows_grep,
    "fgrep": searches.allows_grep,
    "find": searches.allows_find,
    "git": git.allows,
    "grep": searches.allows_grep,
    "rg": searches.allows_ripgrep,
}
FILTERS = names(
    "awk basename cat column command cut date dirname echo egrep false fgrep grep head hostname id jq nl "
    "nproc paste printf pwd rev sed seq sleep sort tac tail tr true type uname uniq wc which whoami"
)
# cargo, go, pnpm and yarn are missing, because a file in the project can choose the program that they start.
_VERSIONED = names("bash clang cmake curl docker gcc gh git java jq make node npm python python3 rg ruby uv")
_SHORT_VERSIONS = {"node": "-v", "npm": "-v", "python": "-V", "python3": "-V", "ruby": "-v"}
_WILDCARD = re.compile(r"[*?\[{(!]")
_MAY_LEAVE = re.compile(r"\.\.|\\|^[~\s]|[{,(|][/~]|\.[},]")


def allows_file_tool(tool: str, args: dict[str, Any], directory: Directory) -> bool:
    path = path_of(tool, args) if tool in ("Read", "LS", "Glob", "Grep") else None
    if path is None or not directory.may_read(path):
        return False
    if tool == "Glob":
        return _glob_stays_inside(args.get("pattern"), directory.enter(path))
    return tool != "Grep" or searches.allows_grep_tool(path, args, directory)


def allows_program(name: str, arguments: Sequence[Word], directory: Directory) -> bool:
    if name in _VERSIONED and [word.text for word in arguments] in (
        ["--version"],
        [_SHORT_VERSIONS.get(name)],
    ):
        return True
    return name in _PROGRAMS and _PROGRAMS[name](arguments, directory)


def _glob_stays_inside(pattern: Any, directory: Directory | None) -> bool:
    if not (isinstance(pattern, str) and directory) or _MAY_LEAVE.search(pattern):
        return False
    return directory.may_read(posixpath.dirname(_WILDCARD.split(pattern, 1)[0]) or ".")

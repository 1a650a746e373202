"""The preset `edit_workspace`: changes to the project's files, but not to what configures its tools."""

from collections.abc import Sequence
from typing import Any

from engine.rules.paths import Directory
from engine.rules.presets.file_tools import path_of
from engine.shell.options import Options
from engine.shell.syntax import Word
from hitl.shared.config_files import is_config

_TOOLS = ("Write", "Edit", "MultiEdit", "NotebookEdit")
_MKDIR_OPTIONS = Options("-p -v --parents --verbose")


def allows_file_tool(tool: str, args: dict[str, Any], directory: Directory) -> bool:
    path = path_of(tool, args) if tool in _TOOLS else None
    return path is not None and _may_change(path, directory, is_file=True)


def allows_program(name: str, arguments: Sequence[Word], directory: Directory) -> bool:
    if name != "mkdir":
        return False
    read = _MKDIR_OPTIONS.read(arguments, anywhere=True)
    return read.known and all(_may_make(each.text, directory) for each in read.operands)


def _may_make(path: str, directory: Directory) -> bool:
    # `mkdir -p a/../b` makes `a` too. In `mkdir ./-delete && find *`, the new name becomes an option.
    is_plain = not any(each == ".." or each.startswith("-") for each in path.split("/"))
    return is_plain and _may_change(path, directory)


def _may_change(path: str, directory: Directory, is_file: bool = False) -> bool:
    names = directory.names_of(path)
    if names is None or not directory.may_read(path):
        return False
    return not any(is_config(each, is_file) for each in names)

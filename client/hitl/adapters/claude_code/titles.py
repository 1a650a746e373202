"""Titles that say what a Claude Code tool call does."""

import os

from hitl.adapters.claude_code.protocol import HookInput
from hitl.shared.actions import command_title, shortened, shortened_path

RUN_COMMANDS = ("Bash", "PowerShell", "Monitor")
# Each tool that works on one file, with its verb and the argument that names the file.
_FILE_TOOLS = {
    "Read": ("Read", "file_path"),
    "Write": ("Write", "file_path"),
    "Edit": ("Edit", "file_path"),
    "MultiEdit": ("Edit", "file_path"),
    "NotebookEdit": ("Edit", "notebook_path"),
}
_SEARCH_TOOLS = {"Glob": "List files that match", "Grep": "Search for"}


def title_of(hook_input: HookInput, editable: bool) -> str | None:
    """None for a tool that is not known here.

    A title stays as it is after an edit, so it quotes no argument of a call that people can edit.
    """
    tool, args = hook_input.call.name, hook_input.call.args
    if tool in RUN_COMMANDS and isinstance(command := args.get("command"), str):
        return "Run this command?" if editable else command_title(command)
    if tool in _FILE_TOOLS:
        verb, name = _FILE_TOOLS[tool]
        if editable or not isinstance(path := args.get(name), str):
            return f"{verb} this file?"
        return f"{verb} {_shown_path(path, hook_input.directory)}"
    if tool in _SEARCH_TOOLS and isinstance(pattern := args.get("pattern"), str) and not editable:
        folder = args.get("path")
        where = f" in {_shown_path(folder, hook_input.directory)}" if isinstance(folder, str) else ""
        return f"{_SEARCH_TOOLS[tool]} `{shortened(pattern)}`{where}"
    return None


def _shown_path(path: str, directory: str) -> str:
    """Where the path really leads, so that a link cannot pass for a file of the project."""
    root = os.environ.get("CLAUDE_PROJECT_DIR") or directory
    if not root or path.startswith("~") or "\0" in path + directory:
        return shortened_path(path)
    real, real_root = os.path.realpath(os.path.join(directory, path)), os.path.realpath(root)
    return shortened_path("." if real == real_root else real.removeprefix(os.path.join(real_root, "")))

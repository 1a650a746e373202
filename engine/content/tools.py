"""The tools whose arguments the server understands."""

from typing import Any

# Each runs `args.command`. `shell` is the name that `hitl run` sends, and the others are Claude Code's.
SHELL_TOOLS = frozenset({"shell", "Bash", "Monitor", "PowerShell"})
# A model words these differently each time, and they do not change what the command does.
_INCIDENTAL_ARGS = frozenset({"description", "timeout", "timeout_ms", "run_in_background"})
# Claude Code's file tools, each with the argument that names its file or folder.
PATH_ARGS = {
    **dict.fromkeys(("Read", "Write", "Edit", "MultiEdit"), "file_path"),
    **dict.fromkeys(("Glob", "Grep", "LS"), "path"),
    "NotebookEdit": "notebook_path",
}
# PowerShell is missing because its commands are not bash, and `hitl run`'s input because it may be a script.
_KNOWN_ARGS = {
    tool: frozenset(names.split())
    for tool, names in {
        "shell": "command directory files",
        "Bash": "command description run_in_background timeout",
        "Monitor": "command description persistent timeout_ms",
        "Read": "file_path limit offset pages",
        "Glob": "path pattern",
        "Grep": "-A -B -C -i -n -o context glob head_limit multiline offset output_mode path pattern type",
        "LS": "ignore path",
        "Write": "content file_path",
        "Edit": "file_path new_string old_string replace_all",
        "MultiEdit": "edits file_path",
        "NotebookEdit": "cell_id cell_type edit_mode new_source notebook_path",
    }.items()
}


def essential_args(tool: str, args: dict[str, Any]) -> dict[str, Any]:
    """The arguments by which two calls count as the same action."""
    if tool not in SHELL_TOOLS:
        return args
    return {name: value for name, value in args.items() if name not in _INCIDENTAL_ARGS}


def has_known_args(tool: str, args: dict[str, Any]) -> bool:
    """Whether it is a shell or file tool, with no argument that could change what the call does unseen."""
    return tool in _KNOWN_ARGS and all(
        name in _KNOWN_ARGS[tool] or (name, value) == ("dangerouslyDisableSandbox", False)
        for name, value in args.items()
    )

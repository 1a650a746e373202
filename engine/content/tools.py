"""The tools whose arguments the server understands."""

from typing import Any

# Each runs `args.command`. `shell` is the name that `hitl run` sends, and the others are Claude Code's.
SHELL_TOOLS = frozenset({"shell", "Bash", "Monitor", "PowerShell"})
# A model words these differently each time, and they do not change what the command does.
_INCIDENTAL_ARGS = frozenset({"description", "timeout", "timeout_ms", "run_in_background"})


def essential_args(tool: str, args: dict[str, Any]) -> dict[str, Any]:
    """The arguments by which two calls count as the same action."""
    if tool not in SHELL_TOOLS:
        return args
    return {name: value for name, value in args.items() if name not in _INCIDENTAL_ARGS}

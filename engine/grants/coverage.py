"""Which actions count as similar: what a request offers, and what a grant then covers."""

import posixpath

from engine.content.model import stable_hash
from engine.content.tools import SHELL_TOOLS, essential_args
from engine.grants.model import Coverage, Scope
from engine.risk.destructive_commands import is_destructive
from engine.rules.action import Action

# A longer command would take too long to judge inside a transaction.
_MAX_COMMAND = 10_000


def is_file_tool(tool: str) -> bool:
    return tool in {"Write", "Edit", "MultiEdit", "NotebookEdit", "Read", "Glob", "Grep"}


def is_guarded_command(action: Action) -> bool:
    """The server reads a shell tool's command itself, because the caller's facts may leave it out."""
    if action.tool not in SHELL_TOOLS:
        return False
    command = action.args.get("command")
    return not isinstance(command, str) or len(command) > _MAX_COMMAND or is_destructive(command)


def ways_to_allow(action: Action, uncovered: frozenset[int]) -> tuple[Coverage, ...]:
    """Each would cover this action again. `uncovered` are its parts that no rule allows."""
    exact = Coverage(Scope.EXACT, action.tool, _exact(action))
    return (exact,) if is_file_tool(action.tool) else (exact, Coverage(Scope.TOOL, action.tool))


def ways_to_deny(action: Action, uncovered: frozenset[int]) -> tuple[Coverage, ...]:
    return (Coverage(Scope.TOOL, action.tool),)


def allowed_parts(coverage: Coverage, action: Action) -> frozenset[int]:
    if coverage.tool != action.tool or (
        coverage.scope == Scope.EXACT and coverage.fingerprint != _exact(action)
    ):
        return frozenset()
    return action.parts


def refuses(coverage: Coverage, action: Action) -> bool:
    return coverage.tool.lower() == action.tool.lower()


def _exact(action: Action) -> str:
    """The same words are another action in another folder, or once a link leads elsewhere."""
    place = None
    if workspace := action.workspace:
        links = {
            path: real
            for path, real in workspace.paths.items()
            if posixpath.normpath(posixpath.join(workspace.cwd, path)) != real
        }
        place = [workspace.root, workspace.cwd, links]
    return stable_hash([essential_args(action.tool, action.args), place])

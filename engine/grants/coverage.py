"""Which actions count as similar: what a request offers, and what a grant then covers."""

import posixpath
from dataclasses import replace

from engine.content.model import ACTION_FACTS, Content, stable_hash
from engine.content.tools import PATH_ARGS, SHELL_TOOLS, essential_args, has_known_args
from engine.grants import prefixes
from engine.grants.model import Coverage, Scope
from engine.rules.action import Action
from engine.rules.conditions import Conditions, Undecidable
from engine.rules.parts import Part
from engine.rules.patterns import Pattern
from engine.rules.presets.catalog import PRESETS
from engine.shell.limits import Budget
from engine.shell.parser import parse
from engine.shell.syntax import Script
from engine.shell.wrappers import unwrap

# A longer command would take too long to read inside a transaction.
_MAX_COMMAND = 10_000
_MAX_PREFIXES = 4


def is_too_long(action: Action) -> bool:
    return action.tool in SHELL_TOOLS and len(str(action.args.get("command"))) > _MAX_COMMAND


def is_guarded_command(action: Action) -> bool:
    """The server reads a shell tool's command itself, because the caller's facts may leave it out."""
    if action.tool.lower() not in map(str.lower, SHELL_TOOLS):
        return False
    return not isinstance(action.args.get("command"), str) or is_too_long(action) or action.is_destructive


def with_substance(content: Content, action: Action) -> Action:
    """A call with no args says what it will do in its words, so other words make it another action."""
    if action.args:
        return action
    words = [content.title, content.details, *(content.facts.get(name) for name in ACTION_FACTS)]
    return replace(action, args={"words": words})


def ways_to_allow(action: Action, uncovered: frozenset[int]) -> tuple[Coverage, ...]:
    """Each would cover this action again. `uncovered` are its parts that no rule allows."""
    parts = [part for number, part in enumerate(action.shell_parts) if number in uncovered]
    starts = _distinct([prefixes.prefix_to_allow(part.command) for part in parts])
    ways = (
        Coverage(Scope.EXACT, action.tool, whole_action(action)),
        Coverage(Scope.PREFIX, action.tool, _place(action), starts),
        Coverage(Scope.TOOL, action.tool, _place(action)),
    )
    return tuple(each for each in ways if uncovered <= allowed_parts(each, action))


def ways_to_deny(action: Action, uncovered: frozenset[int]) -> tuple[Coverage, ...]:
    whole_tool = Coverage(Scope.TOOL, action.tool)
    command = action.args.get("command")
    if action.tool not in SHELL_TOOLS or not isinstance(command, str) or is_too_long(action):
        return (whole_tool,)
    if action.shell_parts:
        asked_about = tuple(
            part.command for number, part in enumerate(action.shell_parts) if number in uncovered
        )
        script = Script(asked_about, True, frozenset())
    else:
        script = parse(command)
    run = [each for each in unwrap(script, Budget(command)).commands if not each.guessed]
    main = [each for each in run if each.program not in prefixes.HELPERS] or run
    starts = _distinct([prefixes.prefix_to_refuse(each) for each in main])
    return (Coverage(Scope.PREFIX, action.tool, prefixes=starts), whole_tool) if starts else (whole_tool,)


def allowed_parts(coverage: Coverage, action: Action) -> frozenset[int]:
    identify = whole_action if coverage.scope == Scope.EXACT else _place
    if coverage.tool != action.tool or coverage.fingerprint != identify(action):
        return frozenset()
    if coverage.scope == Scope.EXACT:
        return action.parts
    if action.plan is not None:
        # The same command can do anything under another plan.
        return frozenset()
    if coverage.scope == Scope.PREFIX:
        starts = [tuple(each.split()) for each in coverage.prefixes]
        parts = enumerate(action.shell_parts)
        return frozenset(n for n, part in parts if any(_starts_with(each, part, action) for each in starts))
    if action.tool in PATH_ARGS:
        # The presets know which files are the project's own, and which are secrets or settings.
        return frozenset().union(*(preset.parts_of(action) for preset in PRESETS.values()))
    # Another argument could hold a script, or switch a sandbox off.
    is_understood = action.tool not in SHELL_TOOLS or has_known_args(action.tool, action.args)
    return action.parts if is_understood else frozenset()


def refuses(coverage: Coverage, action: Action) -> bool:
    """As a deny rule would, so a prefix is also found behind wrappers. It may raise `Undecidable`."""
    if coverage.scope == Scope.TOOL:
        return coverage.tool.lower() == action.tool.lower()
    if is_too_long(action):
        raise Undecidable("the command is too long")
    return Conditions(patterns=tuple(Pattern.prefix(each.split()) for each in coverage.prefixes)).apply_to(
        action
    )


def _starts_with(prefix: prefixes.Prefix, part: Part, action: Action) -> bool:
    if not (Pattern.prefix(prefix).covers(part) and prefixes.keeps_to_the_job(prefix, part)):
        return False
    if action.workspace is None:
        # With no workspace, nothing says where a change of folder leads.
        return not any(each.command.program in ("cd", "pushd", "popd") for each in action.shell_parts)
    return part.directories is not None and all(each.is_inside for each in part.directories)


def _distinct(found: list[prefixes.Prefix | None]) -> tuple[str, ...]:
    """It is empty if there are more than a person would take in at a glance."""
    starts = tuple(dict.fromkeys(" ".join(each) for each in found if each))
    return starts if len(starts) <= _MAX_PREFIXES else ()


def _place(action: Action) -> str:
    if action.workspace:
        return stable_hash(action.workspace.root)
    return stable_hash([action.args.get("directory")]) if action.tool in SHELL_TOOLS else ""


def whole_action(action: Action) -> str:
    """The same words are another action in another folder, or once a link or a glob leads elsewhere."""
    place = None
    if workspace := action.workspace:
        links = {
            path: real
            for path, real in workspace.paths.items()
            if posixpath.normpath(posixpath.join(workspace.cwd, path)) != real
        }
        # A client sends no path for a file that it cannot vouch for, such as one with a hard link.
        is_resolved = action.tool not in PATH_ARGS or bool(workspace.paths)
        place = [workspace.root, workspace.cwd, links, workspace.globs, is_resolved]
    plan = [] if action.plan is None else [action.plan]
    return stable_hash([essential_args(action.tool, action.args), place, *plan, *action.file_hashes])

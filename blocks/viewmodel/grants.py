"""What people read about grants: the form that gives one, and the sentence that says what was given."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from blocks.viewmodel.list_query import Query
from blocks.viewmodel.text import Bold, Code, Icon, Person, Text, Time, UserText, join
from engine.config.policy import Policy
from engine.content.tools import PATH_ARGS, SHELL_TOOLS
from engine.grants.giving import expiry_under
from engine.grants.model import Coverage, EndReason, Grant, GrantChoice, Scope
from engine.requests.model import Request
from hitl.shared.durations import format_duration
from hitl.shared.safe_text import one_line, safe

# The ids of the inputs, in Slack and on the dashboard.
SCOPE, DURATION = "scope", "duration"
_NO_GRANT = "none"
_HOUR = 3600
_DURATIONS = (900, _HOUR, 4 * _HOUR, 8 * _HOUR, 24 * _HOUR)
_LABELS = {Scope.EXACT: "This exact action", Scope.PREFIX: "This command prefix", Scope.TOOL: "This tool"}
_END_REASONS: dict[EndReason, str] = {
    "restored": "the database was restored",
    "giver_lost_right": "its giver may no longer approve",
    "policy_changed": "the policy has changed",
}


class ScopeOption(NamedTuple):
    value: str
    label: str
    covers: Text = ()


@dataclass(frozen=True)
class GrantForm:
    question: str
    # The first is the narrowest, and is chosen at the start.
    scopes: Sequence[ScopeOption]
    limits: Text
    # Seconds with their labels. The values are not positions, which a new policy could shift.
    durations: Mapping[str, str] = field(default_factory=dict)
    initial_duration: str = ""


class GrantRow(NamedTuple):
    # The request on which it was given, and that request's masked title.
    request: Request
    name: str
    grant: Grant
    summary: Text
    may_revoke: bool

    @property
    def origin(self) -> Text:
        return ("given by ", Person(self.grant.given_by), " · policy ", Code(self.request.policy))


class GrantPage(NamedTuple):
    query: Query
    rows: Sequence[GrantRow]
    total: int
    pages: int


def allow_form(request: Request, offered: Sequence[Coverage], longest: float) -> GrantForm:
    seconds = [*(each for each in _DURATIONS if each < longest), longest]
    limits = (
        "This approves the request, and allows similar ones in ",
        *_run(request),
        " under the policy ",
        Code(request.policy),
        ". It never covers what a rule denies or asks about, what is past a rule's limit, a destructive "
        "action, or one that somebody has objected to.",
    )
    return GrantForm(
        "What else may run without asking?",
        [ScopeOption(each.scope.value, _LABELS[each.scope], _allows(each)) for each in offered],
        limits,
        {f"{each:.15g}": format_duration(each) for each in seconds},
        f"{min(_HOUR, longest):.15g}",
    )


def deny_form(request: Request, offered: Sequence[Coverage]) -> GrantForm:
    scopes = [
        ScopeOption(each.scope.value, _LABELS[each.scope], (*_capitalised(_what(each)), "."))
        for each in offered
    ]
    limits = (
        "If you refuse more than this request, those actions get your reason for the rest of ",
        *_run(request),
        ", even if a rule allows them.",
    )
    return GrantForm(
        "What should be refused?", [ScopeOption(_NO_GRANT, "Only this request"), *scopes], limits
    )


def choice_of(entered: Mapping[str, str | None]) -> GrantChoice | None:
    """None if the form asks for no grant. The engine refuses a choice that is not on offer."""
    scope = entered.get(SCOPE) or _NO_GRANT
    if scope == _NO_GRANT and DURATION not in entered:
        return None
    try:
        return GrantChoice(scope, float(entered.get(DURATION) or ""))
    except ValueError:
        return GrantChoice(scope)


def summary(request: Request, policy: Policy | None) -> Text:
    """What was granted with the request's decision, and whether it has been ended."""
    grant = request.grant
    if grant is None:
        return ()
    what = (" ", *_what(grant.coverage), ", in ", *_run(request))
    if grant.end_reason is None and grant.effect == "allow":
        return (Icon("🔓"), Bold("Allows"), *what, ", until ", Time(expiry_under(grant, policy)))
    if grant.end_reason is None:
        return (Icon("🚷"), Bold("Refuses"), *what)
    ending: Text
    if grant.revoked_by:
        ending = (Bold("Grant revoked"), " by ", Person(grant.revoked_by))
    else:
        ending = (Bold("Grant ended"), f" because {_END_REASONS[grant.end_reason]}")
    return (Icon("🔒"), *ending, ". It allowed" if grant.effect == "allow" else ". It refused", *what)


def _run(request: Request) -> Text:
    return ("the run ", _literal(request.workflow_id or ""), " of ", Code(request.caller))


def _what(coverage: Coverage) -> Text:
    if coverage.scope == Scope.EXACT:
        return ("this exact action",)
    if coverage.scope == Scope.TOOL:
        return ("every call of ", _literal(coverage.tool))
    # Retention erases the prefixes.
    prefixes = join(" or ", [(_literal(each),) for each in coverage.prefixes]) or ("the same prefix",)
    return ("commands that start with ", *prefixes)


def _allows(coverage: Coverage) -> Text:
    tool = _literal(coverage.tool)
    if coverage.scope == Scope.EXACT:
        is_local = coverage.tool in SHELL_TOOLS or coverage.tool in PATH_ARGS
        where = ", from the same folder, while its paths lead to the same places" if is_local else ""
        return (tool, f" with the same arguments{where}.")
    if coverage.scope == Scope.PREFIX:
        rest = (
            ", while they name no secret file and no path outside this workspace. "
            "Tests and builds run the project's code as it is then."
        )
        return (*_capitalised(_what(coverage)), rest)
    if coverage.tool in SHELL_TOOLS:
        return (Bold("Any command at all"), " through ", tool, ", unless hitl recognises it as destructive.")
    if coverage.tool in PATH_ARGS:
        return (
            tool,
            " on any file in this workspace. ",
            "It reaches no secrets, and changes no settings of the agent, git or CI.",
        )
    return (*_capitalised(_what(coverage)), ", ", Bold("whatever its arguments"), ".")


def _capitalised(text: Text) -> Text:
    first, *rest = text
    return (first.capitalize(), *rest) if isinstance(first, str) else text


def _literal(text: str) -> UserText:
    return UserText(one_line(safe(text)))

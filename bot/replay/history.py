"""Judges the stored requests again under another config, in the order in which they were made."""

import json
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from fractions import Fraction

from pydantic import ValidationError

from bot.replay.dry_run import dry_run
from engine.config.policy import Policy
from engine.config.root import Config
from engine.content.kinds import ROLLBACK
from engine.content.model import Content
from engine.content.tools import essential_args
from engine.permissions import Actor
from engine.requests.admission import Admission, Verdict
from engine.requests.commands import CreateRequest
from engine.requests.model import Request, Source
from engine.risk.triggers import Facts, fired
from engine.rules.matching import Match
from hitl.shared.constants import Status
from hitl.shared.masking import Masker, mask
from hitl.shared.safe_text import one_line
from storage.db.database import Database
from storage.queries import past_requests

ALLOWED, DENIED, ASKED = "allowed", "denied", "asked"
REJECTED, CHANGES_REQUESTED, EDITED = "rejected", "changes requested", "approved after an edit"
OBJECTIONS = (REJECTED, CHANGES_REQUESTED, EDITED)
_WORDS = {Verdict.ALLOW: ALLOWED, Verdict.DENY: DENIED, Verdict.ASK: ASKED}
_WITHOUT_PEOPLE = (Source.RULE, Source.GRANT, Source.AUTO_APPROVE, Source.DISABLED)
_EXAMPLE_WIDTH = 120


@dataclass(frozen=True)
class Change:
    before: str
    after: str
    # What became of the request, if people were asked.
    answer: str = ""


@dataclass(frozen=True)
class Example:
    request_id: str
    at: float
    # It is masked.
    action: str
    source: str


@dataclass
class Tally:
    unchanged: int = 0
    changes: Counter[Change] = field(default_factory=Counter)
    examples: defaultdict[Change, list[Example]] = field(default_factory=lambda: defaultdict(list))
    # By the reason for which they could not be judged.
    skipped: Counter[str] = field(default_factory=Counter)

    @property
    def total(self) -> int:
        return self.unchanged + self.changes.total() + self.skipped.total()


class RunningTotals:
    """What `storage.rule_usage` would hold. Fractions keep a long run of sums from drifting."""

    def __init__(self) -> None:
        self._sums = defaultdict[tuple[str, str], Fraction](Fraction)
        self._charges = defaultdict[tuple[str, str], deque[tuple[float, float]]](deque)

    def at(self, now: float) -> dict[tuple[str, str], float]:
        for key, charges in self._charges.items():
            while charges and charges[0][0] <= now:
                self._sums[key] -= Fraction(charges.popleft()[1])
        return {key: float(total) for key, total in self._sums.items()}

    def charge(self, matches: Iterable[Match], now: float) -> None:
        for match in matches:
            if limit := match.rule.limit:
                self._sums[match.key] += Fraction(match.amount)
                self._charges[match.key].append((now + limit.per, match.amount))


def replay_history(
    database: Database,
    config: Config,
    since: float,
    policy: str | None,
    examples: int,
    on_progress: Callable[[int], None],
) -> Tally:
    tally, totals = Tally(), RunningTotals()
    periods = {
        name: max((rule.limit.per for rule in each.rules if rule.limit), default=0)
        for name, each in config.policies.items()
    }
    # Requests that are not reported on still count toward the running totals of those that are.
    start = since - max(periods.values())
    for request, content, _ in past_requests.between(database, start, on_progress=on_progress):
        if request is None:
            tally.skipped["damaged"] += 1
            continue
        is_wanted = request.created_at >= since and policy in (None, request.policy, request.named_policy)
        if not (content and request.approves):
            if is_wanted:
                tally.skipped["erased by retention" if request.approves else "of kinds without Approve"] += 1
        elif is_wanted or periods.get(content.policy):
            admission = judge(config, request, content, totals)
            if is_wanted:
                count_change(tally, request, content, admission, examples)
    return tally


def judge(config: Config, request: Request, content: Content, totals: RunningTotals) -> Admission | None:
    """None if the config lacks the policy."""
    if (policy := config.policies.get(content.policy)) is None:
        return None
    admission = dry_run(config, _command(content, policy), request.created_at, totals.at(request.created_at))
    totals.charge(admission.allowed_by, request.created_at)
    return admission


def _command(content: Content, policy: Policy) -> CreateRequest:
    """Only two triggers depend on the policy. The rest are kept, as a task's earlier scope is not stored."""
    actor = Actor("caller", content.caller, "api")
    try:
        facts = Facts.model_validate({"in_scope_paths": ["."], **content.facts})
    except ValidationError:
        return CreateRequest(actor, content)
    kept = [each for each in content.triggers if each.name not in ("phase", "cost")]
    triggers = (*kept, *fired(Facts(phase=facts.phase, cost=facts.cost), policy))
    return CreateRequest(actor, replace(content, triggers=triggers), facts=facts)


def count_change(
    tally: Tally, request: Request, content: Content, admission: Admission | None, examples: int
) -> None:
    source = request.outcome.source if request.outcome else ""
    before = ASKED
    if source.startswith(_WITHOUT_PEOPLE):
        before = ALLOWED if request.status == Status.APPROVED else DENIED
    after = _WORDS[admission.verdict] if admission else "refused, as the policy is missing"
    if admission and after == ASKED:
        if source.startswith(Source.GRANT) and not admission.matches.ask:
            tally.skipped["decided by a grant"] += 1
            return
        # An edit may have moved the request, and the policy of its first version is not stored.
        asked_under = admission.policy or content.policy
        if before == ASKED and asked_under != request.policy and not request.edits.edited_by:
            before, after = f"{ASKED} under {request.policy}", f"{ASKED} under {asked_under}"
    if before == after:
        tally.unchanged += 1
        return
    change = Change(before, after, answer_to(request) if before.startswith(ASKED) else "")
    tally.changes[change] += 1
    if len(shown := tally.examples[change]) < examples:
        action, why = _action(content), admission.source if admission else content.policy
        if all(each.action != action for each in shown):
            shown.append(Example(request.id, request.created_at, action, why))


def answer_to(request: Request) -> str:
    outcome = request.outcome
    if outcome is None:
        return "still open"
    if outcome.source != Source.PERSON:
        return "not answered"
    if request.status == Status.APPROVED:
        return EDITED if request.edits.edited_by else "approved"
    if request.status == Status.REJECTED or outcome.choice == ROLLBACK.id:
        return REJECTED
    return CHANGES_REQUESTED if request.status == Status.CHANGES_REQUESTED else "answered otherwise"


def _action(content: Content) -> str:
    text = mask(content.title)
    if content.tool:
        args = Masker().value(essential_args(content.tool, content.args))
        text = f"{mask(content.tool)} {json.dumps(args, ensure_ascii=False)}"
    text = one_line(text)
    return text if len(text) <= _EXAMPLE_WIDTH else f"{text[:_EXAMPLE_WIDTH]}…"

"""Allow, deny or ask: whether a new request needs people. Nothing else answers that question."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from functools import partial
from itertools import takewhile

from engine.content.kinds import KINDS, ROLLBACK
from engine.content.model import Trigger
from engine.context import Context
from engine.grants import applying
from engine.grants.coverage import is_too_long
from engine.grants.model import Grant, Offer
from engine.requests.commands import CreateRequest
from engine.requests.model import Request, Source
from engine.requests.routing import denial_reason
from engine.risk.triggers import is_guarded, known_facts, qualifies
from engine.rules.action import Action
from engine.rules.matching import Match, Matches
from hitl.shared.constants import Status

_ASKED_BEFORE = Trigger("asked_before", "People have already been asked about this")
_NO_MATCHES = Matches()
_DISABLED = "Nobody was asked: the server runs with `enabled: false`."


class Verdict(StrEnum):
    ALLOW = "allow"
    DENY = "deny"
    ASK = "ask"


@dataclass(frozen=True)
class History:
    """What the database holds that bears on a new request."""

    # The last requests for the same action in the same workflow, newest first.
    same_action: Sequence[Request] = ()
    # The request that the new one revises.
    revised: Request | None = None
    # The request's task is paused, or waits for an answer.
    task_is_blocked: bool = False
    # By policy and rule: what each matching rule with a limit has allowed within its period.
    totals: Mapping[tuple[str, str], float] = field(default_factory=dict)
    # The requests of the same caller and workflow on which a grant was given, oldest first.
    with_grants: Sequence[Request] = ()


@dataclass(frozen=True)
class Admission:
    verdict: Verdict
    # A `Source`, which for a rule or a grant goes on with its name.
    source: str
    # For the caller and the audit log, when nobody is asked.
    reason: str = ""
    triggers: tuple[Trigger, ...] = ()
    # If set, the policy's timeout pauses the request where it would have approved it.
    needs_a_person: bool = True
    # An open request exists for the same action, or somebody has objected to it.
    contested: bool = False
    # The earlier rejection that the caller gets again, in place of a new request.
    rejection: Request | None = None
    matches: Matches = _NO_MATCHES
    # The rules that allowed it. Those with a limit are charged.
    allowed_by: tuple[Match, ...] = ()
    # The grants that decided it.
    grants: tuple[Grant, ...] = ()
    # What the people who are asked may grant.
    offer: Offer | None = None

    @property
    def policy(self) -> str | None:
        """The policy that a rule has routed it to."""
        return None if self.matches.deny else self.matches.routed_to


def admit(
    command: CreateRequest,
    history: History,
    context: Context,
    matches: Matches = _NO_MATCHES,
    action: Action | None = None,
) -> Admission:
    """The first answer that applies wins. `context` is that of the policy that the caller named.

    `action` is the one that `matches` were found for. Passing it saves parsing its command again.
    """
    content, facts, policy = command.content, command.facts, context.policy
    triggers = content.triggers
    if denied := matches.deny:
        source = Source.RULE + denied.rule.name
        return Admission(Verdict.DENY, source, denial_reason(denied), triggers, matches=matches)
    action = action or Action.of(content)
    refusals = applying.refusals(action, history.with_grants, context.now)
    if refused := refusals.grant:
        return Admission(
            Verdict.DENY, Source.GRANT + refused.id, refusals.reason, triggers, grants=(refused,)
        )
    unsettled = _unsettled(history.same_action, context)
    if not content.revises and (rejection := next(filter(_is_rejection, unsettled), None)):
        return Admission(Verdict.DENY, Source.EARLIER_REJECTION, rejection=rejection)

    contested = history.task_is_blocked or any(each.is_open or each.doubted for each in unsettled)
    contested = contested or refusals.is_unsure
    if command.is_check and not (triggers or matches.ask):
        # Sending milder facts must not carry an action past the people who have already seen it.
        if not (contested or content.revises):
            return Admission(Verdict.ALLOW, Source.NO_TRIGGER, matches=matches)
        triggers = (_ASKED_BEFORE,)

    # Otherwise a caller could turn an objection into silence by sending a revision.
    contested = contested or bool(history.revised and history.revised.doubted)
    # A fact that the server does not know might have fired a trigger.
    has_unknown_facts = not content.facts.keys() <= set(known_facts(content.kind))
    needs_a_person = facts is None or has_unknown_facts or is_guarded(facts, triggers) or bool(matches.failed)
    admission = partial(
        Admission, triggers=triggers, needs_a_person=needs_a_person, contested=contested, matches=matches
    )

    if not context.enabled:
        verdict = Verdict.ALLOW if KINDS[content.kind].approves else Verdict.DENY
        return admission(verdict, Source.DISABLED, _DISABLED)
    offer = partial(applying.offer, content, action, matches, context)
    if matches.ask:
        return admission(Verdict.ASK, Source.RULE + matches.ask.rule.name, offer=offer(may_allow=False))
    # A rule sees the command, so it may allow a destructive one. It does not see the caller's other warnings.
    warnings = [each for each in triggers if each.name != "destructive"]
    rules_may_allow = facts is not None and not (contested or is_guarded(facts, warnings))
    if rules_may_allow and (allowed_by := matches.allowing(history.totals)):
        rule = allowed_by[-1].rule
        reason = rule.reason or f"The rule {rule.name} allows this."
        return admission(Verdict.ALLOW, Source.RULE + rule.name, reason, allowed_by=allowed_by)
    has_grants = bool(policy and policy.grants) and not is_too_long(action)
    cover = matches.cover(action.parts, history.totals) if has_grants else None
    # A limit is there to bring a person back, so no grant carries a call past one.
    grantable = cover is not None and not (needs_a_person or cover.is_past_a_limit)
    if cover and grantable and not contested:
        usable = applying.usable(content, command.requester, history.with_grants, context)
        if grants := applying.covering(content, action, usable, cover.uncovered):
            reason = "A person has allowed similar actions in this run."
            source = Source.GRANT + grants[-1].id
            return admission(Verdict.ALLOW, source, reason, allowed_by=cover.rules, grants=grants)
    auto_approve = policy.auto_approve if policy and not (needs_a_person or contested) else None
    if auto_approve and facts and qualifies(facts, auto_approve):
        return admission(Verdict.ALLOW, Source.AUTO_APPROVE, "It meets the policy's auto_approve rule.")
    source = Source.TRIGGER if triggers else Source.POLICY
    return admission(Verdict.ASK, source, offer=offer(may_allow=grantable) if facts else None)


def _unsettled(same_action: Sequence[Request], context: Context) -> list[Request]:
    """The open and recently ended requests that came after a person last approved the action."""
    window = context.policy.remember_rejections if context.policy else 0
    since_approval = takewhile(lambda each: not _was_approved_by_people(each), same_action)
    return [each for each in since_approval if each.outcome is None or context.now < each.outcome.at + window]


def _was_approved_by_people(request: Request) -> bool:
    return request.status == Status.APPROVED and bool(request.voters)


def _is_rejection(request: Request) -> bool:
    """Only a person's is remembered. A rule is asked again each time, since it may have been changed."""
    if request.outcome is None or request.outcome.by is None:
        return False
    return request.status == Status.REJECTED or request.outcome.choice == ROLLBACK.id

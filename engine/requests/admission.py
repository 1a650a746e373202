"""Allow, deny or ask: whether a new request needs people. Nothing else answers that question."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from functools import cached_property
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
from engine.rules.matching import Cover, Match, Matches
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
    # The requests of the same caller and workflow whose grants may be about this action, oldest first.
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
    # The rules that allowed it.
    allowed_by: tuple[Match, ...] = ()
    # The grants that decided it.
    grants: tuple[Grant, ...] = ()
    # What the people who are asked may grant.
    offer: Offer | None = None
    # The rule that would have allowed it, but for its limit.
    past_limit_of: str | None = None

    @property
    def policy(self) -> str | None:
        """The policy that a rule has routed it to."""
        return None if self.matches.deny else self.matches.routed_to

    @property
    def charged(self) -> tuple[Match, ...]:
        """The rules whose totals it adds to, with the `log_only` rules that would have allowed it."""
        is_overruled = self.matches.deny or self.matches.ask
        return (*self.allowed_by, *(() if is_overruled else self.matches.logged))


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
    content, triggers = command.content, command.content.triggers
    action = action or Action.of(content)
    matches = matches.logging_within_limits(history.totals)
    if denied := matches.deny:
        source = Source.RULE + denied.rule.name
        return Admission(Verdict.DENY, source, denial_reason(denied), triggers, matches=matches)
    refusals = applying.refusals(action, history.with_grants, context.now)
    if refused := refusals.grant:
        source = Source.GRANT + refused.id
        return Admission(Verdict.DENY, source, refusals.reason, triggers, grants=(refused,))
    unsettled = _unsettled(history.same_action, context)
    if not content.revises and (rejection := next(filter(_is_rejection, unsettled), None)):
        return Admission(Verdict.DENY, Source.EARLIER_REJECTION, rejection=rejection)

    contested = refusals.is_unsure or _is_contested(history, unsettled)
    if command.is_check and not (triggers or matches.ask):
        # Sending milder facts must not carry an action past the people who have already seen it.
        if not (contested or content.revises):
            return Admission(Verdict.ALLOW, Source.NO_TRIGGER, matches=matches)
        triggers = (_ASKED_BEFORE,)

    case = _Case(command, action, history, context, matches, triggers, contested)
    admission = (
        case.while_disabled()
        or case.asked_by_a_rule()
        or case.allowed_by_rules()
        or case.allowed_by_grants()
        or case.auto_approved()
        or case.asked()
    )
    if admission.verdict == Verdict.ASK and command.joins and (warning := _no_result(history.same_action)):
        return replace(admission, triggers=(*admission.triggers, warning))
    return admission


@dataclass(frozen=True)
class _Case:
    """A request that nothing refuses. Each step gives its answer, or None to leave it to the next."""

    command: CreateRequest
    action: Action
    history: History
    context: Context
    matches: Matches
    triggers: tuple[Trigger, ...]
    contested: bool

    def while_disabled(self) -> Admission | None:
        if self.context.enabled:
            return None
        verdict = Verdict.ALLOW if KINDS[self.command.content.kind].approves else Verdict.DENY
        return self._answer(verdict, Source.DISABLED, _DISABLED)

    def asked_by_a_rule(self) -> Admission | None:
        if not (match := self.matches.ask):
            return None
        return self._answer(Verdict.ASK, Source.RULE + match.rule.name, offer=self._offer(may_allow=False))

    def allowed_by_rules(self) -> Admission | None:
        # A rule sees the command, so it may allow a destructive one. It does not see the other warnings.
        facts, warnings = self.command.facts, [each for each in self.triggers if each.name != "destructive"]
        if facts is None or self.contested or is_guarded(facts, warnings):
            return None
        if not (self.matches.allows and self._cover.is_whole):
            return None
        allowed_by = self._cover.rules
        rule = allowed_by[-1].rule
        reason = rule.reason or f"The rule {rule.name} allows this."
        return self._answer(Verdict.ALLOW, Source.RULE + rule.name, reason, allowed_by=allowed_by)

    def allowed_by_grants(self) -> Admission | None:
        if self.contested or not (cover := self._cover_for_grants()):
            return None
        content = self.command.content
        usable = applying.usable(content, self.command.requester, self.history.with_grants, self.context)
        if not (grants := applying.covering(content, self.action, usable, cover.uncovered)):
            return None
        source, reason = Source.GRANT + grants[-1].id, "A person has allowed similar actions in this run."
        return self._answer(Verdict.ALLOW, source, reason, allowed_by=cover.rules, grants=grants)

    def auto_approved(self) -> Admission | None:
        facts, policy = self.command.facts, self.context.policy
        if self.contested or self._needs_a_person or not (facts and policy and policy.auto_approve):
            return None
        if policy.stages or not qualifies(facts, policy.auto_approve):
            return None
        return self._answer(Verdict.ALLOW, Source.AUTO_APPROVE, "It meets the policy's auto_approve rule.")

    def asked(self) -> Admission:
        offer = self._offer(may_allow=self._cover_for_grants() is not None) if self.command.facts else None
        answer = self._answer(Verdict.ASK, Source.TRIGGER if self.triggers else Source.POLICY, offer=offer)
        return replace(answer, past_limit_of=self._cover.past_limit_of) if self.matches.allows else answer

    @cached_property
    def _cover(self) -> Cover:
        """It parses the command, which is slow for a long one unless an allow rule has done so already."""
        return self.matches.cover(self.action.parts, self.history.totals)

    @cached_property
    def _needs_a_person(self) -> bool:
        content, facts = self.command.content, self.command.facts
        # A fact that the server does not know might have fired a trigger.
        has_unknown_facts = not content.facts.keys() <= set(known_facts(content.kind))
        is_unjudged = facts is None or has_unknown_facts or self.matches.failed is not None
        return is_unjudged or bool(facts and is_guarded(facts, self.triggers))

    def _cover_for_grants(self) -> Cover | None:
        """What the rules leave for grants to allow. None if no grant may allow this action."""
        policy = self.context.policy
        if not (policy and policy.grants) or self._needs_a_person or is_too_long(self.action):
            return None
        # A limit is there to bring a person back, so no grant carries a call past one.
        return None if self._cover.past_limit_of else self._cover

    def _offer(self, may_allow: bool) -> Offer | None:
        return applying.offer(self.command.content, self.action, self.matches, self.context, may_allow)

    def _answer(
        self,
        verdict: Verdict,
        source: str,
        reason: str = "",
        *,
        allowed_by: tuple[Match, ...] = (),
        grants: tuple[Grant, ...] = (),
        offer: Offer | None = None,
    ) -> Admission:
        return Admission(
            verdict,
            source,
            reason,
            self.triggers,
            self._needs_a_person,
            self.contested,
            matches=self.matches,
            allowed_by=allowed_by,
            grants=grants,
            offer=offer,
        )


def _no_result(same_action: Sequence[Request]) -> Trigger | None:
    """A proxy that was killed while its tool ran asks again, and people would take that for a first try."""
    last = next(filter(lambda each: each.claim.claimed_at is not None, same_action), None)
    if not (last and last.voters and last.result is None):
        return None
    return Trigger("no_result", f"The same call was started under {last.id}, and may have taken effect")


def _is_contested(history: History, unsettled: Sequence[Request]) -> bool:
    # Otherwise a caller could turn an objection into silence by sending a revision.
    revises_an_objection = history.revised is not None and history.revised.doubted
    is_undecided = any(each.is_open or each.doubted for each in unsettled)
    return history.task_is_blocked or is_undecided or revises_an_objection


def _unsettled(same_action: Sequence[Request], context: Context) -> list[Request]:
    """The open and recently ended requests that came after a person last approved the action."""
    since_approval = takewhile(lambda each: not _was_approved_by_people(each), same_action)
    return [each for each in since_approval if _is_open_or_remembered(each, context)]


def _is_open_or_remembered(request: Request, context: Context) -> bool:
    """The caller chooses the policy that it names, so the one under which people answered counts too."""
    policies = filter(None, (context.policy, context.policies.get(request.policy)))
    window = max((each.remember_rejections for each in policies), default=0)
    return request.outcome is None or context.now < request.outcome.at + window


def _was_approved_by_people(request: Request) -> bool:
    """Whoever approves a request as edited has not approved the action that the caller sent."""
    is_as_sent = request.edits.first_digest in (None, request.digest)
    return request.status == Status.APPROVED and bool(request.voters) and is_as_sent


def _is_rejection(request: Request) -> bool:
    """Only a person's is remembered. A rule is asked again each time, since it may have been changed."""
    if request.outcome is None or request.outcome.by is None:
        return False
    return request.status == Status.REJECTED or request.outcome.choice == ROLLBACK.id

"""Counts cards, waits, rules and grants, apart for each policy, so that a viewer can be given only theirs."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from engine.config.policy import USER_ID, Policy
from engine.grants.model import Coverage, Effect
from engine.hours.calendar import DAY
from engine.insights.waits import Waits
from engine.requests.model import Request, Source
from hitl.shared.constants import Status

# For each policy. Past twice this number, only the most used and those that are in force are kept.
MAX_GRANTS = 1000


@dataclass
class GrantUse:
    id: str
    effect: Effect
    given_by: str
    # These are unknown for a grant that was given on a request from before the period.
    coverage: Coverage | None = None
    request_id: str | None = None
    expires_at: float = 0
    decided: int = 0


@dataclass
class PolicyFigures:
    # By what became of them: `people`, `rule`, `grant` or `other`.
    requests: Counter[str] = field(default_factory=Counter)
    erased: int = 0
    # A day is counted from the epoch, in UTC.
    cards: Counter[tuple[str, int]] = field(default_factory=Counter)
    channel_cards: Counter[int] = field(default_factory=Counter)
    by_person: defaultdict[str, Waits] = field(default_factory=partial(defaultdict, Waits))
    by_stage: defaultdict[str, Waits] = field(default_factory=partial(defaultdict, Waits))
    # By the rule's name and what it did: allow, deny or ask.
    rules: Counter[tuple[str, str]] = field(default_factory=Counter)
    logged: Counter[tuple[str, str]] = field(default_factory=Counter)
    past_limit: Counter[str] = field(default_factory=Counter)
    grants: dict[str, GrantUse] = field(default_factory=dict)
    grants_given: int = 0


class Counting:
    """`member_id` turns a name in a stage into a member id, if it is one known person's."""

    def __init__(self, policies: Mapping[str, Policy], member_id: Callable[[str], str | None]) -> None:
        self.figures = defaultdict[str, PolicyFigures](PolicyFigures)
        self._policies = policies
        self._member_id = member_id
        self._rule_names = {name: {rule.name for rule in each.rules} for name, each in policies.items()}

    def add(self, request: Request, record: Mapping[str, Any], is_erased: bool) -> None:
        """`record` is the audit record of its creation. Requests must come oldest first."""
        figures = self.figures[request.policy]
        figures.requests[decider := decided_by(request)] += 1
        figures.erased += is_erased
        self._count_rules(request, record, decider)
        self._count_grants(request, record, figures)
        if decider == "people":
            self._count_cards(request, figures)
            for person, _, waited in answers_to(request):
                figures.by_person[person].add(waited)
            for stage, waited in _completed_stages(request):
                figures.by_stage[stage].add(waited)

    def _count_cards(self, request: Request, figures: PolicyFigures) -> None:
        cards = [
            (card.to, float(card.ts)) for card in (*request.delivery.cards, *request.delivery.lost_cards)
        ]
        reached = [(to, at) for to, at in cards if USER_ID.fullmatch(to)]
        if in_channels := [at for to, at in cards if not USER_ID.fullmatch(to)]:
            posted = min(in_channels)
            figures.channel_cards[int(posted // DAY)] += 1
            reached += [(id, posted) for id in request.delivery.mentions or () if USER_ID.fullmatch(id)]
            reached += [(id, max(at, posted)) for id, at in self._named_in_open_stages(request)]
        reached += [(person, at) for person, at, _ in answers_to(request)]
        first_times = dict(sorted(reached, key=lambda each: -each[1]))
        figures.cards.update((person, int(at // DAY)) for person, at in first_times.items())

    def _named_in_open_stages(self, request: Request) -> Iterator[tuple[str, float]]:
        opened = request.approvals.opened_at
        for stage in (each for each in request.approvals.stages if each.name in opened):
            names = (name for places in stage.needs for name in places.names)
            yield from ((id, opened[stage.name]) for id in map(self._member_id, names) if id)

    def _count_rules(self, request: Request, record: Mapping[str, Any], decider: str) -> None:
        """The record names every rule that allowed a part of a command, and the request only the last."""
        verdict = "ask" if decider == "people" else "allow" if request.status == Status.APPROVED else "deny"
        # Under `enabled: false`, an ask rule is recorded although nobody was asked.
        for name in (record.get("rules") or ()) if decider != "other" else ():
            self._home_of(name, request).rules[name, verdict] += 1
        for name, would in (record.get("log_only") or {}).items():
            self._home_of(name, request).logged[name, would] += 1
        if name := request.past_limit_of:
            self._home_of(name, request).past_limit[name] += 1

    def _home_of(self, rule: str, request: Request) -> PolicyFigures:
        """Records do not say in which policy of a route a rule was written, so it is looked for now."""
        route = [request.named_policy]
        for name in route:
            if rule in self._rule_names.get(name, ()):
                return self.figures[name]
            rules = self._policies[name].rules if name in self._policies else ()
            route += dict.fromkeys(each.policy for each in rules if each.policy and each.policy not in route)
        return self.figures[request.named_policy]

    def _count_grants(self, request: Request, record: Mapping[str, Any], figures: PolicyFigures) -> None:
        if grant := request.grant:
            figures.grants_given += 1
            figures.grants[grant.id] = GrantUse(
                grant.id, grant.effect, grant.given_by, grant.coverage, request.id, grant.expires_at
            )
        effect: Effect = "allow" if request.status == Status.APPROVED else "deny"
        for id, giver in zip(record.get("grants") or (), record.get("granted_by") or (), strict=False):
            figures.grants.setdefault(id, GrantUse(id, effect, giver)).decided += 1
        if len(figures.grants) > 2 * MAX_GRANTS:
            kept = sorted(
                figures.grants.values(),
                key=lambda each: (each.expires_at < request.created_at, -each.decided),
            )
            figures.grants = {each.id: each for each in kept[:MAX_GRANTS]}


def decided_by(request: Request) -> str:
    """`people`, whether or not they have answered, or else `rule`, `grant` or `other`."""
    source = request.outcome.source if request.outcome else ""
    if request.decided_by_rule:
        return source.partition(":")[0]
    return "other" if source in (Source.AUTO_APPROVE, Source.DISABLED) else "people"


def answers_to(request: Request) -> Iterator[tuple[str, float, float]]:
    """Who answered, when, and how long after their stage had opened. Release 0.2.0 kept no vote's time."""
    opened = request.approvals.opened_at
    timed = [(vote.by, vote.at, vote.stage) for vote in request.approvals.votes if vote.at is not None]
    outcome = request.outcome
    if outcome and outcome.by and outcome.source == Source.PERSON:
        is_among_the_votes = request.status == Status.APPROVED and any(by == outcome.by for by, _, _ in timed)
        if not is_among_the_votes:
            timed.append((outcome.by, outcome.at, request.stage or ""))
    for by, at, stage in timed:
        yield by, at, at - opened.get(stage, request.created_at)


def _completed_stages(request: Request) -> Iterator[tuple[str, float]]:
    """Those that people ended. A request without stages has one, with no name."""
    starts = [(each.stage, each.at) for each in request.approvals.opened] or [("", request.created_at)]
    ends = [at for _, at in starts[1:]]
    if request.outcome and request.outcome.source == Source.PERSON:
        ends.append(request.outcome.at)
    return ((stage, end - start) for (stage, start), end in zip(starts, ends, strict=False))

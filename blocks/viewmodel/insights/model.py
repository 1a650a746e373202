"""What a policy's owner reads. The JSON is this data, and the terminal and the page draw its tables."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import lru_cache

from engine.config.policy import Policy
from engine.encoding import timestamp_in_seconds
from engine.grants.model import Coverage, Scope
from engine.hours.calendar import DAY
from engine.insights.evidence import MIN_APPROVALS, QUICK_SECONDS
from engine.insights.figures import PolicyFigures
from engine.insights.model import Insights
from engine.insights.suggestions import Suggestion
from engine.insights.waits import Waits
from hitl.shared.masking import mask

_MAX_GRANTS = 50


@dataclass(frozen=True)
class Cards:
    total: int
    # By UTC date, without the days that had none.
    by_day: dict[str, int]


@dataclass(frozen=True)
class Times:
    decisions: int
    median_seconds: int | None
    p90_seconds: int | None


@dataclass(frozen=True)
class PersonRow:
    id: str
    name: str | None
    cards: Cards
    time_to_decision: Times


@dataclass(frozen=True)
class ChannelRow:
    policy: str
    cards: Cards


@dataclass(frozen=True)
class StageRow:
    policy: str
    stage: str | None
    time_to_decision: Times


@dataclass(frozen=True)
class RuleRow:
    policy: str
    name: str
    then: str
    log_only: bool
    in_config: bool
    matched: int
    past_limit: int


@dataclass(frozen=True)
class GrantRow:
    policy: str
    id: str
    effect: str
    covers: str | None
    given_by: str
    given_by_name: str | None
    request_id: str | None
    decided: int


@dataclass(frozen=True)
class RequestRow:
    request_id: str
    date: str
    why: str


@dataclass(frozen=True)
class Replay:
    # By what people had answered.
    would_allow: dict[str, int]
    # By the reason for which they needed people.
    objections: dict[str, int]
    examples: list[RequestRow]
    erased: int
    erased_objections: int


@dataclass(frozen=True)
class SuggestionRow:
    policy: str
    tool: str
    command: str | None
    approvals: Times
    # None if the replay found objections, so that there is nothing to paste.
    rule: str | None
    replay: Replay


@dataclass(frozen=True)
class InsightsViewModel:
    since: str | None
    until: str | None
    counted_at: str
    policies: list[str]
    requests: dict[str, int]
    thresholds: dict[str, int]
    suggestions: list[SuggestionRow]
    withheld: list[SuggestionRow]
    people: list[PersonRow]
    channels: list[ChannelRow]
    stages: list[StageRow]
    rules: list[RuleRow]
    grants_given: int
    grants: list[GrantRow]


def insights_view(
    insights: Insights, policies: Mapping[str, Policy], shown: Collection[str]
) -> InsightsViewModel:
    """It holds nothing of the policies that are not in `shown`."""
    figures = {name: insights.figures.get(name, PolicyFigures()) for name in sorted(shown)}
    requests = sum((each.requests for each in figures.values()), Counter[str]())
    suggested = [_suggestion(each, shown) for each in insights.suggestions if each.policy in shown]
    return InsightsViewModel(
        None if insights.since is None else timestamp_in_seconds(insights.since),
        None if insights.until is None else timestamp_in_seconds(insights.until),
        timestamp_in_seconds(insights.counted_at),
        list(figures),
        {
            "total": requests.total(),
            **{decider: requests[decider] for decider in ("people", "rule", "grant", "other")},
            "erased": sum(each.erased for each in figures.values()),
            "damaged": insights.damaged,
        },
        {"approvals": MIN_APPROVALS, "p90_seconds": QUICK_SECONDS},
        [each for each in suggested if each.rule],
        [each for each in suggested if not each.rule],
        _people(figures.values(), insights.names),
        [
            ChannelRow(name, _cards(each.channel_cards))
            for name, each in figures.items()
            if each.channel_cards
        ],
        [
            StageRow(name, stage or None, _times(waits))
            for name, each in figures.items()
            for stage, waits in each.by_stage.items()
        ],
        [row for name, each in figures.items() for row in _rules(name, each, policies.get(name))],
        sum(each.grants_given for each in figures.values()),
        _grants(figures, insights.names),
    )


def _people(figures: Collection[PolicyFigures], names: Mapping[str, str]) -> list[PersonRow]:
    cards, waits = defaultdict[str, Counter[int]](Counter), defaultdict[str, Waits](Waits)
    for each in figures:
        for (id, day), count in each.cards.items():
            cards[id][day] += count
        for id, more in each.by_person.items():
            waits[id] += more
    rows = (PersonRow(id, names.get(id), _cards(days), _times(waits[id])) for id, days in cards.items())
    return sorted(rows, key=lambda row: (-row.cards.total, row.id))


def _rules(name: str, figures: PolicyFigures, policy: Policy | None) -> Iterator[RuleRow]:
    """The policy's rules in their order, and then those that did something else in the period."""
    written = [(rule.name, rule.then, rule.log_only) for rule in (policy.rules if policy else ())]
    counts = {(*key, False): count for key, count in figures.rules.items()}
    counts |= {(*key, True): count for key, count in figures.logged.items()}
    names = {rule for rule, _, _ in written}
    for key in dict.fromkeys([*written, *counts]):
        rule, then, log_only = key
        past_limit = figures.past_limit[rule] if then == "allow" and not log_only else 0
        yield RuleRow(name, rule, then, log_only, rule in names, counts.get(key, 0), past_limit)


def _grants(figures: Mapping[str, PolicyFigures], names: Mapping[str, str]) -> list[GrantRow]:
    uses = [(policy, use) for policy, each in figures.items() for use in each.grants.values()]
    return [
        GrantRow(
            policy,
            use.id,
            use.effect,
            _covers(use.coverage) if use.coverage else None,
            use.given_by,
            names.get(use.given_by),
            use.request_id,
            use.decided,
        )
        for policy, use in sorted(uses, key=lambda each: -each[1].decided)[:_MAX_GRANTS]
    ]


def _covers(coverage: Coverage) -> str:
    what = {Scope.EXACT: "one action", Scope.TOOL: "any call"}.get(coverage.scope)
    return mask(
        f"{coverage.tool}: {what or ', '.join(f'{each} …' for each in coverage.prefixes) or 'a prefix'}"
    )


def _suggestion(found: Suggestion, shown: Collection[str]) -> SuggestionRow:
    examples = [
        RequestRow(each.request_id, _date(each.at), each.why)
        for each in found.examples
        if each.policy in shown
    ]
    replay = Replay(
        dict(found.would_allow), dict(found.objections), examples, found.erased, found.erased_objections
    )
    rule = None if found.objections else found.yaml
    return SuggestionRow(found.policy, found.tool, found.job or None, _times(found.waits), rule, replay)


def _cards(days: Counter[int]) -> Cards:
    return Cards(days.total(), {_date(day * DAY): days[day] for day in sorted(days)})


def _times(waits: Waits) -> Times:
    return Times(len(waits), waits.percentile(50), waits.percentile(90))


@lru_cache(maxsize=4096)
def _date(at: float) -> str:
    return datetime.fromtimestamp(at, UTC).date().isoformat()

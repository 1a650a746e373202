"""The insights as sentences and tables, which the terminal and the page draw alike."""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from blocks.viewmodel.insights.model import Cards, InsightsViewModel, RuleRow, SuggestionRow, Times
from engine.insights.evidence import MIN_APPROVALS, QUICK_SECONDS
from hitl.shared.durations import format_duration
from hitl.shared.safe_text import one_line, safe

CRITERIA = (
    f"A rule is suggested for calls that people approved at least {MIN_APPROVALS} times, nine in ten within "
    f"{QUICK_SECONDS} seconds, if nothing that it covers was ever refused, edited or questioned. "
    "A quick approval may be a careless one, so read a rule before you add it."
)
_MAX_ROWS = 100
_DAYS_SHOWN = 14
_DID = {"allow": "allowed", "deny": "denied", "ask": "sent to people"}


class Row(NamedTuple):
    label: str
    remark: str
    cells: list[str]
    # Set if the label is a person's name, which a surface may know better.
    person: str | None = None
    request_id: str | None = None


class Table(NamedTuple):
    heading: str
    note: str
    # The first is for the labels.
    columns: list[str]
    rows: list[Row]


def totals(view: InsightsViewModel) -> list[tuple[str, int]]:
    counts = view.requests
    labels = {
        "total": "Requests",
        "people": "Put to people",
        "rule": "Decided by rules",
        "grant": "Decided by grants",
    }
    rest = [("Decided automatically", counts["other"])] if counts["other"] else []
    return [*((label, counts[key]) for key, label in labels.items()), *rest]


def gaps(view: InsightsViewModel) -> Iterator[str]:
    if erased := view.requests["erased"]:
        yield f"Retention has erased the text of {erased:,} of these. They are counted, but suggest no rule."
    if damaged := view.requests["damaged"]:
        yield f"Stored requests that cannot be read, and are left out: {damaged:,}. Run hitl audit verify."


def title(row: SuggestionRow) -> str:
    return _text(f"{row.tool}: {row.command}" if row.command else row.tool)


def findings(row: SuggestionRow) -> Iterator[str]:
    times, replay = row.approvals, row.replay
    median, slow = _durations(times)
    speed = f"half within {median}, nine in ten within {slow}"
    yield f"Approved {times.decisions:,} times under {row.policy}: {speed}."
    if replay.objections:
        yield f"Replay: its rule would also cover requests that needed people ({_listed(replay.objections)})."
    else:
        count = sum(replay.would_allow.values())
        yield (
            f"Replay: of all stored requests, it would have allowed {count:,} that went to people "
            f"({_listed(replay.would_allow)}), and none that they refused."
        )


def warning(row: SuggestionRow) -> str | None:
    if not (erased := row.replay.erased):
        return None
    return (
        f"Retention has erased {erased:,} of this tool's requests, so the replay could not judge them. "
        f"People objected to {row.replay.erased_objections:,} of those."
    )


def tables(view: InsightsViewModel) -> list[Table]:
    made = (_cards(view), _days(view), _people(view), _stages(view), _rules(view), _grants(view))
    return [_shortened(each) for each in made if each.rows]


def _cards(view: InsightsViewModel) -> Table:
    rows = [Row(_text(each.name or each.id), "", _load(each.cards), each.id) for each in view.people]
    channels = [Row(f"Channel of {each.policy}", "", _load(each.cards)) for each in view.channels]
    note = (
        "A request counts once for a person if it came by DM, as escalations do, if its card or an opened "
        "stage named them, or if they answered. The members of a group are not recorded, so see the "
        "channel's row for them. The average is over days with a card."
    )
    return Table("Cards for each person", note, ["Who", "Cards", "A day", "Busiest day"], [*channels, *rows])


def _days(view: InsightsViewModel) -> Table:
    by_day: dict[str, Counter[str]] = {}
    for person in view.people:
        for day, count in person.cards.by_day.items():
            by_day.setdefault(day, Counter())[person.id] = count
    names, rows = {each.id: each.name or each.id for each in view.people}, []
    for day in sorted(by_day, reverse=True)[:_DAYS_SHOWN]:
        most = ", ".join(f"{_text(names[id])} {count:,}" for id, count in by_day[day].most_common(3))
        rows.append(Row(day, most, [f"{len(by_day[day]):,}", f"{by_day[day].total():,}"]))
    note = f"The last {_DAYS_SHOWN} days that had cards, in UTC, with the three people who got most."
    return Table("Cards for each day", note, ["Day", "People", "Cards"], rows)


def _people(view: InsightsViewModel) -> Table:
    rows = [
        Row(_text(each.name or each.id), "", _speed(each.time_to_decision), each.id)
        for each in view.people
        if each.time_to_decision.decisions
    ]
    note = "From the opening of the person's stage, or from the request, to their answer. Nights count too."
    return Table("Time to decision by person", note, ["Who", "Answers", "Median", "9 in 10"], rows)


def _stages(view: InsightsViewModel) -> Table:
    rows = [
        Row(": ".join(filter(None, (each.policy, each.stage))), "", _speed(each.time_to_decision))
        for each in view.stages
    ]
    note = "From a stage's opening until people completed or ended it. A policy without stages has one."
    return Table("Time to decision by stage", note, ["Policy and stage", "Ended", "Median", "9 in 10"], rows)


def _rules(view: InsightsViewModel) -> Table:
    rows = [
        Row(each.name, f"{each.policy}, {_what_it_did(each)}", [f"{each.matched:,}"]) for each in view.rules
    ]
    note = "A rule is counted where it decided, or helped to decide, and not where a stricter one won."
    return Table("Rules", note, ["Rule", "Requests"], rows)


def _what_it_did(rule: RuleRow) -> str:
    did = f"would have {_DID[rule.then]} (log_only)" if rule.log_only else _DID[rule.then]
    unused = "never matched (log_only)" if rule.log_only else "never used"
    remarks = [
        did if rule.matched else unused,
        f"{rule.past_limit:,} more past its limit" if rule.past_limit else "",
        "" if rule.in_config else "no longer in the config",
    ]
    return ", ".join(filter(None, remarks))


def _grants(view: InsightsViewModel) -> Table:
    rows = [
        Row(
            _text(each.covers or "Given before the period"),
            f"{each.policy}, {_DID[each.effect]}, {each.id} of {_text(each.given_by_name or each.given_by)}",
            [f"{each.decided:,}"],
            request_id=each.request_id,
        )
        for each in view.grants
    ]
    note = f"Given in the period: {view.grants_given:,}. The most used come first."
    return Table("Grants", note, ["Grant", "Requests"], rows)


def _shortened(table: Table) -> Table:
    if (more := len(table.rows) - _MAX_ROWS) <= 0:
        return table
    note = f"{table.note} Rows that only hitl insights --json gives: {more:,}."
    return table._replace(note=note, rows=table.rows[:_MAX_ROWS])


def _load(cards: Cards) -> list[str]:
    return [f"{cards.total:,}", f"{cards.total / len(cards.by_day):,.1f}", f"{max(cards.by_day.values()):,}"]


def _speed(times: Times) -> list[str]:
    return [f"{times.decisions:,}", *_durations(times)]


def _durations(times: Times) -> list[str]:
    return [format_duration(each or 0) for each in (times.median_seconds, times.p90_seconds)]


def _listed(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{count:,} {what}" for what, count in Counter(counts).most_common())


def _text(text: str) -> str:
    return one_line(safe(text))

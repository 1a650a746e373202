"""Finds entries of the report. Call `indexing.catch_up` first, or the server's indexer, to see the newest."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from sqlalchemy import bindparam, func, select

from storage.db.session import Session, Statement
from storage.db.tables import ReportRow, table_of
from storage.report import people, terms, text_index, words
from storage.report.entries import Entry
from storage.report.terms import AllOf, AnyOf, Condition
from storage.report.text_index import BLOCK_SIZE
from storage.report.words import Word

_ENTRIES_PER_STEP = 500
# A step ends early past this size, so that large args do not fill the memory.
_CHARACTERS_PER_STEP = 4_000_000

_i = table_of(ReportRow).c
_in_block = _i.block == bindparam("block")
_in_period = (_i.dated_at >= bindparam("since"), _i.dated_at < bindparam("until"))
_LAST_NUMBER = Statement(select(func.max(_i.number)))
_PERIOD_OF_BLOCK = Statement(
    select(*(select(end(_i.dated_at)).where(_in_block).scalar_subquery() for end in (func.min, func.max)))
)
# Adding zero keeps the planner from walking the primary key to find the ends.
_NUMBERS_IN_PERIOD = Statement(
    select(func.min(_i.number + 0), func.max(_i.number + 0)).where(
        _in_block, *_in_period, (_i.number + 0).between(bindparam("low"), bindparam("high"))
    )
)
_ENTRY = Statement(select(_i.entry).where(_i.number == bindparam("number"), *_in_period))


@dataclass(frozen=True)
class Viewer:
    """This only avoids reading other teams' entries: the caller must still check permissions."""

    person: str
    # The policies of which they may see every request, and those in which they are a lead.
    policies: tuple[str, ...]
    leads_in: tuple[str, ...]


@dataclass(frozen=True)
class Query:
    """An entry must meet all that is given."""

    text: str = ""
    # A name, an email or a member id of somebody who asked, edited or answered.
    person: str = ""
    tool: str = ""
    # Any of these.
    policies: tuple[str, ...] = ()
    statuses: tuple[str, ...] = ()
    # Such as `person`, `rule` or `rule:NAME`.
    sources: tuple[str, ...] = ()
    # When it ended, or was asked if it is open: at or after `since`, and before `until`.
    since: float | None = None
    until: float | None = None
    viewer: Viewer | None = None


class Step(NamedTuple):
    entries: list[Entry]
    # The numbers of the rows that are left to search.
    rest: range


def all_numbers(session: Session) -> range:
    """Oldest first. Reverse it for newest first."""
    return range(1, (session.all(_LAST_NUMBER)[0][0] or 0) + 1)


def entries(session: Session, query: Query) -> Iterator[Entry]:
    """Every match, oldest first, in flat memory."""
    numbers = all_numbers(session)
    while numbers:
        found, numbers = step(session, query, numbers)
        yield from found


def step(session: Session, query: Query, numbers: range, limit: int = _ENTRIES_PER_STEP) -> Step:
    """The first matches among `numbers`, with people's names. It must run in a transaction."""
    if (conditions := _conditions(session, query)) is None:
        return Step([], numbers[:0])
    text_index.prepare_to_match(session)
    period = {"since": query.since or 0.0, "until": float("inf") if query.until is None else query.until}
    matcher, size = _Matcher(session, conditions), 0
    found: list[Entry] = []
    while numbers and len(found) < limit and size < _CHARACTERS_PER_STEP:
        block = _start_within_one_block(numbers)
        has_period = query.since is not None or query.until is not None
        likely = _within_period(session, block, period) if has_period else block
        wanted = limit - len(found)
        matches = matcher.matches(likely, wanted) if likely else []
        reached = matches[-1] if len(matches) == wanted else block[-1]
        for number in matches:
            if row := session.one(_ENTRY, number=number, **period):
                found.append(Entry.decode(row[0]))
                size += len(row[0])
            if size >= _CHARACTERS_PER_STEP:
                reached = number
                break
        numbers = numbers[numbers.index(reached) + 1 :]
    people.fill_in_names(session, (person for entry in found for person in entry.people()))
    return Step(found, numbers)


class _Matcher:
    """Matches block after block.

    A database may read all of a prefix's matches, even where a rare word has none. So the condition that
    ruled out one block is tried alone on the next.
    """

    def __init__(self, session: Session, conditions: list[Condition]) -> None:
        self._session = session
        self._conditions = conditions
        self._rarest: Condition | None = None
        self._misses = 0

    def matches(self, numbers: range, limit: int) -> list[int]:
        if not self._conditions:
            return list(numbers[:limit])
        if self._rarest and not self._has_match(self._rarest, numbers):
            return []
        found = text_index.matches(self._session, AllOf(tuple(self._conditions)), numbers, limit)
        if not found and len(self._conditions) > 1:
            self._misses += 1
            # Looking for it is work too, so that is done ever less often.
            if self._misses.bit_count() == 1:
                absent = (each for each in self._conditions if not self._has_match(each, numbers))
                self._rarest = next(absent, None)
        return found

    def _has_match(self, condition: Condition, numbers: range) -> bool:
        return text_index.has_match(self._session, condition, numbers[0] // BLOCK_SIZE)


def _start_within_one_block(numbers: range) -> range:
    place = numbers[0] % BLOCK_SIZE
    return numbers[: BLOCK_SIZE - place if numbers.step > 0 else place + 1]


def _within_period(session: Session, numbers: range, period: dict[str, float]) -> range:
    """Requests do not end in the order of their rows, so some rows in the result may be outside it."""
    block = numbers[0] // BLOCK_SIZE
    ((first, last),) = session.all(_PERIOD_OF_BLOCK, block=block)
    if first is None or last < period["since"] or first >= period["until"]:
        return numbers[:0]
    if period["since"] <= first and last < period["until"]:
        return numbers
    start, end = sorted((numbers[0], numbers[-1]))
    ((low, high),) = session.all(_NUMBERS_IN_PERIOD, block=block, low=start, high=end, **period)
    return numbers[:0] if low is None else range(low, high + 1)[:: numbers.step]


def _conditions(session: Session, query: Query) -> list[Condition] | None:
    """None if nothing can match."""
    conditions: list[Condition] = []
    for piece in dict.fromkeys(query.text.split()):
        if found := words.to_find(piece):
            in_text = AllOf(tuple(Word(terms.WORD + word.text, word.is_prefix) for word in found))
            conditions.append(AnyOf((in_text, *_exact(terms.PERSON, people.called(session, piece)))))
    if query.text.strip() and not conditions:
        return None
    if query.person:
        if not (ids := people.called(session, query.person)):
            return None
        conditions.append(AnyOf(_exact(terms.PERSON, ids)))
    filters = {
        terms.TOOL: (query.tool,) if query.tool else (),
        terms.POLICY: query.policies,
        terms.STATUS: query.statuses,
        terms.SOURCE: query.sources,
    }
    conditions += (AnyOf(_exact(kind, values)) for kind, values in filters.items() if values)
    if viewer := query.viewer:
        theirs = _exact(terms.POLICY, viewer.policies) + _exact(terms.ESCALATED, viewer.leads_in)
        conditions.append(AnyOf(theirs + _exact(terms.VIEWER, [viewer.person])))
    return conditions


def _exact(kind: str, values: list[str] | tuple[str, ...]) -> tuple[Word, ...]:
    return tuple(Word(terms.exact(kind, value)) for value in values)

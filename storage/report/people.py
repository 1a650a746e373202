"""Every name and email that the people in the report have had, and when."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from pydantic import TypeAdapter
from sqlalchemy import bindparam, select, update

from engine.config.policy import USER_ID
from storage.db.session import Session, Statement, insert_into, placeholders
from storage.db.tables import PersonRow, table_of
from storage.report import words
from storage.report.entries import REQUESTER_NAME_SECONDS, Person

# A name that Slack gave within this long of an act counts as the name at that time.
_SAME_TIME_SECONDS = REQUESTER_NAME_SECONDS + 300
# Two letters would match too many of a large company's people.
_SHORTEST_PREFIX = 3

_table = table_of(PersonRow)
_p = _table.c
_ADD = insert_into(_table)
_GET = Statement(select(_p.names, _p.wanted_at, _p.checked_at).where(_p.id == bindparam("id")))
_them = update(_table).where(_p.id == bindparam("who"))
_WANT = Statement(_them.values(placeholders("wanted_at")))
_SAVE = Statement(_them.values(placeholders("names", "words", "wanted_at", "checked_at")))
_WANTED = Statement(
    select(_p.id, _p.wanted_at)
    .where(_p.wanted_at.is_not(None))
    .order_by(_p.wanted_at.desc())
    .limit(bindparam("limit"))
)
_WITH_TEXT = Statement(select(_p.id, _p.words).where(_p.words.like(bindparam("pattern"))))


@dataclass
class _Name:
    name: str
    email: str | None
    first_seen: float
    last_seen: float


_NAMES = TypeAdapter(list[_Name])


def want_names(session: Session, people: Iterable[Person]) -> None:
    """Notes who has acted since Slack was last asked about them."""
    latest: dict[str, float] = defaultdict(float)
    for person in people:
        if USER_ID.fullmatch(person.id):
            latest[person.id] = max(latest[person.id], person.at)
    for id, at in latest.items():
        if (row := session.one(_GET, id=id)) is None:
            session.run(_ADD, id=id, names="[]", words=_words_of(id, []), wanted_at=at, checked_at=0)
        elif at > max(row[1] or 0, row[2]):
            session.run(_WANT, who=id, wanted_at=at)


def wanted(session: Session, limit: int) -> list[tuple[str, float]]:
    """Whom to look up, and when they acted. Those who acted last come first."""
    return session.all(_WANTED, limit=limit)


def record(session: Session, id: str, name: str | None, email: str | None, now: float) -> None:
    """Stores what Slack said at `now`. `name` is None if it knows no such person."""
    session.lock("report")
    if (row := session.one(_GET, id=id)) is None:
        return
    stored, wanted_at, checked_at = row
    names = _NAMES.validate_json(stored)
    last = names[-1] if names else None
    # Slack may drop the email of somebody who has left.
    if last and last.name == name and email in (None, last.email):
        last.last_seen = max(last.last_seen, now)
    elif name:
        names.append(_Name(name, email, now, now))
    session.run(
        _SAVE,
        who=id,
        names=_NAMES.dump_json(names).decode(),
        words=_words_of(id, names),
        wanted_at=wanted_at if wanted_at and wanted_at > now else None,
        checked_at=max(checked_at, now),
    )


def fill_in_names(session: Session, people: Iterable[Person]) -> None:
    known: dict[str, list[_Name]] = {}
    for person in people:
        if person.id not in known:
            row = session.one(_GET, id=person.id)
            known[person.id] = _NAMES.validate_json(row[0]) if row else []
        if names := known[person.id]:
            then = next((each for each in names if each.last_seen >= person.at), names[-1])
            person.name, person.email = then.name, then.email
            nearest = min(max(person.at, then.first_seen), then.last_seen)
            person.name_as_of = nearest if abs(nearest - person.at) > _SAME_TIME_SECONDS else None


def called(session: Session, text: str) -> list[str]:
    """The ids of those who have ever had that email, that member id, or a name with all those words."""
    text = text.strip().removeprefix("@")
    if "@" in text:
        needles = [f" {text.casefold()} "]
    else:
        needles = [
            f" {word.text}" + ("" if word.is_prefix and not _is_too_short(word.text) else " ")
            for word in words.to_find(text)
        ]
    if not needles:
        return []
    # LIKE only narrows the rows down, so a wildcard in the pattern does no harm.
    rows = session.all(_WITH_TEXT, pattern=f"%{needles[0]}%".replace("\\", "_"))
    return [id for id, known in rows if all(needle in known for needle in needles)]


def _is_too_short(prefix: str) -> bool:
    return prefix.isascii() and len(prefix) < _SHORTEST_PREFIX


def _words_of(id: str, names: list[_Name]) -> str:
    emails = [each.email.casefold() for each in names if each.email]
    texts = [id, *(each.name for each in names), *(email.partition("@")[0] for email in emails)]
    return f" {' '.join(dict.fromkeys([*words.to_index(' '.join(texts)), *emails]))} "

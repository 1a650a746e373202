"""The head that is posted each day, and whose turn it is to post it."""

from typing import NamedTuple

from sqlalchemy import bindparam, func, select

from engine.config.audit import DAY
from storage.cluster import timestamps
from storage.db.session import Session, Statement
from storage.db.tables import EventRow, SealRow, table_of

_POSTED, _ATTEMPTED = "anchor:posted", "anchor:attempted"
_s = table_of(SealRow).c
_NEWEST = Statement(select(_s.hash, _s.number, _s.at).order_by(_s.number.desc()).limit(1))
_UNDER = Statement(select(func.count()).where(table_of(EventRow).c.seal <= bindparam("number")))


class Head(NamedTuple):
    hash: str
    seal: int
    at: float
    records: int


class Progress(NamedTuple):
    posted_at: float | None
    # Set while a post may have reached Slack without our knowing.
    attempted_at: float | None

    def is_due(self, now: float) -> bool:
        # Another replica's clock may be past midnight already. One that was far ahead must not silence us.
        return self.posted_at is None or self.posted_at // DAY - now // DAY not in (0, 1)


def head(session: Session) -> Head | None:
    seal = session.one(_NEWEST)
    return Head._make((*seal, *session.all(_UNDER, number=seal[1])[0])) if seal else None


def progress(session: Session) -> Progress:
    return Progress(timestamps.get(session, _POSTED), timestamps.get(session, _ATTEMPTED))


def move(session: Session, seen: Progress, to: Progress) -> bool:
    """False if another replica has moved it since it was seen."""
    session.lock("anchor")
    if progress(session) != seen:
        return False
    for name, before, after in zip((_POSTED, _ATTEMPTED), seen, to, strict=True):
        if after is not None:
            timestamps.put(session, name, after)
        elif before is not None:
            timestamps.remove(session, name, before)
    return True

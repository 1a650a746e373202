"""The audit log's head hash, which is posted each day, and the state of that posting."""

from typing import NamedTuple

from sqlalchemy import bindparam, func, select

from engine.hours.calendar import DAY
from storage.cluster import timestamps
from storage.db.session import Session, Statement
from storage.db.tables import EventRow, SealRow, table_of

_POSTED, _ATTEMPTED = "anchor:posted", "anchor:attempted"
_s = table_of(SealRow).c
_NEWEST = Statement(select(_s.hash, _s.number, _s.at).order_by(_s.number.desc()).limit(1))
_COUNT_SEALED_UP_TO = Statement(select(func.count()).where(table_of(EventRow).c.seal <= bindparam("number")))


class Head(NamedTuple):
    hash: str
    seal: int
    at: float
    records: int


class Progress(NamedTuple):
    posted_at: float | None
    # Set while it is unknown whether a post reached Slack.
    attempted_at: float | None

    def is_due(self, now: float) -> bool:
        # A post dated tomorrow counts, since another replica's clock may be past midnight already. A later
        # date comes from a wrong clock, and must not suppress the posts until then.
        return self.posted_at is None or self.posted_at // DAY - now // DAY not in (0, 1)


def head(session: Session) -> Head | None:
    seal = session.one(_NEWEST)
    if seal is None:
        return None
    hash, number, at = seal
    ((records,),) = session.all(_COUNT_SEALED_UP_TO, number=number)
    return Head(hash, number, at, records)


def progress(session: Session) -> Progress:
    return Progress(timestamps.get(session, _POSTED), timestamps.get(session, _ATTEMPTED))


def move(session: Session, seen: Progress, to: Progress) -> bool:
    """Compare-and-set: stores `to` and returns True, unless another replica has changed `seen`."""
    session.lock("anchor")
    if progress(session) != seen:
        return False
    for name, before, after in zip((_POSTED, _ATTEMPTED), seen, to, strict=True):
        if after is not None:
            timestamps.put(session, name, after)
        elif before is not None:
            timestamps.remove(session, name, before)
    return True

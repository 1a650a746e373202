"""The summary message that is posted in a channel while it has a backlog of cards."""

from sqlalchemy import bindparam, delete, select

from storage.db.session import Session, Statement, insert_into
from storage.db.tables import SummaryRow, table_of

_summaries = table_of(SummaryRow)
_of_target = _summaries.c.target == bindparam("target")

_GET = Statement(select(_summaries.c.channel, _summaries.c.ts).where(_of_target))
_TARGETS = Statement(select(_summaries.c.target))
_ADD = insert_into(_summaries)
_REMOVE = Statement(delete(_summaries).where(_of_target))


def get(session: Session, target: str) -> tuple[str, str | None] | None:
    """The channel and ts of the target's summary message, if it has one."""
    row = session.one(_GET, target=target)
    return (row[0], row[1]) if row else None


def targets(session: Session) -> list[str]:
    return [target for (target,) in session.all(_TARGETS)]


def put(session: Session, target: str, channel: str, ts: str | None) -> None:
    remove(session, target)
    session.run(_ADD, target=target, channel=channel, ts=ts)


def remove(session: Session, target: str) -> None:
    session.run(_REMOVE, target=target)

"""Which request a Slack thread belongs to, and which replies have been applied."""

from sqlalchemy import bindparam, select, update

from engine.requests.model import Card, Request
from storage.db.session import Session, Statement, insert_into, placeholders
from storage.db.tables import CardRow, ReplyRow, RequestRow, table_of

_cards, _replies, _requests = table_of(CardRow), table_of(ReplyRow), table_of(RequestRow)
_c = _cards.c
_this_reply = (_replies.c.channel == bindparam("where"), _replies.c.ts == bindparam("when"))

_ADD_CARD = insert_into(_cards)
_in_channel = (
    select(_c.request_id, _c.ts, _requests.c.ended_at)
    .join(_requests)
    .where(_c.channel == bindparam("channel"))
)
_IN_THREAD = Statement(_in_channel.where(_c.thread_ts == bindparam("thread_ts")))
_CARD_AT = Statement(_in_channel.where(_c.ts == bindparam("ts")))
_OPEN_IN_CHANNEL = Statement(_in_channel.where(_requests.c.ended_at.is_(None)))
_THREAD_OF = Statement(
    select(_c.thread_ts)
    .where(_c.lineage == bindparam("lineage"), _c.target == bindparam("target"))
    .order_by(_c.ts.desc())
    .limit(1)
)
_SEEN = Statement(select(_replies.c.about, _replies.c.edited_at).where(*_this_reply))
_ADD_REPLY = insert_into(_replies)
_EDIT_REPLY = Statement(update(_replies).where(*_this_reply).values(placeholders("edited_at")))


def add_card(session: Session, request: Request, card: Card) -> None:
    session.run(
        _ADD_CARD,
        channel=card.channel,
        ts=card.ts,
        thread_ts=card.thread_ts,
        request_id=request.id,
        lineage=request.lineage,
        target=card.to,
    )


def thread_of(session: Session, lineage: str, target: str) -> str | None:
    row = session.one(_THREAD_OF, lineage=lineage, target=target)
    return row[0] if row else None


def addressee(session: Session, channel: str, thread_ts: str, ts: str) -> tuple[str, bool] | None:
    """The request that a reply is about, and whether it is open.

    That is the newest open one in the thread, or else the newest. A card posted after the reply never counts.
    """
    cards = [
        (ended_at is None, _order(posted), id)
        for id, posted, ended_at in session.all(_IN_THREAD, channel=channel, thread_ts=thread_ts)
        if _order(posted) < _order(ts)
    ]
    if not cards:
        return None
    is_open, _, id = max(cards)
    return id, is_open


def card_at(session: Session, channel: str, ts: str) -> str | None:
    """The request whose card that message is."""
    row = session.one(_CARD_AT, channel=channel, ts=ts)
    return row[0] if row else None


def open_in_channel(session: Session, channel: str) -> list[str]:
    return [row[0] for row in session.all(_OPEN_IN_CHANNEL, channel=channel)]


def seen_reply(session: Session, channel: str, ts: str) -> tuple[str, float] | None:
    """The request that it went to, and when it was last edited."""
    session.lock("reply", channel, ts)
    row = session.one(_SEEN, where=channel, when=ts)
    return (row[0], row[1]) if row else None


def remember_reply(session: Session, channel: str, ts: str, about: str, edited_at: float) -> None:
    if not session.changed(_EDIT_REPLY, where=channel, when=ts, edited_at=edited_at):
        session.run(_ADD_REPLY, channel=channel, ts=ts, about=about, edited_at=edited_at)


def _order(ts: str) -> tuple[int, ...]:
    return tuple(int(part) for part in ts.split("."))

"""Which request or task a Slack thread belongs to, and which replies have been applied."""

import math
from collections.abc import Iterable

from sqlalchemy import bindparam, select, text, update

from engine.hours.calendar import DAY
from engine.requests.model import Card, Request, Source
from storage.db.session import Session, Statement, insert_into, placeholders
from storage.db.tables import NOT_BY_RULE, CardRow, ReplyRow, RequestRow, TaskRow, table_of

# Slack allows few reads a minute, so after an outage only the threads of recently ended requests and tasks
# are read again.
_RECENT_SECONDS = DAY
_MAX_RECENT = 100

_cards, _replies, _requests = table_of(CardRow), table_of(ReplyRow), table_of(RequestRow)
_c, _r, _t = _cards.c, _requests.c, table_of(TaskRow).c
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
_TASK_AT = Statement(select(_t.id).where(_t.channel == bindparam("where"), _t.ts == bindparam("when")))
_TASK_THAT_WAS_AT = Statement(select(_t.id).where(_t.id == _replies.c.about, *_this_reply))
_ENDED_REQUESTS = Statement(
    select(_r.id)
    .where(_r.policy == bindparam("policy"), _r.ended_at >= bindparam("since"))
    .where(_r.source != Source.AUTO_APPROVE.value, _r.source != Source.DISABLED.value, text(NOT_BY_RULE))
    .order_by(_r.ended_at.desc())
    .limit(_MAX_RECENT)
)
_ENDED_TASKS = Statement(
    select(_t.id)
    .where(_t.policy == bindparam("policy"), _t.ended_at >= bindparam("since"))
    .order_by(_t.ended_at.desc())
    .limit(_MAX_RECENT)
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


def addressee(session: Session, channel: str, thread_ts: str | None, ts: str) -> tuple[str, bool] | None:
    """The request that a reply is about, and whether it is open.

    That is the newest open one in the thread, or else the newest. A card posted after the reply never counts.
    """
    cards = [
        (ended_at is None, _sort_key(posted), id)
        for id, posted, ended_at in session.all(_IN_THREAD, channel=channel, thread_ts=thread_ts)
        if _sort_key(posted) < _sort_key(ts)
    ]
    if not cards:
        return None
    is_open, _, id = max(cards)
    return id, is_open


def open_in_thread(session: Session, channel: str, thread_ts: str) -> list[str]:
    cards = session.all(_IN_THREAD, channel=channel, thread_ts=thread_ts)
    return sorted({id for id, _, ended_at in cards if ended_at is None})


def concerned(session: Session, channel: str, thread_ts: str, written_at: float) -> list[str]:
    """The requests that a reply in a run's thread may be about.

    Those are all that had a card there and were open when it was written, or else the one that ended last.
    """
    cards = session.all(_IN_THREAD, channel=channel, thread_ts=thread_ts)
    ends = {id: ended_at or math.inf for id, posted, ended_at in cards if float(posted) <= written_at}
    open_then = sorted(id for id, ended_at in ends.items() if ended_at > written_at)
    return open_then or sorted(ends, key=ends.__getitem__)[-1:]


def card_at(session: Session, channel: str, ts: str) -> str | None:
    """The request whose card that message is."""
    row = session.one(_CARD_AT, channel=channel, ts=ts)
    return row[0] if row else None


def task_at(session: Session, channel: str, ts: str | None) -> str | None:
    """The task whose card that message is, or was until somebody deleted it."""
    row = session.one(_TASK_AT, where=channel, when=ts) or session.one(
        _TASK_THAT_WAS_AT, where=channel, when=ts
    )
    return row[0] if row else None


def remember_task_card(session: Session, id: str, card: Card) -> None:
    """A task's row holds only its card in the channel, so any other is kept with the replies to the task."""
    remember_reply(session, card.channel, card.ts, id, edited_at=0)


def recently_ended(session: Session, policies: Iterable[str], before: float) -> tuple[list[str], list[str]]:
    """The requests and the tasks under whose cards people may still have been writing at that time."""
    requests: list[str] = []
    tasks: list[str] = []
    for policy in policies:
        for ids, ended in ((requests, _ENDED_REQUESTS), (tasks, _ENDED_TASKS)):
            ids += [id for (id,) in session.all(ended, policy=policy, since=before - _RECENT_SECONDS)]
    return requests, tasks


def open_in_channel(session: Session, channel: str) -> list[str]:
    return [row[0] for row in session.all(_OPEN_IN_CHANNEL, channel=channel)]


def seen_reply(session: Session, channel: str, ts: str) -> tuple[str, float] | None:
    """The request or task that the reply went to, and when the reply was last edited."""
    session.lock("reply", channel, ts)
    row = session.one(_SEEN, where=channel, when=ts)
    return (row[0], row[1]) if row else None


def remember_reply(session: Session, channel: str, ts: str, about: str, edited_at: float) -> None:
    if not session.changed(_EDIT_REPLY, where=channel, when=ts, edited_at=edited_at):
        session.run(_ADD_REPLY, channel=channel, ts=ts, about=about, edited_at=edited_at)


def _sort_key(ts: str) -> tuple[int, ...]:
    return tuple(int(part) for part in ts.split("."))

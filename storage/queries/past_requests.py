"""Stored requests with what their callers first sent, oldest first and one at a time."""

import json
import sys
from collections.abc import Callable, Iterator
from contextlib import closing
from itertools import groupby
from typing import Any, NamedTuple

from sqlalchemy import bindparam, func, literal, select

from engine.content.model import Content
from engine.events import EventType
from engine.requests.model import Request
from storage.db.database import Database
from storage.db.session import Row, Session, Statement
from storage.db.states import REQUEST_STATE
from storage.db.tables import ContentRow, EventRow, RequestRow, table_of
from storage.retention import redact

_PER_TRANSACTION = 2000
_requests, _contents = table_of(RequestRow), table_of(ContentRow)
_r, _e = _requests.c, table_of(EventRow).c
_in_period = (_r.created_at >= bindparam("start")) & (_r.created_at < bindparam("end"))
_created = (
    select(_e.payload)
    .where(_e.chain == _r.id, _e.type == EventType.CREATED.value)
    .order_by(_e.seq)
    .limit(bindparam("one"))
    .scalar_subquery()
)
# Ids sort by age, so the primary key gives the order without a sort.
_next_ids = select(_r.id).where(_r.id > bindparam("after")).order_by(_r.id).limit(bindparam("size"))
_LAST_ID = Statement(select(func.max(_next_ids.subquery().c.id)))
_BATCH = {
    with_record: Statement(
        select(_r.state, _contents.c.digest, _contents.c.body, _created if with_record else literal(""))
        .outerjoin_from(_requests, _contents, _contents.c.request_id == _r.id)
        .where(_r.id > bindparam("after"), _r.id <= bindparam("last"), _in_period)
        .order_by(_r.id)
    )
    for with_record in (False, True)
}
_COUNT = Statement(select(func.count()).select_from(_requests))


class PastRequest(NamedTuple):
    # None for a damaged row.
    request: Request | None
    # None if retention has erased it.
    content: Content | None
    # Its `created` audit record, which says what the rules did. It is empty unless it was asked for.
    record: dict[str, Any]


def count(session: Session) -> int:
    total: int = session.all(_COUNT)[0][0]
    return total


def between(
    database: Database,
    start: float | None = None,
    end: float | None = None,
    with_records: bool = False,
    on_progress: Callable[[int], None] = lambda _: None,
) -> Iterator[PastRequest]:
    """`on_progress` is told how many more rows have been passed, in the period or not."""
    session, after = database.connect(), ""
    period = {"start": start or 0, "end": sys.float_info.max if end is None else end}
    with closing(session.connection):
        while True:
            # One long transaction would keep SQLite from emptying its log, which slows the server.
            with session.transaction(writes=False):
                if (last := session.all(_LAST_ID, after=after, size=_PER_TRANSACTION)[0][0]) is None:
                    return
                rows = session.stream(_BATCH[with_records], after=after, last=last, one=1, **period)
                with closing(rows):
                    for state, versions in groupby(rows, lambda row: row[0]):
                        yield _read(state, list(versions))
            on_progress(_PER_TRANSACTION)
            after = last


def _read(state: str, versions: list[Row]) -> PastRequest:
    try:
        request = REQUEST_STATE.validate_json(state)
        first = request.edits.first_digest or request.digest
        content = Content.decode({digest: body for _, digest, body, _ in versions}[first])
        record = dict(json.loads(payload)) if (payload := versions[0][3]) else {}
    except (ValueError, KeyError, TypeError):
        return PastRequest(None, None, {})
    is_erased = request.edits.first_digest == request.digest and content.title == redact.TITLE
    return PastRequest(request, None if is_erased else content, record)

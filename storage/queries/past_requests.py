"""Every stored request with what its caller first sent, oldest first and one at a time."""

from collections.abc import Iterator
from itertools import groupby

from pydantic import ValidationError
from sqlalchemy import bindparam, select

from engine.content.model import Content
from engine.requests.model import Request
from storage.db.session import Session, Statement
from storage.db.states import REQUEST_STATE
from storage.db.tables import ContentRow, RequestRow, table_of
from storage.retention import redact

_requests, _contents = table_of(RequestRow), table_of(ContentRow)
# Ids sort by age, so the primary key gives the order without a sort.
_SINCE = Statement(
    select(_requests.c.state, _contents.c.digest, _contents.c.body)
    .outerjoin_from(_requests, _contents, _contents.c.request_id == _requests.c.id)
    .where(_requests.c.created_at >= bindparam("since"))
    .order_by(_requests.c.id)
)


def since(session: Session, start: float) -> Iterator[tuple[Request | None, Content | None]]:
    """The content is None if retention has erased it. Both are None for a damaged row."""
    for state, rows in groupby(session.stream(_SINCE, since=start), lambda row: row[0]):
        try:
            request = REQUEST_STATE.validate_json(state)
            first = request.edits.first_digest or request.digest
            content = Content.decode({digest: body for _, digest, body in rows}[first])
        except (ValidationError, KeyError):
            yield None, None
        else:
            is_erased = request.edits.first_digest == request.digest and content.title == redact.TITLE
            yield request, None if is_erased else content

"""Uploaded files, in chunks, and the requests that use them."""

from collections.abc import Sequence

from pydantic import TypeAdapter
from sqlalchemy import bindparam, delete, func, literal_column, select, update

from engine.attachments.model import Attachment
from engine.encoding import sha256
from storage.db.session import Locking, Session, Statement, insert_into, placeholders
from storage.db.tables import AttachmentRow, UploadChunkRow, UploadRow, table_of

_CHUNKS_AT_ONCE = 8
_DESCRIPTION = TypeAdapter(Attachment)

_uploads, _chunks, _links = table_of(UploadRow), table_of(UploadChunkRow), table_of(AttachmentRow)
_u, _c, _l = _uploads.c, _chunks.c, _links.c
_this, _of_caller = _u.id == bindparam("which"), _u.caller == bindparam("who")
# A literal, or SQLite would not use the partial index.
_is_unused = _u.uses == literal_column("0")
_is_stale = _is_unused & (_u.uploaded_at < bindparam("before"))
_of_upload, _of_request = _c.upload_id == bindparam("which"), _l.request_id == bindparam("request")

_BEGIN, _ADD_CHUNK, _LINK = insert_into(_uploads), insert_into(_chunks), insert_into(_links)
_UNUSED = Statement(select(func.count(), func.coalesce(func.sum(_u.size), 0)).where(_of_caller, _is_unused))
_TWIN = Locking(select(_u.id).where(_of_caller, _u.fingerprint == bindparam("same")).limit(1))
_TOUCH = Statement(update(_uploads).where(_this).values(placeholders("uploaded_at")))
_DESCRIBE = Statement(
    update(_uploads).where(_this).values(placeholders("description", "fingerprint", "size", "uploaded_at"))
)
_FIND = Locking(select(_u.description).where(_this, _of_caller, _u.description.is_not(None)))
_COUNT_USE = Statement(update(_uploads).where(_this).values(uses=_u.uses + bindparam("change")))
_LINKED = Statement(select(_l.upload_id).where(_of_request).order_by(_l.number))
_UNLINK = Statement(delete(_links).where(_of_request))
_CHUNK = Statement(select(_c.data).where(_of_upload, _c.number == bindparam("number")))
_STALE = Statement(select(_u.id).where(_is_stale).limit(100))
_OLDEST = Statement(
    select(_u.id).where(_of_caller, _is_stale, _u.description.is_not(None)).order_by(_u.uploaded_at).limit(1)
)
_WITHDRAW = Statement(
    update(_uploads).where(_this, _is_stale).values(description=None, fingerprint=None, size=0, uploaded_at=0)
)
_some_chunks = select(_c.number).where(_of_upload).limit(_CHUNKS_AT_ONCE).correlate(None)
_REMOVE_CHUNKS = Statement(delete(_chunks).where(_of_upload, _c.number.in_(_some_chunks)))
_REMOVE = Statement(delete(_uploads).where(_this))


def unused(session: Session, caller: str) -> tuple[int, int]:
    """The number and the bytes of a caller's uploads that no request uses, with those under way."""
    session.lock("uploads", caller)
    ((count, size),) = session.all(_UNUSED, who=caller)
    return count, int(size)


def begin(session: Session, id: str, caller: str, size: int, now: float) -> None:
    unfinished = {"description": None, "fingerprint": None, "uses": 0}
    session.run(_BEGIN, id=id, caller=caller, size=size, uploaded_at=now, **unfinished)


def add_chunk(session: Session, id: str, number: int, data: bytes) -> None:
    session.run(_ADD_CHUNK, upload_id=id, number=number, data=data)


def finish(session: Session, id: str, caller: str, attachment: Attachment, now: float) -> str:
    """Returns `id`, or else that of the same file that the same caller has uploaded before."""
    description = _DESCRIPTION.dump_json(attachment).decode()
    fingerprint = sha256(description)
    if twin := session.one(_TWIN, who=caller, same=fingerprint):
        session.run(_TOUCH, which=twin[0], uploaded_at=now)
        return str(twin[0])
    size = attachment.sent_size
    session.run(
        _DESCRIBE, which=id, description=description, fingerprint=fingerprint, size=size, uploaded_at=now
    )
    return id


def find(session: Session, id: str, caller: str) -> Attachment | None:
    """In a write, the upload then stays until the transaction ends."""
    row = session.one(_FIND, which=id, who=caller)
    return _DESCRIPTION.validate_json(row[0]) if row else None


def link(session: Session, request: str, ids: Sequence[str]) -> None:
    for number, id in enumerate(ids):
        session.run(_LINK, request_id=request, number=number, upload_id=id)
        session.run(_COUNT_USE, which=id, change=1)


def linked(session: Session, request: str) -> list[str]:
    return [id for (id,) in session.all(_LINKED, request=request)]


def unlink(session: Session, request: str) -> None:
    """Files that no other request uses become stale, and are then removed."""
    if ids := linked(session, request):
        session.run(_UNLINK, request=request)
    for id in ids:
        session.run(_COUNT_USE, which=id, change=-1)


def chunk(session: Session, id: str, number: int) -> bytes | None:
    row = session.one(_CHUNK, which=id, number=number)
    return bytes(row[0]) if row else None


def stale(session: Session, before: float) -> list[str]:
    return [id for (id,) in session.all(_STALE, before=before)]


def oldest_unused(session: Session, caller: str, before: float) -> str | None:
    row = session.one(_OLDEST, who=caller, before=before)
    return row[0] if row else None


def remove_some(session: Session, id: str, before: float) -> bool:
    """Removes a few chunks of a stale upload, as other writes wait meanwhile. True if more are left."""
    if not session.changed(_WITHDRAW, which=id, before=before):
        return False
    if session.changed(_REMOVE_CHUNKS, which=id) == _CHUNKS_AT_ONCE:
        return True
    session.run(_REMOVE, which=id)
    return False

"""Redacts one request, task or standalone record, and records that in its audit chain."""

import json
from dataclasses import dataclass, field
from typing import Any

from pydantic import TypeAdapter
from pydantic_core import to_json
from sqlalchemy import bindparam, delete, select, update

from engine.encoding import sha256
from engine.events import Event, EventType
from engine.hours.calendar import DAY
from engine.permissions import SYSTEM
from engine.requests.model import Request
from engine.tasks.model import PREFIX as TASK
from engine.tasks.model import Task
from engine.tasks.request_outcomes import is_routine
from storage import attachments, requests, tasks
from storage.audit import audit_log
from storage.db.session import Session, Statement, placeholders
from storage.db.states import REQUEST_STATE, TASK_STATE
from storage.db.tables import CheckpointRow, ContentRow, DeliveryRow, EventRow, RequestRow, TaskRow, table_of
from storage.retention import redact

_RECORDS_AT_ONCE = 200
_CHECKPOINTS_AT_ONCE = 20
_RETRY_SECONDS = 3600
_NO_DROP: dict[str, Any] = {"through": 0, "records": 0, "remains": ""}

_events, _contents, _checkpoints = table_of(EventRow), table_of(ContentRow), table_of(CheckpointRow)
_e, _c, _k, _o = _events.c, _contents.c, _checkpoints.c, table_of(DeliveryRow).c
_t = table_of(TaskRow).c
_of_chain = _e.chain == bindparam("name")
_LAST = Statement(select(_e.seq, _e.hash).where(_of_chain).order_by(_e.seq.desc()).limit(1))
_LAST_DROP = Statement(
    select(_e.payload)
    .where(_of_chain, _e.type == EventType.PAYLOADS_DROPPED)
    .order_by(_e.seq.desc())
    .limit(1)
)
_AFTER = Statement(
    select(_e.id, _e.seq, _e.at, _e.type, _e.payload, _e.payload_hash)
    .where(_of_chain, _e.seq > bindparam("through"))
    .order_by(_e.seq)
    .limit(_RECORDS_AT_ONCE)
)
_SET_PAYLOAD = Statement(update(_events).where(_e.id == bindparam("which")).values(placeholders("payload")))
_CONTENTS = Statement(select(_c.digest, _c.body).where(_c.request_id == bindparam("name")))
_SET_CONTENT = Statement(
    update(_contents)
    .where(_c.request_id == bindparam("name"), _c.digest == bindparam("which"))
    .values(placeholders("body"))
)
_some_checkpoints = select(_k.id).where(_k.task_id == bindparam("name")).limit(_CHECKPOINTS_AT_ONCE)
_REMOVE_CHECKPOINTS = Statement(delete(_checkpoints).where(_k.id.in_(_some_checkpoints.correlate(None))))
_PENDING_DELIVERY = Statement(select(_o.id).where(_o.about == bindparam("name")).limit(1))
_SAVE: dict[type, tuple[TypeAdapter[Any], Statement]] = {
    kind: (
        adapter,
        Statement(
            update(table)
            .where(table.c.id == bindparam("name"))
            .values(placeholders("state", "chain_length", "chain_head"))
        ),
    )
    for kind, adapter, table in (
        (Request, REQUEST_STATE, table_of(RequestRow)),
        (Task, TASK_STATE, table_of(TaskRow)),
    )
}
_NEWEST_RUN = Statement(
    select(_t.id)
    .where(_t.caller == bindparam("caller"), _t.key == bindparam("key"))
    .order_by(_t.id.desc())
    .limit(1)
)


@dataclass
class Purge:
    """The redactions of one transaction.

    A chain that is skipped comes up again, either at one of its later records or through `retry_at`.
    """

    session: Session
    now: float
    keep: float
    # Requests that an open one revises, and subjects of deliveries that can still be sent again.
    needed: frozenset[str]
    # Chains to try again, and when.
    retry_at: dict[str, float] = field(default_factory=dict)
    drops: int = 0

    @property
    def cutoff(self) -> float:
        return self.now - self.keep

    def drop(self, name: str) -> None:
        """Redacts a chain. If it has been tampered with, raises ValueError before writing anything."""
        last = self.session.one(_LAST, name=name)
        if last is None:
            return
        if name.startswith(audit_log.LONE):
            self._drop_payloads(audit_log.Chain(name, *last))
        elif stored := (tasks if name.startswith(TASK) else requests).load(self.session, name, True):
            # Read again, now that the row is locked.
            if self.session.one(_LAST, name=name) != stored.chain[1:]:
                raise ValueError(name)
            if isinstance(stored, tasks.StoredTask):
                self._drop_task(stored.task, stored.chain)
            else:
                self._drop_request(stored.request, stored.chain)
        else:
            self.retry_at[name] = self.now + _RETRY_SECONDS

    def _drop_request(self, request: Request, chain: audit_log.Chain) -> None:
        if request.outcome is None or request.outcome.at >= self.cutoff:
            return
        if (in_use_until := request.claim.claimed_at or request.claim.valid_until or 0) >= self.cutoff:
            self.retry_at[request.id] = in_use_until + self.keep + 1
            return
        if request.grant and request.grant.is_live(self.now):
            # People must be able to read what it covers, and a refusal gives the request's reason.
            self.retry_at[request.id] = min(request.grant.expires_at + 1, self.now + DAY)
            return
        # A task has no record of a routine request, and no need of it.
        task = (
            tasks.get(self.session, request.task_id) if request.task_id and not is_routine(request) else None
        )
        if (task and self._may_continue(task)) or self._must_wait(request.id):
            return
        placeholder, redacted = redact.content(request), redact.request(request)
        # Whatever no longer matches its hash is left for `verify` to report.
        intact = [each for each, body in self.session.all(_CONTENTS, name=chain.name) if sha256(body) == each]
        self._drop_payloads(chain, bool(intact) or redacted != request, placeholder.digest, redacted)
        for digest in intact:
            self.session.run(_SET_CONTENT, name=chain.name, which=digest, body=placeholder.encoded)
        attachments.unlink(self.session, request.id)

    def _drop_task(self, task: Task, chain: audit_log.Chain) -> None:
        if self._may_continue(task) or (task.ended_at or 0) >= self.cutoff or self._must_wait(task.id):
            return
        redacted = redact.task(task)
        self._drop_payloads(chain, redacted != task, None, redacted)
        if self.session.changed(_REMOVE_CHECKPOINTS, name=task.id) == _CHECKPOINTS_AT_ONCE:
            self.retry_at[task.id] = self.now

    def _may_continue(self, task: Task) -> bool:
        if task.ending is None or task.open_requests:
            return True
        if task.is_over:
            return False
        newest_run = self.session.one(_NEWEST_RUN, caller=task.caller, key=task.key)
        return newest_run == (task.id,)

    def _must_wait(self, name: str) -> bool:
        if waits := name in self.needed or bool(self.session.one(_PENDING_DELIVERY, name=name)):
            self.retry_at[name] = self.now + _RETRY_SECONDS
        return waits

    def _drop_payloads(
        self,
        chain: audit_log.Chain,
        state_changed: bool = False,
        redacted_hash: str | None = None,
        redacted: Request | Task | None = None,
    ) -> None:
        """Redacts the payloads after the chain's last retention record, and appends a new such record.

        Its count and hash are cumulative, so they also cover the earlier redactions.
        """
        session, name = self.session, chain.name
        earlier = session.one(_LAST_DROP, name=name)
        last = json.loads(earlier[0]) if earlier else _NO_DROP
        through, records, remains = last["through"], last["records"], last["remains"]
        rows = session.all(_AFTER, name=name, through=through)
        for id, seq, at, type, payload, payload_hash in rows:
            if at >= self.cutoff and type != EventType.PAYLOADS_DROPPED:
                break
            through = seq
            if payload is None or sha256(payload) != payload_hash:
                continue
            facts = json.loads(payload)
            if type == EventType.ASKED:
                # The request may have been skipped while this task could still continue.
                self.retry_at[facts["request"]] = self.now
            if kept := redact.payload(type, facts):
                text = to_json(kept).decode()
                session.run(_SET_PAYLOAD, which=id, payload=text)
                records, remains = records + 1, audit_log.remains_hash(remains, seq, text)
        if has_more := through == last["through"] + _RECORDS_AT_ONCE:
            self.retry_at[name] = self.now
        if state_changed or has_more or records > last["records"]:
            details = {"through": through, "records": records, "remains": remains}
            # "stand_in" is the stored name of the redacted content's hash. The first redaction replaced the
            # content, and later ones leave it alone. Its hash must be kept, because a release that has added
            # a field to `Content` since then would compute a different one.
            details["stand_in"] = last.get("stand_in") or redacted_hash
            event = Event.by(
                SYSTEM, EventType.PAYLOADS_DROPPED, self.now, keep_days=round(self.keep / DAY), **details
            )
            chain = audit_log.append(session, chain, [event])
            self.drops += 1
            if redacted:
                adapter, save = _SAVE[redacted.__class__]
                state = adapter.dump_json(redacted).decode()
                session.run(save, name=name, state=state, chain_length=chain.length, chain_head=chain.head)

"""Searching the audit log. Its text has no index, so each step scans one bounded range of ids."""

from bisect import bisect_left
from dataclasses import dataclass
from functools import cached_property

from pydantic_core import to_json
from sqlalchemy import ColumnElement, bindparam, func, literal_column, or_, select

from storage import participants
from storage.audit import audit_log
from storage.db.session import Session, Statement, among
from storage.db.tables import EventRow, RequestRow, TaskRow, table_of
from storage.queries.dashboard import Record

_IDS_PER_STEP = 10_000
# Replicas' clocks differ, so ids follow time only roughly.
_CLOCK_SKEW_SECONDS = 600
_e, _r, _t = (table_of(model).c for model in (EventRow, RequestRow, TaskRow))
_LAST_ID = Statement(select(func.max(_e.id)))
_TIME_OF = Statement(select(_e.at).where(_e.id >= bindparam("id")).order_by(_e.id).limit(1))


@dataclass(frozen=True)
class Search:
    text: str = ""
    type: str = ""
    # A member id or a token's name.
    actor: str = ""
    # A request or a task.
    about: str = ""
    since: float | None = None
    until: float | None = None
    # A person, and the policies that name them. This only avoids reading other teams' records: the caller
    # must still check permissions.
    near: tuple[str, tuple[str, ...]] | None = None

    def step(self, session: Session, ids: range, limit: int) -> tuple[list[Record], range]:
        """Scans the start of `ids`, which may be descending. Returns the matches and the unscanned ids."""
        scanned = ids if self.about else ids[:_IDS_PER_STEP]
        low, high = sorted((scanned[0], scanned[-1]))
        rows = session.all(self._statements[ids.step], low=low, high=high, limit=limit)
        reached = rows[-1][0] if len(rows) == limit else scanned[-1]
        return [audit_log.record_from(row) for row in rows], ids[ids.index(reached) + 1 :]

    def likely_ids(self, session: Session) -> range:
        """The range of ids that may fall between `since` and `until`, found by binary search."""
        ids = all_ids(session)

        def first_at(moment: float) -> int:
            return bisect_left(ids, moment, key=lambda id: time_of(session, id))

        start = None if self.since is None else first_at(self.since - _CLOCK_SKEW_SECONDS)
        return ids[start : None if self.until is None else first_at(self.until + _CLOCK_SKEW_SECONDS)]

    @cached_property
    def _statements(self) -> dict[int, Statement]:
        # Adding zero stops the planner from using the primary key, so that it uses the index on chains.
        id = _e.id + literal_column("0") if self.about else _e.id
        query = audit_log.RECORDS.where(id.between(bindparam("low"), bindparam("high")), *self._conditions())
        query = query.limit(bindparam("limit"))
        return {1: Statement(query.order_by(id)), -1: Statement(query.order_by(id.desc()))}

    def _conditions(self) -> list[ColumnElement[bool]]:
        conditions = [
            column == value for column, value in ((_e.type, self.type), (_e.chain, self.about)) if value
        ]
        if self.since is not None:
            conditions.append(_e.at >= self.since)
        if self.until is not None:
            conditions.append(_e.at < self.until)
        if self.text:
            conditions.append(_payload_contains(to_json(self.text).decode()[1:-1]))
        if self.actor:
            actors = (
                {"actor": {"type": type, "id": self.actor}}
                for type in ("user", "caller", "service", "system")
            )
            conditions.append(or_(*(_payload_contains(to_json(each).decode()[1:-1]) for each in actors)))
        if self.near:
            person, policies = self.near
            assigned = participants.requests_of(participants.ASSIGNEE, [person])
            theirs = or_(among(_r.policy, policies), _r.requested_by == person, _r.id.in_(assigned))
            # Not EXISTS, for which PostgreSQL may read the whole of the other table.
            request = select(_r.id).where(_r.id == _e.chain, theirs).scalar_subquery()
            task = select(_t.id).where(_t.id == _e.chain, among(_t.policy, policies)).scalar_subquery()
            conditions.append(func.coalesce(request, task).is_not(None))
        return conditions


def all_ids(session: Session) -> range:
    return range(1, (session.all(_LAST_ID)[0][0] or 0) + 1)


def time_of(session: Session, id: int) -> float:
    """The time of the record with that id, or of the next record if there is none."""
    moment: float = session.all(_TIME_OF, id=id)[0][0]
    return moment


def _payload_contains(text: str) -> ColumnElement[bool]:
    return _e.payload.icontains(text, autoescape=True)

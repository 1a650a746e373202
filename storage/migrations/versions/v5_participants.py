"""Who takes part in each request (voters, assignees, the leads that it went to), and what ended it."""

import json
from collections import defaultdict
from collections.abc import Iterator

import sqlalchemy as sa
from alembic import op

revision = "5"
down_revision = "4"

_FILL_SOURCE = """
UPDATE requests SET source = CASE
    WHEN ended_at <= created_at AND state LIKE '%the server runs with `enabled%' THEN 'disabled'
    WHEN status = 'cancelled' THEN 'caller'
    WHEN status = 'undeliverable' THEN 'system'
    WHEN status = 'expired' THEN 'timeout'
    WHEN status <> 'approved' OR votes IS NOT NULL THEN 'person'
    WHEN ended_at <= created_at THEN 'auto_approve'
    ELSE 'timeout'
END WHERE ended_at IS NOT NULL
"""


def upgrade() -> None:
    participants = op.create_table(
        "participants",
        sa.Column("request_id", sa.String(), sa.ForeignKey("requests.id"), primary_key=True),
        sa.Column("part", sa.String(), primary_key=True),
        sa.Column("who", sa.String(), primary_key=True),
    )
    op.create_index("participants_by_person", "participants", ["who", "part"])
    rows = [*_voters_and_assignees()]
    for id, leads in _store_leads("requests", "escalated").items():
        rows += [(id, "lead", lead) for lead in leads]
    _store_leads("tasks", "over_budget")
    op.bulk_insert(participants, [{"request_id": id, "part": part, "who": who} for id, part, who in rows])
    op.add_column("requests", sa.Column("source", sa.String()))
    op.execute(_FILL_SOURCE)
    op.drop_index("requests_assigned", "requests")
    op.drop_column("requests", "assignees")
    op.drop_column("requests", "votes")


def _voters_and_assignees() -> Iterator[tuple[str, str, str]]:
    for part, query in (
        ("voter", "SELECT id, votes FROM requests WHERE votes IS NOT NULL AND ended_at IS NULL"),
        ("assignee", "SELECT id, assignees FROM requests WHERE assignees IS NOT NULL"),
    ):
        for id, people in op.get_bind().execute(sa.text(query)).all():
            yield from ((id, part, person) for person in people.split())


def _store_leads(table: str, event: str) -> dict[str, list[str]]:
    """The rows counted escalations, and only the audit log says whom each went to."""
    connection, leads = op.get_bind(), defaultdict[str, list[str]](list)
    records = sa.text(
        f"SELECT chain, payload FROM events JOIN {table} ON {table}.id = chain WHERE type = :event"
    )
    for id, payload in connection.execute(records, {"event": event}).all():
        leads[id] += [lead for lead in json.loads(payload or "{}").get("to") or () if lead not in leads[id]]
    for id, people in leads.items():
        state = connection.execute(
            sa.text(f"SELECT state FROM {table} WHERE id = :id"), {"id": id}
        ).scalar_one()
        updated = json.dumps(json.loads(state) | {"escalated_to": people}, separators=(",", ":"))
        connection.execute(
            sa.text(f"UPDATE {table} SET state = :state WHERE id = :id"), {"state": updated, "id": id}
        )
    return leads

"""Adds what rules need, records who takes part in each request, and groups its stored fields into parts."""

import json
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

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
_PARTS = {
    "timers": (
        "schedule counted_from excused_until expires_at reminded escalated "
        "daily_reminder_at unread_since read_at"
    ),
    "delivery": "cards posting posts_failing version",
    "edits": "editable edited_by first_digest",
    "claim": "valid_until withdrawn claimed_at",
}
_BATCH = 1000


def upgrade() -> None:
    _add_participants_and_sources()
    _add_rule_usage()
    _add_grants()
    _add_runs()
    _index_requests_not_decided_by_rules()
    _add_reloads()
    _add_redeem_tokens()
    _add_absences()
    _add_attachments()
    _add_report()
    _add_config_versions()
    _add_callers_to_the_outbox()
    _add_slack_accounts()


def _add_report() -> None:
    """`Database` fills it afterwards, in small transactions."""
    number = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
    op.create_table(
        "report_rows",
        sa.Column("number", number, primary_key=True, autoincrement=False),
        sa.Column("block", sa.Integer(), nullable=False),
        sa.Column("request_id", sa.String(), nullable=False),
        sa.Column("dated_at", sa.Double(), nullable=False),
        sa.Column("chain_length", sa.Integer(), nullable=False),
        sa.Column("terms", sa.Text(), nullable=False),
        sa.Column("entry", sa.Text(), nullable=False),
        sa.UniqueConstraint("request_id", name="report_rows_by_request"),
    )
    op.create_index("report_rows_by_time", "report_rows", ["block", "dated_at", "number"])
    if op.get_bind().dialect.name == "sqlite":
        op.execute(
            "CREATE VIRTUAL TABLE report_index USING fts5(terms, content=report_rows, content_rowid=number, "
            "tokenize=ascii, detail=none, columnsize=0)"
        )
        op.execute("CREATE VIRTUAL TABLE report_index_terms USING fts5vocab(report_index, instance)")
    else:
        # With fastupdate, each of a search's many look-ups would read a list of recent changes.
        op.execute(
            "CREATE INDEX report_index ON report_rows "
            "USING gin (array_to_tsvector(string_to_array(terms, ' '))) WITH (fastupdate = off)"
        )
    op.create_table(
        "people",
        sa.Column("id", sa.String(), primary_key=True),
        sa.Column("names", sa.Text(), nullable=False),
        sa.Column("words", sa.Text(), nullable=False),
        sa.Column("wanted_at", sa.Double()),
        sa.Column("checked_at", sa.Double(), nullable=False),
    )
    where = sa.text("wanted_at IS NOT NULL")
    op.create_index("people_wanted", "people", ["wanted_at"], sqlite_where=where, postgresql_where=where)


def _add_callers_to_the_outbox() -> None:
    op.add_column("outbox", sa.Column("caller", sa.String(), nullable=False, server_default=""))
    op.execute(
        "UPDATE outbox SET caller = coalesce((SELECT caller FROM requests WHERE id = outbox.about), "
        "(SELECT caller FROM tasks WHERE id = outbox.about), '') WHERE lane <> 'read:'"
    )
    op.drop_index("outbox_by_lane", "outbox")
    op.create_index("outbox_by_lane", "outbox", ["lane", "caller", "rank", "id"])


def _add_slack_accounts() -> None:
    op.create_table(
        "slack_accounts",
        sa.Column("id", sa.String(), primary_key=True),
        sa.Column("team", sa.String(), nullable=False),
        sa.Column("email", sa.String()),
        sa.Column("first_name", sa.String(), nullable=False),
        sa.Column("checked_at", sa.Double(), nullable=False),
    )


def _add_config_versions() -> None:
    op.create_table(
        "config_versions",
        sa.Column("number", sa.Integer(), primary_key=True, autoincrement=False),
        sa.Column("version", sa.String(), nullable=False),
        sa.Column("at", sa.Double(), nullable=False),
        sa.Column("text", sa.Text(), nullable=False),
    )


def _add_attachments() -> None:
    op.create_table(
        "uploads",
        sa.Column("id", sa.String(), primary_key=True),
        sa.Column("caller", sa.String(), nullable=False),
        sa.Column("description", sa.Text()),
        sa.Column("fingerprint", sa.String()),
        sa.Column("size", sa.Integer(), nullable=False),
        sa.Column("uploaded_at", sa.Double(), nullable=False),
        sa.Column("uses", sa.Integer(), nullable=False),
    )
    op.create_index("uploads_by_fingerprint", "uploads", ["caller", "fingerprint"])
    unused = sa.text("uses = 0")
    op.create_index(
        "uploads_unused", "uploads", ["caller", "uploaded_at"], sqlite_where=unused, postgresql_where=unused
    )
    op.create_table(
        "upload_chunks",
        sa.Column("upload_id", sa.String(), sa.ForeignKey("uploads.id"), primary_key=True),
        sa.Column("number", sa.Integer(), primary_key=True),
        sa.Column("data", sa.LargeBinary(), nullable=False),
    )
    op.create_table(
        "attachments",
        sa.Column("request_id", sa.String(), sa.ForeignKey("requests.id"), primary_key=True),
        sa.Column("number", sa.Integer(), primary_key=True),
        sa.Column("upload_id", sa.String(), nullable=False),
    )


def _add_redeem_tokens() -> None:
    op.add_column("tokens", sa.Column("redeems", sa.String()))


def _add_absences() -> None:
    op.create_table(
        "absences",
        sa.Column("person", sa.String(), primary_key=True),
        sa.Column("until", sa.Double(), nullable=False),
        sa.Column("stand_in", sa.String()),
        sa.Column("email", sa.String()),
    )
    op.create_table(
        "group_members",
        sa.Column("name", sa.String(), primary_key=True),
        sa.Column("person", sa.String(), primary_key=True),
    )


def _add_reloads() -> None:
    texts = ("surface", "state", "place", "previous_version", "version", "notes")
    op.create_table(
        "reloads",
        sa.Column("number", sa.Integer(), primary_key=True),
        sa.Column("replica", sa.String(), primary_key=True),
        *(sa.Column(name, sa.String(), nullable=False) for name in texts),
    )


def _index_requests_not_decided_by_rules() -> None:
    where = sa.text("substr(source, 1, 5) NOT IN ('rule:', 'grant')")
    for name, column in (("requests_not_by_rule", "policy"), ("requests_not_by_rule_for", "requested_by")):
        op.create_index(name, "requests", [column, "ended_at"], sqlite_where=where, postgresql_where=where)


def _add_runs() -> None:
    counts = ("waiting", "allowed", "denied", "approved", "rejected", "other")
    op.create_table(
        "runs",
        sa.Column("id", sa.String(), primary_key=True),
        sa.Column("caller", sa.String(), nullable=False),
        sa.Column("workflow_id", sa.String(), nullable=False),
        sa.Column("active_at", sa.Double(), nullable=False),
        *(sa.Column(name, sa.Integer(), nullable=False) for name in counts),
    )
    op.create_table(
        "run_messages",
        sa.Column("channel", sa.String(), primary_key=True),
        sa.Column("ts", sa.String(), primary_key=True),
        *(sa.Column(name, sa.String(), nullable=False) for name in ("run_id", "target", "state")),
    )
    op.create_index("run_messages_by_run", "run_messages", ["run_id"])


def _add_rule_usage() -> None:
    op.create_table(
        "rule_usage",
        sa.Column("policy", sa.String(), primary_key=True),
        sa.Column("rule", sa.String(), primary_key=True),
        sa.Column("at", sa.Double(), primary_key=True),
        sa.Column("amount", sa.Double(), nullable=False),
    )


def _add_grants() -> None:
    op.create_table(
        "grants",
        sa.Column("request_id", sa.String(), sa.ForeignKey("requests.id"), primary_key=True),
        sa.Column("caller", sa.String(), nullable=False),
        sa.Column("workflow_id", sa.String(), nullable=False),
        sa.Column("lookup_key", sa.String(), nullable=False),
        sa.Column("policy", sa.String(), nullable=False),
        sa.Column("expires_at", sa.Double(), nullable=False),
    )
    op.create_index("grants_by_run", "grants", ["caller", "workflow_id", "lookup_key"])
    op.create_index("grants_by_expiry", "grants", ["expires_at"])


def _add_participants_and_sources() -> None:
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
    _rewrite_states()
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


def _rewrite_states() -> None:
    connection, after = op.get_bind(), ""
    batch = sa.text(f"SELECT id, state, source FROM requests WHERE id > :after ORDER BY id LIMIT {_BATCH}")
    while rows := connection.execute(batch, {"after": after}).all():
        updates = []
        for id, state, source in rows:
            # A damaged row is left for `hitl audit verify` to report, and must not stop the upgrade.
            with suppress(ValueError, TypeError, AttributeError):
                nested = _with_parts(json.loads(state), source)
                updates.append(
                    {"id": id, "state": json.dumps(nested, ensure_ascii=False, separators=(",", ":"))}
                )
        if updates:
            connection.execute(sa.text("UPDATE requests SET state = :state WHERE id = :id"), updates)
        after = rows[-1].id


def _with_parts(state: dict[str, Any], source: str | None) -> dict[str, Any]:
    for part, names in _PARTS.items():
        state[part] = {name: state.pop(name) for name in names.split() if name in state}
    state["claim"] = {"claimed_at": None, **state["claim"], "nonce": state.pop("claim_nonce", None)}
    votes = [{"by": voter} for voter in state.pop("votes", ())]
    state["approvals"] = {"needed": state.pop("quorum", 1), "votes": votes}
    if state.get("outcome"):
        state["outcome"]["source"] = source
    return state

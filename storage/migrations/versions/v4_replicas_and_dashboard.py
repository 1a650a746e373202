"""What replicas share, sign-ins, deliveries that were given up, and what the dashboard lists by."""

import time

import sqlalchemy as sa
from alembic import op

revision = "4"
down_revision = "3"

_SERIAL = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.create_table(
        "leases",
        sa.Column("name", sa.String(), primary_key=True),
        sa.Column("holder", sa.String(), nullable=False),
    )
    op.create_table(
        "turns",
        sa.Column("id", _SERIAL, primary_key=True),
        sa.Column("name", sa.String(), nullable=False),
        sa.Column("until", sa.Double(), nullable=False),
        sa.Column("calls", sa.Integer(), nullable=False),
    )
    op.create_index("turns_by_name", "turns", ["name"])
    op.create_table(
        "logins",
        sa.Column("hash", sa.String(), primary_key=True),
        sa.Column("kind", sa.String(), nullable=False),
        sa.Column("person", sa.String(), nullable=False),
        sa.Column("token", sa.String()),
        sa.Column("expires_at", sa.Double(), nullable=False),
    )
    op.create_table(
        "undelivered",
        sa.Column("id", _SERIAL, primary_key=True, autoincrement=False),
        sa.Column("about", sa.String(), nullable=False),
        sa.Column("lane", sa.String(), nullable=False),
        sa.Column("body", sa.Text(), nullable=False),
        sa.Column("failures", sa.Integer(), nullable=False),
        sa.Column("error", sa.String(), nullable=False),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.Column("given_up_at", sa.Double(), nullable=False),
    )
    op.add_column("outbox", sa.Column("error", sa.String()))
    for table in ("outbox", "requests"):
        op.add_column(table, sa.Column("created_at", sa.Double(), nullable=False, server_default="0"))
    op.add_column("requests", sa.Column("triggers", sa.String()))
    op.add_column("tasks", sa.Column("policy", sa.String(), nullable=False, server_default="default"))
    # Only SQLite could hold rows before this schema.
    if op.get_bind().dialect.name == "sqlite":
        op.execute(sa.text("UPDATE outbox SET created_at = :now").bindparams(now=time.time()))
        op.execute(
            "UPDATE requests SET created_at = coalesce(json_extract(state, '$.created_at'), 0), "
            "triggers = (SELECT group_concat(value, ' ') FROM json_each(state, '$.triggers')) "
            "WHERE json_valid(state)"
        )
        op.execute(
            "UPDATE tasks SET policy = coalesce(json_extract(state, '$.policy'), policy) "
            "WHERE json_valid(state)"
        )
    op.drop_index("requests_open", "requests")
    for name, table, columns, condition in (
        ("requests_open", "requests", ["id", "caller"], "ended_at IS NULL"),
        ("outbox_attempted", "outbox", ["lane"], "attempted_at IS NOT NULL"),
        ("outbox_failing", "outbox", ["id"], "error IS NOT NULL"),
        ("tasks_ended", "tasks", ["policy", "ended_at"], "ended_at IS NOT NULL"),
    ):
        where = sa.text(condition)
        op.create_index(name, table, columns, sqlite_where=where, postgresql_where=where)

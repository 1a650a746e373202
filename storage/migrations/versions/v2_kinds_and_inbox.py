"""What the inbox lists by, repeated actions, and summaries of bursts."""

import json

import sqlalchemy as sa
from alembic import op

revision = "2"
down_revision = "1"


def upgrade() -> None:
    op.add_column("requests", sa.Column("kind", sa.String(), nullable=False, server_default="approval"))
    for name in ("action", "assignees", "votes"):
        op.add_column("requests", sa.Column(name, sa.String()))
    for name, columns, present in (
        ("requests_by_action", ["action", "id"], "action"),
        ("requests_ended", ["policy", "ended_at"], "ended_at"),
        ("requests_by_requester", ["requested_by", "ended_at"], "requested_by"),
        ("requests_assigned", ["ended_at"], "assignees"),
    ):
        where = sa.text(f"{present} IS NOT NULL")
        op.create_index(name, "requests", columns, sqlite_where=where, postgresql_where=where)
    op.create_table(
        "summaries",
        sa.Column("target", sa.String(), primary_key=True),
        sa.Column("channel", sa.String(), nullable=False),
        sa.Column("ts", sa.String()),
    )
    connection = op.get_bind()
    for id, state in connection.execute(
        sa.text("SELECT id, state FROM requests WHERE ended_at IS NULL")
    ).all():
        votes = " ".join(json.loads(state)["votes"]) or None
        connection.execute(
            sa.text("UPDATE requests SET votes = :votes WHERE id = :id"), {"votes": votes, "id": id}
        )

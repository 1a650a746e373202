"""Tasks and their checkpoints. A delivery or a reply is now about a request or a task."""

import sqlalchemy as sa
from alembic import op

revision = "3"
down_revision = "2"


def upgrade() -> None:
    op.create_table(
        "tasks",
        sa.Column("id", sa.String(), primary_key=True),
        sa.Column("caller", sa.String(), nullable=False),
        sa.Column("key", sa.String()),
        sa.Column("parent", sa.String()),
        sa.Column("channel", sa.String()),
        sa.Column("ts", sa.String()),
        sa.Column("due_at", sa.Double()),
        sa.Column("ended_at", sa.Double()),
        sa.Column("chain_length", sa.Integer(), nullable=False),
        sa.Column("chain_head", sa.String(), nullable=False),
        sa.Column("state", sa.Text(), nullable=False),
    )
    op.create_index("tasks_by_key", "tasks", ["caller", "key", "id"])
    op.create_index("tasks_by_card", "tasks", ["channel", "ts"])
    for name, column, condition in (
        ("tasks_by_parent", "parent", "parent IS NOT NULL"),
        ("tasks_running", "id", "ended_at IS NULL"),
        ("tasks_due", "due_at", "due_at IS NOT NULL"),
    ):
        where = sa.text(condition)
        op.create_index(name, "tasks", [column], sqlite_where=where, postgresql_where=where)
    op.create_table(
        "checkpoints",
        sa.Column("id", sa.String(), primary_key=True),
        sa.Column("task_id", sa.String(), sa.ForeignKey("tasks.id"), nullable=False),
        sa.Column("number", sa.Integer(), nullable=False),
        sa.Column("type", sa.String(), nullable=False),
        sa.Column("name", sa.String(), nullable=False),
        sa.Column("at", sa.Double(), nullable=False),
        sa.Column("state", sa.Text(), nullable=False),
    )
    op.create_index("checkpoints_by_task", "checkpoints", ["task_id", "number"])

    op.drop_index("outbox_by_request", "outbox")
    # The keys have no names on SQLite; this convention gives them the ones that PostgreSQL does.
    naming = {"fk": "%(table_name)s_%(column_0_name)s_fkey"}
    for table in ("outbox", "replies"):
        options = {"sqlite_autoincrement": table == "outbox"}
        with op.batch_alter_table(table, naming_convention=naming, table_kwargs=options) as batch:
            batch.drop_constraint(f"{table}_request_id_fkey", type_="foreignkey")
            batch.alter_column("request_id", new_column_name="about")
    op.create_index("outbox_by_subject", "outbox", ["about"])

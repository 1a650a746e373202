import asyncio
import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from click.testing import CliRunner

from bot.cli.audit import audit
from storage import requests
from storage.backup import copying
from storage.db.database import SCHEMAS, Database
from storage.db.tables import metadata
from storage.report import search
from tests.support.world import ANA, BEN, ESCALATE, LEE, START

ADDED_IN_SCHEMA_5 = [
    "absences",
    "group_members",
    "attachments",
    "upload_chunks",
    "uploads",
    "config_versions",
    "slack_accounts",
    "people",
    "report_rows",
    "grants",
    "participants",
    "reloads",
    "rule_usage",
    "runs",
    "run_messages",
]


def written_by(schema, file):
    with closing(sqlite3.connect(file)) as connection:
        connection.executescript(Path(__file__).with_name(f"schema_{schema}.sql").read_text())
    return f"sqlite:///{file}"


@pytest.mark.parametrize("schema", SCHEMAS[:-1])
async def test_a_database_of_each_schema_opens_whole_and_can_be_moved(world, schema):
    for table in reversed(metadata.sorted_tables):
        world.sql(f"DELETE FROM {table.name}")
    copying.move(Database(written_by(schema, world.folder / "old.db")), world.database)
    world.token = world.make_token("shop")
    await world.start(quorum=2)
    assert world.audit_problems() == []
    assert world.sql("SELECT DISTINCT created_at FROM requests") == [(START,)]
    assert world.sql("SELECT source FROM requests WHERE status = 'rejected'") == [("person",)]
    half = await world.client.create("Half approved", key="half", args={"n": 1})
    assert half.request["votes"] == [ANA]
    assert "Nothing is waiting" in (await world.command(ANA, "pending")).visible_text
    assert "Rejected by @Ben" in (await world.command(ANA, "history")).visible_text
    await world.click(BEN, await world.command(BEN, "pending"), "Approve")
    assert await world.client.claim(half.id)
    if int(schema) >= 3:
        assert world.sql("SELECT triggers FROM requests WHERE status = 'rejected'") == [("cost",)]
        _, task = await world.http("POST", "/v1/tasks", json={"title": "Add payments", "key": "pay"})
        assert (task["cost"], task["checkpoint"]["state"]) == (0.5, {"branch": "pay"})


def test_backing_up_and_verifying_leave_an_older_database_as_it_was(tmp_path):
    copying.back_up(written_by(3, tmp_path / "old.db"), tmp_path / "backup.db")
    verified = CliRunner().invoke(
        audit, "verify", env={"HITL_DATABASE_URL": f"sqlite:///{tmp_path}/backup.db"}
    )
    assert verified.output.startswith("intact: ")
    for name in ("old.db", "backup.db"):
        with closing(sqlite3.connect(tmp_path / name)) as connection:
            assert connection.execute("SELECT * FROM alembic_version").fetchall() == [("3",)]


@pytest.mark.end_to_end
async def test_servers_that_start_together_migrate_once(host, postgres_url):
    host.configure()
    starting = [host.run("token", "create", f"t{n}", HITL_DATABASE_URL=postgres_url) for n in range(3)]
    assert [(each.code, "rror" in each.err) for each in await asyncio.gather(*starting)] == [(0, False)] * 3


async def test_a_lead_keeps_the_rights_that_an_escalation_under_schema_4_gave(world):
    await world.start(escalate=ESCALATE)
    id, _ = await world.ask()
    await world.advance(1800)
    await world.stop()
    ((state,),) = world.sql("SELECT state FROM requests")
    flat = json.loads(state)
    for part in ("timers", "delivery", "edits", "claim"):
        flat |= flat.pop(part)
    del flat["escalated_to"], flat["approvals"]
    world.sql("UPDATE requests SET state = ?", json.dumps(flat))
    for statement in (
        *(f"DROP TABLE {table}" for table in ADDED_IN_SCHEMA_5),
        "DROP TABLE IF EXISTS report_index_terms",
        "DROP TABLE IF EXISTS report_index",
        "DROP INDEX requests_not_by_rule",
        "DROP INDEX requests_not_by_rule_for",
        "ALTER TABLE requests DROP COLUMN source",
        "ALTER TABLE tokens DROP COLUMN redeems",
        "DROP INDEX outbox_by_lane",
        "ALTER TABLE outbox DROP COLUMN caller",
        "CREATE INDEX outbox_by_lane ON outbox (lane, rank, id)",
        "ALTER TABLE requests ADD COLUMN assignees VARCHAR",
        "ALTER TABLE requests ADD COLUMN votes VARCHAR",
        "CREATE INDEX requests_assigned ON requests (ended_at)",
        "UPDATE alembic_version SET version_num = '4'",
    ):
        world.sql(statement)
    assert "escalated_to" not in str(world.sql("SELECT state FROM requests"))
    await world.restart()
    await world.click(LEE, await world.command(LEE, "pending"), "Approve")
    assert await world.status(id) == "approved"


def test_a_damaged_row_does_not_stop_the_upgrade_of_the_others(tmp_path):
    url = written_by(4, tmp_path / "old.db")
    with closing(sqlite3.connect(tmp_path / "old.db")) as connection, connection:
        connection.execute("UPDATE requests SET state = 'noon' WHERE status = 'rejected'")
    with Database(url).session() as session:
        assert requests.get_by_key(session, "shop", "half").voters == (ANA,)


def test_the_upgrade_indexes_the_history_and_claims_no_name_or_version_for_it(tmp_path):
    copy = Database(f"sqlite:///{tmp_path}/copy.db")
    copying.move(Database(written_by(4, tmp_path / "old.db")), copy)
    with copy.session() as session:
        (entry,) = search.entries(session, search.Query("half appr"))
    (vote,) = entry.answers
    assert (vote.by.id, vote.at, vote.by.name, entry.policy_version) == (ANA, START, None, None)

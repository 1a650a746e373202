import asyncio
import stat
from functools import partial

import pytest
from click.testing import CliRunner

from bot.cli.db import db
from storage import DatabaseError
from storage.audit import audit_log, verification
from storage.backup import copying
from storage.db.database import Database
from storage.db.tables import metadata
from tests.support.world import ANA, BEN


def records(url):
    with Database(url).session() as session:
        return list(verification.problems(session)), list(audit_log.all_records(session))


@pytest.mark.only_on("sqlite")
async def test_a_move_to_postgresql_keeps_the_chain_the_cards_and_what_was_owed(postgres_url, world):
    await world.start()
    spent, card = await world.ask("Zahlung für\0 東京", args={"nul": "\0", "tab": "\t\\N"})
    await world.click(ANA, card, "Approve")
    assert await world.client.claim(spent)
    waiting, card = await world.ask("Waiting")
    world.slack.fail("chat.postMessage", "service_unavailable")
    owed, _ = await world.ask("Owed", attachments=[("a.pdf", b"%PDF-1.7\0\xff\\")])
    command = partial(CliRunner(env={"HITL_DATABASE_URL": world.database_url}).invoke, db)
    assert "stop it first" in str(command(["copy", postgres_url]).exception)

    await world.stop()
    assert "is the database itself" in str(command(["copy", world.database_url]).exception)
    assert command(["copy", postgres_url]).stdout.startswith("copied: ")
    assert records(postgres_url) == records(world.database_url)
    with pytest.raises(DatabaseError, match="is not empty"):
        copying.move(world.database, Database(postgres_url))

    world.use(postgres_url)
    await world.restart(down_for=60)
    again = await world.client.claim(spent)
    assert (bool(again), again.args) == (False, {"nul": "\0", "tab": "\t\\N"})
    await world.click(BEN, card, "Approve")
    assert await world.client.claim(waiting)
    (file,) = world.under(world.card_of(owed))[0].files
    assert world.slack.file_content(file["id"]) == b"%PDF-1.7\0\xff\\"


async def test_a_copy_that_fails_midway_says_why_and_can_be_made_again(world):
    copying.back_up(world.database_url, world.folder / "backup.db")
    source = Database(f"sqlite:///{world.folder}/backup.db")
    for table in reversed(metadata.sorted_tables):
        world.sql(f"DELETE FROM {table.name}")
    with world.failing("INSERT ON tokens"), pytest.raises(DatabaseError, match=r"cannot copy .*disk.full$"):
        copying.move(source, world.database)
    assert copying.move(source, world.database).startswith("1 records")


async def test_a_backup_taken_under_load_verifies_and_holds_all_that_was_acknowledged(world):
    await world.start()
    made, backup = [], world.folder / "backup.db"

    async def keep_asking():
        while True:
            made.append((await world.client.create("Deploy?")).id)

    load = asyncio.create_task(keep_asking())
    await world.slack.until(lambda: len(made) > 20)
    before = set(made)
    await asyncio.to_thread(copying.back_up, world.database_url, backup)
    load.cancel()
    assert sorted(path.name for path in world.folder.glob("*backup*")) == ["backup.db"]
    assert stat.S_IMODE(backup.stat().st_mode) == 0o600
    problems, kept = records(f"sqlite:///{backup}")
    assert problems == []
    assert before <= {record["request_id"] for record in kept}


async def test_after_a_restore_nothing_forgotten_becomes_a_yes(world):
    await world.start(timeout={"after": "1h", "action": "approve"})
    (spent, approved), (refused, card) = [await world.ask(facts={"risk": "low"}) for _ in range(2)]
    await world.click(ANA, approved, "Approve")
    copying.back_up(world.database_url, world.folder / "backup.db")
    assert await world.client.claim(spent)
    await world.answer(BEN, card, "Reject", "No")

    world.use(f"sqlite:///{world.folder}/backup.db")
    await world.restart()
    assert (await world.client.claim(spent)).status == "lapsed"
    assert "Approve" in card.buttons
    await world.advance(3700)
    assert await world.status(refused) == "paused"
    await world.click(ANA, card, "Approve")
    await world.restart()
    assert await world.client.claim(refused)


@pytest.mark.parametrize(("name", "words"), [("taken", "exists"), ("no/such/folder.db", "cannot back up")])
def test_a_backup_overwrites_nothing_and_says_where_it_cannot_write(database_url, tmp_path, name, words):
    Database(database_url)
    (tmp_path / "taken").write_text("kept")
    with pytest.raises(DatabaseError, match=words):
        copying.back_up(database_url, tmp_path / name)
    assert (tmp_path / "taken").read_text() == "kept"

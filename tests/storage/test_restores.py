"""Which databases a server takes for a restored copy, and what it does about one."""

import shutil
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import psycopg
import pytest
from click.testing import CliRunner

from bot.cli.db import db
from bot.cli.token import token
from storage.backup import copying
from storage.db.database import Database
from storage.db.health_check import probe
from storage.db.store import Store
from storage.tokens import create
from tests.bot.web.visitor import Visitor, link_for
from tests.support.databases import postgres_program
from tests.support.world import ANA, BEN


async def serve(url, meanwhile=None):
    """A server's run, as the database sees it. Returns whether it took the database for a copy."""
    store, recovered = Store(Database(url)), []
    await store.watch_for_restores(recovered.append, lambda: 0.0)
    if meanwhile:
        meanwhile()
    await store.write(lambda session: create(session, "ci", 0.0))
    await store.close()
    return bool(recovered)


def sql(file, statement):
    with closing(sqlite3.connect(file)) as connection:
        connection.executescript(statement)


def copy_over(live, backup):
    shutil.copyfile(backup / live.name, live)


def delete_and_copy(live, backup):
    for file in live.parent.iterdir():
        file.unlink()
    shutil.copy2(backup / live.name, live)


def copy_over_and_clear_the_rest(live, backup):
    copy_over(live, backup)
    for file in live.parent.glob("hitl.db-*"):
        file.unlink()


def copy_the_folder_over(live, backup):
    shutil.copytree(backup, live.parent, dirs_exist_ok=True)


def replace_the_folder(live, backup):
    shutil.rmtree(live.parent)
    shutil.copytree(backup, live.parent)


def serve_from_the_backup(live, backup):
    return backup / live.name


def load_a_dump(live, backup):
    with closing(sqlite3.connect(backup / live.name)) as source, closing(sqlite3.connect(live)) as target:
        source.backup(target)


def move_the_folder(live, _):
    return live.parent.rename(live.parent.with_name("elsewhere")) / live.name


def move_only_the_file(live, _):
    return live.rename(live.parent.with_name("moved.db"))


def link_to_it(live, _):
    (link := live.parent.with_name("link.db")).symlink_to(live)
    return link


def vacuum(live, _):
    sql(live, "VACUUM")


def migrate(live, _):
    sql(live, "ALTER TABLE requests ADD COLUMN later TEXT")


def touch_and_chmod(live, _):
    for file in live.parent.iterdir():
        file.touch()
        file.chmod(0o660)


def copy_with_the_command(live, _):
    target = live.with_name("copy.db")
    copying.move(Database(f"sqlite:///{live}"), Database(f"sqlite:///{target}"))
    return target


def copy_a_backup_with_the_command(live, backup):
    return copy_with_the_command(backup / live.name, None)


def start_afresh(live, _):
    live.unlink()


RESTORES = [
    copy_over,
    delete_and_copy,
    copy_over_and_clear_the_rest,
    copy_the_folder_over,
    replace_the_folder,
    serve_from_the_backup,
    load_a_dump,
    copy_a_backup_with_the_command,
]
ROUTINE = [
    move_the_folder,
    move_only_the_file,
    link_to_it,
    vacuum,
    migrate,
    touch_and_chmod,
    copy_with_the_command,
    start_afresh,
]


@pytest.fixture
def live(tmp_path, migrated_sqlite):
    (tmp_path / "live").mkdir()
    return Path(shutil.copy(migrated_sqlite, tmp_path / "live"))


@pytest.mark.parametrize("change", RESTORES + ROUTINE)
async def test_a_sqlite_restore_is_recognised_once_and_routine_work_never(live, tmp_path, change):
    backup = tmp_path / "backup"
    assert not await serve(f"sqlite:///{live}")
    assert not await serve(f"sqlite:///{live}", lambda: shutil.copytree(live.parent, backup))
    url = f"sqlite:///{change(live, backup) or live}"
    assert ("restored copy" in probe(url)) == (change in RESTORES)
    assert [await serve(url), await serve(url)] == [change in RESTORES, False]


async def test_a_copy_from_moments_before_a_crash_is_recognised(live, tmp_path):
    url = f"sqlite:///{live}"
    store = Store(Database(url))
    await store.watch_for_restores(pytest.fail, lambda: 0.0)
    sql(live, f"VACUUM INTO '{tmp_path / live.name}'")
    await store.write(lambda session: create(session, "ci", 0.0))
    store.database.backend.high_water_mark.close()  # A server that is killed leaves the mark as it is.
    await store.close()
    copy_over(live, tmp_path)
    assert await serve(url)


def run(program, *args, **options):
    return subprocess.run([postgres_program(program), *args], check=True, capture_output=True, **options)


def back_up_with_other_tools(world):
    """Returns the function that restores it in place."""
    if world.on_postgres:
        dump = run("pg_dump", "--clean", world.database_url).stdout
        return lambda: run("psql", "--single-transaction", world.database_url, input=dump)
    world.sql(f"VACUUM INTO '{world.folder}/copy.db'")
    return lambda: shutil.copyfile(world.folder / "copy.db", world.folder / "hitl.db")


async def test_after_a_restore_by_other_tools_nothing_forgotten_becomes_a_yes(world, caplog):
    await world.start(timeout={"after": "1h", "action": "approve"})
    (spent, approved), (refused, card) = [await world.ask(facts={"risk": "low"}) for _ in range(2)]
    await world.click(ANA, approved, "Approve")
    old_token, browser = world.make_token("ben", person=BEN), Visitor(world)
    await browser.go((await link_for(world, BEN)).partition("/dashboard")[2])
    assert (await browser.go("/login", go=""), browser.path) == (200, "")
    restore = back_up_with_other_tools(world)
    assert await world.client.claim(spent)
    await world.answer(BEN, card, "Reject", "No")

    await world.stop()
    world.use(world.database_url)  # Closes the test's own connection.
    restore()
    cli = CliRunner(env={"HITL_DATABASE_URL": world.database_url})
    made = cli.invoke(token, ["create", "ana", "--person", ANA, "--expires", "365d"])
    assert "restored copy" in made.stderr
    await world.restart()
    assert caplog.text.count("has been restored") == 1
    assert (await world.client.claim(spent)).status == "lapsed"
    assert (await world.http("GET", "/v1/requests", old_token))[0] == 401
    await browser.go()
    assert browser.path.startswith("/login")
    assert "Approve" in card.buttons
    await world.advance(3700)
    assert await world.status(refused) == "paused"

    await world.client_for(made.stdout.strip()).decide(refused, "approve")
    await world.restart()
    assert (await world.client.get(refused)).request["approval"] == "usable"
    await world.stop()
    assert cli.invoke(db, "restored").exit_code == 0
    await world.restart()
    assert (await world.client.claim(refused)).status == "lapsed"


async def test_postgresql_knows_reloaded_rows_from_routine_work(postgres_url):
    assert not await serve(postgres_url)
    with psycopg.connect(postgres_url, autocommit=True) as connection:
        for routine in ("VACUUM FULL", "VACUUM FREEZE", "ALTER TABLE requests ADD COLUMN later TEXT"):
            connection.execute(routine)
        assert not await serve(postgres_url)
        rows = run("pg_dump", "--data-only", "--table=marks", postgres_url).stdout
        connection.execute("TRUNCATE marks")
    run("psql", postgres_url, input=rows)
    assert [await serve(postgres_url), await serve(postgres_url)] == [True, False]


async def test_a_role_that_may_not_read_the_timeline_can_still_serve(postgres_url):
    with psycopg.connect(postgres_url, autocommit=True) as connection:
        connection.execute("REVOKE EXECUTE ON FUNCTION pg_control_system FROM PUBLIC")
        connection.execute("GRANT ALL ON SCHEMA public TO pg_read_all_stats")
    url = f"{postgres_url}?options=-crole%3Dpg_read_all_stats"
    assert [await serve(url), await serve(url)] == [False, False]

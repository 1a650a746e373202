import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from storage.database import Database
from tests.world import ANA, BEN


@pytest.mark.only_on("sqlite")
@pytest.mark.parametrize("schema", [1, 2])
async def test_a_database_of_an_earlier_schema_opens_whole(world, schema):
    (world.folder / "hitl.db").unlink()
    with closing(sqlite3.connect(world.folder / "hitl.db")) as connection:
        connection.executescript(Path(__file__).with_name(f"schema_{schema}.sql").read_text())
    Database(world.database_url)
    world.token = world.make_token("shop")
    await world.start(quorum=2)
    assert world.audit_problems() == []
    half = await world.client.create("Half approved", key="half", args={"n": 1})
    assert half.request["votes"] == [ANA]
    assert "Nothing is waiting" in (await world.command(ANA, "pending")).visible_text
    assert "Rejected by @Ben" in (await world.command(ANA, "history")).visible_text
    await world.click(BEN, await world.command(BEN, "pending"), "Approve")
    assert await world.client.claim(half.id)

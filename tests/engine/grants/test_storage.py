"""Grants across restores, retention and replicas."""

import asyncio

import pytest

import hitl
from tests.storage.test_restores import back_up_with_other_tools
from tests.storage.test_retention import KEEP, retain, tables_with
from tests.support.grants import GRANTS, allow_similar, bash, grant_of, refund, refuse_similar, source_of
from tests.support.world import ANA, BEN


async def test_a_restore_ends_the_grants_that_allow_and_keeps_those_that_refuse(world):
    await world.start(grants=GRANTS)
    _, card = await allow_similar(world, refund(5))
    refusal, _ = await refuse_similar(world, bash("git push"), "prefix")
    restore = back_up_with_other_tools(world)
    await world.click(BEN, await world.command(BEN, "grants approved"), "Revoke")
    await world.stop()
    world.use(world.database_url)
    restore()
    await world.restart()
    assert await source_of(world, refund(5)) is None
    assert await source_of(world, bash("git push -u")) == grant_of(refusal)
    assert "the database was restored" in card.visible_text


async def test_retention_erases_a_grants_words_once_it_has_ended(world):
    await world.start(grants={"max": "40d"}, config=KEEP)
    id, _ = await allow_similar(world, bash("make zebra"), scope="prefix", duration="40d")
    await retain(world, 35)
    assert "make zebra" in (await world.command(BEN, "grants")).visible_text
    await retain(world, 6)
    assert tables_with(world) == set()
    (given,) = await world.events(id, "grant_given")
    assert (given["actor"]["id"], given["covers"]) == (ANA, "prefix")


@pytest.mark.only_on("postgresql")
async def test_a_revocation_holds_at_once_on_another_replica(world):
    await world.start(grants=GRANTS)
    id, _ = await allow_similar(world, refund(0), scope="tool")
    listed = await world.command(BEN, "grants")
    async with world.replica(grants=GRANTS) as other, hitl.AsyncClient(other.url, world.token) as client:
        assert await source_of(world, refund(1), client) == grant_of(id)
        racing = asyncio.gather(*(source_of(world, refund(n), client) for n in range(2, 12)))
        assert (await world.slack.click(BEN, listed, "Revoke")).ok
        count_allowed = "SELECT count(*) FROM requests WHERE source LIKE 'grant:%'"
        allowed = world.sql(count_allowed)
        assert await source_of(world, refund(99), client) is None
        await racing
        assert world.sql(count_allowed) == allowed

"""A disk that fills up under a running server, and has room again."""

import asyncio
import resource
from unittest.mock import patch

import pytest

import hitl
from devserver.process import FAST_HITL
from storage import DatabaseUnavailable
from tests.support.databases import absent
from tests.support.processes import CONFIG
from tests.support.world import ANA, ESCALATE, LEE


@pytest.mark.end_to_end
@pytest.mark.only_on("sqlite")
async def test_a_full_disk_refuses_everything_loses_nothing_and_needs_no_restart(world, host):
    if not hasattr(resource, "prlimit"):
        absent("only Linux can limit a running process")
    host.configure(CONFIG)
    server = await host.serve(**host.slack_settings, module=FAST_HITL)
    draining = asyncio.create_task(server.stderr.read())
    async with hitl.AsyncClient(host.url, world.token, patience=0.1) as client:
        waiting, approved = [(await client.create("Deploy?")).id for _ in range(2)]
        await world.slack.until(lambda: not world.sql("SELECT 1 FROM outbox"))
        await world.slack.click(ANA, world.card_of(approved), "Approve")

        room = resource.prlimit(server.pid, resource.RLIMIT_FSIZE)
        resource.prlimit(server.pid, resource.RLIMIT_FSIZE, (1, room[1]))
        assert (await client.ask("Another?")).status == "unreachable"
        with pytest.raises(hitl.Unreachable):
            await client.claim(approved)
        await world.slack.click(ANA, world.card_of(waiting), "Approve")
        await world.slack.until(lambda: "not recorded" in world.told(ANA))
        assert [each.id for each in await client.pending()] == [waiting]

        resource.prlimit(server.pid, resource.RLIMIT_FSIZE, room)
        await world.slack.click(ANA, world.card_of(waiting), "Approve")
        assert [bool(await client.claim(id)) for id in (waiting, approved, approved)] == [True, True, False]
    assert len(world.cards()) == 2
    server.kill()
    await draining


async def test_time_during_which_nothing_could_be_written_is_given_back(world):
    world.expects_errors = True
    await world.start(timeout={"after": "1h", "action": "approve"}, escalate=ESCALATE)
    id, _ = await world.ask()
    outage_monitor = world.server.outage_monitor
    with world.failing("UPDATE ON marks"):
        world.tick_unnoticed(3600)
        await asyncio.gather(outage_monitor.check(world.server.timers.fire), return_exceptions=True)
        assert (await world.http("GET", "/readyz"))[0] == 503
    await world.until_hearing()
    await world.advance(1799)
    assert (await world.status(id), world.slack.dms(LEE)) == ("pending", [])
    await world.advance(1801)
    assert await world.status(id) == "approved"


async def test_a_reject_that_failed_on_a_read_still_stops_silence_from_approving(world):
    world.expects_errors = True
    await world.start(timeout={"after": "1h", "action": "approve"})
    id, card = await world.ask()
    with patch.object(world.server.services.requests, "get", side_effect=DatabaseUnavailable):
        await world.click(ANA, card, "Reject")
    await world.advance(3600)
    assert await world.status(id) == "paused"

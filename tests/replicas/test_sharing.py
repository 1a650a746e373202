"""Two servers on one PostgreSQL database. The stand-in hands clicks and replies to each in turn."""

import asyncio
import time
from collections import Counter
from contextlib import AsyncExitStack

import psycopg
import pytest

import hitl
from bot.slack.manifest import EVENTS_PATH
from chaos.rig import free_port
from engine.requests.commands import Doubt
from storage import requests
from tests.support.world import ANA, BEN, CHANNEL, ESCALATE, LEE

pytestmark = pytest.mark.only_on("postgresql")
APPROVE_IN_SILENCE = {"timeout": {"after": "1h", "action": "approve"}}
HARMLESS = {"facts": {"risk": "low"}}


@pytest.fixture
async def pair(world):
    """Starts both, and gives the second with a client for it."""
    async with AsyncExitStack() as stack:

        async def start(**options):
            await world.start(**options)
            other = await stack.enter_async_context(world.replica(**options))
            world.others.append(other)
            stack.callback(world.others.clear)
            return other, await stack.enter_async_context(hitl.AsyncClient(other.url, world.token))

        start.stop_the_second = stack.aclose
        yield start


def end_connections(world, called="hitl%"):
    return world.sql(
        "SELECT pg_terminate_backend(pid) FROM pg_stat_activity "
        "WHERE datname = current_database() AND application_name LIKE ? AND pid <> pg_backend_pid()",
        called,
    )


async def test_a_waiter_is_woken_wherever_the_click_lands(world, pair):
    other, client = await pair()
    for _ in range(2):
        id, card = await world.ask()
        waiting = asyncio.gather(world.client.wait(id), client.wait(id))
        await world.slack.until(lambda: len(other.waiters) and len(world.server.waiters))
        assert (await world.slack.click(ANA, card, "Approve")).ok
        assert [each.status for each in await asyncio.wait_for(waiting, 5)] == ["approved"] * 2


async def test_a_task_is_woken_by_an_answer_given_elsewhere(world, pair):
    _, client = await pair()
    async with client.task("Add payments") as task:
        await world.as_person(ANA).steer(task.id, "pause")
        paused = asyncio.create_task(task.report())
        await asyncio.wait([paused], timeout=0.2)
        assert not paused.done()
        await world.as_person(ANA).steer(task.id, "resume")
        await asyncio.wait_for(paused, 5)


async def test_races_across_replicas_make_one_request_one_decision_and_one_claim(world, pair):
    other, client = await pair()
    ben = hitl.AsyncClient(other.url, world.make_token("ben", person=BEN))
    ana = world.as_person(ANA)

    async def race(key):
        made = await asyncio.gather(*(each.create("Deploy?", key=key) for each in (world.client, client)))
        (id,) = {each.id for each in made}
        await asyncio.gather(ana.decide(id, "approve"), ben.decide(id, "approve"), return_exceptions=True)
        claims = await asyncio.gather(world.client.claim(id), client.claim(id))
        return sum(map(bool, claims)), len(await world.events(id, "decided"))

    async with ben:
        assert await asyncio.gather(*(race(f"k{n}") for n in range(30))) == [(1, 1)] * 30


async def test_one_key_starts_one_task_on_both(world, pair):
    other, _ = await pair()

    async def start(url, key):
        headers = {"Authorization": f"Bearer {world.token}"}
        async with world.session.post(
            f"{url}/v1/tasks", json={"title": "T", "key": key}, headers=headers
        ) as r:
            return (await r.json())["id"]

    ids = await asyncio.gather(*(start(url, f"k{n}") for n in range(20) for url in (world.url, other.url)))
    assert ids[::2] == ids[1::2]


async def test_timers_that_fire_on_both_escalate_once(world, pair):
    other, _ = await pair(escalate=ESCALATE)
    ids = [(await world.ask())[0] for _ in range(10)]
    world.tick_unnoticed(1800)
    await asyncio.gather(world.server.timers.fire(), other.timers.fire())
    await world.look_at_the_clock()
    assert [len(world.cards(world.slack.dms(LEE), id)) for id in ids] == [1] * 10
    assert [len(await world.events(id, "escalated")) for id in ids] == [1] * 10


async def test_a_timer_skips_a_row_that_another_replica_holds_and_comes_back_for_it(world):
    await world.start()
    held, free = [(await world.ask(timeout=60))[0] for _ in range(2)]
    with world.database.session(writes=True) as session:
        requests.load(session, held)
        world.tick_unnoticed(61)
        await asyncio.wait_for(world.server.timers.fire(), 5)
        assert (await world.status(held), await world.status(free)) == ("pending", "expired")
    assert (await world.client.wait(held, timeout=3)).status == "expired"


async def test_a_reply_that_beats_its_cards_record_is_heard_by_either_replica(world, pair):
    await pair()
    for count in (1, 2):
        world.slack.latency = 0.3
        request = await world.client.create("Deploy?")
        card = (await world.slack.until(lambda count=count: world.cards()[count - 1 :]))[0]
        world.slack.latency = 0
        for _ in range(count):
            await world.slack.say(BEN, CHANNEL, "// moves the turn on", thread_ts=card.ts)
        await world.reply(ANA, card, "Use staging")
        assert (await world.client.wait(request.id, timeout=5)).status == "changes_requested"
        assert len(await world.events(request.id, "replied")) == count + 1


async def test_slacks_limits_are_kept_in_total(world, pair):
    other, _ = await pair(speed=60)
    taken = []

    async def take(server, *turn):
        await server.rate_limiter.turn(*turn)
        taken.append(time.monotonic())

    # 20 a minute, which is 20 a second here.
    await asyncio.gather(
        *(take(server, "usergroups.list") for server in (world.server, other) for _ in range(15))
    )
    assert taken[20] - taken[0] > 0.9

    taken.append(time.monotonic())
    await other.rate_limiter.hold("chat.update", retry_after=30)
    await take(world.server, "chat.update")
    assert taken[-1] - taken[-2] > 0.45


async def test_a_burst_through_both_gets_one_summary_and_one_card_each(world, pair):
    _, client = await pair(speed=30)
    made = await asyncio.gather(*(each.create("Deploy?") for each in (world.client, client) * 15))
    await world.settle()
    assert Counter(len(world.cards(id=each.id)) for each in made) == {1: 30}
    assert len(world.slack.messages(CHANNEL)) == 31


async def test_a_replica_that_comes_and_goes_costs_no_request_any_time(world, pair):
    await pair()
    id, _ = await world.ask()
    await world.advance(60)
    await pair.stop_the_second()
    async with world.replica():
        pass
    await world.advance(60)
    await world.server.outage_monitor.check(world.server.timers.fire)
    assert await world.events(id, "time_given_back") == []


async def test_silence_approves_only_once_every_replica_has_heard_it(world):
    await world.start(**APPROVE_IN_SILENCE)
    id, _ = await world.ask(**HARMLESS)
    await world.advance(3595)
    with psycopg.connect(world.database_url, application_name="hitl replica slow"):
        world.sql("INSERT INTO marks VALUES ('heardslow', ?)", world.now)
        await world.advance(6)
        assert await world.status(id) == "pending"
        world.sql("UPDATE marks SET at = ? WHERE name = 'heardslow'", world.now)
        await world.advance(1)
        assert await world.status(id) == "approved"


async def test_the_time_since_a_replica_fell_silent_is_given_back(world):
    await world.start(**APPROVE_IN_SILENCE)
    id, _ = await world.ask(**HARMLESS)
    await world.advance(3590)
    world.sql("INSERT INTO marks VALUES ('heard-by-one-that-died', ?)", world.now)
    await world.advance(15)
    await world.server.outage_monitor.check(world.server.timers.fire)
    await world.look_at_the_clock()
    assert await world.status(id) == "pending"
    assert [event["seconds"] for event in await world.events(id, "time_given_back")] == [15]
    await world.advance(11)
    assert await world.status(id) == "approved"


async def test_silence_waits_for_a_replica_that_comes_back_with_a_reject_it_could_not_record(world):
    await world.start(**APPROVE_IN_SILENCE)
    id, _ = await world.ask(**HARMLESS)
    await world.advance(3599)
    world.sql("INSERT INTO marks VALUES ('heard-by-one-that-is-cut-off', ?)", world.now)
    world.tick_unnoticed(15)
    await world.server.outage_monitor.check(world.server.timers.fire)
    await world.advance(2)
    await world.server.services.requests.apply(id, Doubt())
    await world.advance(5)
    assert await world.status(id) == "paused"


@pytest.mark.parametrize("forgotten", [False, True])
async def test_the_dead_socket_of_a_replica_that_still_has_the_database_stops_approval(world, forgotten):
    await world.start(**APPROVE_IN_SILENCE)
    id, _ = await world.ask(**HARMLESS)
    with psycopg.connect(world.database_url, application_name="hitl replica deaf"):
        world.sql("INSERT INTO marks VALUES ('hearddeaf', ?)", world.now)
        world.slack.add_dead_socket()
        await world.advance(30)
        await world.slack.until(lambda: "another socket" in (world.server.outage_monitor.problem() or ""))
        if forgotten:
            world.slack.expire_dead_sockets()
        await world.advance(3600)
        assert await world.status(id) == "paused"


async def test_silence_approves_with_two_replicas_that_both_hear_slack(world, pair):
    await pair(**APPROVE_IN_SILENCE)
    id, _ = await world.ask(**HARMLESS)
    await world.advance(3600)
    assert await world.status(id) == "approved"


async def test_a_request_taken_by_a_replica_that_started_without_slack_is_posted_by_another(world):
    await world.start(timeout={"after": "1h", "action": "reject"})
    unreachable = {"hitl_slack_api_url": f"http://127.0.0.1:{free_port()}/api/"}
    async with (
        world.replica(settings=unreachable) as other,
        hitl.AsyncClient(other.url, world.token) as client,
    ):
        id = (await client.create("Deploy?")).id
        await world.server.timers.fire()
        await world.click(ANA, await world.next_card(), "Approve")
        assert await world.status(id) == "approved"


async def test_an_echo_at_one_replica_clears_a_strangers_call_to_another(world, pair):
    other, _ = await pair(http=True)
    await world.ask()
    # The echo of the card itself may clear the first calls, before any redraw is needed.
    async with asyncio.timeout(10):
        while not world.calls("chat.update"):
            async with world.session.post(other.url + EVENTS_PATH, json={}) as response:
                assert response.status == 401
    await world.settle()
    world.now += 1
    await world.slack.until(lambda: other.outage_monitor.heard_at == world.now)


async def test_unknown_approvers_at_a_replica_that_was_killed_cost_no_time(world):
    await world.start()
    id, _ = await world.ask()
    await world.advance(100)
    world.sql("INSERT INTO marks VALUES ('roster unknown dead default', ?)", world.now)
    await world.advance(600)
    world.sql("INSERT INTO marks VALUES ('hearddead', ?)", world.now)
    await world.advance(15)
    await world.slack.until(lambda: not world.sql("SELECT 1 FROM marks WHERE name LIKE '%dead%'"))
    assert [event["seconds"] for event in await world.events(id, "time_given_back")] == [615]


async def test_turns_taken_before_the_databases_clock_was_set_back_hold_up_no_card(world):
    await world.start()
    world.sql("INSERT INTO turns (name, until, calls) VALUES (?, ?, 1)", CHANNEL, time.time() + 600)
    assert (await world.ask())[1]


async def test_a_lane_is_taken_over_from_a_replica_that_has_died(world):
    await world.start()
    world.sql("INSERT INTO leases VALUES (?, 'dead')", f"post:{CHANNEL}")
    assert (await world.ask())[1]


async def test_lost_connections_come_back_and_a_waiter_misses_nothing(world, pair):
    other, client = await pair()
    id, _ = await world.ask()
    ana = world.as_person(ANA)
    waiting = asyncio.create_task(client.wait(id))
    await world.slack.until(lambda: len(other.waiters))
    assert len(end_connections(world)) >= 6
    await ana.decide(id, "approve")
    assert (await asyncio.wait_for(waiting, 5)).status == "approved"
    assert await client.claim(id)


@pytest.mark.parametrize("path", ["/v1/requests/req%00", "/v1/tasks/%00", "/v1/requests?cursor=%00"])
async def test_a_nul_in_an_address_finds_nothing(world, path):
    await world.start()
    assert (await world.http("GET", path))[0] == (200 if "?" in path else 404)


async def test_a_question_wakes_a_caller_that_waits_on_the_other_replica(world, pair):
    other, client = await pair()
    asking = asyncio.create_task(client.ask("Refund?", on_question=lambda _: "It is due."))
    card = await world.next_card()
    await world.slack.until(lambda: len(other.waiters) == 1, 10)
    (request,) = await world.client.pending()
    ana = world.as_person(ANA)
    await ana.question(request.id, "Why?")
    await world.slack.until(lambda: any("It is due." in each.visible_text for each in world.under(card)), 5)
    await ana.decide(request.id, "approve")
    assert await asking


async def test_a_file_that_one_replica_took_is_attached_and_served_by_the_other_and_posted_once(world, pair):
    other, _ = await pair()
    _, upload = await world.http("POST", "/v1/attachments", params={"name": "a.log"}, data=b"ok\n")
    world.url = other.url
    _, request = await world.http(
        "POST", "/v1/requests", json={"title": "Go?", "attachments": [upload["id"]]}
    )
    await world.advance(1)
    (message,) = world.under(world.card_of(request["id"]))
    assert [world.slack.file_content(each["id"]) for each in message.files] == [b"ok\n"]
    address = f"{other.url}/v1/requests/{request['id']}/attachments/1"
    async with world.session.get(address, headers={"Authorization": f"Bearer {world.token}"}) as got:
        assert await got.read() == b"ok\n"

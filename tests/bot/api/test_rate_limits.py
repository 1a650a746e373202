import asyncio

import pytest

import hitl
from bot.config.loader import load_config
from bot.errors import OperatorError
from hitl.cli.exit_codes import exit_code, exit_code_of_error
from storage import tokens
from storage.queries import counts
from tests.support.processes import CONFIG
from tests.support.world import ANA

REQUESTS = "/v1/requests"


async def create(world, token=None, **body):
    return (await world.http("POST", REQUESTS, token, json={"title": "Deploy?", **body}))[0]


async def test_a_crowd_of_creates_stops_at_the_cap_of_the_name_with_one_count_and_one_record(
    world, monkeypatch
):
    counted, count = [], counts.by_caller
    monkeypatch.setattr(counts, "by_caller", lambda session: counted.append(1) or count(session))
    await world.start(config={"token_limits": {"open_requests": 3, "by_name": {"big": {"open_requests": 5}}}})
    names = [world.token, world.make_token("shop")] * 5 + [world.make_token("big")] * 10
    statuses = await asyncio.gather(*(create(world, token) for token in names))
    assert sorted(statuses[:10]) == [201] * 3 + [429] * 7
    assert sorted(statuses[10:]) == [201] * 5 + [429] * 5
    assert len(counted) == 1
    assert world.sql("SELECT count(*) FROM events WHERE type = 'refused'") == [(2,)]
    await world.restart()
    headers = {"Authorization": f"Bearer {world.token}"}
    async with world.session.post(world.url + REQUESTS, json={"title": "x"}, headers=headers) as refused:
        assert (refused.status, refused.headers["Retry-After"]) == (429, "5")
        assert (await refused.json())["error"]["code"] == "too_many_open"


async def test_at_the_cap_all_that_opens_nothing_more_still_works(world):
    await world.start(config={"token_limits": {"open_requests": 1}}, auto_approve={"risk": "low"})
    id, _ = await world.ask(key="k")
    assert [await create(world), await create(world, key="k")] == [429, 200]
    assert await world.client.check("Read?", facts={"risk": "low"})
    assert await world.client.ask("Tidy?", facts={"risk": "low"})
    revision = await world.client.create("Deploy less?", revises=id)
    assert await create(world, revises=id) == 429
    await world.as_person(ANA).decide(revision.id, "approve")
    assert await world.client.claim(revision.id)
    await world.client.cancel((await world.client.create("Next?")).id)
    assert [await create(world), await create(world)] == [201, 429]


async def test_tasks_have_a_cap_of_their_own_and_a_stuck_one_always_reaches_people(world):
    await world.start(config={"token_limits": {"open_requests": 1, "running_tasks": 1}})

    async def start(key):
        return await world.http("POST", "/v1/tasks", json={"title": "Fix it", "key": key})

    assert await create(world) == 201
    path = "/v1/tasks/" + (await start("a"))[1]["id"]
    assert [(await start(key))[0] for key in "ba"] == [429, 200]
    for _ in range(3):
        _, reply = await world.http("POST", f"{path}/reports", json={"error": "the same again"})
    assert (reply["request"]["kind"], reply["request"]["status"]) == ("stuck", "pending")
    await world.http("POST", f"{path}/finish", json={"status": "failed"})
    assert [(await start(key))[0] for key in "bc"] == [201, 429]


@pytest.mark.only_on("postgresql")
async def test_replicas_see_each_others_open_requests_within_a_second(world):
    config = {"token_limits": {"open_requests": 2}}
    await world.start(config=config)
    first = await world.client.create("Deploy?")
    async with world.replica(config=config) as other, hitl.AsyncClient(other.url, world.token) as elsewhere:
        await elsewhere.create("Deploy?")
        world.now += 1
        assert await create(world) == 429
        await elsewhere.cancel(first.id)
        world.now += 1
        assert await create(world) == 201


async def test_the_rate_allows_a_burst_refills_and_is_not_used_up_by_a_revoked_token(world):
    await world.start(config={"token_limits": {"calls_per_second": 2}})
    old = world.make_token("shop")
    with world.database.session(writes=True) as session:
        tokens.revoke(session, tokens.find(session, old).id, world.now)
    assert [await create(world, old) for _ in range(30)] == [401] * 10 + [429] * 20
    assert world.sql("SELECT count(*) FROM events WHERE type = 'refused'") == [(11,)]
    assert [(await world.http("GET", REQUESTS))[0] for _ in range(11)] == [200] * 10 + [429]
    assert await create(world, world.make_token("billing")) == 201
    world.now += 1
    assert [await create(world) for _ in range(3)] == [201, 201, 429]


async def test_a_wait_outlives_the_rate_and_a_create_that_stays_refused_is_a_no_that_names_the_cap(
    world, caplog
):
    await world.start(config={"token_limits": {"calls_per_second": 1, "open_requests": 1}})
    id, card = await world.ask()
    hasty = world.client_for(world.token, patience=0.05)
    full = await hasty.ask("Another?")
    assert (bool(full), full.status, exit_code(full)) == (False, "too_many_open", 23)
    assert "cap of 1 open requests" in str(full)
    while await create(world, title="") == 422:
        pass
    with pytest.raises(hitl.Unreachable, match=r"token_limits\.calls_per_second") as refused:
        await hasty.create("Another?")
    assert exit_code_of_error(refused.value) == 23
    caplog.clear()
    waiting = asyncio.create_task(hasty.wait(id))
    await world.slack.until(lambda: "calls per second" in caplog.text)
    await world.click(ANA, card, "Approve")
    world.now += 1
    assert (await waiting).by == ANA


def test_an_override_in_the_file_keeps_the_general_caps_that_it_leaves_out(tmp_path):
    def load(limits):
        (tmp_path / "hitl.yaml").write_text(f"{CONFIG}token_limits: {limits}")
        return load_config(tmp_path / "hitl.yaml").token_limits

    quotas = load("{open_requests: 7_000, by_name: {ci: {calls_per_second: 3}}}")
    assert [quotas.limit("open_requests", "ci"), quotas.limit("calls_per_second", "ci")] == [7000, 3]
    assert quotas.limit("calls_per_second", "other") == 10_000
    for slip in ("{open_requests: 0}", "{open_requests: true}", "{by_name: {ci: {open: 1}}}", "{ci: {}}"):
        with pytest.raises(OperatorError, match="token_limits"):
            load(slip)

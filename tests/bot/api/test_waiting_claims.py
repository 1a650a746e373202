"""A claim that waits, as `ask` makes when it has no key."""

import asyncio
import json
import time
from types import SimpleNamespace

import pytest

from engine.encoding import sha256
from hitl._http.request_calls import RequestFlows
from hitl._http.retry import HttpResponse
from tests.support.databases import program
from tests.support.world import ANA, BEN


async def parked(world, id, count=1, **options):
    call = world.http("POST", f"/v1/requests/{id}/claim?wait=20", **options)
    waiting = asyncio.ensure_future(call)
    await world.slack.until(lambda: len(world.server.waiters) == count)
    return waiting


async def test_an_approval_is_spent_in_its_own_commit_for_one_of_those_who_wait(world):
    await world.start(quorum=2)
    id, card = await world.ask()
    first, second = [await parked(world, id, n, json={"nonce": str(n)}) for n in (1, 2)]
    await world.click(ANA, card, "Approve")
    assert not first.done()
    with world.failing("INSERT ON events"):
        world.expects_errors = True
        await world.click(BEN, card, "Approve")
    assert not first.done()
    decided = await world.as_person(BEN).decide(id, "approve")
    assert (bool(decided), len(await world.events(id, "claimed"))) == (True, 1)
    assert [(await first)[0], (await second)[1]["error"]["code"]] == [200, "spent"]
    assert world.audit_problems() == []


@pytest.mark.parametrize("choice", ["reject", "modify"])
async def test_any_other_ending_is_refused_and_comes_with_the_request(world, choice):
    await world.start()
    id, _ = await world.ask()
    waiting = await parked(world, id, json={})
    await world.as_person(ANA).decide(id, choice, "No")
    status, answer = await waiting
    assert (status, answer["error"]["code"]) == (409, "not_approved")
    assert (answer["request"]["choice"], answer["request"]["claimed_at"]) == (choice, None)


@pytest.mark.parametrize(("choice", "deploys"), [("approve", True), ("reject", False), (None, False)])
async def test_curl_waits_through_several_claims_and_succeeds_only_for_a_yes(world, choice, deploys):
    await world.start()
    id, _ = await world.ask()
    curl = await asyncio.create_subprocess_exec(
        *(
            program("curl"),
            "-fsS",
            "--retry",
            "1",
            "-X",
            "POST",
            "-H",
            f"Authorization: Bearer {world.token}",
        ),
        f"{world.url}/v1/requests/{id}/claim?wait=0.1&nonce=n",
        stdout=asyncio.subprocess.DEVNULL,
        stderr=asyncio.subprocess.PIPE,
    )
    assert b"408" in await curl.stderr.readline()
    if choice:
        await world.as_person(ANA).decide(id, choice, "Because")
    await curl.communicate()
    assert (curl.returncode == 0) == deploys


async def test_nothing_is_spent_for_a_caller_that_has_hung_up_or_whose_token_was_revoked(world):
    await world.start()
    (gone, first), (revoked, second) = await world.ask(), await world.ask()
    (await parked(world, gone, json={})).cancel()
    await world.slack.until(lambda: not world.server.waiters)
    old_token, world.token = world.token, world.make_token("shop")
    waiting = await parked(world, revoked, token=old_token, json={})
    assert (await world.cli("token", "revoke", sha256(old_token)[:12])).code == 0
    for card in (first, second):
        await world.click(ANA, card, "Approve")
    assert (await waiting)[0] == 401
    assert [bool(await world.client_for(world.token).claim(id)) for id in (gone, revoked)] == [True, True]


async def test_a_repeat_succeeds_only_while_the_approval_would_have_been_valid(world):
    await world.start(valid_for="10m")
    id, card = await world.ask()
    await world.click(ANA, card, "Approve")
    statuses = []
    for seconds in (0, 599, 1):
        await world.advance(seconds)
        statuses.append((await world.http("POST", f"/v1/requests/{id}/claim?wait=1", json={"nonce": "n"}))[0])
    assert statuses == [200, 200, 409]


@pytest.mark.parametrize(("key", "path"), [(None, "/claim?wait="), ("deploy", "?wait=")])
async def test_ask_waits_to_claim_only_when_nobody_could_come_back_for_the_approval(world, key, path):
    await world.start()
    _, created = await world.http("POST", "/v1/requests", json={"title": "Deploy?"})
    asking = RequestFlows("", patience=1).ask("Deploy?", None, {"key": key})
    next(asking)
    assert f"{created['id']}{path}" in asking.send(HttpResponse(201, json.dumps(created).encode())).path


async def test_a_process_that_slept_on_its_answer_asks_again_whether_it_still_holds(world, monkeypatch):
    await world.start()
    id, card = await world.ask()
    _, created = await world.http("GET", f"/v1/requests/{id}")
    await world.click(ANA, card, "Approve")
    granted = HttpResponse(200, json.dumps((await world.client.claim(id)).request).encode())
    asking = RequestFlows("", patience=1).ask("Deploy?", None, {})
    next(asking)
    waiting = asking.send(HttpResponse(201, json.dumps(created).encode()))
    monkeypatch.setattr(
        "hitl._http.request_calls.time",
        SimpleNamespace(time=lambda: time.time() + 3601, monotonic=time.monotonic),
    )
    assert asking.send(granted) == waiting

import asyncio
import io
import json
from hashlib import sha256

import pytest

import hitl
from tests.support.world import ANA, BEN, CAL, CHANNEL

REQUESTS = "/v1/requests"


def nested(depth):
    return {"a": nested(depth - 1)} if depth > 1 else {}


async def test_one_key_gives_one_request_one_card_and_one_claim(world):
    await world.start()
    body = {"title": "Deploy?", "key": "run-41/step-2", "args": {"a": 1, "b": 2}}
    answers = list(await asyncio.gather(*(world.http("POST", REQUESTS, json=body) for _ in range(2))))
    await world.settle()
    await world.restart()
    answers.append(await world.http("POST", REQUESTS, json=body | {"args": {"b": 2, "a": 1}}))
    await world.click(ANA, world.cards()[0], "Approve")
    answers += [await world.http("POST", REQUESTS, json=body) for _ in range(2)]
    assert sorted(status for status, _ in answers) == [200, 200, 200, 200, 201]
    assert len({answer["id"] for _, answer in answers}) == len(world.cards()) == 1
    assert answers[-1][1]["status"] == "approved"
    assert await world.client.ask(**body)
    assert (await world.client.ask(**body)).status == "spent"


@pytest.mark.parametrize(
    "other", [{"title": "Destroy?"}, {"args": {"n": 1.5}}, {"args": {"n": True}}, {"details": "x"}]
)
async def test_a_key_with_other_content_is_a_conflict(world, other):
    await world.start()
    body = {"title": "Deploy?", "key": "k", "args": {"n": 1}}
    await world.http("POST", REQUESTS, json=body)
    status, answer = await world.http("POST", REQUESTS, json=body | other)
    assert (status, answer["error"]["code"]) == (409, "key_conflict")


async def test_one_of_two_claims_wins_and_the_same_action_tomorrow_is_a_new_question(world):
    await world.start()
    id, card = await world.ask()
    await world.click(ANA, card, "Approve")
    claims = await asyncio.gather(*(world.http("POST", f"{REQUESTS}/{id}/claim") for _ in range(2)))
    assert sorted(status for status, _ in claims) == [200, 409]
    await world.advance(86400)
    again, _ = await world.ask()
    assert (again != id, await world.status(again), len(world.cards())) == (True, "pending", 2)


async def test_a_claim_can_be_repeated_with_its_nonce_and_lapses_unclaimed(world):
    await world.start(valid_for="10m")
    (used, first), (unused, second) = await world.ask(), await world.ask()
    assert (await world.client.claim(used)).status == "pending"
    for card in (first, second):
        await world.click(ANA, card, "Approve")
    assert await world.client.claim(used, "n")
    await world.advance(600)
    assert await world.client.claim(used, "n")
    assert (await world.client.claim(used, "other")).status == "spent"
    lapsed = await world.client.claim(unused)
    assert (bool(lapsed), lapsed.status) == (False, "lapsed")


async def test_a_token_that_asks_cannot_decide_see_others_or_set_the_rules(world):
    await world.start()
    id, _ = await world.ask()
    other = world.make_token("billing")
    for body in ({"choice": "approve"}, {"choice": "approve", "by": ANA}):
        assert (await world.http("POST", f"{REQUESTS}/{id}/decision", json=body))[0] == 403
    for method, path in [
        ("GET", ""),
        ("GET", "?wait=5"),
        ("GET", "/events"),
        ("POST", "/cancel"),
        ("POST", "/claim"),
    ]:
        assert (await world.http(method, f"{REQUESTS}/{id}{path}", other))[0] == 404
    assert (await world.http("GET", REQUESTS, other))[1]["items"] == []
    assert (await world.http("POST", REQUESTS, other, json={"title": "x", "revises": id}))[0] == 422
    for rules in ({"approvers": [CAL]}, {"timeout": {"after": 1, "action": "approve"}}, {"quorum": 0}):
        assert (await world.http("POST", REQUESTS, json={"title": "x", **rules}))[0] == 422
    assert await world.status(id) == "pending"
    assert world.sql("SELECT count(*) FROM events WHERE type = 'refused'") == [(8,)]


async def test_a_token_uses_only_its_policies_and_a_revision_keeps_the_policy(world):
    await world.start(policies={"lax": {"channel": CHANNEL, "approvers": [CAL]}})
    assert (await world.http("POST", REQUESTS, json={"title": "x", "policy": "lax"}))[0] == 403
    id, _ = await world.ask()
    both = world.make_token("shop", policies=("default", "lax", "gone"))
    assert (await world.http("POST", REQUESTS, both, json={"title": "x", "policy": "lax"}))[0] == 201
    assert (await world.http("POST", REQUESTS, both, json={"title": "x", "policy": "gone"}))[0] == 422
    assert (await world.http("POST", REQUESTS, both, json={"title": "x", "policy": "lax", "revises": id}))[
        0
    ] == 422


async def test_a_token_can_pin_who_it_asks_for(world):
    await world.start()
    pinned = world.client_for(world.make_token("laptop", requested_by="ana@example.com"))
    assert (await pinned.create("x")).request["requested_by"] == ANA
    assert (await pinned.create("x", requested_by=ANA)).request["requested_by"] == ANA
    with pytest.raises(hitl.Refused, match="asks only for"):
        await pinned.create("x", requested_by=BEN)


async def test_a_persons_token_decides_under_the_same_rules_as_slack(world):
    await world.start()
    id, card = await world.ask()
    ana, cal = world.make_token("ana", person=ANA), world.make_token("cal", person=CAL)
    narrow = world.make_token("ana", person=ANA, policies=("other",))

    async def decide(token, **body):
        return (await world.http("POST", f"{REQUESTS}/{id}/decision", token, json=body))[0]

    assert (await world.http("POST", REQUESTS, ana, json={"title": "x"}))[0] == 403
    assert (await world.http("GET", f"{REQUESTS}/{id}", cal))[0] == 404
    assert [await decide(token, choice="approve") for token in (cal, narrow)] == [403, 403]
    assert await decide(ana, choice="reject", comment=" ") == await decide(ana, choice="yes") == 422
    assert await decide(ana, choice="approve", digest="0" * 64) == 409
    assert await decide(ana, choice="approve") == 200
    assert await decide(ana, choice="reject", comment="no") == 409
    assert (await world.http("POST", f"{REQUESTS}/{id}/claim", ana))[0] == 403
    await world.settle()
    assert "Approved by @Ana" in card.visible_text


async def test_rotation_strands_nothing_and_revoking_or_expiry_is_immediate(world):
    await world.start()
    id, _ = await world.ask()
    fresh, brief = world.make_token("shop"), world.make_token("ana", person=ANA, expires_at=world.now + 5)
    await world.advance(5)
    revoking = asyncio.create_task(
        world.cli("token", "revoke", sha256(world.token.encode()).hexdigest()[:12])
    )
    while not revoking.done():
        await world.http("GET", f"{REQUESTS}/{id}")  # Keeps the token fresh in the server's memory.
        await asyncio.wait([revoking], timeout=0.02)
    statuses = [
        (await world.http("GET", f"{REQUESTS}/{id}", each))[0] for each in (world.token, fresh, brief, "nope")
    ]
    assert statuses == [401, 200, 401, 401]
    assert fresh not in str(world.sql("SELECT * FROM tokens") + world.sql("SELECT * FROM events"))


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ({}, "title: is required"),
        ({"title": " "}, "title: is blank"),
        ({"title": "t" * 501}, "title: String should have at most 500"),
        ({"title": 5}, "title:"),
        (
            {"title": "x", "details": "d" * (3 * 1024 * 1024 - 1) + "é"},
            "details: is 3,145,729 bytes; the limit is 3 MiB",
        ),
        ({"title": "x", "args": nested(33)}, "args: is nested too deeply; the limit is 32"),
        ('{"title": "x", "args": {"a": ' + "[" * 100_000, "nested too deeply"),
        ({"title": "x", "args": [1]}, "args:"),
        ('{"title": "x", "args": {"n": 1e999}}', "too large"),
        ('{"title": "x", "args": {"n": NaN}}', "not JSON"),
        ('{"title": "\\ud800"}', "not JSON"),
        ("[]", "expected keys and values"),
        ({"title": "x", "detials": "y"}, "did you mean 'details'"),
        ({"title": "x", "timeout": "soon"}, "timeout: 'soon' is not a duration"),
        ({"title": "x", "timeout": 0}, "above zero"),
        ({"title": "x", "timeout": "2030-01-01T10:00"}, "needs its offset"),
        ({"title": "x", "timeout": "2020-01-01T10:00Z"}, "has passed"),
        ({"title": "x", "timeout": "9999-12-31T23:59:59.999999Z"}, "365d"),
        ({"title": "x", "links": {"Logs": "javascript:alert(1)"}}, "links.0.url"),
        ({"title": "x", "links": {"Logs": "https://good.example@bad.example"}}, "plain host"),
        ({"title": "x", "links": {" approve": "https://example.com"}}, "decision button"),
        ({"title": "x", "key": "a\x00"}, "key: holds a control character"),
    ],
    ids=lambda value: str(value)[:30],
)
async def test_bad_input_is_refused_by_field_and_limit(world, body, words):
    await world.start()
    text = body if isinstance(body, str) else json.dumps(body)
    status, answer = await world.http("POST", REQUESTS, data=io.BytesIO(text.encode()))
    assert (status, answer["error"]["code"]) == (422, "invalid")
    assert words in answer["error"]["message"]
    assert world.sql("SELECT count(*) FROM requests") == [(0,)]


async def test_input_at_the_limits_is_taken_whole_and_a_larger_call_is_refused(world):
    await world.start()
    args = {"deep": nested(31), "big": 2**80, "text": "\x00\u202e日本語"}
    id, card = await world.ask("t" * 500, details="d" * 3 * 1024 * 1024, args=args)
    assert ((await world.client.get(id)).args, card.buttons[0]) == (args, "Approve")
    status, answer = await world.http("POST", REQUESTS, data=io.BytesIO(b" " * (4 * 1024 * 1024 + 1)))
    assert (status, "4 MiB" in answer["error"]["message"]) == (413, True)


async def test_a_body_that_cannot_be_decoded_and_a_wrong_method_are_the_callers_faults(world):
    world.expects_errors = True  # aiohttp logs the broken stream.
    await world.start()
    headers = {"Authorization": f"Bearer {world.token}", "Content-Encoding": "gzip"}
    async with world.session.post(world.url + REQUESTS, data=b'{"title": "x"}', headers=headers) as refused:
        assert (refused.status, "Content-Encoding" in await refused.text()) == (422, True)
    async with world.session.delete(world.url + REQUESTS) as refused:
        assert (refused.status, refused.headers["Allow"]) == (405, "GET,HEAD,POST")


async def test_lists_are_paged_and_filtered(world):
    await world.start()
    world.slack.fail("chat.postMessage", "service_unavailable", times=None)
    made = await asyncio.gather(*(world.client.create(f"Job {number}") for number in range(205)))
    await world.client.cancel(made[0].id)
    _, first = await world.http("GET", f"{REQUESTS}?status=open")
    assert (len(first["items"]), bool(first["next"])) == (100, True)
    for client in (world.client, world.as_person(ANA)):
        assert sorted(each.id for each in await client.pending()) == sorted(each.id for each in made[1:])
    assert await world.as_person(CAL).pending() == []
    _, cancelled = await world.http("GET", f"{REQUESTS}?status=cancelled")
    assert ([each["id"] for each in cancelled["items"]], cancelled["next"]) == ([made[0].id], None)
    assert (await world.http("GET", f"{REQUESTS}?status=opne"))[0] == 422


async def test_a_wait_returns_the_open_request_when_its_time_is_up_and_no_get_changes_anything(world):
    await world.start()
    id, _ = await world.ask()
    before = world.sql("SELECT state FROM requests") + world.sql("SELECT hash FROM events")
    assert (await world.http("GET", f"{REQUESTS}/{id}?wait=0.05"))[1]["status"] == "pending"
    statuses = [
        (await world.http("GET", f"{REQUESTS}/{id}{path}"))[0]
        for path in ("?wait=nan", "/claim", "/cancel", "x")
    ]
    assert statuses == [422, 405, 405, 404]
    assert world.sql("SELECT state FROM requests") + world.sql("SELECT hash FROM events") == before


async def test_a_waiter_that_hangs_up_is_forgotten(world):
    await world.start()
    id, _ = await world.ask()
    waiting = asyncio.create_task(world.client.wait(id))
    await world.slack.until(lambda: len(world.server.waiters) == 1)
    waiting.cancel()
    assert await world.slack.until(lambda: len(world.server.waiters) == 0)


async def test_cancelling_can_be_repeated_and_cannot_undo_a_decision(world):
    await world.start()
    (withdrawn, _), (approved, card) = await world.ask(), await world.ask()
    await world.click(ANA, card, "Approve")
    statuses = [
        (await world.http("POST", f"{REQUESTS}/{id}/cancel"))[0] for id in (withdrawn, withdrawn, approved)
    ]
    assert statuses == [200, 200, 409]


async def test_a_disabled_server_approves_by_the_system_with_a_warning_and_a_record(world, caplog):
    await world.start(enabled=False)
    decision = await world.client.ask("Deploy?")
    assert decision
    assert decision.request["decided_by"]["type"] == "system"
    assert "enabled: false" in (await world.events(decision.id, "decided"))[0]["rationale"]
    assert f"{decision.id} was approved without asking" in caplog.text
    assert world.cards() == []


async def test_a_revision_withdraws_an_approval_that_has_not_been_claimed(world):
    await world.start()
    id, card = await world.ask("Pay 800?", key="k")
    await world.click(ANA, card, "Approve")
    await world.ask("Pay 80?", revises=id)
    assert (await world.client.claim(id)).status == "lapsed"
    assert not await world.client.wait(id)
    assert not await world.client.create("Pay 800?", key="k")

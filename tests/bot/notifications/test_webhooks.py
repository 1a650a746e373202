import asyncio
from datetime import UTC, datetime, timedelta

import pytest
from standardwebhooks import Webhook

import hitl
from bot.notifications import webhooks
from bot.notifications.retry import LONGEST_PAUSE, PATIENCE_SECONDS
from devserver.ports import free_port
from storage.outbox import dead_letters
from tests.bot.notifications.receivers import OTHER_SECRET, SECRET, SECRET_PATH, TOKEN, Receiver, failures
from tests.support.world import ANA


async def test_a_webhook_is_signed_and_carries_the_metadata_whole(world, receiver):
    await world.start(notify=[receiver.hook("ended")])
    metadata = {"run": "é/1", "token": TOKEN, "n": [2**70, None]}
    id, card = await world.ask(f"Use {TOKEN}?", metadata=metadata, args={"private": "not sent"})
    await world.click(ANA, card, "Approve")

    (call,) = receiver.calls
    event = Webhook(SECRET).verify(call.body, call.headers)
    assert event == call.event
    assert (event["type"], event["timestamp"][:19]) == ("request.ended", "2027-01-15T08:00:00")
    expected = {
        **{"id": id, "status": "approved", "choice": "approve", "policy": "default", "caller": "shop"},
        **{"title": "Use [masked]?", "metadata": metadata, "decided_by": {"type": "user", "id": ANA}},
    }
    assert {name: event["data"][name] for name in expected} == expected
    assert call.headers["Content-Type"] == "application/json"
    assert b"not sent" not in call.body


async def test_two_secrets_both_sign_so_that_either_verifies(world, receiver, monkeypatch):
    monkeypatch.setenv("HOOK_SECRET", f"{OTHER_SECRET} {SECRET}")
    await world.start(notify=[receiver.hook("asked")])
    id, _ = await world.ask()
    (call,) = receiver.calls
    for secret in (SECRET, OTHER_SECRET):
        assert Webhook(secret).verify(call.body, call.headers)["data"]["id"] == id


def signed(body, age=0):
    at = datetime.now(UTC) - timedelta(seconds=age)
    signature = Webhook(SECRET).sign("msg_1", at, body)
    return {
        "Webhook-Id": "msg_1",
        "Webhook-Timestamp": str(int(at.timestamp())),
        "Webhook-Signature": signature,
    }


def test_verify_webhook_accepts_only_what_was_lately_signed_with_the_secret():
    body = b'{"type": "request.ended"}'
    assert hitl.verify_webhook(body, signed(body), f"{OTHER_SECRET} {SECRET}") == {"type": "request.ended"}
    for sent, headers, secret in [
        (body + b" ", signed(body), SECRET),
        (body, signed(body), OTHER_SECRET),
        (body, signed(body, age=310), SECRET),
        (body, signed(body) | {"Webhook-Id": "msg_2"}, SECRET),
        (body, signed(body) | {"Webhook-Signature": "\udcff"}, SECRET),
        (body, signed(body) | {"Webhook-Timestamp": "nan"}, SECRET),
        (body, {}, SECRET),
        (b"[]", signed(b"[]"), SECRET),
        (b"\xff", signed(b"\xff"), SECRET),
    ]:
        with pytest.raises(hitl.BadWebhook):
            hitl.verify_webhook(sent, headers, secret)
    for sent, secret in [(body, ""), (body, None), (body, "whsec_"), ({"type": "request.ended"}, SECRET)]:
        with pytest.raises(hitl.Refused):
            hitl.verify_webhook(sent, signed(body), secret)


async def test_what_is_owed_outlives_the_end_and_a_restart_and_says_what_was_true(world, receiver):
    receiver.status = 503
    await world.start(notify=[receiver.hook()])
    id, card = await world.ask()
    await world.click(ANA, card, "Approve")
    first = {call.headers["webhook-id"]: call.body for call in receiver.calls}
    receiver.calls, receiver.status = [], 200

    await world.restart(down_for=5)
    assert receiver.told("id", "status") == [
        ("request.asked", id, "pending"),
        ("request.ended", id, "approved"),
    ]
    assert {call.headers["webhook-id"]: call.body for call in receiver.calls} == first
    assert failures(world) == []


async def test_it_backs_off_for_three_days_is_then_kept_and_can_be_sent_again(world, receiver):
    receiver.status = 500
    await world.start(notify=[receiver.hook("ended")], enabled=False)
    await world.ask()
    began, pauses = world.now, []
    for _ in range(10):
        pauses.append(world.sql("SELECT not_before FROM outbox")[0][0] - world.now)
        await world.advance(pauses[-1] + 0.001)
    for pause, longest in zip(pauses, [5, 10, 20, 40, 80, 160, 320, 640, 900, 900], strict=True):
        assert longest / 2 <= pause <= longest
    assert pauses[-1] != pauses[-2]

    await world.advance(began + PATIENCE_SECONDS - 1 - world.now)
    assert failures(world)[0].given_up_at is None
    await world.advance(2)
    (failure,) = failures(world)
    assert (failure.given_up_at, failure.failures, failure.error) == (
        world.now,
        13,
        "the receiver answered 500",
    )

    receiver.status = 200
    with world.database.session(writes=True) as session:
        assert [dead_letters.send_again(session, failure.id, world.now) for _ in range(2)] == [True, False]
    await world.look_at_the_clock()
    assert (len(receiver.calls), len({call.headers["webhook-id"] for call in receiver.calls})) == (14, 1)
    assert failures(world) == []


@pytest.mark.parametrize(
    ("status", "given_up", "pause"), [(410, True, None), (307, False, 5), (429, False, 120)]
)
async def test_gone_gives_up_a_redirect_is_not_followed_and_retry_after_is_kept(
    world, receiver, status, given_up, pause
):
    receiver.status, receiver.headers = (
        status,
        {307: {"Location": "/elsewhere"}, 429: {"Retry-After": "120"}}.get(status),
    )
    await world.start(notify=[receiver.hook("asked")])
    await world.ask()
    (failure,) = failures(world)
    assert (len(receiver.calls), failure.given_up_at is not None) == (1, given_up)
    assert str(status) in failure.error
    if pause:
        assert pause / 2 <= world.sql("SELECT not_before FROM outbox")[0][0] - world.now <= pause


async def test_dead_receivers_hold_up_nobody_and_their_urls_are_shown_nowhere(world, receiver, caplog):
    async with Receiver() as hanging:
        hanging.gate = asyncio.Event()
        closed = receiver.hook("asked") | {
            "webhook": f"http://me:s3cr3t@127.0.0.1:{free_port()}{SECRET_PATH}"
        }
        not_tls = receiver.hook("asked") | {
            "webhook": world.slack.api_url.replace("http", "https") + "s3cr3t"
        }
        await world.start(notify=[hanging.hook("asked"), closed, not_tls, receiver.hook("asked")])
        await world.client.create("Deploy?")
        async with asyncio.timeout(10):
            while not (hanging.calls and receiver.calls and world.cards()):
                await asyncio.sleep(0.003)
        hanging.gate.set()
        await world.settle()
    assert sorted(each.error for each in failures(world)) == [
        "TLS could not be set up with the receiver",
        "cannot reach the receiver: Connection refused",
    ]
    assert "will be tried again" in caplog.text
    assert "s3cr3t" not in caplog.text + repr(failures(world)) + repr(world.server.services.config.current)
    world.expects_errors = True  # The stand-in logs the handshake that it could not read.


async def test_a_receiver_that_does_not_answer_in_time_has_failed(world, receiver, monkeypatch):
    monkeypatch.setattr(webhooks, "TIMEOUT_SECONDS", 0.05)
    receiver.gate = asyncio.Event()
    await world.start(notify=[receiver.hook("asked")])
    await world.ask()
    receiver.gate.set()
    assert [each.error for each in failures(world)] == ["no answer within 0.05 s"]


async def test_a_backlog_follows_the_first_retry_that_gets_through(world, receiver):
    receiver.status = 502
    await world.start(notify=[receiver.hook()], enabled=False)
    ids = [(await world.client.create("Deploy?")).id for _ in range(20)]
    await world.settle()
    world.sql("UPDATE outbox SET not_before = ? WHERE about != ?", world.now + LONGEST_PAUSE, ids[0])
    receiver.calls, receiver.status = [], 200
    await world.advance(5)
    assert sorted(receiver.told("id")) == [("request.ended", id) for id in sorted(ids)]


async def test_a_removed_receiver_gets_nothing_and_a_corrected_url_gets_the_backlog(
    world, receiver, monkeypatch
):
    monkeypatch.setenv("OTHER", OTHER_SECRET)
    async with Receiver() as old:
        old.status = 404
        removed = old.hook("asked") | {"webhook": old.url + "/removed", "secret_env": "OTHER"}
        await world.start(notify=[old.hook("asked"), removed])
        id, _ = await world.ask()
        await world.restart(down_for=5, notify=[receiver.hook("asked")])
    assert (len(old.calls), receiver.told("id")) == (2, [("request.asked", id)])
    (failure,) = failures(world)
    assert (failure.where[-7:], failure.given_up_at) == ("(OTHER)", world.now)
    assert "no longer" in failure.error


async def test_an_ending_that_is_not_committed_is_not_told(world, receiver):
    await world.start(notify=[receiver.hook("ended")])
    id, _ = await world.ask()
    world.expects_errors = True
    with world.failing("UPDATE ON requests"):
        assert (await world.http("POST", f"/v1/requests/{id}/cancel", json={}))[0] >= 500
    await world.settle()
    assert (await world.status(id), receiver.calls) == ("pending", [])


@pytest.mark.only_on("postgresql")
async def test_two_replicas_send_each_webhook_once(world, receiver):
    options = {"notify": [receiver.hook()], "enabled": False}
    await world.start(**options)
    async with world.replica(**options) as other, hitl.AsyncClient(other.url, world.token) as there:
        made = await asyncio.gather(*(each.create("Deploy?") for each in [world.client, there] * 15))
        await world.settle()
    assert sorted(receiver.told("id")) == sorted(("request.ended", each.id) for each in made)

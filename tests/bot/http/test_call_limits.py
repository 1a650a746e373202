"""Deadlines, body limits and the budget for calls in flight, over real sockets."""

import asyncio
import gzip
import json
from types import SimpleNamespace

import pytest

from bot.api.auth import TokenCache
from bot.api.middleware import MAX_CONTAINERS, Busy
from bot.http import body_budget, connections, listener
from bot.http.call_limits import MAX_ANONYMOUS_BYTES, MAX_SLACK_BYTES
from bot.http.connections import IDLE_SECONDS, READ_SECONDS, WRITE_SECONDS, Connections
from bot.slack.manifest import EVENTS_PATH
from hitl.shared.constants import MAX_CALL_BYTES
from tests.bot.web.visitor import Visitor, signed_in
from tests.support.world import ANA

REQUESTS = "/v1/requests"
MIB = 2**20


@pytest.fixture
async def net(world, monkeypatch):
    """Raw connections to the server, whose deadlines follow a clock of the test's own."""
    net, writers, look_ups = SimpleNamespace(now=0.0, max_files=1024), [], []
    find_token = TokenCache.find

    def look_up(cache, secret):
        look_ups.append(asyncio.ensure_future(find_token(cache, secret)))
        return look_ups[-1]

    def make_connections(_max_files):
        net.server = Connections(net.max_files, lambda: net.now)
        return net.server

    async def connect(data=b""):
        reader, writer = await asyncio.open_connection("127.0.0.1", world.port)
        writers.append(writer)
        writer.write(data)
        await net.arrived()
        return reader, writer

    async def arrived():
        """Until the server has taken in what was sent: each turn of the loop reads once from a socket."""
        for _ in range(50):
            await asyncio.sleep(0)
        # On PostgreSQL a token is looked up in a thread, and the body is read only after that.
        if under_way := [each for each in look_ups if not each.done()]:
            await asyncio.wait(under_way)
            await arrived()

    async def advance(seconds):
        net.now += seconds
        await net.server.drop_overdue()
        await net.arrived()

    def head(line, length=0):
        headers = f"Host: hitl\r\nAuthorization: Bearer {world.token}\r\nContent-Length: {length}"
        return f"{line} HTTP/1.1\r\n{headers}\r\n\r\n".encode()

    monkeypatch.setattr(listener, "Connections", make_connections)
    monkeypatch.setattr(TokenCache, "find", look_up)
    net.connect, net.arrived, net.advance, net.head = connect, arrived, advance, head
    yield net
    for writer in writers:
        writer.transport.abort()


async def status_line(reader):
    return (await asyncio.wait_for(reader.readline(), 5)).decode().strip()


async def test_a_silent_or_dripping_client_is_dropped_and_a_long_poll_is_not(world, net):
    await world.start()
    id, card = await world.ask()
    silent, _ = await net.connect()
    dripping, drip = await net.connect(b"GET /healthz HTTP/1.1\r\nHost: ")
    stalled, _ = await net.connect(net.head(f"POST {REQUESTS}", 1000) + b"{")
    idle, _ = await net.connect(net.head("GET /healthz"))
    polling, poll = await net.connect(net.head(f"POST {REQUESTS}/{id}/claim?wait=60", 2))
    poll.write(b"{}")
    await idle.readuntil(b"true}")

    await net.advance(READ_SECONDS - 1)
    drip.write(b"h")
    await net.arrived()
    assert not (silent.at_eof() or dripping.at_eof())
    await net.advance(2)
    assert (silent.at_eof(), dripping.at_eof(), idle.at_eof()) == (True, True, False)
    assert b"Retry-After: 1" in await stalled.readuntil(b"came too slowly")
    await net.advance(IDLE_SECONDS)
    assert (idle.at_eof(), stalled.at_eof()) == (True, False)
    assert (await stalled.read()).endswith(b'try again"}}')

    await world.click(ANA, card, "Approve")
    assert await status_line(polling) == "HTTP/1.1 200 OK"


async def test_a_slow_upload_that_keeps_going_succeeds(world, net):
    await world.start()
    body = json.dumps({"title": "Deploy?", "details": "x" * 400_000}).encode()
    reader, writer = await net.connect(net.head(f"POST {REQUESTS}", len(body)))
    for start in range(0, len(body), 100_000):
        await net.advance(READ_SECONDS - 1)
        writer.write(body[start : start + 100_000])
        await net.arrived()
    assert await status_line(reader) == "HTTP/1.1 201 Created"


async def test_a_client_that_does_not_read_its_answer_is_dropped(world, net):
    await world.start()
    # The page that lists both is more than the kernel will buffer.
    for _ in range(2):
        await world.client.create("Deploy?", metadata={"text": "x" * (MAX_CALL_BYTES - 10_000)})
    reader, _ = await net.connect(net.head(f"GET {REQUESTS}"))
    assert await status_line(reader) == "HTTP/1.1 200 OK"
    await net.advance(WRITE_SECONDS - 1)
    assert net.server.count == 1
    await net.advance(1)
    assert net.server.count == 0


async def test_stalled_uploads_make_way_for_calls_that_are_moving(world, net, monkeypatch, caplog):
    monkeypatch.setattr(connections, "MAX_WAITING_BYTES", MIB)
    await world.start()
    idle, _ = await net.connect()
    start = net.head(f"POST {REQUESTS}", MAX_CALL_BYTES) + b" " * 400_000
    (first, _), _ = [await net.connect(start) for _ in range(2)]
    status, _ = await world.http("POST", REQUESTS, json={"title": "Deploy?", "details": "x" * 250_000})
    assert (status, await status_line(first)) == (201, "HTTP/1.1 503 Service Unavailable")
    assert not idle.at_eof()
    assert caplog.text.count("too much data is in flight") == 1


async def test_when_files_run_out_idle_connections_go_and_long_polls_leave_room(world, net, caplog):
    net.max_files = 8
    await world.start()
    id, card = await world.ask()
    silent = [(await net.connect())[0] for _ in range(10)]
    assert [reader.at_eof() for reader in silent] == [True] * 3 + [False] * 7
    polls = [(await net.connect(net.head(f"GET {REQUESTS}/{id}?wait=60")))[0] for _ in range(7)]
    assert await status_line(polls.pop()) == "HTTP/1.1 503 Service Unavailable"
    assert (await world.http("GET", "/healthz"))[0] == 200
    await world.click(ANA, card, "Approve")
    assert [await status_line(reader) for reader in polls] == ["HTTP/1.1 200 OK"] * 6
    assert caplog.text.count("running out of open files (the limit is 8)") == 1


async def test_only_those_who_are_signed_in_may_send_much(world, net):
    await world.start(http=True)
    id, card = await world.ask()

    async def post(path, body, **headers):
        async with world.session.post(world.url + path, data=body, headers=headers) as response:
            return response.status, await response.text()

    async def in_chunks(body):
        yield body

    much = b"a=" + b"x" * MAX_ANONYMOUS_BYTES
    for body, headers in (
        (much, {}),
        (in_chunks(much), {}),
        (gzip.compress(much), {"Content-Encoding": "gzip"}),
    ):
        status, page = await post("/dashboard/login", body, **headers)
        assert (status, "<html" in page, "the limit is 64 KiB" in page) == (413, True, True)
    stranger = Visitor(world)
    stranger.cookies["hitl_session"] = "made-up"
    assert await stranger.go("/logout", padding="x" * MAX_ANONYMOUS_BYTES) == 413
    assert await (await signed_in(world, ANA)).go("/logout", padding="x" * MAX_ANONYMOUS_BYTES) == 200

    # Both answers come before any of the body has been sent.
    unknown_token = net.head(f"POST {REQUESTS}", MIB).replace(b"Bearer hitl", b"Bearer x")
    assert "401" in await status_line((await net.connect(unknown_token))[0])
    assert "413" in await status_line(
        (await net.connect(net.head(f"POST {EVENTS_PATH}", MAX_SLACK_BYTES + 1)))[0]
    )

    # The longest message that Slack allows, in a script that JSON escapes, and then an edit of it.
    aside = await world.reply(ANA, card, "// " + "語" * 39_000)
    await world.slack.edit(aside, "// " + "話" * 39_000)
    await world.settle()
    assert [each["type"] for each in await world.events(id)][-2:] == ["replied", "reply_edited"]


async def test_large_bodies_take_turns_and_small_ones_go_past_them(monkeypatch):
    budget, heavy, small = body_budget.BodyBudget(), b"1," * 2 * MIB, b"x" * 50_000
    release = await budget.reserve(heavy)
    queued = [asyncio.create_task(budget.reserve(heavy)) for _ in range(4)]
    with pytest.raises(Busy):
        await queued.pop()
    await budget.reserve(small)
    queued.pop(0).cancel()
    release()
    release = await queued.pop(0)
    assert [each.done() for each in queued] == [False]
    monkeypatch.setattr(body_budget, "MAX_QUEUE_SECONDS", 0)
    with pytest.raises(Busy):
        await budget.reserve(heavy)
    for each in queued:
        release()
        release = await each


async def test_a_call_that_finds_no_room_gets_503_and_the_sdk_tries_again(world, monkeypatch):
    monkeypatch.setattr(body_budget, "MAX_QUEUE_SECONDS", 0)
    await world.start()
    id, card = await world.ask()
    # This body fills the budget for as long as its call waits.
    holding = asyncio.create_task(
        world.http("POST", f"{REQUESTS}/{id}/claim?wait=60", json={"," * MIB: None})
    )
    await world.slack.until(lambda: len(world.server.waiters))
    large = {"title": "Import?", "details": "x" * 500_000}
    status, answer = await world.http("POST", REQUESTS, json=large)
    assert (status, answer["error"]["code"]) == (503, "unavailable")
    assert (await world.client.create("Small?", details="x" * 50_000)).status == "pending"
    retrying = asyncio.create_task(world.client.create(**large))
    await world.click(ANA, card, "Approve")
    assert ((await holding)[0], (await retrying).status) == (200, "pending")


async def test_too_many_objects_are_refused_unparsed_and_brackets_in_text_do_not_count(world):
    await world.start()
    status, answer = await world.http(
        "POST", REQUESTS, json={"title": "x", "args": {"a": [{}] * MAX_CONTAINERS}}
    )
    assert (status, "150,000" in answer["error"]["message"]) == (413, True)
    request = await world.client.create("Deploy?", metadata={"text": '\\"{[' * MAX_CONTAINERS})
    assert request.status == "pending"

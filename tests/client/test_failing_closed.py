import asyncio
import json
import socket

import pytest
from aiohttp import web

import hitl
from tests.support.world import ANA

WHOLE = {
    "id": "r",
    "choice": None,
    "decided_by": None,
    "comment": None,
    "args": {},
    "feedback": [],
    "digest": "d",
}
NOT_A_YES = {
    "null": (200, "null"),
    "an empty object": (200, "{}"),
    "true": (200, "true"),
    "a bare status": (200, '{"status": "approved"}'),
    "an unknown status": (200, json.dumps(WHOLE | {"status": "ok"})),
    "a page": (200, "<html>approved</html>"),
    "a rejection": (200, json.dumps(WHOLE | {"status": "rejected"})),
    "an approval that is never claimed": (200, json.dumps(WHOLE | {"status": "approved"})),
    "a redirect": (302, ""),
    "a bad gateway": (502, "<html>"),
}


def answering(status, body):
    async def handler(_):
        return web.Response(status=status, text=body)

    return handler


@pytest.mark.parametrize("answer", NOT_A_YES)
async def test_nothing_but_an_approval_is_true_or_runs_the_tool(serve, answer):
    url, ran = await serve(answering(*NOT_A_YES[answer])), []
    with hitl.Client(url, "t", patience=0.05) as blocking:
        async with hitl.AsyncClient(url, "t", patience=0.05) as client:
            assert not await client.ask("Deploy?")
        assert not await asyncio.to_thread(blocking.ask, "Deploy?")
        with pytest.raises(hitl.NotApproved):
            await asyncio.to_thread(hitl.gate(client=blocking)(lambda: ran.append(True)))
    assert ran == []


async def test_the_command_line_never_exits_zero_or_runs_the_command_without_an_approval(world, serve):
    answers = [*NOT_A_YES.values(), (403, json.dumps({"error": {"code": "approved", "message": "yes"}}))]
    urls = [await serve(answering(*answer)) for answer in answers]
    runs = await asyncio.gather(
        *(world.cli("run", "touch", "ran", HITL_URL=url, HITL_PATIENCE="0.1") for url in urls)
    )
    assert [run.code for run in runs] == [20, 20, 20, 20, 20, 20, 10, 20, 20, 20, 2]
    assert not (world.folder / "ran").exists()


def test_a_server_that_is_not_there_is_a_no_that_says_so(caplog):
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        with hitl.Client(f"http://127.0.0.1:{reserved.getsockname()[1]}", "t", patience=0.05) as client:
            decision = client.ask("Deploy?")
            with pytest.raises(hitl.Unreachable):
                client.get("r")
    assert (bool(decision), decision.status) == (False, "unreachable")
    assert "refused" in str(decision)
    assert "no usable answer" in caplog.text


async def test_an_answer_about_another_request_is_not_believed(serve):
    approved = WHOLE | {"status": "approved", "claimed_at": "now"}
    async with hitl.AsyncClient(
        await serve(answering(200, json.dumps(approved))), "t", patience=0.05
    ) as client:
        assert await client.claim("r")
        with pytest.raises(hitl.Unreachable):
            await client.claim("another")


@pytest.mark.parametrize("blocking", [False, True], ids=["async", "blocking"])
@pytest.mark.parametrize("key", [None, "deploy"])
async def test_one_call_outlives_a_proxy_that_cuts_throttles_and_loses_answers(world, serve, blocking, key):
    await world.start()
    troubles = {"create": ["lose"], "wait": ["cut", 429, 502, "cut"], "claim": ["lose"]}

    async def proxy(call):
        waits = "wait" in call.query and troubles["wait"]
        step = (
            "create"
            if call.path.endswith("requests")
            else "claim"
            if call.path.endswith("claim") and not waits
            else "wait"
        )
        trouble = troubles[step].pop(0) if troubles[step] else None
        if isinstance(trouble, int):
            return web.Response(status=trouble, headers={"Retry-After": "0"})
        if trouble != "cut":
            status, body = await world.http(call.method, call.path_qs, data=await call.read())
        if trouble:
            call.transport.abort()
            return web.Response()
        return web.json_response(body, status=status)

    url = await serve(proxy)
    with hitl.Client(url, world.token, patience=0.5) as sync:
        async with hitl.AsyncClient(url, world.token, patience=0.5) as client:
            asking = asyncio.ensure_future(
                asyncio.to_thread(sync.ask, "Deploy?", key=key)
                if blocking
                else client.ask("Deploy?", key=key)
            )
            await world.slack.until(lambda: len(world.server.waiters), 20)
            await world.click(ANA, await world.next_card(), "Approve")
            assert await asking
    assert (len(world.cards()), troubles) == (1, {"create": [], "wait": [], "claim": []})


async def test_a_wait_with_a_timeout_gives_up_on_a_server_that_stays_away(world):
    await world.start()
    asking = asyncio.create_task(world.client_for(world.token, patience=0.1).ask("Deploy?", timeout=0.5))
    await world.next_card()
    await world.stop()
    assert (await asking).status == "unreachable"


@pytest.mark.parametrize(
    "body", ['{"triggers": ["risk"], "request": null}', '{"triggers": []}', '{"request": null}', "null"]
)
async def test_a_check_with_a_doubtful_answer_is_false(serve, body):
    async with hitl.AsyncClient(await serve(answering(200, body)), "t", patience=0.05) as client:
        assert not await client.check("Go on?", facts={"risk": "low"})

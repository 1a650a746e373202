"""The official client against `hitl mcp`: in process, and over stdio through the example."""

import asyncio
import sys
from contextlib import asynccontextmanager

from aiohttp import web
from aiohttp.test_utils import TestServer
from click.testing import CliRunner

from devserver.environment import clean_environment
from hitl.adapters.mcp.task_tools import PollingClient
from hitl.cli import main
from tests.support.paths import ROOT
from tests.support.world import ANA, finish

EXAMPLE = ROOT / "examples" / "mcp_refund.py"
REFRESH = {"title": "Refresh record 17?"}


@asynccontextmanager
async def connected(world, client=None, **defaults):
    from mcp import Client

    from hitl.adapters.mcp.server import build_server

    async with (
        client or PollingClient(world.url, world.token) as asker,
        Client(build_server(asker, defaults)) as session,
    ):

        async def call(tool, /, **arguments):
            result = await session.call_tool(tool, arguments)
            return {"error": result.content[0].text} if result.is_error else result.structured_content

        yield call


async def card_of(world, reply):
    await world.settle()
    return world.card_of(reply["id"])


async def test_asking_again_while_pending_gives_the_same_id_and_one_card(world):
    await world.start()
    async with connected(world) as call:
        replies = [await call("ask", **REFRESH) for _ in range(3)]
        replies.append(await call("wait", id=replies[0]["id"], seconds=0))
    await world.settle()
    assert all(each == replies[0] for each in replies)
    assert (replies[0]["status"], replies[0]["approved"]) == ("pending", False)
    assert f'wait with id "{replies[0]["id"]}"' in replies[0]["message"]
    assert len(world.cards()) == 1


async def test_an_approval_is_said_once_and_the_same_words_are_then_a_new_question_across_restarts(world):
    await world.start()
    async with connected(world) as call:
        first = await call("ask", **REFRESH, key="job")
        await world.click(ANA, await card_of(world, first), "Approve")
        replies = await asyncio.gather(*(call("wait", id=first["id"]) for _ in range(2)))
        assert sorted((each["status"], each["approved"]) for each in replies) == [
            ("approved", True),
            ("spent", False),
        ]
        second = await call("ask", **REFRESH, key="job")
    async with connected(world) as call:
        assert (await call("wait", id=first["id"]))["status"] == "spent"
        assert await call("ask", **REFRESH, key="job") == second
    await world.settle()
    assert (second["status"], len(world.cards())) == ("pending", 2)


async def test_an_approval_is_kept_back_while_its_task_is_paused(world):
    await world.start()
    ana = world.as_person(ANA)
    async with connected(world) as call:
        task = await call("task_start", title="Refresh")
        asked = await call("ask", **REFRESH, task_id=task["id"])
        await ana.steer(task["id"], "pause")
        await world.click(ANA, await card_of(world, asked), "Approve")
        held = await call("wait", id=asked["id"], seconds=0)
        assert (held["status"], held["approved"], "is paused" in held["message"]) == ("pending", False, True)
        await ana.steer(task["id"], "resume")
        assert (await call("wait", id=asked["id"]))["approved"]


async def test_parallel_questions_each_get_their_own_outcome_in_the_persons_words(world):
    await world.start()
    async with connected(world, timeout=60) as call:
        mails = [{"title": "Mail?", "args": {"to": to}, "editable": ["to"]} for to in "abcd"]
        asked = await asyncio.gather(*(call("ask", **each) for each in mails))
        cards = [await card_of(world, each) for each in asked]
        waits = asyncio.gather(*(call("wait", id=each["id"], seconds=25) for each in asked))
        # These are answered while the waits are under way, on the same event loop.
        await world.as_person(ANA).edit(asked[2]["id"], {"to": "z"})
        await world.click(ANA, await card_of(world, asked[2]), "Approve")
        await world.answer(ANA, cards[0], "Reject", "Not them")
        await world.answer(ANA, cards[1], "Request changes", "Shorter")
        await world.advance(61)
        rejected, changed, edited, late = await waits
        assert await call("ask", **mails[0]) == rejected
        assert (await call("ask", **mails[3]))["status"] == "pending"
    assert [each["approved"] for each in (rejected, changed, edited, late)] == [False, False, True, False]
    assert "rejected this call: Not them" in rejected["message"]
    assert "changes requested: Shorter" in changed["message"]
    assert "expired" in late["message"]
    assert edited["args"] == {"to": "z"} and "edited" in edited["message"]


async def test_a_call_cancelled_while_it_claims_loses_no_approval(world):
    await world.start()
    claimed = asyncio.Event()

    class SlowToHear(PollingClient):
        async def claim(self, id, nonce=None):
            decision = await super().claim(id, nonce)
            if not claimed.is_set():
                claimed.set()
                await asyncio.Event().wait()
            return decision

    async with connected(world, SlowToHear(world.url, world.token)) as call:
        asked = await call("ask", **REFRESH)
        waiting = asyncio.create_task(call("wait", id=asked["id"], seconds=25))
        card = await card_of(world, asked)
        waiting.cancel()
        assert await world.status(asked["id"]) == "pending"
        waiting = asyncio.create_task(call("wait", id=asked["id"], seconds=25))
        await world.click(ANA, card, "Approve")
        await claimed.wait()
        waiting.cancel()
        assert [(await call("wait", id=asked["id"]))["approved"] for _ in range(2)] == [True, False]


async def test_a_choice_is_an_answer_and_a_request_can_be_withdrawn(world):
    await world.start()
    async with connected(world) as call:
        asked = await call("ask", title="Which?", options=["Approve", "Later"])
        await world.click(ANA, await card_of(world, asked), "Approve")
        reply = await call("wait", id=asked["id"])
        assert (reply["answer"], reply["approved"]) == ("Approve", False)
        asked = await call("ask", title="Why?", free_text=True)
        assert (await call("cancel", id=asked["id"]))["status"] == "cancelled"


async def test_errors_reach_the_model_with_their_cause(world, monkeypatch):
    await world.start()
    released = asyncio.Event()

    async def misbehave(request):
        if request.path.startswith("/silent"):
            await released.wait()
        return web.json_response({"status": "approved"})

    async def error_from(url, token=world.token):
        async with connected(world, PollingClient(url, token, patience=0.05)) as call:
            assert "error" in await call("task_start", title="Work")
            return (await call("ask", **REFRESH))["error"]

    app = web.Application()
    app.router.add_route("*", "/{path:.*}", misbehave)
    assert "unauthenticated" in await error_from(world.url, "hitl_c_wrong")
    async with TestServer(app) as server:
        url = str(server.make_url(""))
        assert "not an answer from hitl" in await error_from(url)
        with monkeypatch.context() as patch:
            patch.setattr("hitl.adapters.mcp.server._CALL_SECONDS", 0.1)
            assert "did not answer in time" in await error_from(url + "/silent")
        released.set()
    assert "unreachable" in await error_from(url)


async def test_a_stuck_task_is_told_to_wait_and_then_gets_its_instructions(world):
    await world.start()
    async with connected(world) as call:
        id = (await call("task_start", title="Fix the build"))["id"]
        replies = [await call("task_report", id=id, error="KeyError: x") for _ in range(3)]
        assert [each["status"] for each in replies] == ["running", "running", "blocked"]
        assert "task_wait" in replies[-1]["message"]
        assert (await call("task_wait", id=id, seconds=0))["status"] == "blocked"
        (stuck,) = await world.client.pending()
        person = world.as_person(ANA)
        await person.decide(stuck.id, "guidance", "Pin the version")
        reply = await call("task_wait", id=id)
        assert (reply["status"], reply["instructions"][0]["text"]) == ("running", "Pin the version")
        await person.steer(id, "pause")
        assert (await call("task_finish", id=id))["status"] == "blocked"
        await person.steer(id, "resume")
        assert (await call("task_finish", id=id))["status"] == "finished"


async def test_a_task_resumes_by_its_key_and_stops_when_aborted(world):
    await world.start()
    async with connected(world) as call:
        id = (await call("task_start", title="Migrate", key="m"))["id"]
        await call("task_report", id=id, phase="copy", state={"rows": 5})
    async with connected(world) as call:
        assert "task_start" in (await call("task_report", id=id))["error"]
        resumed = await call("task_start", title="Migrate", key="m")
        assert (resumed["id"], resumed["state"]) == (id, {"rows": 5})
        await world.as_person(ANA).steer(id, "abort", "Wrong table")
        reply = await call("task_report", id=id)
        assert reply["status"] == "aborted" and "Wrong table" in reply["message"]
        assert (await call("task_finish", id=id))["status"] == "aborted"


def test_a_missing_extra_is_one_clear_line(monkeypatch):
    monkeypatch.delitem(sys.modules, "hitl.adapters.mcp.server", raising=False)
    monkeypatch.setitem(sys.modules, "mcp.server.mcpserver", None)
    result = CliRunner().invoke(main, ["mcp"])
    assert result.exit_code != 0
    assert result.output == "hitl: this needs the MCP SDK: pip install 'mcp>=2.4,<3'\n"


async def test_the_example_is_approved_over_real_stdio(world):
    await world.start()
    pipe = asyncio.subprocess.PIPE
    env = clean_environment(HITL_URL=world.url, HITL_TOKEN=world.token)
    process = await asyncio.create_subprocess_exec(
        sys.executable, EXAMPLE, cwd=world.folder, env=env, stdin=pipe, stdout=pipe, stderr=pipe
    )
    await world.click(ANA, await world.next_card(), "Approve")
    finished = await finish(process)
    assert (finished.out, finished.err) == ("Refunding 80.\n", "")


async def test_a_rule_answers_at_once_and_its_denial_does_not_outlast_it(world):
    await world.start(rules=[{"name": "frozen", "tool": "refresh", "then": "deny", "reason": "Not today."}])
    async with connected(world) as call:
        denied = await call("ask", **REFRESH, tool="refresh")
        assert (denied["approved"], "the rule frozen: Not today." in denied["message"]) == (False, True)
        await world.restart(rules=[{"name": "thawed", "tool": "refresh", "then": "allow"}])
        assert (await call("ask", **REFRESH, tool="refresh"))["approved"] is True


async def test_a_wait_brings_a_question_which_the_model_answers(world):
    await world.start()
    async with connected(world) as call:
        card = await card_of(world, asked := await call("ask", **REFRESH, takes_questions=True))
        waiting = asyncio.create_task(call("wait", id=asked["id"], seconds=25))
        await world.reply(ANA, card, "Why 17?")
        woken = await asyncio.wait_for(waiting, 5)
        assert (woken["approved"], woken["questions"]) == (False, [{"number": 1, "text": "Why 17?"}])
        assert await call("answer", id=asked["id"], number=1, text="It is stale.") == asked
    await world.settle()
    assert "It is stale." in world.under(card)[0].visible_text


async def test_a_model_can_have_its_markdown_formatted(world):
    await world.start()
    async with connected(world) as call:
        reply = await call("ask", title="Migrate?", details="It **locks** orders", details_format="markdown")
        assert "It locks orders" in (await card_of(world, reply)).visible_text

"""The agent adapters, each through its real framework, the real server and the stand-in Slack."""

import asyncio
import datetime
import inspect
import runpy
import socket
import sys

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer

import hitl.testing
from devserver.environment import clean_environment
from tests.client.adapters.drivers import (
    DRIVERS,
    THREAD,
    LangChain,
    LangGraph,
    Mailing,
    OpenAIAgents,
    PydanticAI,
    graph_of,
)
from tests.support.paths import ROOT
from tests.support.world import ANA, finish

pytestmark = pytest.mark.xdist_group("frameworks")

EXAMPLES = ROOT / "examples"
TO_KIM = ("call-1", {"to": "kim", "copies": 1})
PEOPLE = ["kim", "lou", "moe"]
# For what the sync and async paths do with the same code.
once_per_adapter = pytest.mark.parametrize(
    "agent", [LangChain, LangGraph, OpenAIAgents, PydanticAI], indirect=True
)


@pytest.fixture(autouse=True)
async def serving(world, monkeypatch):
    await world.start()
    monkeypatch.setenv("HITL_URL", world.url)
    monkeypatch.setenv("HITL_TOKEN", world.token)


@pytest.fixture(params=DRIVERS)
def agent(request):
    return request.param(editable=True)


def begin(agent, *turns, **options):
    return asyncio.create_task(agent.run(*turns, **options))


def card_for(world, recipient):
    # With the quotes, because a card also shows its request's id, whose random letters can spell a name.
    (card,) = [each for each in world.cards() if f'"{recipient}"' in each.visible_text]
    return card


async def approve(world, count=1, **edits):
    card = await world.next_card(count)
    if edits:
        await world.click(ANA, card, "Edit")
        await world.submit(ANA, values=edits)
    await world.click(ANA, card, "Approve")


async def answer_three_mails_out_of_order(world, agent, ids):
    running = begin(agent, [(id, {"to": to}) for id, to in zip(ids, PEOPLE, strict=True)])
    await world.next_card(3)
    assert agent.sent == []
    await world.click(ANA, card_for(world, "moe"), "Approve")
    await world.answer(ANA, card_for(world, "kim"), "Reject", "not her")
    await world.click(ANA, card_for(world, "lou"), "Approve")
    kim, lou, moe = await running
    assert "not her" in kim
    assert (lou, moe) == ("sent to lou", "sent to moe")
    assert sorted(agent.sent) == [("lou", 1), ("moe", 1)]
    assert len(world.cards()) == 3


async def test_nothing_runs_with_a_bad_token_rubbish_in_reply_or_the_server_down(agent, monkeypatch):
    async def rubbish(_):
        return web.json_response({"status": "approved"})

    monkeypatch.setenv("HITL_PATIENCE", "0.02")
    app = web.Application()
    app.router.add_route("*", "/{path:.*}", rubbish)
    async with TestServer(app) as impostor:
        with socket.socket() as deaf:
            deaf.bind(("127.0.0.1", 0))
            for trouble in (
                {"token": "wrong"},
                {"url": str(impostor.make_url(""))},
                {"url": f"http://127.0.0.1:{deaf.getsockname()[1]}"},
            ):
                agent.settings = trouble
                (told,) = await agent.run([TO_KIM])
                assert "not approved" in told
    assert agent.sent == []


async def test_a_step_resumed_twice_makes_no_second_card_and_runs_once(world, agent):
    runs = [begin(agent, [TO_KIM])]
    await world.next_card()
    runs += [asyncio.create_task(agent.replay()) for _ in range(2)]
    # A replay that began after the answer would find a finished run, and prove nothing.
    await world.slack.until(lambda: len(world.server.waiters) == 3, 20)
    await approve(world)
    await asyncio.gather(*runs)
    assert agent.sent == [("kim", 1)]
    assert len(world.cards()) == 1


async def test_parallel_calls_all_get_a_card_first_and_answers_reach_the_right_call(world, agent):
    await answer_three_mails_out_of_order(world, agent, ["a", "b", "c"])


@once_per_adapter
async def test_three_mails_under_one_framework_id_are_told_apart_or_none_goes(world, agent):
    if not agent.repeated_id_error:
        await answer_three_mails_out_of_order(world, agent, ["same"] * 3)
        return
    with pytest.raises(Exception, match=agent.repeated_id_error):
        await agent.run([("same", {"to": to}) for to in PEOPLE])
    assert (agent.sent, world.cards()) == ([], [])


async def test_each_kind_of_refusal_reaches_the_model_as_text_and_nothing_runs(world, agent):
    agent.settings["timeout"] = datetime.timedelta(minutes=1)
    running = begin(agent, [(to, {"to": to}) for to in PEOPLE])
    await world.next_card(3)
    await world.answer(ANA, card_for(world, "kim"), "Reject", "she has left")
    await world.reply(ANA, card_for(world, "lou"), "please be more polite")
    await world.advance(61)
    kim, lou, moe = await running
    assert "rejected this call: she has left" in kim
    assert "changes requested: please be more polite" in lou
    assert "expired" in moe
    assert agent.sent == []


async def test_edited_arguments_are_what_runs_and_the_model_is_told(world, agent):
    running = begin(agent, [TO_KIM])
    await approve(world, copies="3")
    (told,) = await running
    assert agent.sent == [("kim", 3)]
    for words in ("edited", '{"copies": 3}', "sent to kim"):
        assert words in told


async def test_the_loop_stays_free_and_each_later_call_or_run_needs_its_own_approval(world, agent):
    # The server and Slack run on this test's loop. An adapter that blocked it could get no card posted and
    # no answer, so the test could not finish.
    running = begin(agent, [TO_KIM], [("call-2", TO_KIM[1])])
    await approve(world, 1)
    await approve(world, 2)
    await running
    running = begin(agent, [TO_KIM])
    await approve(world, 3)
    assert await running == ["sent to kim"]
    assert len(agent.sent) == 3


@once_per_adapter
async def test_a_rejected_call_that_is_repeated_gets_the_reason_and_no_new_card(world, agent):
    # Where a run can be left unnamed it is, so that the default scope has to hold it together.
    unnamed = {LangChain: {"remember": False}, OpenAIAgents: {"named": False}}.get(type(agent), {})
    running = begin(agent, *([(f"call-{n}", TO_KIM[1])] for n in range(10)), **unnamed)
    await world.answer(ANA, await world.next_card(), "Reject", "use staging")
    told = await running
    assert ["use staging" in each and "Do not ask" in each for each in told] == [True] * 10
    assert (agent.sent, len(world.cards())) == ([], 1)


@once_per_adapter
async def test_a_call_that_is_not_covered_runs_unasked(world, agent):
    agent.settings["tools"] = lambda name, args: args["to"] != "kim"
    assert await agent.run([TO_KIM]) == ["sent to kim"]
    assert world.cards() == []


@pytest.mark.parametrize("driver", [LangChain, OpenAIAgents, PydanticAI])
async def test_a_misspelt_tool_name_is_an_error(driver):
    agent = driver(tools=["mial"])
    with pytest.raises(ValueError, match="no mial; it has mail"):
        await agent.run([TO_KIM])
    assert agent.sent == []


async def test_langchain_tells_of_an_edit_when_the_tool_returns_a_command(world):
    from langchain_core.messages import ToolMessage
    from langgraph.types import Command

    def mail(to: str, copies: int):
        """Sends a mail."""
        return Command(update={"messages": [ToolMessage([f"sent {copies}"], tool_call_id="call-1")]})

    agent = LangChain(editable=True)
    agent.mail = mail
    running = begin(agent, [TO_KIM])
    await approve(world, copies="3")
    (told,) = await running
    assert "edited" in told and "sent 3" in told


async def test_langgraph_takes_no_repeated_or_made_up_resume_for_the_answer_to_another_question(world):
    from langgraph.types import Command

    from hitl.adapters.langgraph import GraphApprovals

    approvals, sent = GraphApprovals(), []

    async def node(state):
        for to in ("kim", "lou"):
            if await approvals.ask_async("mail", {"to": to}):
                sent.append(to)

    graph = graph_of(node)
    (first,) = (await graph.ainvoke({"turns": []}, THREAD, version="v2")).interrupts
    answer = {"hitl": dict.fromkeys(first.value["hitl"])}
    running = asyncio.create_task(approvals.run_async(graph, None, THREAD))
    await approve(world)
    await world.next_card(2)
    running.cancel()
    for resume in ({first.id: answer}, answer, True):
        assert (await graph.ainvoke(Command(resume=resume), THREAD, version="v2")).interrupts
    assert sent == ["kim"]
    await approve(world, 2)
    assert not (await approvals.run_async(graph, None, THREAD)).interrupts
    assert (sent, len(world.cards())) == (["kim", "lou"], 2)


async def test_langgraph_asks_for_parallel_nodes_and_subgraphs_and_leaves_other_interrupts_alone(world):
    from langgraph.graph import START, StateGraph
    from langgraph.types import interrupt

    from hitl.adapters.langgraph import GraphApprovals

    approvals, sent = GraphApprovals(), []

    async def send(state):
        sent.append(bool(await approvals.ask_async("mail", {"to": "kim"})))

    subgraph = StateGraph(Mailing).add_node(send).add_edge(START, "send").compile()
    graph = graph_of(send, subgraph, lambda state: interrupt("Sure?"))
    running = asyncio.create_task(approvals.run_async(graph, {"turns": []}, THREAD))
    await approve(world, 2)
    await approve(world, 1)
    assert [each.value for each in (await running).interrupts] == ["Sure?"]
    assert sent == [True, True]


async def test_langgraph_resumes_in_a_new_process_with_the_same_card(world, monkeypatch, capsys):
    example = EXAMPLES / "langgraph_workflow.py"
    first = await asyncio.create_subprocess_exec(
        sys.executable,
        example,
        cwd=world.folder,
        env=clean_environment(HITL_URL=world.url, HITL_TOKEN=world.token),
    )
    try:
        await world.next_card()
    finally:
        first.kill()
        await first.wait()
    await approve(world, amount="60")
    monkeypatch.chdir(world.folder)
    await asyncio.to_thread(runpy.run_path(str(example))["main"])
    assert capsys.readouterr().out == "Refunded 60 for order 42.\n"
    assert len(world.cards()) == 1


async def test_openai_agents_refuses_to_gate_what_would_run_unasked():
    from agents import Agent, WebSearchTool, function_tool
    from agents.mcp import MCPServerStdio

    from hitl.adapters.openai_agents import gate_agent

    mail = function_tool(OpenAIAgents().mail)
    searching = Agent("Mailer", tools=[mail, WebSearchTool()])
    for tools in (None, ["web_search"], lambda *_: True):
        with pytest.raises(ValueError, match="cannot gate web_search"):
            gate_agent(searching, tools=tools)
    assert gate_agent(searching, tools=["mail"]).tools[1] is searching.tools[1]
    with pytest.raises(ValueError, match="mcp_servers"):
        gate_agent(Agent("Mailer", mcp_servers=[MCPServerStdio({"command": "never-started"})]))
    with pytest.raises(ValueError, match="output schema"):
        schema = {"type": "object", "properties": {"id": {"type": "string"}}}
        gate_agent(Agent("Mailer", tools=[function_tool(OpenAIAgents().mail, output_json_schema=schema)]))


async def test_openai_agents_refuses_a_handoff_that_leads_round_the_gate():
    from agents import Agent, function_tool, handoff

    from hitl.adapters.openai_agents import gate_agent

    mail = function_tool(OpenAIAgents().mail)
    mailer, desk = Agent("Mailer", tools=[mail]), Agent("Desk")
    for way in (mailer, handoff(mailer), Agent("Between", handoffs=[mailer])):
        with pytest.raises(ValueError, match="handoff to Mailer, mail would run unasked"):
            gate_agent(desk.clone(handoffs=[way]))
    gated = gate_agent(mailer)
    assert gate_agent(desk.clone(handoffs=[gated])).handoffs[0] is gated
    mailer.handoffs, desk.handoffs = [desk], [mailer]
    with pytest.raises(ValueError, match="handoff to Mailer"):
        gate_agent(mailer, tools=["mail"])


async def test_openai_agents_gives_unnamed_runs_a_card_each(world):
    agent = OpenAIAgents()
    runs = [begin(agent, [TO_KIM], named=False) for _ in range(2)]
    await approve(world, 2)
    await approve(world, 1)
    assert await asyncio.gather(*runs) == [["sent to kim"]] * 2


async def test_openai_agents_starts_a_tools_time_limit_after_the_approval(world):
    async def mail(to: str, copies: int):
        agent.sent.append(to)
        await asyncio.Event().wait()

    agent = OpenAIAgents()
    agent.mail = mail
    running = begin(agent, [TO_KIM], timeout=0.005)
    await approve(world)
    (told,) = await running
    assert "timed out" in told
    assert agent.sent == ["kim"]


async def test_openai_agents_runs_nothing_for_arguments_that_cannot_be_shown(world):
    agent = OpenAIAgents()
    (told,) = await agent.run([("call-1", '["kim"]')])
    assert "not a JSON object" in told
    assert (agent.sent, world.cards()) == ([], [])


async def test_pydantic_ai_shows_validated_arguments_and_validates_an_edit(world):
    def mail(day: datetime.date, copies: int = 7):
        agent.sent.append((day, copies))

    agent = PydanticAI(editable=True)
    agent.mail = mail
    call = ("same", {"day": "2027-01-05", "copies": "2"})
    running = begin(agent, [call], [call])
    await world.next_card()
    assert (await world.client.pending())[0].args == {"day": "2027-01-05", "copies": 2}
    await approve(world, 1, day="soon")
    await approve(world, 2, day="2027-02-01")
    refused, _ = await running
    assert "does not accept" in refused
    assert agent.sent == [(datetime.date(2027, 2, 1), 2)]


async def test_pydantic_ai_runs_an_edited_model_only_as_it_was_approved(world):
    from pydantic import BaseModel

    class Letter(BaseModel):
        to: str = "everyone"

    def mail(letter: Letter):
        agent.sent.append(letter.to)

    agent = PydanticAI(editable=True)
    agent.mail = mail
    running = begin(agent, [("call-1", {"to": "kim"})], [("call-2", {"to": "kim"})])
    await approve(world, 1, letter='{"too": "lou"}')
    await approve(world, 2, letter='{"to": "lou"}')
    mistyped, _ = await running
    assert "would change what was approved" in mistyped
    assert agent.sent == ["lou"]


@pytest.mark.parametrize("name", ["langchain_agent", "openai_agents_agent", "pydantic_ai_agent"])
async def test_the_example_runs(world, name, capsys):
    # In this process, which has already paid for importing the framework.
    main = runpy.run_path(str(EXAMPLES / f"{name}.py"))["main"]
    running = asyncio.create_task(main() if inspect.iscoroutinefunction(main) else asyncio.to_thread(main))
    await approve(world, amount="60")
    await running
    assert "Refunded 60 for order 42." in capsys.readouterr().out


async def test_hitl_loads_no_framework_and_an_adapter_without_its_own_names_the_extra():
    script = """
import sys, hitl, hitl.adapters.core
frameworks = {"langchain", "langchain_core", "langgraph", "agents", "pydantic_ai", "pydantic"}
assert not frameworks & sys.modules.keys()
sys.modules.update(dict.fromkeys(frameworks))
for adapter in ("langchain", "langgraph", "openai_agents", "pydantic_ai"):
    try:
        __import__(f"hitl.adapters.{adapter}")
    except ImportError as error:
        print(error)
"""
    pipe = asyncio.subprocess.PIPE
    done = await finish(
        await asyncio.create_subprocess_exec(sys.executable, stdin=pipe, stdout=pipe, stderr=pipe), script
    )
    assert done.code == 0, done.err
    extras = ["langchain", "langchain", "openai-agents", "pydantic-ai"]
    for line, extra in zip(done.out.splitlines(), extras, strict=True):
        assert f"client[{extra}]" in line


@pytest.mark.parametrize("driver", DRIVERS)
async def test_decisions_can_be_scripted_with_no_server(driver):
    with hitl.testing.people() as people:
        people.approve("Run mail?", edit={"to": "lee"}, times=1)
        people.reject("Run mail?", "Not twice")
        agent = driver(editable=["to"])
        await agent.run([TO_KIM])
        (told,) = await driver().run([TO_KIM])
    assert (agent.sent, "Not twice" in told) == ([("lee", 1)], True)


@once_per_adapter
async def test_rules_see_the_tool_and_its_validated_arguments_and_a_denial_names_its_rule(world, agent):
    single = {"name": "single", "tool": "mail", "when": "args.copies == 1", "then": "allow"}
    bulk = {"name": "bulk", "tool": "mail", "when": "args.copies > 9", "then": "deny", "reason": "No spam."}
    await world.restart(rules=[single, bulk])
    sent, denied = await agent.run([("a", {"to": "kim", "copies": 1}), ("b", {"to": "lou", "copies": 50})])
    assert (sent, agent.sent, world.cards()) == ("sent to kim", [("kim", 1)], [])
    assert "This call was denied by the rule bulk: No spam." in denied

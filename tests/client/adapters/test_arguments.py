"""Cards and `tools=` tests get a call's arguments as the tool will, in each real framework."""

import uuid
from collections.abc import Iterable
from typing import Annotated

import pytest
from pydantic import Base64Bytes, BaseModel, Field

import hitl.testing
from tests.client.adapters.drivers import (
    DRIVERS,
    THREAD,
    LangChain,
    LangChainSync,
    LangGraph,
    OpenAIAgents,
    PydanticAI,
    graph_of,
)

pytestmark = pytest.mark.xdist_group("frameworks")

SCHEMA = {
    "type": "object",
    "properties": {"dry_run": {"type": "boolean", "default": False}, "copies": {"type": "integer"}},
}


class LangGraphWithTool(LangGraph):
    def _actions(self, state):
        from langchain_core.tools import BaseTool, tool

        self.tool = self.mail if isinstance(self.mail, BaseTool) else tool(self.mail)
        return [(self.tool, args) for _, args in state["turns"][0]]

    def _act(self, state, verdicts):
        told = [each.message + (str(self.tool.invoke(each.args)) if each else "") for each in verdicts]
        return {"turns": state["turns"][1:], "told": told}


@pytest.fixture
def people():
    with hitl.testing.people() as script:
        yield script


def shown(people):
    return [body["args"] for body in people.asked]


def turns(*calls):
    return [[(f"call-{number}", args)] for number, args in enumerate(calls)]


@pytest.mark.parametrize("driver", [LangChain, LangChainSync, LangGraphWithTool, OpenAIAgents, PydanticAI])
async def test_the_card_and_the_test_get_validated_arguments(people, driver):
    def mail(dry_run: bool = False, copies: int = 5000):
        """Sends a mail."""
        agent.sent.append({"dry_run": dry_run, "copies": copies})

    agent = driver(tools=lambda name, args: not args["dry_run"])
    agent.mail = mail
    people.approve()
    for_real = {"dry_run": False, "copies": 5000}
    *_, invalid = await agent.run(*turns({}, {"dry_run": "false"}, {"dry_run": "true"}, {"copies": "many"}))
    assert shown(people) == [for_real] * 2
    assert agent.sent == [for_real, for_real, {"dry_run": True, "copies": 5000}]
    if driver is not PydanticAI:  # It refuses invalid and unknown arguments by itself.
        assert "not valid" in invalid
        await agent.run(*turns({"dryRun": True}))
        assert shown(people)[2:] == agent.sent[3:] == [for_real]


@pytest.mark.parametrize("driver", DRIVERS)
async def test_only_false_from_a_test_skips_the_card(people, driver):
    answers = {"none": None, "zero": 0, "empty": "", "false": False}
    agent = driver(tools=lambda name, args: answers[args.pop("to")])
    people.reject()
    await agent.run(*turns(*({"to": to} for to in answers)))
    assert agent.sent == [("false", 1)]
    assert [args["to"] for args in shown(people)] == ["none", "zero", "empty"]


class Letter(BaseModel):
    id: str = Field(default_factory=lambda: uuid.uuid4().hex)
    bcc: str = Field("", exclude=True)


@pytest.mark.parametrize("driver", [LangChain, OpenAIAgents, PydanticAI])
async def test_the_tool_gets_the_very_values_that_were_shown_also_beside_an_edit(people, driver):
    def mail(letter: Letter, to: Iterable[str], copies: int = 1):
        """Sends a mail."""
        agent.sent.append({"letter": dict(letter), "to": list(to), "copies": copies})

    agent = driver(editable=["copies"])
    agent.mail = mail
    people.approve(edit={"copies": 3}, times=1)
    people.approve(edit={"copies": "many"})
    call = {"letter": {"bcc": "lou"}, "to": ["kim"]}
    _, refused = await agent.run(*turns(call, call))
    assert agent.sent == [shown(people)[0] | {"copies": 3}]
    assert (agent.sent[0]["letter"]["bcc"], agent.sent[0]["to"]) == ("lou", ["kim"])
    assert "does not accept" in refused


def with_only_a_schema(driver, sent):
    def mail(**args):
        sent.append(args)
        return "sent"

    if driver is PydanticAI:
        from pydantic_ai import Tool

        tool = Tool.from_schema(mail, "mail", "Sends a mail.", SCHEMA)
        tool.max_retries = 5
        return tool
    if driver is OpenAIAgents:
        import json

        from agents import FunctionTool

        async def invoke(context, text):
            return mail(**json.loads(text))

        return FunctionTool("mail", "Sends a mail.", SCHEMA, invoke, strict_json_schema=False)
    from langchain_core.tools import StructuredTool

    return StructuredTool(name="mail", description="Sends a mail.", args_schema=SCHEMA, func=mail)


@pytest.mark.parametrize("driver", [LangChain, LangGraphWithTool, OpenAIAgents, PydanticAI])
async def test_a_tool_that_has_only_a_json_schema_is_held_to_it(people, driver):
    agent = driver(tools=lambda name, args: not args["dry_run"])
    agent.mail = with_only_a_schema(driver, agent.sent)
    people.approve()
    await agent.run(*turns({"dryRun": True}, {"dry_run": "false"}, {"copies": 2}))
    assert shown(people) == agent.sent == [{"copies": 2, "dry_run": False}]


async def test_langchain_hides_injected_arguments_and_a_tool_keeps_its_own_state(people):
    from langchain.tools import InjectedState, InjectedToolCallId, ToolRuntime
    from langchain_core.tools import BaseTool

    def mail(
        to: str,
        state: Annotated[dict, InjectedState],
        id: Annotated[str, InjectedToolCallId],
        runtime: ToolRuntime,
    ):
        """Sends a mail."""
        agent.sent.append((to, len(state["messages"]), id, runtime.tool_call_id))

    class Counter(BaseTool):
        name: str = "mail"
        description: str = "Counts mails."
        total: int = 0

        def _run(self, copies: int = 7):
            self.total += copies

    people.approve()
    agent = LangChain()
    agent.mail = mail
    await agent.run([("a", {"to": "kim"}), ("b", {"to": "lou", "state": "forged"})])
    assert sorted(agent.sent) == [("kim", 2, "a", "a"), ("lou", 2, "b", "b")]
    agent.mail = Counter()
    await agent.run(*turns({}))
    assert agent.mail.total == 7
    assert sorted(shown(people), key=str) == [{"copies": 7}, {"to": "kim"}, {"to": "lou"}]


async def test_openai_agents_names_the_arguments_of_a_tool_that_takes_its_context(people):
    from agents import RunContextWrapper

    def mail(context: RunContextWrapper, to: str, *more: str, copies: int = 1):
        agent.sent.append((context.tool_call_id, to, more, copies))

    agent = OpenAIAgents(editable=["to"])
    agent.mail = mail
    people.approve(edit={"to": "moe"})
    await agent.run([("a", {"to": "kim", "more": ["lou"]})])
    assert shown(people) == [{"to": "kim", "more": ["lou"], "copies": 1}]
    assert agent.sent == [("a", "moe", ("lou",), 1)]


async def test_langgraph_refuses_keys_that_json_would_merge_and_defaults_that_never_repeat(people):
    def mail(letter: Letter):
        """Sends a mail."""

    from hitl.adapters.langgraph import GraphApprovals

    approvals = GraphApprovals()
    graph = graph_of(lambda state: {"told": [approvals.ask("mail", {1: "a", "1": "b"}).message]})
    assert "the key 1 is not text" in approvals.run(graph, {"turns": []}, THREAD).value["told"][0]
    agent = LangGraphWithTool()
    agent.mail = mail
    with pytest.raises(ValueError, match="other arguments at each validation"):
        await agent.run(*turns({"letter": {"bcc": "lou"}}))
    assert people.asked == []


@pytest.mark.parametrize("tools", [[], ["mail"]])
async def test_pydantic_ai_takes_a_binary_argument_gated_or_not(people, tools):
    def mail(image: Base64Bytes, copies: int):
        agent.sent.append((image, copies))

    agent = PydanticAI(tools=tools, editable=["copies"])
    agent.mail = mail
    people.approve(edit={"copies": 2})
    await agent.run(*turns({"image": "/9j/4A==", "copies": 1}))
    assert agent.sent == [(b"\xff\xd8\xff\xe0", 2 if tools else 1)]
    assert [args["image"][:17] for args in shown(people)] == ["<4 bytes, sha256 "] * len(tools)


async def is_risky(name, args):
    return True


@pytest.mark.parametrize(
    "options",
    [
        {"policy": lambda call: "finance"},
        {"requested_by": ["ana"]},
        {"timeout": True},
        {"tools": "mail"},
        {"tools": [print]},
        {"tools": iter(["mail"])},
        {"tools": is_risky},
        {"editable": 1},
        {"url": 8470},
        {"token": b"hitl_c_x"},
    ],
)
def test_an_option_of_the_wrong_type_is_an_error_at_once_in_every_adapter(options):
    from agents import Agent

    from hitl.adapters.langchain import ApprovalMiddleware
    from hitl.adapters.langgraph import GraphApprovals
    from hitl.adapters.openai_agents import gate_agent
    from hitl.adapters.pydantic_ai import ApprovalCapability

    for make in (
        ApprovalMiddleware,
        GraphApprovals,
        ApprovalCapability,
        lambda **given: gate_agent(Agent("A"), **given),
    ):
        with pytest.raises(TypeError, match=f"^{next(iter(options))} takes"):
            make(**options)

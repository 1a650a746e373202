"""One small agent for each framework, with a `mail` tool and a model that makes the calls it is given.

`run` takes turns, each a list of (call id, arguments), and gives what the model was told of each call.
`replay` takes the first turn up again from what the framework saved. Frameworks are imported late, so that
only the worker that runs these tests pays for them.
"""

import asyncio
import operator
import uuid
from typing import Annotated, TypedDict

THREAD = {"configurable": {"thread_id": "one"}}


class Driver:
    # What the framework raises for a turn in which an id repeats, if it does.
    repeated_id_error = None

    def __init__(self, **settings):
        self.settings = settings
        self.sent = []

        def mail(to: str, copies: int = 1):
            """Sends a mail."""
            self.sent.append((to, copies))
            return f"sent to {to}"

        self.mail = mail


class LangChain(Driver):
    async def run(self, *turns, remember=True):
        from langchain.agents import create_agent
        from langchain_core.language_models.fake_chat_models import GenericFakeChatModel
        from langchain_core.messages import AIMessage
        from langgraph.checkpoint.memory import InMemorySaver

        from hitl.adapters.langchain import ApprovalMiddleware

        class Model(GenericFakeChatModel):
            def bind_tools(self, *_, **__):
                return self

        replies = [
            AIMessage("", tool_calls=[{"name": "mail", "id": id, "args": args} for id, args in turn])
            for turn in turns
        ]
        self.graph = create_agent(
            Model(messages=iter([*replies, "done", "done", "done"])),
            [self.mail],
            middleware=[ApprovalMiddleware(**self.settings)],
            checkpointer=InMemorySaver() if remember else None,
        )
        # Fewer workers than the tests make calls in a turn.
        self.config = {"max_concurrency": 2, "configurable": {"thread_id": "one"} if remember else {}}
        return await self._told({"messages": ["go"]})

    async def replay(self):
        return await self._told(None)

    async def _told(self, input):
        return [each.text for each in (await self._invoke(input))["messages"] if each.type == "tool"]

    def _invoke(self, input):
        return self.graph.ainvoke(input, self.config)


class LangChainSync(LangChain):
    def _invoke(self, input):
        return asyncio.to_thread(self.graph.invoke, input, self.config)


class Mailing(TypedDict):
    turns: list
    told: Annotated[list, operator.add]


def graph_of(*nodes):
    from langgraph.checkpoint.memory import InMemorySaver
    from langgraph.graph import START, StateGraph

    builder = StateGraph(Mailing)
    for number, node in enumerate(nodes):
        builder.add_node(f"node{number}", node).add_edge(START, f"node{number}")
    return builder.compile(InMemorySaver())


class LangGraph(Driver):
    """It has no model: a node makes each turn's calls, and keeps what it would tell one."""

    async def run(self, *turns):
        from langgraph.checkpoint.memory import InMemorySaver
        from langgraph.graph import END, START, StateGraph

        from hitl.adapters.langgraph import GraphApprovals

        self.approvals = GraphApprovals(**self.settings)
        builder = StateGraph(Mailing).add_node("send", self._send).add_edge(START, "send")
        builder.add_conditional_edges("send", lambda state: "send" if state["turns"] else END)
        self.graph = builder.compile(InMemorySaver())
        return (await self._drive({"turns": list(turns)})).value["told"]

    async def replay(self):
        return (await self._drive(None)).value["told"]

    async def _send(self, state):
        return self._act(state, await self.approvals.ask_all_async(self._actions(state)))

    def _actions(self, state):
        return [("mail", args) for _, args in state["turns"][0]]

    def _act(self, state, verdicts):
        told = [each.message + (self.mail(**each.args) if each else "") for each in verdicts]
        return {"turns": state["turns"][1:], "told": told}

    def _drive(self, input):
        return self.approvals.run_async(self.graph, input, {"configurable": {"thread_id": "one"}})


class LangGraphSync(LangGraph):
    def _send(self, state):
        return self._act(state, self.approvals.ask_all(self._actions(state)))

    def _drive(self, input):
        return asyncio.to_thread(
            self.approvals.run, self.graph, input, {"configurable": {"thread_id": "one"}}
        )


class OpenAIAgents(Driver):
    repeated_id_error = "reused a tool call ID"

    async def run(self, *turns, named=True, **tool_options):
        self.turns, self.tool_options = turns, tool_options
        self.scope = str(uuid.uuid4()) if named else None
        return await self.replay()

    async def replay(self):
        from agents import Agent, Runner, function_tool
        from agents.testing import ScriptedModel, assistant_message, function_call

        from hitl.adapters.openai_agents import gate_agent

        replies = [[function_call("mail", args, call_id=id) for id, args in turn] for turn in self.turns]
        model = ScriptedModel([*replies, [assistant_message("done")]])
        tool = function_tool(self.mail, **self.tool_options) if callable(self.mail) else self.mail
        agent = Agent("Mailer", model=model, tools=[tool])
        await Runner.run(gate_agent(agent, scope=self.scope, **self.settings), "go", max_turns=20)
        return [
            each["output"] for each in model.last_call.input if each.get("type") == "function_call_output"
        ]


class PydanticAI(Driver):
    repeated_id_error = "must have unique"

    async def run(self, *turns):
        from pydantic_ai import Agent, ModelMessagesTypeAdapter, ModelResponse, TextPart, ToolCallPart
        from pydantic_ai.models.function import FunctionModel

        from hitl.adapters.pydantic_ai import ApprovalCapability

        async def model(messages, _):
            done = sum(each.kind == "response" for each in messages)
            if done == len(turns):
                return ModelResponse([TextPart("done")])
            return ModelResponse([ToolCallPart("mail", args, id) for id, args in turns[done]])

        capabilities = [ApprovalCapability(**self.settings)]
        self.agent = Agent(FunctionModel(model), tools=[self.mail], capabilities=capabilities)
        async with self.agent.iter("go") as run:
            async for node in run:
                if Agent.is_call_tools_node(node) and len(run.all_messages()) == 2:
                    self.saved = ModelMessagesTypeAdapter.dump_json(run.all_messages())
        return self._told(run.result)

    async def replay(self):
        from pydantic_ai import ModelMessagesTypeAdapter

        history = ModelMessagesTypeAdapter.validate_json(self.saved)
        return self._told(await self.agent.run(message_history=history))

    def _told(self, result):
        parts = [part for message in result.all_messages() for part in message.parts]
        return [part.model_response_str() for part in parts if part.part_kind == "tool-return"]


DRIVERS = [LangChain, LangChainSync, LangGraph, LangGraphSync, OpenAIAgents, PydanticAI]

"""Pauses a LangGraph node with `interrupt()`, puts its questions on cards, and resumes the graph.

A resume value never grants anything. It names the questions that have ended, and the node then gets the
outcome from the server and claims it, in the process where the action runs.
"""

import asyncio
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Unpack

from hitl._http.encoding import encode
from hitl._http.request_calls import Fields
from hitl.adapters.core import Approvals, Settings, ToolCall, Verdict, failure, needs_extra, verdict
from hitl.decision import PASSED, Decision
from hitl.errors import HitlError, Refused, Unreachable
from hitl.shared.constants import Code

with needs_extra("langchain"):
    from langchain_core.runnables import RunnableConfig
    from langchain_core.tools import BaseTool
    from langgraph.pregel import Pregel
    from langgraph.runtime import get_runtime
    from langgraph.types import Command, GraphOutput, Interrupt, StateSnapshot, interrupt

    from hitl.adapters.arguments import InvalidArguments
    from hitl.adapters.langchain_tools import ValidatedCall

Action = tuple[str | BaseTool, dict[str, Any]]
Graph = Pregel[Any, Any, Any, Any]
# By request key.
Questions = dict[str, tuple[str, Fields]]
# Tells this adapter's interrupts and resume values from the graph's other ones.
_INTERRUPT_KEY = "hitl"


@dataclass(frozen=True)
class _PendingCall:
    call: ToolCall
    # As the node gave them.
    args: dict[str, Any]
    validated: ValidatedCall | None

    def to_act_on(self, outcome: Verdict) -> Verdict:
        """For a tool, the verdict's `args` are its input, which it will validate to what was approved."""
        if self.validated is None or not outcome:
            return outcome
        try:
            return replace(outcome, args=self.validated.input_for(outcome.args))
        except InvalidArguments as error:
            return Verdict(False, self.args, str(error), outcome.decision)


class GraphApprovals:
    """Nodes call `ask`; whoever runs the graph calls `run` in place of `invoke`."""

    def __init__(self, **settings: Unpack[Settings]) -> None:
        self._approvals = Approvals("langgraph", **settings)

    def ask(self, name: str | BaseTool, args: dict[str, Any]) -> Verdict:
        """Pauses the node. A true verdict means: act now, once, with its `args`.

        With a tool in place of a name, people see what the tool will make of `args`.
        """
        return self.ask_all([(name, args)])[0]

    async def ask_async(self, name: str | BaseTool, args: dict[str, Any]) -> Verdict:
        return (await self.ask_all_async([(name, args)]))[0]

    def ask_all(self, actions: Iterable[Action]) -> list[Verdict]:
        """One pause, with a card and a verdict for each action."""
        return [
            each if isinstance(each, Verdict) else each.to_act_on(self._approvals.decide(each.call))
            for each in self._pause(actions)
        ]

    async def ask_all_async(self, actions: Iterable[Action]) -> list[Verdict]:
        return [
            each
            if isinstance(each, Verdict)
            else each.to_act_on(await self._approvals.decide_async(each.call))
            for each in self._pause(actions)
        ]

    def run(self, graph: Graph, input: Any, config: RunnableConfig) -> GraphOutput[Any]:
        """Runs to the end, or to an interrupt that is not ours. An `input` of None resumes a thread."""
        output = graph.invoke(input, config, version="v2")
        config = _without_checkpoint_id(config)
        while asked := _hitl_interrupts(output.interrupts):
            errors = self._wait(_merged(asked))
            state = graph.get_state(config)
            resume = _resume(asked, errors, state)
            output = graph.invoke(resume, config, version="v2") if resume else _as_output(state)
        return output

    async def run_async(self, graph: Graph, input: Any, config: RunnableConfig) -> GraphOutput[Any]:
        output = await graph.ainvoke(input, config, version="v2")
        config = _without_checkpoint_id(config)
        while asked := _hitl_interrupts(output.interrupts):
            errors = await self._wait_async(_merged(asked))
            state = await graph.aget_state(config)
            resume = _resume(asked, errors, state)
            output = await graph.ainvoke(resume, config, version="v2") if resume else _as_output(state)
        return output

    def _pause(self, actions: Iterable[Action]) -> list[Verdict | _PendingCall]:
        """Interrupts the node. Returns each action's verdict, or its call if that is still to be claimed."""
        step = get_runtime().execution_info
        if not (step and step.thread_id):
            raise ValueError("a graph that asks needs a checkpointer, and a thread_id in its config")
        outcomes: list[Verdict | _PendingCall] = []
        questions: Questions = {}
        asked: dict[str, tuple[int, ToolCall]] = {}
        for position, (tool, args) in enumerate(actions):
            name = tool if isinstance(tool, str) else tool.name
            passed = Verdict(True, args, "", Decision(PASSED, args=args))
            if not self._approvals.may_cover(name):
                outcomes.append(passed)
                continue
            try:
                validated = None if isinstance(tool, str) else _validated(tool, args)
                shown = validated.arguments.shown if validated else args
                if not self._approvals.covers(name, shown):
                    outcomes.append(passed)
                    continue
                # Checked here, as a checkpointer may rewrite keys and values that JSON cannot hold.
                encode(shown)
            except (InvalidArguments, Refused) as error:
                outcomes.append(_invalid(args, error))
                continue
            if validated and not validated.is_repeatable():
                raise ValueError(
                    f"{name} gets other arguments at each validation, so the node could never be resumed. "
                    "Put the values of such defaults in the graph's state, and pass them in `args`."
                )
            call = ToolCall(name, shown, f"{step.task_id}/{position}", str(step.thread_id))
            title, fields = self._approvals.question(call)
            key = str(fields["key"])
            questions[key], asked[key] = (title, fields), (position, call)
            outcomes.append(_PendingCall(call, args, validated))
        for key, problem in _interrupt_until_answered(questions).items():
            if problem is not None:
                position, call = asked[key]
                outcomes[position] = verdict(call, failure(Unreachable(problem)))
        return outcomes

    def _wait(self, questions: Questions) -> dict[str, str]:
        """Waits until every request has ended. Returns error messages by request key."""
        ids, errors = {}, {}
        for key, (title, fields) in questions.items():
            try:
                with self._approvals.client() as client:
                    ids[key] = client.create(title, **fields).id
            except HitlError as error:
                errors[key] = error.message
        for key, id in ids.items():
            try:
                with self._approvals.client() as client:
                    client.wait(id)
            except HitlError as error:
                errors[key] = error.message
        return errors

    async def _wait_async(self, questions: Questions) -> dict[str, str]:
        errors = {}

        async def post_and_wait(key: str, title: str, fields: Fields) -> None:
            try:
                async with self._approvals.async_client() as client:
                    await client.wait((await client.create(title, **fields)).id)
            except HitlError as error:
                errors[key] = error.message

        await asyncio.gather(*(post_and_wait(key, *question) for key, question in questions.items()))
        return errors


def _validated(tool: BaseTool, args: dict[str, Any]) -> ValidatedCall:
    # A tool that takes its call's id needs one to validate. The id is not shown, and the node gives its own.
    return ValidatedCall(tool, args, call_id="")


def _invalid(args: dict[str, Any], error: Exception) -> Verdict:
    return Verdict(False, args, str(error), Decision(Code.INVALID, error=str(error)))


def _interrupt_until_answered(questions: Questions) -> dict[str, str | None]:
    """Interrupts until the resume value names exactly these questions.

    LangGraph can pass a repeated resume value to the next interrupt, for which it was not meant.
    """
    while questions:
        answer = interrupt({_INTERRUPT_KEY: questions})
        ended = answer.get(_INTERRUPT_KEY) if isinstance(answer, dict) else None
        if isinstance(ended, dict) and ended.keys() == questions.keys():
            return ended
    return {}


def _hitl_interrupts(interrupts: Sequence[Interrupt[Any]]) -> dict[str, Questions]:
    return {
        each.id: each.value[_INTERRUPT_KEY]
        for each in interrupts
        if isinstance(each.value, dict) and _INTERRUPT_KEY in each.value
    }


def _merged(asked: dict[str, Questions]) -> Questions:
    return {key: question for questions in asked.values() for key, question in questions.items()}


def _resume(asked: dict[str, Questions], errors: dict[str, str], state: StateSnapshot) -> Command[Any] | None:
    """Resumes only interrupts that are still pending, as another process may have advanced the thread."""
    answers = {
        id: {_INTERRUPT_KEY: {key: errors.get(key) for key in asked[id]}}
        for id in _hitl_interrupts(state.interrupts)
        if id in asked
    }
    return Command(resume=answers) if answers else None


def _as_output(state: StateSnapshot) -> GraphOutput[Any]:
    return GraphOutput(value=state.values, interrupts=state.interrupts)


def _without_checkpoint_id(config: RunnableConfig) -> RunnableConfig:
    """A run may start from an old checkpoint, but must not go back to it at each resume."""
    kept = {name: value for name, value in config.get("configurable", {}).items() if name != "checkpoint_id"}
    return {**config, "configurable": kept}

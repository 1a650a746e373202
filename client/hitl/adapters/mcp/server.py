"""The tools of `hitl mcp`. Their docstrings are what a model reads."""

import asyncio
from collections.abc import Awaitable
from inspect import cleandoc
from typing import Annotated, Any, Literal

from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from pydantic import Field

from hitl import __version__
from hitl._http.request_calls import POLL_SECONDS, Fields
from hitl._http.task_calls import ReportFields
from hitl.adapters.mcp.request_tools import RequestTools
from hitl.adapters.mcp.task_tools import PollingClient, TaskTools
from hitl.errors import HitlError
from hitl.shared.actions import tool_name

# Some hosts give a tool only 5 seconds.
_CALL_SECONDS, _WAIT_SECONDS, _PATIENCE = 4.0, 3.0, 2.0
_NOT_APPROVED = "Nothing was approved by this call; do not act as if it had been."
_INSTRUCTIONS = (
    "Ask people in Slack before an action that is risky or hard to undo, and act only on `approved: true`. "
    "People take minutes or hours, so `pending` is normal: keep calling wait."
)
Seconds = Annotated[float, Field(ge=0, le=POLL_SECONDS)]
Result = dict[str, Any]


class _Tools:
    def __init__(self, client: PollingClient, defaults: Fields) -> None:
        self._url = client.url
        self._requests = RequestTools(client, defaults)
        self._task_tools = TaskTools(client, defaults.get("policy"))

    async def ask(
        self,
        title: str,
        details: str = "",
        args: dict[str, Any] | None = None,
        editable: list[str] | None = None,
        options: list[str] | None = None,
        free_text: bool = False,
        key: str = "",
        task_id: str = "",
        tool: str = "",
        details_format: Literal["text", "markdown", "diff", "terraform"] = "text",
        takes_questions: bool = False,
    ) -> Result:
        """Ask a person to approve an action. Returns at once, usually with status `pending`: then call wait.

        `title` is the question, `tool` the name of the tool that you will call, `args` its exact arguments,
        and `editable` names those that people may change. A rule on the server may decide at once.
        For an answer in place of an approval, give `options` to choose from, or set `free_text`.
        `details_format` says whether `details` is plain text, Markdown, a unified diff or a Terraform plan.
        `key` names the job, so that the same question is found again after a restart.
        Set `takes_questions` to let people ask you about it before they decide; wait brings their questions.
        """
        fields: Fields = {
            "details": details or None,
            "args": args or None,
            "editable": editable or None,
            "options": options or None,
            "kind": "question" if free_text else None,
            "task_id": task_id or None,
        }
        # The fields make up the request's key, which must stay the same for questions with no tool.
        if tool:
            fields["tool"] = tool_name(tool)
        if details_format != "text":
            fields["details_format"] = details_format
        return await self._with_timeout(self._requests.ask(title, key, fields, takes_questions))

    async def wait(self, id: str, seconds: Seconds = _WAIT_SECONDS) -> Result:
        """Wait briefly for the decision on a request. Repeat while the status is `pending`.

        `approved: true` is said once only, and allows the action once, with the `args` that come with it.
        """
        return await self._with_timeout(self._requests.wait(id, seconds), seconds)

    async def answer(self, id: str, number: int, text: str) -> Result:
        """Answer one of the `questions` that wait returned, briefly and truthfully. Then wait again."""
        return await self._with_timeout(self._requests.answer(id, number, text))

    async def cancel(self, id: str, reason: str = "") -> Result:
        """Withdraw a request whose answer you no longer need."""
        return await self._with_timeout(self._requests.cancel(id, reason))

    async def task_start(
        self, title: str, key: str = "", budget: float | None = None, max_iterations: int | None = None
    ) -> Result:
        """Start long work that people can watch and steer. The same `key` resumes it, with its `state`."""
        starting = self._task_tools.start(title, key, {"budget": budget, "max_iterations": max_iterations})
        return await self._with_timeout(starting)

    async def task_report(
        self,
        id: str,
        note: str = "",
        error: str = "",
        phase: str = "",
        cost: float | None = None,
        files_changed: int | None = None,
        tests_passing: int | None = None,
        state: dict[str, Any] | None = None,
    ) -> Result:
        """Report one iteration: what you tried, its error and its cost. Leave out what you do not know.

        Follow the `instructions` that come back. If the status is `blocked`, call task_wait. If it is
        `aborted`, `halted` or `replaced`, stop.
        """
        figures: ReportFields = {
            "note": note or None,
            "error": error or None,
            "phase": phase or None,
            "cost": cost,
            "files_changed": files_changed,
            "tests_passing": tests_passing,
        }
        return await self._with_timeout(self._task_tools.report(id, figures, state))

    async def task_wait(self, id: str, seconds: Seconds = _WAIT_SECONDS) -> Result:
        """Wait briefly for a blocked task, and take its instructions. Repeat while it is `blocked`."""
        return await self._with_timeout(self._task_tools.wait(id, seconds), seconds)

    async def task_finish(self, id: str, failed: bool = False, text: str = "") -> Result:
        """End a task, saying how it went."""
        return await self._with_timeout(self._task_tools.finish(id, failed, text))

    async def _with_timeout(self, work: Awaitable[Result], waiting: float = 0) -> Result:
        """Runs a tool with a time limit. Errors become ToolError, the only kind whose text the model sees."""
        try:
            async with asyncio.timeout(_CALL_SECONDS + max(0, waiting - _WAIT_SECONDS)):
                return await work
        except TimeoutError:
            raise ToolError(f"{self._url} did not answer in time; try again. {_NOT_APPROVED}") from None
        except HitlError as error:
            raise ToolError(f"{error.code}: {error.message}. {_NOT_APPROVED}") from None
        except Exception as error:
            raise ToolError(f"{error!r}. {_NOT_APPROVED}") from error


def build_server(client: PollingClient, defaults: Fields) -> MCPServer[Any]:
    server: MCPServer[Any] = MCPServer(
        "hitl", instructions=_INSTRUCTIONS, version=__version__, log_level=None
    )
    tools = _Tools(client, defaults)
    for name in ("ask", "wait", "answer", "cancel", "task_start", "task_report", "task_wait", "task_finish"):
        tool = getattr(tools, name)
        server.add_tool(tool, description=cleandoc(tool.__doc__))
    return server


async def serve(defaults: Fields) -> None:
    async with PollingClient(patience=_PATIENCE) as client:
        await build_server(client, defaults).run_stdio_async()

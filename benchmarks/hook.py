"""The hook as a whole process, for a call that a rule allows, against a Python that only imports."""

import asyncio
import json
import sys
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from functools import partial
from pathlib import Path
from subprocess import PIPE

from benchmarks.in_turn import medians_in_turn
from benchmarks.rig import Rig, policy_of, rig, temporary_folder
from hitl._http.request_calls import nonce
from hitl.adapters.claude_code.command_line import HOST_TIMEOUT, HookOptions, write_arguments
from hitl.adapters.claude_code.protocol import PRE_TOOL_USE
from hitl.async_client import AsyncClient

_TIMES = 30
_RULES = [{"preset": "read_only", "then": "allow"}, {"name": "tests", "command": "pytest *", "then": "allow"}]
_SHORT = "pytest -x tests"
_LONG = "pytest " + " ".join(f"tests/test_{number:05}.py" for number in range(5000))


async def table() -> AsyncIterator[str]:
    with temporary_folder() as project:
        async with rig(rules=_RULES) as ready, AsyncClient(ready.url, ready.caller_token) as client:
            (project / "token").write_text(ready.caller_token)
            hook = partial(_run_hook, ready, project)
            calls: dict[str, Callable[[], Awaitable[object]]] = {
                '`python -c "import http.client, json"`': partial(
                    _run, ready, project, ["-c", "import http.client, json"]
                ),
                "The hook, as `--print-config` installs it": partial(hook, "hitl", _SHORT),
                "The hook, through the application's entry point": partial(hook, "bot", _SHORT),
                "The hook, for a command of 100 kB": partial(hook, "hitl", _LONG),
                "`AsyncClient.ask` in a running process": partial(_ask, client, _SHORT),
                "`AsyncClient.ask`, for a command of 100 kB": partial(_ask, client, _LONG),
            }
            times = await medians_in_turn(list(calls.values()), _TIMES)
    yield "| An allowed call | ms | Times the first row |\n|---|---|---|"
    for name, took in zip(calls, times, strict=True):
        yield f"| {name} | {took:.1f} | {took / times[0]:.2f} |"


async def _run(ready: Rig, project: Path, arguments: Sequence[str], sent: str = "") -> bytes:
    environment = ready.environment | {"CLAUDE_PROJECT_DIR": str(project)}
    process = await asyncio.create_subprocess_exec(
        sys.executable, *arguments, env=environment, cwd=project, stdin=PIPE, stdout=PIPE
    )
    return (await process.communicate(sent.encode()))[0]


async def _run_hook(ready: Rig, project: Path, package: str, command: str) -> None:
    options = HookOptions(PRE_TOOL_USE, HOST_TIMEOUT, {"policy": policy_of(0)}, str(project / "token"))
    event = {
        "hook_event_name": PRE_TOOL_USE,
        "session_id": "session",
        "tool_use_id": nonce(),
        "cwd": str(project),
        "tool_name": "Bash",
        "tool_input": {"command": command},
    }
    reply = await _run(ready, project, ["-P", "-m", package, *write_arguments(options)], json.dumps(event))
    if json.loads(reply)["hookSpecificOutput"]["permissionDecision"] != "allow":
        raise RuntimeError(f"the hook answered {reply!r}")


async def _ask(client: AsyncClient, command: str) -> None:
    decision = await client.ask(
        "Run?", policy=policy_of(0), tool="Bash", args={"command": command}, facts={"commands": [command]}
    )
    if not decision:
        raise RuntimeError(f"the call was {decision}")

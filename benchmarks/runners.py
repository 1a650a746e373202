"""The programs that run beside an agent: the hook, `hitl ask`, workflows and the bridge. In milliseconds."""

import asyncio
import json
import statistics
import sys
import time
from collections.abc import AsyncIterator, Callable
from pathlib import Path
from subprocess import DEVNULL, PIPE
from tempfile import TemporaryDirectory

import hitl
from benchmarks.features import Timing
from benchmarks.parsers import parser_timings
from benchmarks.rig import Rig, policy_of, rig
from devserver.environment import clean_environment
from hitl.bridge.bridge import Bridge
from hitl.bridge.folder import Folder
from hitl.bridge.managed_task import ManagedTask

_TOOL_CALL = {
    "hook_event_name": "PreToolUse",
    "session_id": "s1",
    "tool_name": "Bash",
    "tool_input": {"command": "make deploy"},
}
# `python -m hitl` is the client's entry point, which the hook's settings name. `bot` is the application's.
HOOK = ("-m", "hitl", "hook", "claude-code")
# For each shape of workflow, the numbers of the tasks that a given task depends on.
_SHAPES: dict[str, Callable[[int], range]] = {
    "independent": lambda number: range(0),
    "in a chain": lambda number: range(max(0, number - 1), number),
    "in layers of 25, each needing all of the last": lambda number: range(
        max(0, number // 25 * 25 - 25), number // 25 * 25
    ),
}


async def timings() -> AsyncIterator[Timing]:
    for timing in parser_timings():
        yield timing
    async with rig() as ready:
        for part in (_workflows, _bridge):
            async for timing in part(ready):
                yield timing


async def start_to_request(arguments: tuple[str, ...] = HOOK, times: int = 15) -> float:
    """The median time from starting the command until its request's headers arrive on loopback.

    Bytecode is cached, as it is after `pip install`.
    """
    arrivals: list[float] = []

    async def refuse(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        await reader.readuntil(b"\r\n\r\n")
        arrivals.append(time.perf_counter())
        body = b'{"error": {"code": "forbidden", "message": "only timed"}}'
        writer.write(b"HTTP/1.1 403 Forbidden\r\nContent-Length: %d\r\n\r\n%s" % (len(body), body))
        await reader.read()
        writer.close()

    took = []
    async with await asyncio.start_server(refuse, "127.0.0.1") as listener:
        with TemporaryDirectory() as bytecode:
            url = f"http://127.0.0.1:{listener.sockets[0].getsockname()[1]}"
            environment = _environment(url, "hitl_c_timed") | {"PYTHONPYCACHEPREFIX": bytecode}
            for _ in range(times + 1):
                arrivals.clear()
                started = time.perf_counter()
                process = await asyncio.create_subprocess_exec(
                    sys.executable,
                    "-P",
                    *arguments,
                    env=environment,
                    stdin=PIPE,
                    stdout=DEVNULL,
                    stderr=DEVNULL,
                )
                await process.communicate(json.dumps(_TOOL_CALL).encode())
                took.append((arrivals[0] - started) * 1000)
    return statistics.median(took[1:])


def _environment(url: str, token: str) -> dict[str, str]:
    return clean_environment(HITL_URL=url, HITL_TOKEN=token)


async def _workflows(rig: Rig) -> AsyncIterator[Timing]:
    for shape, needs in _SHAPES.items():
        for count in (50, 500):
            tasks = {f"t{n}": {"run": "true", "needs": [f"t{m}" for m in needs(n)]} for n in range(count)}
            yield f"A workflow of {count} tasks, {shape}", await _run_workflow(rig, tasks)


async def _run_workflow(rig: Rig, tasks: object) -> float:
    # The folder is in the checkout, so that fsync reaches a real disk. GIT_CEILING_DIRECTORIES keeps the
    # workflow from taking snapshots of the checkout.
    with TemporaryDirectory(prefix=".bench-", dir=".") as folder:
        Path(folder, "flow.yaml").write_text(
            json.dumps({"name": "b", "policy": policy_of(3), "tasks": tasks})
        )
        environment = _environment(rig.url, rig.caller_token) | {"GIT_CEILING_DIRECTORIES": str(Path.cwd())}
        arguments = ("-m", "hitl", "workflow", "run", "flow.yaml")
        started = time.perf_counter()
        process = await asyncio.create_subprocess_exec(
            sys.executable, *arguments, cwd=folder, env=environment, stdout=DEVNULL, stderr=PIPE
        )
        _, errors = await process.communicate()
        if process.returncode:
            raise RuntimeError(f"the workflow failed: {errors[-500:].decode()}")
        return (time.perf_counter() - started) * 1000


async def _bridge(rig: Rig) -> AsyncIterator[Timing]:
    for files, characters in ((50, 100), (500, 100), (1, 1_000_000)):
        for timing in await asyncio.to_thread(_bridge_on, rig, files, characters):
            yield timing


def _bridge_on(rig: Rig, files: int, characters: int) -> list[Timing]:
    with (
        TemporaryDirectory(prefix=".bench-", dir=".") as root,
        hitl.Client(rig.url, rig.caller_token) as client,
    ):
        folder, queue = Folder(Path(root), lambda _: None), Path(root, "queue").resolve()
        bridge = Bridge(client, folder, ManagedTask(client, folder, "Agent", {"policy": policy_of(4)}), queue)

        def look(times: int) -> float:
            started = time.perf_counter()
            for _ in range(times):
                bridge.poll()
            return (time.perf_counter() - started) * 1000

        look(1)
        queue.mkdir()
        for number in range(files):
            record = {"request_id": number, "task_id": f"job-{number}", "status": "PENDING"}
            (queue / f"{number}.json").write_text(
                json.dumps(record | {"context_summary": "word " * (characters // 5)})
            )
        noun = "queue file" if files == 1 else "queue files"
        what = f"{files} {noun} of {characters:,} characters"
        # The bridge reads a file only once it has seen it in two polls.
        took = [(f"The bridge asks about {what}", look(2))]
        took.append((f"One look of the bridge at {what}", statistics.median(look(1) for _ in range(5))))
        asked = [each for each in client.pending() if each.request["policy"] == policy_of(4)]
        if len(asked) != files:
            raise RuntimeError(f"the bridge asked about {len(asked)} of {files} files")
        for each in asked:
            client.cancel(each.id)
        took.append((f"The bridge writes back the outcomes of {what}", look(1)))
        bridge.close()
        return took

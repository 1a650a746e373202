"""Times an allowed, audited call through `hitl mcp proxy` against FastMCP's pass-through proxy."""

import asyncio
import statistics
import sys
import time
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack

from mcp import Client, StdioServerParameters

from benchmarks.peers.running import python_of
from benchmarks.rig import policy_of, rig
from devserver import ROOT

_UPSTREAM = [sys.executable, str(ROOT / "benchmarks/echo_server.py")]
_PEER = "FastMCP's proxy"
_ROUNDS = 10


async def table(samples: int) -> AsyncIterator[str]:
    fastmcp = str(await asyncio.to_thread(python_of, "fastmcp"))
    hitl = [sys.executable, "-m", "hitl", "mcp", "proxy", "--policy", policy_of(0), "--"]
    commands = {
        "No proxy": _UPSTREAM,
        _PEER: [fastmcp, "-m", "benchmarks.peers.on_fastmcp", *_UPSTREAM],
        "`hitl mcp proxy`, allowed and audited": [*hitl, *_UPSTREAM],
    }
    rules = [{"name": "echo", "tool": "echo", "then": "allow"}]
    async with rig(rules=rules, slack_in_thread=True) as ready, AsyncExitStack() as stack:
        environment = ready.environment | {"FASTMCP_CHECK_FOR_UPDATES": "off", "DO_NOT_TRACK": "1"}
        hosts, starts = {}, {}
        for name, (program, *arguments) in commands.items():
            began = time.perf_counter()
            parameters = StdioServerParameters(command=program, args=arguments, env=environment)
            hosts[name] = await stack.enter_async_context(Client(parameters))
            await hosts[name].list_tools()
            starts[name] = time.perf_counter() - began
        times: dict[str, list[float]] = {name: [] for name in hosts}
        # They take turns, so that a busy moment on the machine slows them alike.
        for _ in range(_ROUNDS):
            for name, host in hosts.items():
                times[name] += [await _call_ms(host) for _ in range(max(1, samples // _ROUNDS))]
    yield "| MCP call over stdio | p50, ms | Times FastMCP's | Start to first list, s |\n|---|---|---|---|"
    for name, took in times.items():
        median = statistics.median(took)
        ratio = median / statistics.median(times[_PEER])
        yield f"| {name} | {median:.2f} | {ratio:.2f} | {starts[name]:.1f} |"


async def _call_ms(host: Client) -> float:
    began = time.perf_counter()
    result = await host.call_tool("echo", {"text": "hello"})
    took = time.perf_counter() - began
    if result.structured_content != {"result": "hello"}:
        raise RuntimeError(f"the call did not reach the upstream: {result.content}")
    return took * 1000

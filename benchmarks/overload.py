"""Overloads a server, and measures its peak memory and how another caller is served meanwhile."""

import asyncio
import json
import re
import time
from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Callable
from functools import partial
from pathlib import Path
from urllib.parse import urlsplit

import aiohttp

import hitl
from benchmarks.measures import LOGS
from benchmarks.rig import Rig, policy_of, rig
from hitl.shared.constants import MAX_CALL_BYTES

_LARGE_BYTES = int(3.4 * 2**20)
# Longer than the server waits for a silent client.
_WATCHED_SECONDS = 13
_SETTLE_SECONDS = 5

Load = Callable[[Rig], Awaitable[str]]


async def table() -> AsyncIterator[str]:
    loads: dict[str, Load] = {
        "280 stalled uploads to the dashboard, not signed in": partial(_stall, "/dashboard/login", False),
        "280 stalled uploads to the API, with no token": partial(_stall, "/v1/requests", False),
        "280 stalled uploads to the API, with a token": partial(_stall, "/v1/requests", True),
        "24 requests of 3.4 MiB at once, of text": partial(_ask_at_once, LOGS[:1000]),
        "24 requests of 3.4 MiB at once, of 149,000 records": partial(
            _ask_at_once, {"id": 1234, "to": "Jane"}
        ),
        "24 requests of 3.4 MiB at once, of digits": partial(_ask_at_once, 1),
        "24 requests of 3.4 MiB at once, of empty objects": partial(_ask_at_once, {}),
        "280 callers that do not read an answer of 3.4 MiB": _read_nothing,
        "1,100 connections that send nothing": _send_nothing,
    }
    yield "| Load | Peak memory, MiB | What became of it | Another caller: slowest ms | Its failures |"
    yield "|---|---|---|---|---|"
    for name, load in loads.items():
        async with rig(slack_in_thread=True, max_files=1024) as ready:
            loading = asyncio.ensure_future(load(ready))
            slowest, failures = await _keep_asking(ready, until=loading)
            yield f"| {name} | {_peak_mib(ready):.0f} | {await loading} | {slowest:,.0f} | {failures} |"


def _peak_mib(ready: Rig) -> float:
    status = Path(f"/proc/{ready.server.pid}/status").read_text()
    return int(re.findall(r"VmHWM:\s*(\d+)", status)[0]) / 1024


def _session(ready: Rig) -> aiohttp.ClientSession:
    """A session that opens a new connection for each call, and never retries."""
    return aiohttp.ClientSession(
        ready.url,
        headers={"Authorization": f"Bearer {ready.caller_token}"},
        connector=aiohttp.TCPConnector(force_close=True),
        timeout=aiohttp.ClientTimeout(total=30),
    )


async def _keep_asking(ready: Rig, until: asyncio.Future[str]) -> tuple[float, int]:
    slowest, failures = 0.0, 0
    async with _session(ready) as session:
        while not until.done():
            started = time.perf_counter()
            try:
                await session.post(
                    "/v1/requests", json={"title": "Deploy?", "policy": policy_of(1)}, raise_for_status=True
                )
            except (aiohttp.ClientError, TimeoutError):
                failures += 1
            slowest = max(slowest, time.perf_counter() - started)
            await asyncio.sleep(0.1)
    return slowest * 1000, failures


async def _hold(ready: Rig, count: int, data: bytes, seconds: float = _WATCHED_SECONDS) -> str:
    """Opens connections that send `data` and then neither send nor read."""
    address = urlsplit(ready.url)
    # Keep the writers, because one that is garbage collected closes its connection.
    writers = []
    for _ in range(count):
        _, writer = await asyncio.open_connection(address.hostname, address.port)
        writer.write(data)
        writers.append(writer)
    counts = []
    for pause in (_SETTLE_SECONDS, seconds - _SETTLE_SECONDS):
        await asyncio.sleep(pause)
        sockets = ready.server.net_connections()
        counts.append(sum(each.laddr.port == address.port and each.status != "LISTEN" for each in sockets))
    for writer in writers:
        writer.transport.abort()
    return f"{counts[0]} open after {_SETTLE_SECONDS} s, {counts[1]} after {seconds} s"


async def _stall(path: str, with_token: bool, ready: Rig) -> str:
    token = f"Authorization: Bearer {ready.caller_token}\r\n" if with_token else ""
    head = f"POST {path} HTTP/1.1\r\nHost: hitl\r\n{token}Content-Length: {MAX_CALL_BYTES}\r\n\r\n"
    return await _hold(ready, 280, head.encode() + b" " * (MAX_CALL_BYTES - 1), 2 * _WATCHED_SECONDS)


async def _send_nothing(ready: Rig) -> str:
    return await _hold(ready, 1100, b"")


def _large_body(item: object) -> bytes:
    dump = partial(json.dumps, separators=(",", ":"))
    items = [item] * (_LARGE_BYTES // (len(dump(item)) + 1))
    return dump({"title": "Import?", "policy": policy_of(0), "args": {"items": items}}).encode()


async def _ask_at_once(item: object, ready: Rig) -> str:
    body = _large_body(item)
    async with _session(ready) as session:

        async def ask() -> int:
            async with session.post("/v1/requests", data=body) as response:
                await response.read()
                return response.status

        statuses = Counter(await asyncio.gather(*(ask() for _ in range(24))))
    await asyncio.sleep(_WATCHED_SECONDS)  # The server is still rendering their cards.
    return ", ".join(f"{count} got {status}" for status, count in sorted(statuses.items()))


async def _read_nothing(ready: Rig) -> str:
    async with hitl.AsyncClient(ready.url, ready.caller_token) as client:
        request = await client.create("Import?", policy=policy_of(0), args={"text": "x" * _LARGE_BYTES})
    head = f"GET /v1/requests/{request.id} HTTP/1.1\r\nHost: hitl\r\n"
    return await _hold(ready, 280, f"{head}Authorization: Bearer {ready.caller_token}\r\n\r\n".encode(), 40)

"""The ways to ask and to approve that the benchmarks time, one method for each interface."""

import asyncio
import sys
import time
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any
from uuid import uuid4

import aiohttp

import hitl
from benchmarks.measures import Asked
from benchmarks.rig import APPROVER, Rig, channel_of, policy_of


class Callers:
    def __init__(self, rig: Rig, keyed: bool = False, **fields: Any) -> None:
        self._keyed = keyed
        self._rig = rig
        self._fields: dict[str, Any] = {"args": {"order": 42, "amount": 80}} | fields
        self._session = aiohttp.ClientSession(
            rig.url, connector=aiohttp.TCPConnector(limit=0), raise_for_status=True
        )
        self._async = hitl.AsyncClient(rig.url, rig.caller_token)
        self._blocking = hitl.Client(rig.url, rig.caller_token)
        self._threads = ThreadPoolExecutor(64)

    async def aclose(self) -> None:
        await self._session.close()
        await self._async.close()
        self._blocking.close()
        self._threads.shutdown()

    async def http(self, lane: int) -> Asked:
        """Creates and waits, as the peers' callers do. It does not claim."""
        token, body = self._rig.caller_token, {"title": "Refund?", "policy": policy_of(lane), **self._fields}
        id = (await self._call("POST", "/v1/requests", token, body))["id"]

        async def wait() -> float:
            while (
                status := (await self._call("GET", f"/v1/requests/{id}?wait=60", token))["status"]
            ) == "pending":
                pass
            return _resumed(status == "approved")

        return id, asyncio.create_task(wait())

    async def async_sdk(self, lane: int) -> Asked:
        created: asyncio.Queue[hitl.Decision] = asyncio.Queue()

        async def ask() -> float:
            asking = self._async.ask(
                "Refund?",
                policy=policy_of(lane),
                key=uuid4().hex if self._keyed else None,
                progress=created.put_nowait,
                **self._fields,
            )
            return _resumed(bool(await asking))

        resumed = asyncio.create_task(ask())
        return (await asyncio.wait_for(created.get(), 30)).id, resumed

    async def blocking_sdk(self, lane: int) -> Asked:
        loop = asyncio.get_running_loop()
        created: asyncio.Queue[hitl.Decision] = asyncio.Queue()

        def progress(decision: hitl.Decision) -> None:
            if decision.is_open:
                loop.call_soon_threadsafe(created.put_nowait, decision)

        def ask() -> float:
            return _resumed(
                bool(self._blocking.ask("Refund?", policy=policy_of(lane), progress=progress, **self._fields))
            )

        resumed = loop.run_in_executor(self._threads, ask)
        return (await asyncio.wait_for(created.get(), 30)).id, resumed

    async def command_line(self, lane: int) -> Asked:
        pipe, environment = (
            asyncio.subprocess.PIPE,
            {"HITL_URL": self._rig.url, "HITL_TOKEN": self._rig.caller_token},
        )
        process = await asyncio.create_subprocess_exec(
            *(sys.executable, "-m", "hitl", "ask", "Refund?", "--policy", policy_of(lane)),
            env=environment,
            stdout=pipe,
            stderr=pipe,
        )
        assert process.stderr is not None

        async def exited() -> float:
            return _resumed(await process.wait() == 0)

        return (await process.stderr.readline()).decode().split()[-1], asyncio.create_task(exited())

    async def by_api(self, id: str, lane: int) -> Callable[[], Awaitable[object]]:
        return lambda: self._call(
            "POST", f"/v1/requests/{id}/decision", self._rig.person_token, {"choice": "approve"}
        )

    async def by_click(self, id: str, lane: int) -> Callable[[], Awaitable[object]]:
        slack = self._rig.slack
        (card,) = await slack.until(
            lambda: [
                each for each in slack.messages(channel_of(lane))[-3:] if id in each.blocks[0]["block_id"]
            ],
            90,
        )
        return lambda: slack.click(APPROVER, card, "Approve")

    async def _call(self, method: str, path: str, token: str, body: object = None) -> Any:
        async with self._session.request(
            method, path, json=body, headers={"Authorization": f"Bearer {token}"}
        ) as answer:
            return await answer.json()


def _resumed(approved: bool) -> float:
    now = time.perf_counter()
    if not approved:
        raise RuntimeError("a request was not approved")
    return now

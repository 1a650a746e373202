"""Times awaithumans: its development server on SQLite, through its HTTP API."""

import asyncio
import json
import os
import secrets
import subprocess
import sys
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import httpx

from benchmarks.measures import Asked, Figures, cycles, resume

# With 32 waiters it runs out of database connections.
CONCURRENT_CALLERS = 8
port, samples, seconds = sys.argv[1:]
token = secrets.token_hex(24)
client = httpx.AsyncClient(
    base_url=f"http://127.0.0.1:{port}/api",
    headers={"Authorization": f"Bearer {token}"},
    timeout=40,
    trust_env=False,
)


async def call(method: str, path: str, body: object = None) -> Any:
    return (await client.request(method, path, json=body)).raise_for_status().json()


async def wait(id: str) -> float:
    while (await call("GET", f"/tasks/{id}/poll"))["status"] != "completed":
        pass
    return time.perf_counter()


async def late_caller(lane: int) -> Asked:
    """It polls only after the decision, so that its one-second sleep does not set the rate."""
    task = {"task": "Refund?", "payload": {"order": 42, "amount": 80}, "timeout_seconds": 600}
    schemas = {"payload_schema": {"type": "object"}, "response_schema": {"type": "object"}}
    id = (await call("POST", "/tasks", {**task, **schemas, "idempotency_key": secrets.token_hex(16)}))["id"]
    return id, wait(id)


async def caller(lane: int) -> Asked:
    id, waiting = await late_caller(lane)
    return id, asyncio.ensure_future(waiting)


async def decider(id: str, lane: int) -> Callable[[], Awaitable[object]]:
    return lambda: call("POST", f"/tasks/{id}/complete", {"response": {"approved": True}})


async def main() -> None:
    for _ in range(300):
        with suppress(httpx.TransportError):
            await client.get("/health")
            break
        await asyncio.sleep(0.1)
    p50, p99 = await resume(caller, decider, int(samples)) if int(samples) else (0, 0)
    serial_rate, concurrent_rate = [
        await cycles(late_caller, decider, n, float(seconds)) for n in (1, CONCURRENT_CALLERS)
    ]
    print(json.dumps(Figures(p50, p99, serial_rate, concurrent_rate)))


command = [str(Path(sys.executable).with_name("awaithumans")), "dev", "--host", "127.0.0.1", "--port", port]
environment = os.environ | {"AWAITHUMANS_ADMIN_API_TOKEN": token}
with subprocess.Popen(
    command, env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
) as server:
    try:
        asyncio.run(main())
    finally:
        server.terminate()

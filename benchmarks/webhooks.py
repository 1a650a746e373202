"""Prints the figures in docs/notifications.md. Server, callers and receiver share this process."""

import asyncio
import base64
import logging
import os
import time
from tempfile import TemporaryDirectory
from typing import Any

from aiohttp import web
from aiohttp.test_utils import RawTestServer

import hitl
from bot.process import run_until_signalled
from bot.sandbox import Sandbox
from bot.server import running
from bot.settings import Settings
from bot.slack.manifest import SCOPES
from engine.config import Config
from storage import tokens
from storage.database import Database

_CALLERS = 20
_ROUNDS: dict[str, tuple[int, dict[str, Any]]] = {
    "1,000 requests": (1000, {"run": 1}),
    "1 request, 3.9 MB of metadata in one string": (1, {"log": "x" * 3_900_000}),
    "1 request, 3 MB of metadata in 150,000 objects": (1, {str(n): {"n": n} for n in range(150_000)}),
}


async def _time(client: hitl.AsyncClient, arrived: asyncio.Queue[bytes]) -> None:
    async def ask(turns: range, metadata: dict[str, Any]) -> None:
        for _ in turns:
            await client.create("Deploy?", metadata=metadata)

    for name, (count, metadata) in _ROUNDS.items():
        began = time.perf_counter()
        await asyncio.gather(*(ask(range(first, count, _CALLERS), metadata) for first in range(_CALLERS)))
        for _ in range(count):
            await arrived.get()
        print(f"| {name} | {time.perf_counter() - began:.2f} |")


async def _measure(database_url: str) -> None:
    arrived = asyncio.Queue[bytes]()

    async def receive(request: web.BaseRequest) -> web.Response:
        arrived.put_nowait(await request.content.read())
        return web.Response(status=204)

    os.environ["BENCH_SECRET"] = "whsec_" + base64.b64encode(os.urandom(32)).decode()
    with Database(database_url).session(writes=True) as session:
        token = tokens.create(session, "bench", time.time())
    slack = Sandbox(scopes=list(SCOPES))
    slack.add_user("U0ANA", "Ana")
    slack.add_channel("C0BENCH", "bench", members=["U0ANA"])
    await slack.start()
    settings = Settings.model_construct(
        slack_bot_token=slack.bot_token,
        slack_app_token=slack.app_token,
        hitl_slack_api_url=slack.api_url,
        hitl_database_url=database_url,
        hitl_port=0,
    )
    async with RawTestServer(receive) as receiver:
        hook = {"webhook": str(receiver.make_url("/")), "secret_env": "BENCH_SECRET"}
        policy = {"channel": "C0BENCH", "approvers": "U0ANA", "notify": hook}
        # Each request ends at once, so Slack's limits play no part.
        config = Config.model_validate({"enabled": False, "policies": {"default": policy}})
        async with running(settings, config) as server, hitl.AsyncClient(server.url, token) as client:
            await _time(client, arrived)
    await slack.stop()


logging.disable(logging.WARNING)  # Every approval would warn of `enabled: false`.
with TemporaryDirectory(prefix=".bench-", dir=".") as folder:
    run_until_signalled(_measure(f"sqlite:///{folder}/hitl.db"))

"""Receives the servers' webhooks, and fails some of them once."""

import base64
import secrets
from collections import defaultdict

from aiohttp import web

import hitl
from hitl.webhooks import verify_webhook

_FAIL_EVERY = 25


class WebhookReceiver:
    def __init__(self) -> None:
        self.secret = "whsec_" + base64.b64encode(secrets.token_bytes(32)).decode()
        self.url = ""
        # By request: the status in each webhook that was accepted.
        self.statuses: defaultdict[str, list[str]] = defaultdict(list)
        self.unverified: list[str] = []
        self.failures = 0
        self._seen: set[str] = set()
        app = web.Application()
        app.router.add_post("/", self._receive)
        self._runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.01)

    async def start(self) -> None:
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0).start()
        self.url = f"http://127.0.0.1:{self._runner.addresses[0][1]}/"

    async def stop(self) -> None:
        await self._runner.cleanup()

    async def _receive(self, request: web.Request) -> web.Response:
        try:
            data = verify_webhook(await request.read(), request.headers, self.secret)["data"]
        except hitl.BadWebhook as error:
            self.unverified.append(str(error))
            return web.Response(status=400)
        if data["id"] not in self._seen:
            self._seen.add(data["id"])
            if len(self._seen) % _FAIL_EVERY == 0:
                self.failures += 1
                return web.Response(status=500)
        self.statuses[data["id"]].append(data["status"])
        return web.Response()

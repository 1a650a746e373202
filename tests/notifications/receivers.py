"""A webhook receiver on loopback."""

import base64
from dataclasses import dataclass

from aiohttp import web
from aiohttp.test_utils import RawTestServer

import hitl

SECRET = "whsec_" + base64.b64encode(b"\xfb\xff" * 16).decode()
OTHER_SECRET = "whsec_" + base64.b64encode(b"another secret of 24 bytes").decode()
SECRET_PATH = "/hooks/s3cr3t-in-the-url"


@dataclass
class Call:
    body: bytes
    headers: dict

    @property
    def event(self):
        return hitl.verify_webhook(self.body, self.headers, SECRET)


class Receiver:
    def __init__(self):
        self.calls = []
        self.status, self.headers = 204, {}
        # While it is an unset event, calls hang.
        self.gate = None
        self._server = RawTestServer(self._handle)

    async def __aenter__(self):
        await self._server.start_server()
        self.url = str(self._server.make_url(SECRET_PATH))
        return self

    async def __aexit__(self, *_):
        await self._server.close()

    def hook(self, *events):
        return {"webhook": self.url, "secret_env": "HOOK_SECRET", **({"events": events} if events else {})}

    def told(self, *fields):
        events = [call.event for call in self.calls]
        return [(event["type"], *(event["data"][name] for name in fields)) for event in events]

    async def _handle(self, request):
        self.calls.append(Call(await request.content.read(), dict(request.headers)))
        if self.gate:
            await self.gate.wait()
        return web.Response(status=self.status, headers=self.headers)

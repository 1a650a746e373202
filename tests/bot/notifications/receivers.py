"""A webhook receiver and a mail server, on loopback."""

import asyncio
import base64
import email.policy
import ssl
from dataclasses import dataclass

from aiohttp import web
from aiohttp.test_utils import RawTestServer
from aiosmtpd.smtp import SMTP, AuthResult

import hitl
from storage.outbox import dead_letters

SECRET = "whsec_" + base64.b64encode(b"\xfb\xff" * 16).decode()
OTHER_SECRET = "whsec_" + base64.b64encode(b"another secret of 24 bytes").decode()
SECRET_PATH = "/hooks/s3cr3t-in-the-url"
PASSWORD = "pässword #1"
TOKEN = "ghp_" + "a1" * 18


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


class MailServer:
    """aiosmtpd, with a certificate from `authority`. It takes only the user `hitl` with PASSWORD."""

    def __init__(self, authority, tls="starttls", name="127.0.0.1"):
        self.tls, self.letters, self.sign_ins = tls, [], []
        # What an address is answered, in place of 250.
        self.answers = {}
        self._context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        authority.issue_cert(name).configure_cert(self._context)

    async def __aenter__(self):
        def protocol():
            return SMTP(
                self,
                hostname="mail.test",
                tls_context=self._context if self.tls == "starttls" else None,
                authenticator=self._sign_in,
                auth_require_tls=False,
            )

        implicit = self._context if self.tls == "implicit" else None
        self._server = await asyncio.get_running_loop().create_server(protocol, "127.0.0.1", 0, ssl=implicit)
        self.port = self._server.sockets[0].getsockname()[1]
        return self

    async def __aexit__(self, *_):
        self._server.close()

    def _sign_in(self, server, session, envelope, mechanism, given):
        self.sign_ins.append(given.login)
        return AuthResult(success=given == (b"hitl", PASSWORD.encode()), handled=False, auth_data=given)

    async def handle_RCPT(self, server, session, envelope, address, options):
        if address not in self.answers:
            envelope.rcpt_tos.append(address)
        return self.answers.get(address, "250 OK")

    async def handle_DATA(self, server, session, envelope):
        letter = email.message_from_bytes(
            envelope.content.replace(b"\r\n", b"\n"), policy=email.policy.default
        )
        letter.recipients, letter.encrypted = envelope.rcpt_tos, server.transport.get_extra_info("ssl_object")
        self.letters.append(letter)
        return "250 OK"


def failures(world):
    with world.database.session() as session:
        return dead_letters.newest(session, 1000)

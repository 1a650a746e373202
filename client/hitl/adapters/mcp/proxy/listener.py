"""Serves the proxy over streamable HTTP, behind a token."""

import hmac
import socket
import sys

import uvicorn
from mcp.server.transport_security import TransportSecuritySettings
from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from hitl.adapters.mcp.proxy.options import Listen
from hitl.adapters.mcp.proxy.server import ProxyServer
from hitl.errors import Refused
from hitl.shared.constants import Code

_LOOPBACK = ("127.0.0.1", "localhost", "[::1]")
_EVERY_ADDRESS = ("0.0.0.0", "::")
_SHUTDOWN_SECONDS = 2


def bind(listen: Listen) -> socket.socket:
    family = socket.AF_INET6 if ":" in listen.host else socket.AF_INET
    try:
        listening = socket.create_server((listen.host, listen.port), family=family)
    except OSError as error:
        raise Refused(
            Code.INVALID, f"cannot listen on {listen.host}:{listen.port}: {error.strerror}"
        ) from None
    # asyncio sets this only on sockets that it made. Without it, each streamed answer can wait 40 ms.
    listening.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listening


async def serve_http(server: ProxyServer, listen: Listen, listening: socket.socket) -> None:
    host = f"[{listen.host}]" if ":" in listen.host else listen.host
    names = (*_LOOPBACK, host, *listen.allowed_hosts)
    # No origin is allowed, so no web page can call it.
    security = TransportSecuritySettings(
        allowed_hosts=[each for name in names for each in (name, f"{name}:*")],
        validate_host=bool(listen.allowed_hosts) or listen.host not in _EVERY_ADDRESS,
    )
    app = _behind_token(server.streamable_http_app(transport_security=security), listen.token)
    config = uvicorn.Config(
        app, interface="asgi3", ws="none", log_level="warning", timeout_graceful_shutdown=_SHUTDOWN_SECONDS
    )
    # One write, so that what the upstream prints cannot land inside the line.
    sys.stderr.write(f"hitl: serving http://{host}:{listening.getsockname()[1]}/mcp\n")
    await uvicorn.Server(config).serve([listening])


def _behind_token(app: ASGIApp, token: str) -> ASGIApp:
    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan" or _carries(Headers(scope=scope), token):
            await app(scope, receive, send)
        else:
            advice = "send the proxy's token as Authorization: Bearer TOKEN"
            await PlainTextResponse(advice, 401, {"WWW-Authenticate": "Bearer"})(scope, receive, send)

    return guarded


def _carries(headers: Headers, token: str) -> bool:
    scheme, _, given = headers.get("authorization", "").partition(" ")
    return hmac.compare_digest(given.encode(), token.encode()) and scheme.lower() == "bearer"

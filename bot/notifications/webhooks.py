"""Signing and posting webhooks. A URL may hold a secret, so no library's error is passed on as it is."""

import io
import os
from datetime import UTC, datetime
from functools import cache

import aiohttp
from standardwebhooks import Webhook

import hitl
from bot.config.settings import ENV_FILE, variable
from bot.errors import OperatorError
from bot.notifications.retry import NotificationError
from engine.config.notify import Destination
from hitl.webhooks import keys_in

TIMEOUT_SECONDS = 15
_GONE = 410


def signers_of(name: str) -> list[Webhook]:
    if not (secrets := variable(name)):
        raise OperatorError(f"{name}, a webhook's secret, is not set in the environment or in {ENV_FILE}")
    try:
        return [Webhook(key) for key in keys_in(secrets)]
    except ValueError as error:
        raise OperatorError(f"{name}, a webhook's secret, {error}") from None


class Webhooks:
    def __init__(self) -> None:
        self._signers_of = cache(signers_of)
        self._session = aiohttp.ClientSession(
            # The outbox already limits connections per lane. A shared limit would let dead receivers starve
            # the others.
            connector=aiohttp.TCPConnector(limit=0),
            cookie_jar=aiohttp.DummyCookieJar(),
            headers={"User-Agent": f"hitl/{hitl.__version__}", "Content-Type": "application/json"},
        )

    def forget_secrets(self) -> None:
        self._signers_of.cache_clear()

    async def close(self) -> None:
        await self._session.close()

    async def post(self, destination: Destination, id: str, body: bytes) -> None:
        now = datetime.now(UTC)  # The receiver compares it with its own clock.
        signatures = [each.sign(id, now, body) for each in self._signers_of(destination.secret_env)]
        headers = {
            "webhook-id": id,
            "webhook-timestamp": str(int(now.timestamp())),
            "webhook-signature": " ".join(signatures),
        }
        try:
            async with self._session.post(
                destination.webhook,
                data=io.BytesIO(body),
                headers=headers,
                allow_redirects=False,
                timeout=aiohttp.ClientTimeout(total=TIMEOUT_SECONDS),
            ) as response:
                status, wait = response.status, response.headers.get("Retry-After", "")
        except (aiohttp.ClientError, OSError, ValueError) as error:
            raise NotificationError(_cause(error)) from None
        if not 200 <= status < 300:
            note = "; redirects are not followed" if 300 <= status < 400 else ""
            raise NotificationError(
                f"the receiver answered {status}{note}",
                permanent=status == _GONE,
                wait=float(wait) if wait.isdecimal() else 0,
            )


def _cause(error: Exception) -> str:
    match error:
        case TimeoutError():
            return f"no answer within {TIMEOUT_SECONDS} s"
        case aiohttp.ClientConnectorCertificateError():
            return "the receiver's certificate is not trusted, or is for another name"
        case aiohttp.ClientSSLError():
            return "TLS could not be set up with the receiver"
        case aiohttp.ClientConnectorDNSError():
            return "the receiver's host name could not be looked up"
        case aiohttp.ServerDisconnectedError():
            return "the receiver hung up without answering"
        case OSError(errno=int(number)):
            return f"cannot reach the receiver: {os.strerror(number)}"
    return f"cannot reach the receiver: {type(error).__name__}"

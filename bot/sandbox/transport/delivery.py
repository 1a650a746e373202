"""Carries events, interactions and commands to the bot, over Socket Mode or by signed HTTP."""

import asyncio
import json
import time
from dataclasses import dataclass
from typing import Literal
from urllib.parse import urlencode

import aiohttp
from slack_sdk.signature import SignatureVerifier

from bot.sandbox.errors_and_limits import Json
from bot.sandbox.state.records import Ack
from bot.sandbox.state.workspace import Workspace
from bot.sandbox.transport.sockets import Sockets

Kind = Literal["events_api", "interactive", "slash_commands"]


@dataclass(frozen=True)
class Retry:
    number: int
    reason: str


@dataclass(frozen=True)
class Attempt:
    ack: Ack
    retry_reason: str | None = None


class Declined(Exception):
    def __init__(self, *, wants_retry: bool) -> None:
        self.wants_retry = wants_retry


class Delivery:
    def __init__(self, workspace: Workspace, sockets: Sockets) -> None:
        self._workspace = workspace
        self._sockets = sockets
        self._session: aiohttp.ClientSession | None = None
        self._retrying: set[asyncio.Task[None]] = set()

    async def close(self) -> None:
        for task in self._retrying:
            task.cancel()
        await asyncio.gather(*self._retrying, return_exceptions=True)
        if self._session:
            await self._session.close()
            self._session = None

    async def once(self, kind: Kind, payload: Json, retry: Retry | None = None) -> Ack:
        return (await self._attempt(kind, payload, retry)).ack

    def with_retries(self, event: Json) -> asyncio.Future[Ack]:
        """Start delivering an event. The result is that of the first attempt."""
        first: asyncio.Future[Ack] = asyncio.get_running_loop().create_future()
        task = asyncio.create_task(self._deliver_with_retries(event, first))
        self._retrying.add(task)
        task.add_done_callback(self._retrying.discard)
        task.add_done_callback(lambda _: first.cancel())
        return first

    async def _deliver_with_retries(self, event: Json, first: asyncio.Future[Ack]) -> None:
        delays = self._workspace.retry_delays
        attempt = await self._attempt("events_api", event, None)
        if not first.done():
            first.set_result(attempt.ack)
        for number, delay in enumerate(delays, start=1):
            if attempt.retry_reason is None:
                return
            await asyncio.sleep(delay)
            attempt = await self._attempt("events_api", event, Retry(number, attempt.retry_reason))

    async def _attempt(self, kind: Kind, payload: Json, retry: Retry | None) -> Attempt:
        started = time.perf_counter()
        try:
            async with asyncio.timeout(self._workspace.ack_timeout):
                if url := self._workspace.request_url:
                    answer = await self._post(url, kind, payload, retry)
                else:
                    answer = await self._sockets.exchange(_envelope(kind, payload, retry))
        except TimeoutError:
            reason: str | None = "http_timeout"
        except (ConnectionError, aiohttp.ClientError):
            reason = "connection_failed"
        except Declined as declined:
            reason = "http_error" if declined.wants_retry else None
        else:
            return Attempt(Ack(True, answer, time.perf_counter() - started))
        return Attempt(Ack(False, None, time.perf_counter() - started), reason)

    async def _post(self, url: str, kind: Kind, payload: Json, retry: Retry | None) -> Json | None:
        if kind == "events_api":
            body, content_type = json.dumps(payload), "application/json"
        else:
            form = {"payload": json.dumps(payload)} if kind == "interactive" else payload
            body, content_type = urlencode(form), "application/x-www-form-urlencoded"
        # The real time, not the injected one: Bolt compares it with the system's clock.
        timestamp = str(int(time.time()))
        signer = SignatureVerifier(self._workspace.signing_secret)
        headers = {
            "Content-Type": content_type,
            "X-Slack-Request-Timestamp": timestamp,
            "X-Slack-Signature": signer.generate_signature(timestamp=timestamp, body=body) or "",
        }
        if retry:
            headers |= {"X-Slack-Retry-Num": str(retry.number), "X-Slack-Retry-Reason": retry.reason}
        self._session = self._session or aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0))
        async with self._session.post(url, data=body, headers=headers, allow_redirects=False) as response:
            text = await response.text(errors="replace")
        if not 200 <= response.status < 300:
            raise Declined(wants_retry=response.headers.get("X-Slack-No-Retry") != "1")
        return _read_answer(text, response.content_type)


def _read_answer(text: str, content_type: str) -> Json | None:
    if not text:
        return None
    try:
        answer = json.loads(text) if content_type == "application/json" else None
    except ValueError:
        answer = None
    return answer if isinstance(answer, dict) else {"text": text}


def _envelope(kind: Kind, payload: Json, retry: Retry | None) -> Json:
    answerable = kind == "slash_commands" or payload["type"] == "view_submission"
    envelope = {"type": kind, "payload": payload, "accepts_response_payload": answerable}
    if kind == "events_api":
        envelope |= {
            "retry_attempt": retry.number if retry else 0,
            "retry_reason": "timeout" if retry else "",
        }
    return envelope

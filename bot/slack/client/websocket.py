"""One Socket Mode connection.

The SDK's client closes a socket before it opens the next, so each refresh would lose what is sent between.
"""

import asyncio
import json
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Self

import aiohttp
from slack_sdk.socket_mode.request import SocketModeRequest

from bot.runtime.background import Background, wait_for
from bot.slack.client.web_api import SlackApi, SlackError

_PING_SECONDS = 5
_PONG_SECONDS = 3
_HELLO_SECONDS = 10
_CLOSE_SECONDS = 2
_NORMAL_CLOSURE = (1000).to_bytes(2)


class TooManySockets(SlackError):
    def __init__(self) -> None:
        super().__init__("socket", "too_many_websockets")


class Socket:
    def __init__(self, websocket: aiohttp.ClientWebSocketResponse, count: int) -> None:
        self._websocket = websocket
        self._tasks = Background()
        self._pongs: dict[bytes, asyncio.Event] = {}
        self._is_closing = False
        self._closed = asyncio.Event()
        # How many sockets the app had when this one opened, itself included.
        self.count = count
        self.heard_at = time.time()
        # Whether Slack can be relied on to send over it.
        self.is_open = True
        self.needs_replacing = asyncio.Event()

    @classmethod
    async def open(cls, slack_api: SlackApi) -> Self:
        """Returns once Slack has sent its greeting. Whatever follows that waits for `listen`."""
        try:
            websocket = await slack_api.open_socket()
            try:
                hello = await websocket.receive_json(timeout=_HELLO_SECONDS)
                if hello.get("reason") == "too_many_websockets":
                    raise TooManySockets
                if hello.get("type") != "hello":
                    raise SlackError("socket", str(hello.get("reason", "no_greeting")))
                return cls(websocket, int(hello["num_connections"]))
            except BaseException:
                await _hang_up(websocket)
                raise
        except (aiohttp.ClientError, ConnectionError, TimeoutError, KeyError, TypeError, ValueError):
            raise SlackError("socket", "no_answer") from None

    def listen(self, on_envelope: Callable[["Socket", SocketModeRequest], None]) -> None:
        self._tasks.spawn(self._receive(on_envelope))
        self._tasks.spawn(self._keep_pinging())

    async def send(self, message: str) -> bool:
        # What follows our closing frame would be sent without an error, and never read.
        if self._is_closing:
            return False
        try:
            await self._websocket.send_str(message)
        except ConnectionError:
            return False
        return True

    async def answers_ping(self, seconds: float = _PONG_SECONDS) -> bool:
        """A socket can be dead without being closed."""
        sent, name = time.time(), str(time.perf_counter_ns()).encode()
        pong = self._pongs[name] = asyncio.Event()
        try:
            await self._websocket.ping(name)
            if await wait_for(pong, seconds) and self.is_open:
                self.heard_at = sent
                return True
        except ConnectionError:
            pass
        finally:
            del self._pongs[name]
        return False

    async def close(self) -> None:
        self._is_closing = True
        self._end()
        try:
            # Closing outright would throw away a click that is already on its way.
            with suppress(ConnectionError):
                await self._websocket.send_frame(_NORMAL_CLOSURE, aiohttp.WSMsgType.CLOSE)
                await wait_for(self._closed, _CLOSE_SECONDS)
        finally:
            await self._tasks.stop()
            await _hang_up(self._websocket)

    async def _receive(self, on_envelope: Callable[["Socket", SocketModeRequest], None]) -> None:
        try:
            async for frame in self._websocket:
                if frame.type == aiohttp.WSMsgType.PING:
                    with suppress(ConnectionError):
                        await self._websocket.pong(frame.data)
                elif frame.type == aiohttp.WSMsgType.PONG and (pong := self._pongs.get(bytes(frame.data))):
                    pong.set()
                elif frame.type == aiohttp.WSMsgType.TEXT and frame.data.startswith("{"):
                    message = json.loads(frame.data)
                    if request := SocketModeRequest.from_dict(message):
                        on_envelope(self, request)
                    elif message.get("type") == "disconnect" and message.get("reason") == "warning":
                        self.needs_replacing.set()
                    elif message.get("type") == "disconnect":
                        self._end()
        finally:
            self._end()
            self._closed.set()

    async def _keep_pinging(self) -> None:
        while True:
            await asyncio.sleep(_PING_SECONDS)
            # One late pong may only mean that this process was busy.
            if not (await self.answers_ping() or await self.answers_ping()):
                return self._end()

    def _end(self) -> None:
        self.is_open = False
        self.needs_replacing.set()
        for pong in self._pongs.values():
            pong.set()


async def _hang_up(websocket: aiohttp.ClientWebSocketResponse) -> None:
    with suppress(TimeoutError):
        async with asyncio.timeout(0.1):
            await websocket.close()

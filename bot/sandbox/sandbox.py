"""Puts the stand-in together and serves it."""

import time
from collections.abc import Callable, Iterable

from aiohttp import web

from bot.sandbox.methods import method_table
from bot.sandbox.methods.files import Files
from bot.sandbox.page import Page, only_from_this_machine
from bot.sandbox.state.workspace import Workspace
from bot.sandbox.transport.delivery import Delivery
from bot.sandbox.transport.events import Events
from bot.sandbox.transport.faults import Faults
from bot.sandbox.transport.publisher import Publisher
from bot.sandbox.transport.responses import Responses
from bot.sandbox.transport.sockets import Sockets
from bot.sandbox.transport.throttle import Throttle
from bot.sandbox.transport.web_api import WebApi
from bot.sandbox.user.administration import Administration
from bot.sandbox.user.interactions import Interactions
from bot.sandbox.user.messages import Messaging

# Oversized payloads should meet Slack's error codes, not aiohttp's.
MAX_REQUEST_BYTES = 16 * 1024 * 1024


class Sandbox(Workspace):
    """A Slack workspace with one app installed, which has been granted `scopes`.

    `now` drives timestamps, expiry, throttling and the redraw delay. Acknowledgement timeouts, retry
    delays and latency are in real seconds.
    """

    def __init__(
        self,
        scopes: Iterable[str],
        now: Callable[[], float] = time.time,
        throttle: bool = False,
        command: str = "/hitl",
    ) -> None:
        super().__init__(scopes, now, command)
        self._runner: web.AppRunner | None = None
        self._sockets = Sockets(self)
        self._delivery = Delivery(self, self._sockets)
        events = Events(self, self._delivery)
        publisher = Publisher(self, self._delivery, events)
        responses = Responses(self, publisher)
        faults = Faults()
        self._files = Files(self, publisher)
        methods = method_table(self, publisher, self._sockets, self._files)
        self._api = WebApi(self, methods, responses, self._files, faults, Throttle(now) if throttle else None)
        messaging = Messaging(self, publisher, self._delivery, responses)
        interactions = Interactions(self, self._delivery, responses)
        self._page = Page(self, messaging, interactions, events, self._sockets)

        self.say = messaging.say
        self.edit = messaging.edit
        self.delete = messaging.delete
        self.redeliver = messaging.redeliver
        self.command = messaging.command

        self.open_home = events.open_home
        self.click = interactions.click
        self.position_of = interactions.position_of
        self.tap = interactions.tap
        self.choose = interactions.choose
        self.submit = interactions.submit
        self.close_modal = interactions.close_modal

        self.file_content = self._files.content_of

        self.admin = Administration(self, self._delivery, events)

        self.fail = faults.fail
        self.heal = faults.heal
        self.drop_sockets = self._sockets.drop
        self.refresh_sockets = self._sockets.refresh
        self.abandon_sockets = self._sockets.abandon
        self.add_dead_socket = self._sockets.add_dead
        self.expire_dead_sockets = self._sockets.expire_dead

    @property
    def connections(self) -> int:
        return len(self._sockets)

    @property
    def dead_sockets(self) -> int:
        return self._sockets.count_dead()

    async def start(self, port: int = 0) -> None:
        app = web.Application(middlewares=[only_from_this_machine], client_max_size=MAX_REQUEST_BYTES)
        app.router.add_get("/api/{method}", self._api.serve_method)
        app.router.add_post("/api/{method}", self._api.serve_method)
        app.router.add_post("/respond/{key}", self._api.serve_response_url)
        app.router.add_post("/upload/{id}", self._api.serve_upload_url)
        app.router.add_get("/files/{id}", self._files.serve)
        app.router.add_get("/link", self._sockets.serve)
        app.add_routes(self._page.routes())
        # Streams and delayed answers never finish by themselves, so stopping does not wait for them.
        runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.01)
        await runner.setup()
        try:
            await web.TCPSite(runner, "127.0.0.1", port, backlog=1024).start()
        except OSError:
            await runner.cleanup()
            raise
        self._runner = runner
        self.port = runner.addresses[0][1]

    async def stop(self) -> None:
        """Stop serving. The workspace is kept, so starting again on the same port ends an outage."""
        await self._sockets.drop()
        if self._runner:
            await self._runner.cleanup()
            self._runner = None
        await self._delivery.close()

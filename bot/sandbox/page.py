"""Serves the browser page: its files, a stream of what one person sees, and what they do."""

import asyncio
import json
from contextlib import suppress
from pathlib import Path
from typing import Literal

from aiohttp import web
from aiohttp.typedefs import Handler
from pydantic import BaseModel

from bot.sandbox.errors_and_limits import Impossible
from bot.sandbox.page_state import channels_of, people, snapshot
from bot.sandbox.state.directory import User
from bot.sandbox.state.records import Ack, Message, View
from bot.sandbox.state.workspace import Workspace
from bot.sandbox.transport.events import Events
from bot.sandbox.transport.sockets import Sockets
from bot.sandbox.user.input_values import Value
from bot.sandbox.user.interactions import Interactions
from bot.sandbox.user.messages import Messaging

STATIC = Path(__file__).with_name("static")
LOOPBACK_HOSTS = ("127.0.0.1", "localhost", "::1")
PAGE_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; frame-ancestors 'none'",
    "Cache-Control": "no-cache",
}
# After a change the stream waits SETTLE_SECONDS, so that a burst is sent once. It also polls every
# RECHECK_SECONDS, because people, channels and tips can change without a notification.
SETTLE_SECONDS = 0.02
RECHECK_SECONDS = 0.5


class Action(BaseModel):
    kind: Literal["type", "edit", "delete", "use", "submit", "close", "open_home"]
    user: str
    channel: str = ""
    text: str = ""
    thread_ts: str | None = None
    ts: str | None = None
    view: str | None = None
    updates: int = 0
    block_id: str = ""
    action_id: str = ""
    values: dict[str, Value] = {}


@web.middleware
async def only_from_this_machine(request: web.Request, handler: Handler) -> web.StreamResponse:
    """Refuses other sites, even through DNS rebinding: whoever reaches the page can approve as anyone."""
    if request.url.host not in LOOPBACK_HOSTS:
        raise web.HTTPForbidden(text="The stand-in answers only at 127.0.0.1 or localhost")
    if request.headers.get("Origin") not in (None, f"http://{request.host}"):
        raise web.HTTPForbidden(text="The stand-in takes no requests from other sites")
    return await handler(request)


class Page:
    def __init__(
        self,
        workspace: Workspace,
        messaging: Messaging,
        interactions: Interactions,
        events: Events,
        sockets: Sockets,
    ) -> None:
        self._workspace = workspace
        self._messaging = messaging
        self._interactions = interactions
        self._events = events
        self._sockets = sockets

    def routes(self) -> list[web.AbstractRouteDef]:
        return [
            web.get("/", self._serve_page),
            web.get(r"/archives/{channel}/{message:p\d+}", self._serve_page),
            web.get("/page/state", self._stream_state, allow_head=False),
            web.post("/page/actions", self._serve_action),
            web.post("/page/shortcut", self._follow_shortcut),
            web.static("/static", STATIC),
        ]

    async def _serve_page(self, _: web.Request) -> web.FileResponse:
        return web.FileResponse(STATIC / "index.html", headers=PAGE_HEADERS)

    async def _stream_state(self, request: web.Request) -> web.StreamResponse:
        stream = web.StreamResponse(
            headers={"Content-Type": "text/event-stream", "Cache-Control": "no-store"}
        )
        await stream.prepare(request)
        sent = None
        with suppress(ConnectionError):
            while request.transport and not request.transport.is_closing():
                state = self._state_for(request.query.get("as", ""))
                if state == sent:
                    await self._workspace.next_change(RECHECK_SECONDS)
                    await asyncio.sleep(SETTLE_SECONDS)
                else:
                    await stream.write(f"data: {state}\n\n".encode())
                    sent = state
        return stream

    def _state_for(self, user_id: str) -> str:
        everyone = people(self._workspace)
        user = everyone.get(user_id) or next(iter(everyone.values()), None)
        connected = bool(self._workspace.request_url or len(self._sockets))
        return json.dumps(user and snapshot(self._workspace, user, bot_connected=connected))

    async def _serve_action(self, request: web.Request) -> web.Response:
        if request.content_type != "application/json":
            raise web.HTTPUnsupportedMediaType
        try:
            action = Action.model_validate_json(await request.read())
            ack = await self._perform(people(self._workspace)[action.user], action)
        except Impossible as impossible:
            return web.json_response({"error": str(impossible)}, status=409)
        except (LookupError, ValueError) as error:
            return web.json_response(
                {"error": f"That is not something this page offers: {error}"}, status=400
            )
        if not ack.ok:
            return web.json_response({"error": "The app did not respond. Please try again."}, status=504)
        return web.json_response({})

    async def _follow_shortcut(self, request: web.Request) -> web.Response:
        """Types the command as the person, and opens the link that the app answers with."""
        workspace = self._workspace
        user = people(workspace).get(str((await request.post()).get("user")))
        if user is None or workspace.shortcut is None:
            raise web.HTTPNotFound
        earlier = len(workspace.ephemerals(user.id))
        await self._messaging.command(
            user.id, next(iter(channels_of(workspace, user))), workspace.shortcut[1]
        )
        for message in workspace.ephemerals(user.id)[earlier:]:
            for block in message.blocks:
                for element in block.get("elements", ()):
                    if "url" in element:
                        raise web.HTTPSeeOther(element["url"])
        raise web.HTTPBadGateway(text="The app did not answer with a link. Please try again.")

    async def _perform(self, user: User, action: Action) -> Ack:
        match action.kind:
            case "type":
                return await self._type(user, action)
            case "edit" | "delete":
                await self._change_own_message(user, action)
                return Ack(ok=True)
            case "use":
                stored = self._view(user, action) if action.view else self._message(user, action)
                surface = self._workspace.on_screen(stored)
                # Otherwise the bot would be told of a click on something that the person never saw.
                last_change = surface.last_change if isinstance(surface, View) else surface.updates
                if not last_change <= action.updates <= surface.updates:
                    raise Impossible("That changed just as you clicked. Have another look.")
                return await self._interactions.act(
                    user.id, surface, action.block_id, action.action_id, action.values
                )
            case "submit":
                self._modal(user, action)
                return await self._interactions.submit(user.id, values=action.values)
            case "close":
                self._modal(user, action)
                return await self._interactions.close_modal(user.id)
            case "open_home":
                return await self._events.open_home(user.id)

    async def _type(self, user: User, action: Action) -> Ack:
        if action.channel not in channels_of(self._workspace, user):
            raise LookupError(action.channel)
        if not action.text.strip():
            raise Impossible("There is nothing to send.")
        first_word, *rest = action.text.split(maxsplit=1)
        # Two slashes, or a path, start an ordinary message.
        if not first_word.startswith("/") or "/" in first_word[1:]:
            await self._messaging.say(user.id, action.channel, action.text, action.thread_ts)
            # The message is posted whether or not the bot heard it.
            return Ack(ok=True)
        if first_word != self._workspace.command_name or user.external:
            raise Impossible(f"{first_word} is not a valid command.")
        if action.thread_ts:
            raise Impossible(f"{first_word} is not supported in threads.")
        return await self._messaging.command(user.id, action.channel, "".join(rest))

    async def _change_own_message(self, user: User, action: Action) -> None:
        message = self._message(user, action)
        if message.user != user.id:
            raise Impossible("You can change only your own messages.")
        if action.kind == "delete":
            await self._messaging.delete(message)
        elif action.text.strip():
            await self._messaging.edit(message, action.text)
        else:
            raise Impossible("There is nothing to save. Delete the message instead.")

    def _message(self, user: User, action: Action) -> Message:
        timeline = self._workspace.timeline
        channel = channels_of(self._workspace, user)[action.channel]
        message = timeline.find(channel.id, action.ts) or timeline.ephemerals_by_user[user.id].get(
            action.ts or ""
        )
        if message is None:
            raise Impossible("That message has been deleted.")
        return message

    def _view(self, user: User, action: Action) -> View:
        home = self._workspace.home(user.id)
        return home if home and home.id == action.view else self._modal(user, action)

    def _modal(self, user: User, action: Action) -> View:
        modal = self._workspace.modal(user.id)
        if modal is None or modal.id != action.view:
            raise Impossible("That dialog has been closed.")
        return modal

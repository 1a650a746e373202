"""A scripted Bolt app and shorthand for Block Kit, for testing the stand-in itself."""

import re
from contextlib import asynccontextmanager

import pytest
from aiohttp import web
from slack_bolt.adapter.aiohttp import to_aiohttp_response, to_bolt_request
from slack_bolt.adapter.socket_mode.aiohttp import AsyncSocketModeHandler
from slack_bolt.async_app import AsyncApp
from slack_bolt.authorization import AuthorizeResult
from slack_sdk.errors import SlackApiError

SCOPES = [
    "chat:write",
    "commands",
    "im:write",
    "channels:history",
    "groups:history",
    "im:history",
    "channels:read",
    "groups:read",
    "users:read",
    "users:read.email",
    "usergroups:read",
]


class Clock:
    def __init__(self):
        self.time = 1_800_000_000.0

    def __call__(self):
        return self.time


class ScriptedBot:
    """Records what Bolt hands it, and acknowledges with `answer`, or fails while `broken`."""

    def __init__(self, slack, api):
        self.slack = slack
        self.api = api
        self.interactions = []
        self.events = []
        self.retry_numbers = []
        self.answer = {}
        self.broken = False

        async def authorize():
            return AuthorizeResult(enterprise_id=None, team_id=slack.team_id, bot_token=slack.bot_token)

        self.app = AsyncApp(
            # Without a name, Bolt makes one by reading the source of the whole call stack, which is slow.
            name="scripted",
            client=api,
            signing_secret=slack.signing_secret,
            authorize=authorize,
            process_before_response=True,
            ignoring_self_events_enabled=False,
        )
        anything = re.compile("")
        for register in (self.app.action, self.app.view, self.app.view_closed, self.app.command):
            register(anything)(self.on_interaction)
        for event in ("message", "app_home_opened"):
            self.app.event(event)(self.on_event)

    async def on_interaction(self, ack, body):
        self.interactions.append(body)
        if self.broken:
            raise RuntimeError("broken")
        await ack(**self.answer)

    async def on_event(self, event, request):
        self.events.append(event)
        self.retry_numbers.append(int(request.headers.get("x-slack-retry-num", ["0"])[0]))
        if self.broken:
            raise RuntimeError("broken")

    @asynccontextmanager
    async def over_socket(self):
        handler = AsyncSocketModeHandler(self.app, self.slack.app_token, ping_interval=0.2)
        await handler.connect_async()
        try:
            await self.slack.until(lambda: self.slack.connections)
            yield self
        finally:
            await handler.close_async()

    @asynccontextmanager
    async def over_http(self):
        async def receive(request):
            return await to_aiohttp_response(await self.app.async_dispatch(await to_bolt_request(request)))

        server = web.Application()
        server.router.add_post("/slack/events", receive)
        runner = web.AppRunner(server)
        await runner.setup()
        await web.TCPSite(runner, "127.0.0.1", 0).start()
        self.slack.request_url = f"http://127.0.0.1:{runner.addresses[0][1]}/slack/events"
        try:
            yield self
        finally:
            await runner.cleanup()


async def refusal(call):
    with pytest.raises(SlackApiError) as raised:
        await call
    return raised.value.response


async def error_of(call):
    return (await refusal(call))["error"]


async def post(slack, api, *blocks, text="fallback", **args):
    await api.chat_postMessage(channel="C0OPS", text=text, blocks=list(blocks), **args)
    return slack.messages("C0OPS")[-1]


async def open_modal(slack, bot, view):
    await slack.command("U0ANA", "C0OPS", "open")
    await bot.api.views_open(trigger_id=bot.interactions[-1]["trigger_id"], view=view)
    return slack.modal("U0ANA")


def plain(text):
    return {"type": "plain_text", "text": text}


def mrkdwn(text, **fields):
    return {"type": "mrkdwn", "text": text, **fields}


def section(text, **fields):
    return {"type": "section", "text": mrkdwn(text, **fields)}


def button(label, **fields):
    return {"type": "button", "text": plain(label), **fields}


def actions(*elements, **fields):
    return {"type": "actions", "elements": list(elements), **fields}


def rich(*leaves, kind="rich_text_section"):
    return {"type": "rich_text", "elements": [{"type": kind, "elements": list(leaves)}]}


def literal(text):
    return {"type": "text", "text": text}


def option(value):
    return {"text": plain(value.title()), "value": value}


def field(block_id, kind="plain_text_input", **fields):
    element = {"type": kind, "action_id": "entry", **fields}
    return {"type": "input", "block_id": block_id, "label": plain(block_id.title()), "element": element}


def home(*blocks, **fields):
    return {"type": "home", "blocks": list(blocks), **fields}


def modal(*blocks, title="Review", **fields):
    return {"type": "modal", "title": plain(title), "submit": plain("Send"), "blocks": list(blocks), **fields}

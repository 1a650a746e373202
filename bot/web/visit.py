"""One call from a browser: who it is from, and the page that answers it."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import jinja2
from aiohttp import web
from aiohttp.typedefs import Handler
from yarl import URL

from bot import signing_in
from bot.api.plumbing import refusal_response
from bot.service import Service
from bot.slack.directory import Directory
from bot.slack.inbox import Inbox
from bot.subjects import Subjects
from bot.web import words
from bot.web.assets import asset_url
from bot.web.cookies import Cookies, form_token
from engine.authority import Actor
from engine.forms import MOST_TEXT
from engine.transition import Refusal
from hitl.vocabulary import Code

HOME = "/dashboard"
# Sent by the script when it looks for changes.
POLL_HEADER = "X-Hitl-Poll"
_DONE = {
    "answered": "Your answer was recorded.",
    "edited": "Saved. That is not an approval, and earlier approvals no longer count.",
    "unchanged": "You changed nothing.",
    "steered": "Sent. The timeline will say when the task has picked it up.",
    "resent": "It will be sent again within ten seconds.",
    "left": "You have signed out.",
}


@dataclass(frozen=True)
class Site:
    service: Service
    subjects: Subjects
    directory: Directory
    inbox: Inbox


SITE = web.AppKey("site", Site)
FORM = web.RequestKey("form", dict[str, str])
_ACTOR = web.RequestKey("actor", Actor)


@cache
def _templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.filters |= words.FILTERS
    environment.globals |= {"asset": asset_url, "zip": zip}
    return environment


class Visit:
    def __init__(self, call: web.Request) -> None:
        self.call = call
        self.site = call.app[SITE]
        self.service = self.site.service
        self.cookies = Cookies(call, self.service.public_url)
        self.form: dict[str, str] = call.get(FORM, {})
        self.is_poll = POLL_HEADER in call.headers

    @property
    def actor(self) -> Actor:
        return self.call[_ACTOR]

    def number(self, name: str, default: int, most: int = 2**31 - 1) -> int:
        text = self.call.query.get(name) or self.form.get(name) or str(default)
        if not (text.isascii() and text.isdecimal() and len(text) < 20 and 0 < int(text) <= most):
            raise Refusal(Code.INVALID, f"{name}: must be a whole number from 1 to {most}")
        return int(text)

    def one_of(self, name: str, known: list[str]) -> str:
        """The first is the default."""
        if (given := self.call.query.get(name) or known[0]) not in known:
            raise Refusal(Code.INVALID, f"{name}: must be one of {', '.join(filter(None, known)) or 'none'}")
        return given

    def check_lengths(self) -> None:
        if long := dict.fromkeys(self._typed(MOST_TEXT), f"The limit is {MOST_TEXT:,} characters."):
            raise Refusal(Code.TOO_LARGE, f"a field takes at most {MOST_TEXT:,} characters", long)

    def done(self, what: str, path: str) -> web.Response:
        response = redirect(path)
        self.cookies.set(response, "done", what, seconds=30)
        return response

    async def page(self, name: str, status: int = 200, /, **values: Any) -> web.Response:
        done = "" if self.is_poll else self.cookies.get("done")
        people = words.People(self.site.directory)
        common = {
            "me": self.call.get(_ACTOR),
            "csrf": form_token(self.cookies.get("session")),
            "done": _DONE.get(done),
            "problem": None,
            "typed": list(self._typed().values()),
            "is_poll": self.is_poll,
            "now": self.service.clock(),
            "keeps_typed": False,
            "section": None,
            "link": self._link,
            "person": people.name,
            "said": people.html,
        }
        template = _templates().get_template(f"{name}.html")
        html = template.render(common | values)
        # Only drawing it shows whose names it needs.
        if await self.site.directory.names.learn(people.named):
            html = template.render(common | values)
        response = web.Response(text=html, status=status, content_type="text/html")
        if done:
            self.cookies.set(response, "done", "")
        return response

    def _typed(self, longer_than: int = 0) -> dict[str, str]:
        fields = self.form.items()
        return {name: text for name, text in fields if name.startswith("field") and len(text) > longer_than}

    def _link(self, **changes: object) -> str:
        """This page's address with other values in its query; None takes one out."""
        query = {name: str(value) for name, value in {**self.call.query, **changes}.items() if value}
        return str(URL.build(path=self.call.path, query=query))


def redirect(path: str) -> web.Response:
    return web.Response(status=303, headers={"Location": path})


def status_of(refusal: Refusal) -> int:
    return refusal_response(refusal).status


def signed_in(handler: Callable[[Visit], Awaitable[web.StreamResponse]]) -> Handler:
    async def handle(call: web.Request) -> web.StreamResponse:
        visit = Visit(call)
        secret = visit.cookies.get("session")
        actor = await signing_in.actor_of(visit.service, secret) if secret else None
        if actor is None or await visit.site.directory.names.has_left(actor.id):
            if call.method == "POST" or visit.is_poll:
                raise Refusal(Code.UNAUTHENTICATED, "you are no longer signed in, so nothing was recorded")
            return redirect(str(URL(signing_in.LOGIN_PATH).with_query(next=call.raw_path)))
        call[_ACTOR] = actor
        if call.method == "POST" and not visit.cookies.vouches_for("session", visit.form):
            raise Refusal(Code.FORBIDDEN, "that form is from another sign-in, so nothing was recorded")
        return await handler(visit)

    return handle

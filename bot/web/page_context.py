"""The context of one HTTP request to the dashboard: who is signed in, and rendering the page."""

import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any

import jinja2
from aiohttp import web
from aiohttp.typedefs import Handler
from yarl import URL

from blocks.viewmodel import status as status_text
from bot.api.middleware import refusal_response
from bot.runtime.clock import Clock
from bot.services import sign_in
from bot.services.absence.absence_service import AbsenceService
from bot.services.access import Access
from bot.services.attachments.downloads import Downloads
from bot.services.audit_service import AuditService
from bot.services.grant_service import GrantService
from bot.services.report.report_service import ReportService
from bot.services.requests.decision_service import DecisionService
from bot.services.requests.handover_service import HandoverService
from bot.services.requests.inbox import Inbox
from bot.services.requests.request_service import RequestService
from bot.services.requests.view_cache import ViewCache
from bot.services.shared.people import PATIENT_SECONDS, People
from bot.services.sign_in import SignIn
from bot.services.task_service import TaskService
from bot.web import request_layout, template_filters
from bot.web.assets import asset_url
from bot.web.audit_records import facts_of
from bot.web.cookies import Cookies
from bot.web.notices import Done, fixed_notice
from engine.content.forms import MAX_TEXT
from engine.errors import Refusal
from engine.permissions import Actor
from hitl.shared.constants import Code
from storage.db.store import Store

HOME = "/dashboard"
# live.js sends this header when it polls for changes.
POLL_HEADER = "X-Hitl-Poll"
# A list's query parameters. Detail pages pass them on, so that going back keeps the filters.
_LIST_FILTERS = ("view", "policy", "kind", "page", "after")
_DONE = re.compile(r"([a-z]+):(\d{1,4}):(\w+)", re.ASCII)


@dataclass(frozen=True)
class Site:
    """The services that pages use."""

    store: Store
    clock: Clock
    people: People
    public_url: Callable[[], str]
    access: Access
    audit: AuditService
    sign_in: SignIn
    request_service: RequestService
    task_service: TaskService
    decisions: DecisionService
    view_cache: ViewCache
    downloads: Downloads
    inbox: Inbox
    grants: GrantService
    absences: AbsenceService
    handovers: HandoverService
    report: ReportService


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
    environment.filters |= template_filters.FILTERS
    environment.globals |= {
        "asset": asset_url,
        "zip": zip,
        "layout": request_layout,
        "status_text": status_text,
    }
    return environment


class PageContext:
    def __init__(self, http_request: web.Request) -> None:
        self.http_request = http_request
        self.site = http_request.app[SITE]
        self.cookies = Cookies(http_request, self.site.public_url())
        self.form: dict[str, str] = http_request.get(FORM, {})
        self.is_poll = POLL_HEADER in http_request.headers
        self.people = template_filters.PageNames(self.site.people)

    @property
    def actor(self) -> Actor:
        return self.http_request[_ACTOR]

    def number(self, name: str, default: int, limit: int = 2**31 - 1) -> int:
        text = self.http_request.query.get(name) or self.form.get(name) or str(default)
        if not (text.isascii() and text.isdecimal() and len(text) < 20 and 0 < int(text) <= limit):
            raise Refusal(Code.INVALID, f"{name}: must be a whole number from 1 to {limit}")
        return int(text)

    def one_of(self, name: str, known: list[str]) -> str:
        """The query parameter, which must be one of `known`. The first of those is the default."""
        if (given := self.http_request.query.get(name) or known[0]) not in known:
            raise Refusal(Code.INVALID, f"{name}: must be one of {', '.join(filter(None, known)) or 'none'}")
        return given

    def check_lengths(self) -> None:
        if long := dict.fromkeys(self._text_fields(MAX_TEXT), f"The limit is {MAX_TEXT:,} characters."):
            raise Refusal(Code.TOO_LARGE, f"a field takes at most {MAX_TEXT:,} characters", long)

    def done(self, done: Done, address: str) -> web.Response:
        """Redirects to `address`, where a flash message says what was done."""
        response = redirect(address)
        self.cookies.set(response, "done", f"{done.what}:{done.option}:{URL(address).name}", seconds=30)
        return response

    @property
    def just_done(self) -> Done | None:
        """The flash message. Only the page that the action redirected to gets it, and no other tab."""
        found = _DONE.fullmatch(self.cookies.get("done"))
        if (
            found
            and found[3] == self.http_request.rel_url.name
            and self.http_request.method == "GET"
            and not self.is_poll
        ):
            return Done(found[1], int(found[2]))
        return None

    @property
    def typed(self) -> list[tuple[str, str]]:
        """The text in the submitted form, as (label, text). The labels are not known here, so are empty."""
        return [("", text) for text in self._text_fields().values()]

    def with_filters(self, path: str, **more: str) -> str:
        filters = {name: value for name in _LIST_FILTERS if (value := self.http_request.query.get(name))}
        return str(URL.build(path=path, query=filters | more))

    async def page(self, name: str, status: int = 200, /, **values: Any) -> web.Response:
        actor = self.http_request.get(_ACTOR)
        common = {
            "me": actor,
            "csrf": self.cookies.form_token(actor.id if actor else ""),
            "done": fixed_notice(self.just_done),
            "problem": None,
            # Submitted text that no form on this page shows again.
            "typed": self.typed,
            "is_poll": self.is_poll,
            "now": self.site.clock(),
            "section": None,
            "link": self._url_with,
            "with_filters": self.with_filters,
            "person": self.people.name,
            "party": self.people.party,
            "draw": self.people.html,
            "facts_of": partial(facts_of, people=self.people),
        }
        template = _templates().get_template(f"{name}.html")
        html = template.render(common | values)
        # The first render collects the ids of people. If that finds new names, render again with them.
        if await self.site.people.names.learn(self.people.named):
            html = template.render(common | values)
        response = web.Response(text=html, status=status, content_type="text/html")
        # A cross-site post arrives without cookies, so its error page must not overwrite the browser's id.
        if actor or name == "sign_in":
            self.cookies.keep_entry(response)
        if self.just_done:
            self.cookies.set(response, "done", "")
        return response

    def _text_fields(self, longer_than: int = 0) -> dict[str, str]:
        """The form's text fields. Menus are left out, because they send only the position of the choice."""
        menus = self.form.get("menus", "").split()
        return {
            name: text
            for name, text in self.form.items()
            if name.startswith("field") and name not in menus and len(text) > longer_than
        }

    def _url_with(self, **changes: object) -> str:
        """This page's address with other values in its query; None removes one."""
        query = {name: str(value) for name, value in {**self.http_request.query, **changes}.items() if value}
        return str(URL.build(path=self.http_request.path, query=query))


def redirect(path: str) -> web.Response:
    return web.Response(status=303, headers={"Location": path})


def status_of(refusal: Refusal) -> int:
    return refusal_response(refusal).status


def signed_in(handler: Callable[[PageContext], Awaitable[web.StreamResponse]]) -> Handler:
    async def handle(http_request: web.Request) -> web.StreamResponse:
        ctx = PageContext(http_request)
        secret = ctx.cookies.get("session")
        actor = await ctx.site.sign_in.actor_of(secret) if secret else None
        await ctx.site.people.check([actor.id] if actor else [], PATIENT_SECONDS)
        if actor is None or ctx.site.people.has_left(actor.id):
            if http_request.method == "POST" or ctx.is_poll:
                raise Refusal(Code.UNAUTHENTICATED, "you are no longer signed in, so nothing was recorded")
            return redirect(str(URL(sign_in.LOGIN_PATH).with_query(next=http_request.raw_path)))
        http_request[_ACTOR] = actor
        if http_request.method == "POST" and not ctx.cookies.was_drawn_for(actor.id, ctx.form):
            raise Refusal(
                Code.FORBIDDEN, "that form was for another person or browser, so nothing was recorded"
            )
        return await handler(ctx)

    return handle

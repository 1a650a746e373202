"""The dashboard's routes."""

from aiohttp import web
from cachetools import TTLCache

from bot.services.core import Service
from bot.services.inbox import Inbox
from bot.services.view_cache import ViewCache
from bot.slack.client.web_api import Identity
from bot.slack.directory.rosters import Directory
from bot.web.assets import serve_asset
from bot.web.middleware import add_headers, guard
from bot.web.page_context import HOME, SITE, Site, redirect, signed_in
from bot.web.pages import audit, charts, deliveries, lists, login, request, task


def mount_dashboard(
    app: web.Application, service: Service, view_cache: ViewCache, directory: Directory, identity: Identity
) -> None:
    dashboard = web.Application(middlewares=[guard])
    dashboard[SITE] = Site(service, view_cache, directory, Inbox(service, view_cache, identity))
    dashboard[charts.CACHE] = TTLCache(256, charts.CACHE_SECONDS, service.clock)
    dashboard.on_response_prepare.append(add_headers)
    dashboard.on_cleanup.append(lambda _: directory.names.background.stop())
    dashboard.add_routes(
        [
            web.get("", signed_in(lists.requests)),
            web.get("/", _to_home),
            web.get("/requests/{id}", signed_in(request.show)),
            web.post("/requests/{id}", signed_in(request.answer)),
            web.get("/tasks", signed_in(lists.tasks)),
            web.get("/tasks/{id}", signed_in(task.show)),
            web.post("/tasks/{id}", signed_in(task.steer)),
            web.get("/audit", signed_in(audit.search)),
            web.get("/audit.{format:jsonl|csv}", signed_in(audit.export), allow_head=False),
            web.get("/charts", signed_in(charts.show)),
            web.get("/deliveries", signed_in(deliveries.show)),
            web.post("/deliveries", signed_in(deliveries.send_again)),
            web.get("/login", login.show),
            web.post("/login", login.enter),
            web.post("/logout", login.leave),
            web.get("/static/{name}", serve_asset),
        ]
    )
    app.add_subapp(HOME, dashboard)
    app.router.add_get("/", _to_home)


async def _to_home(_: web.Request) -> web.Response:
    return redirect(HOME)

"""The dashboard's routes."""

from aiohttp import web
from cachetools import TTLCache

from bot.insights.runner import InsightsRunner
from bot.services.container import Services
from bot.services.requests.decision_service import DecisionService
from bot.web.assets import serve_asset
from bot.web.middleware import add_headers, guard
from bot.web.page_context import HOME, SITE, Site, redirect, signed_in
from bot.web.pages import (
    absences,
    attachments,
    audit,
    charts,
    config_versions,
    deliveries,
    grants,
    insights,
    lists,
    login,
    questions,
    report,
    request,
    task,
)


def mount_dashboard(
    app: web.Application, services: Services, decisions: DecisionService, runner: InsightsRunner
) -> None:
    dashboard = web.Application(middlewares=[guard])
    dashboard[SITE] = Site(
        services.store,
        services.clock,
        services.people,
        services.public_url,
        services.access,
        services.audit,
        services.sign_in,
        services.requests,
        services.tasks,
        decisions,
        services.view_cache,
        services.downloads,
        services.inbox,
        services.grants,
        services.absences,
        services.handovers,
        services.report,
    )
    dashboard[charts.CACHE] = TTLCache(256, charts.CACHE_SECONDS, services.clock)
    dashboard[insights.RUNNER] = runner
    dashboard.on_response_prepare.append(add_headers)
    dashboard.add_routes(
        [
            web.get("", signed_in(lists.requests)),
            web.get("/", _to_home),
            web.get("/requests/{id}", signed_in(request.show)),
            web.post("/requests/{id}", signed_in(request.answer)),
            web.post("/requests/{id}/questions", signed_in(questions.ask)),
            web.get("/requests/{id}/attachments/{number}", signed_in(attachments.download), allow_head=False),
            web.post("/requests/{id}/revoke", signed_in(grants.revoke)),
            web.post("/requests/{id}/handover", signed_in(absences.hand_over)),
            web.get("/away", signed_in(absences.show)),
            web.post("/away", signed_in(absences.go_away)),
            web.post("/back", signed_in(absences.come_back)),
            web.get("/grants", signed_in(grants.show)),
            web.get("/tasks", signed_in(lists.tasks)),
            web.get("/tasks/{id}", signed_in(task.show)),
            web.post("/tasks/{id}", signed_in(task.steer)),
            web.get("/audit", signed_in(report.search)),
            web.get("/audit.{format:jsonl|csv}", signed_in(report.export), allow_head=False),
            web.get("/audit/records", signed_in(audit.search)),
            web.get("/audit/records.jsonl", signed_in(audit.export), allow_head=False),
            web.get("/audit/config", signed_in(config_versions.index)),
            web.get("/audit/config/{version}", signed_in(config_versions.show)),
            web.get("/charts", signed_in(charts.show)),
            web.get("/insights", signed_in(insights.show)),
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

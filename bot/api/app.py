"""Wires the HTTP API."""

from collections.abc import Sequence
from functools import partial

from aiohttp import web

from bot.api.absences import AbsenceRoutes
from bot.api.attachments import AttachmentRoutes
from bot.api.auth import TokenCache
from bot.api.denied_tools import DeniedToolRoutes
from bot.api.health import HealthRoutes, ReadinessCheck
from bot.api.middleware import TOKEN_CACHE, authenticated, errors_as_json
from bot.api.openapi.document import openapi_route
from bot.api.requests.redemption import RedemptionRoutes
from bot.api.requests.routes import RequestRoutes
from bot.api.tasks.routes import TaskRoutes
from bot.services.container import Services
from bot.services.requests.decision_service import DecisionService
from bot.services.waiting.waiters import Waiters
from engine.requests.model import Request
from engine.tasks.model import Task
from hitl.shared.constants import MAX_CALL_BYTES


def build_api(
    services: Services,
    decisions: DecisionService,
    waiters: Waiters[Request],
    task_waiters: Waiters[Task],
    readiness_checks: Sequence[ReadinessCheck],
) -> web.Application:
    store, clock = services.store, services.clock
    app = web.Application(client_max_size=MAX_CALL_BYTES, middlewares=[errors_as_json])
    app[TOKEN_CACHE] = TokenCache(store, clock)
    guarded = partial(authenticated, clock, services.audit, services.rate_limiter, services.people)
    request_routes = RequestRoutes(
        store,
        clock,
        services.config,
        services.people,
        services.access,
        services.claims,
        services.requests,
        services.request_creator,
        services.uploads,
        services.tasks,
        decisions,
        waiters,
    )
    app.add_routes(request_routes.table(guarded))
    app.add_routes(AttachmentRoutes(services.uploads, services.downloads).table(guarded))
    app.add_routes(RedemptionRoutes(services.requests).table(guarded))
    app.add_routes([*HealthRoutes(store, readiness_checks).table(), openapi_route(app)])
    app.add_routes(TaskRoutes(store, clock, services.requests, services.tasks, task_waiters).table(guarded))
    app.add_routes(DeniedToolRoutes(services.config).table(guarded))
    app.add_routes(AbsenceRoutes(services.absences, services.handovers).table(guarded))
    return app

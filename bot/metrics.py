"""`/metrics`."""

import hmac

from aiohttp import web
from prometheus_client import CollectorRegistry, ProcessCollector, disable_created_metrics, generate_latest

from bot.api.operations import operation
from bot.api.plumbing import CAPS, bearer_of, refusal_response
from bot.gauges import Gauges
from bot.service import Service
from bot.settings import Settings
from bot.slack.pacing import Pacing
from bot.tallies import Tallies
from bot.timers import Timers
from engine.transition import Refusal
from hitl.vocabulary import Code

_HEADERS = {"Content-Type": "text/plain; version=0.0.4; charset=utf-8", "Cache-Control": "no-store"}


def mount_metrics(
    app: web.Application, service: Service, timers: Timers, pacing: Pacing, settings: Settings
) -> None:
    disable_created_metrics()  # type: ignore[no-untyped-call]
    registry = CollectorRegistry()
    ProcessCollector(registry=registry)
    tallies = Tallies(registry, service.config.policies)
    gauges = Gauges(service, pacing, app[CAPS], tallies)
    registry.register(gauges)
    service.onlookers.append(tallies.on_commit)
    service.task_listeners.append(tallies.on_task_commit)
    timers.lateness_listeners.append(tallies.lateness.observe)
    secret = settings.hitl_metrics_token.encode()

    @operation("Metrics for Prometheus", str, token="metrics", errors=[401] if secret else [])
    async def metrics(call: web.Request) -> web.Response:
        if secret and not hmac.compare_digest(bearer_of(call).encode(errors="replace"), secret):
            advice = "send the server's HITL_METRICS_TOKEN as Authorization: Bearer TOKEN"
            return refusal_response(Refusal(Code.UNAUTHENTICATED, advice))
        await gauges.refresh()
        return web.Response(body=generate_latest(registry), headers=_HEADERS)

    app.router.add_get("/metrics", metrics)

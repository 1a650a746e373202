"""`/metrics`."""

import hmac
import ipaddress
from collections.abc import Mapping

from aiohttp import web
from prometheus_client import CollectorRegistry, ProcessCollector, disable_created_metrics, generate_latest

from bot.api.middleware import bearer_of, refusal_response
from bot.api.openapi.decorator import operation
from bot.config.settings import Settings
from bot.observability.counters import Counters
from bot.observability.gauges import Gauges
from bot.services.container import Services
from bot.workers.deadlines import DeadlineScheduler
from engine.errors import Refusal
from hitl.shared.constants import Code

_HEADERS = {"Content-Type": "text/plain; version=0.0.4; charset=utf-8", "Cache-Control": "no-store"}


def mount_metrics(
    app: web.Application,
    services: Services,
    timers: DeadlineScheduler,
    slack_throttled: Mapping[str, int],
    settings: Settings,
) -> None:
    disable_created_metrics()  # type: ignore[no-untyped-call]
    registry = CollectorRegistry()
    ProcessCollector(registry=registry)
    counters = Counters(registry)
    services.config.subscribe(lambda config: counters.start_series(config.policies))
    gauges = Gauges(
        services.store,
        services.clock,
        services.config,
        services.health,
        slack_throttled,
        services.rate_limiter,
        counters,
    )
    registry.register(gauges)
    services.transactions.on_request_commit(counters.on_commit, deferred=True)
    services.transactions.on_task_commit(counters.on_task_commit)
    timers.lateness_listeners.append(counters.lateness.observe)
    secret = settings.hitl_metrics_token.encode()
    is_open = not secret and is_private(settings)
    advice = (
        "send the server's HITL_METRICS_TOKEN as Authorization: Bearer TOKEN"
        if secret
        else "other machines can reach this server, so set HITL_METRICS_TOKEN on it, and send that token"
    )

    @operation("Metrics for Prometheus", str, token="metrics", errors=[] if is_open else [401])
    async def metrics(http_request: web.Request) -> web.Response:
        has_token = secret and hmac.compare_digest(bearer_of(http_request).encode(errors="replace"), secret)
        if not (is_open or has_token):
            return refusal_response(Refusal(Code.UNAUTHENTICATED, advice))
        await gauges.refresh()
        return web.Response(body=generate_latest(registry), headers=_HEADERS)

    app.router.add_get("/metrics", metrics)


def is_private(settings: Settings) -> bool:
    """Whether only this machine can reach the port. A public URL means that a proxy passes calls on."""
    if settings.hitl_public_url:
        return False
    try:
        return ipaddress.ip_address(settings.hitl_host).is_loopback
    except ValueError:
        return settings.hitl_host.lower() == "localhost"

"""`/healthz` and `/readyz`."""

from collections.abc import Callable, Sequence
from functools import partial

from aiohttp import web

from bot.api import response_types
from bot.api.middleware import error_response, json_response
from bot.api.openapi.decorator import operation
from hitl.shared.constants import Code
from storage.cluster import timestamps
from storage.db.store import Store

# It says why the server is not ready, if it is not.
ReadinessCheck = Callable[[], str | None]


class HealthRoutes:
    def __init__(self, store: Store, checks: Sequence[ReadinessCheck]) -> None:
        self._store = store
        self._checks = checks

    def table(self) -> list[web.RouteDef]:
        return [web.get("/healthz", self.alive), web.get("/readyz", self.ready)]

    @operation("Whether the process runs", response_types.Health, token=None)
    async def alive(self, _: web.Request) -> web.Response:
        return json_response(response_types.Health(ok=True))

    @operation(
        "Whether the database answers and Slack is heard", response_types.Health, token=None, errors=[503]
    )
    async def ready(self, _: web.Request) -> web.Response:
        await self._store.read(partial(timestamps.get, name="heard"))
        if problems := [problem for check in self._checks if (problem := check())]:
            return error_response(Code.UNAVAILABLE, "; ".join(problems), 503)
        return json_response(response_types.Health(ok=True))

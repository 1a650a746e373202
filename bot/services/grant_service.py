"""Lists the grants that are in force. Giving and revoking one are commands on its request."""

import math
from functools import partial

from blocks.viewmodel.grants import GrantPage, GrantRow
from blocks.viewmodel.list_query import Query
from bot.config.provider import ConfigProvider
from bot.runtime.clock import Clock
from bot.services.requests.view_cache import ViewCache
from bot.services.shared.people import People
from engine.grants.giving import expiry_under, why_void
from engine.grants.model import Grant
from engine.permissions import Actor, may_revoke_grant, may_see_grant
from engine.requests.model import Request
from storage import grants
from storage.db.store import Store

_MAX_NAME_BYTES = 200


class GrantService:
    def __init__(
        self, store: Store, clock: Clock, config: ConfigProvider, people: People, view_cache: ViewCache
    ) -> None:
        self._store = store
        self._clock = clock
        self._config = config
        self._people = people
        self._view_cache = view_cache

    async def page(self, actor: Actor, query: Query, size: int) -> GrantPage:
        """Those that allow come first, and then the newest."""
        found = [
            (request, request.grant)
            for request in await self._store.scan(partial(grants.live, now=self._clock()))
            if request.grant
            and _is_wanted(request, query, actor)
            and self._is_listed(actor, request, request.grant)
        ]
        found.sort(key=lambda each: (each[1].effect == "allow", each[1].given_at, each[1].id), reverse=True)
        pages = max(1, math.ceil(len(found) / size))
        number = min(max(query.page, 1), pages)
        rows = [await self._row(actor, *each) for each in found[(number - 1) * size : number * size]]
        return GrantPage(query.at(number), rows, len(found), pages)

    def _is_listed(self, actor: Actor, request: Request, grant: Grant) -> bool:
        policy, roster = (
            self._config.current.policies.get(request.policy),
            self._people.roster(request.policy),
        )
        if grant.effect == "allow" and why_void(grant, policy, roster):
            return False
        return self._clock() < expiry_under(grant, policy) and may_see_grant(actor, grant, request, roster)

    async def _row(self, actor: Actor, request: Request, grant: Grant) -> GrantRow:
        view = await self._view_cache.of(request)
        may_revoke = may_revoke_grant(actor, grant, request, view.policy, view.roster)
        return GrantRow(request, view.content.name(_MAX_NAME_BYTES), grant, view.grant_note, may_revoke)


def _is_wanted(request: Request, query: Query, actor: Actor) -> bool:
    """Filters are about the request on which the grant was given."""
    fields = {
        "policy": request.policy,
        "from": request.caller,
        "kind": request.kind,
        "status": request.status,
    }
    is_mine = actor.id in (request.requested_by, request.outcome and request.outcome.by)
    return all(fields[name] == value for name, value in query.filters) and (is_mine or not query.mine)

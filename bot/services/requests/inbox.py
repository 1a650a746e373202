"""What a person may see, as pages. Slack's lists and the dashboard's all read it here."""

from functools import cache, partial

from blocks.lists import Page
from blocks.viewmodel.list_query import Query
from blocks.viewmodel.request import RequestViewModel
from bot.config.provider import ConfigProvider
from bot.runtime.clock import Clock
from bot.services.access import Access
from bot.services.requests.request_service import RequestService
from bot.services.requests.view_cache import ViewCache
from bot.services.shared.people import People
from engine.errors import Refusal
from engine.permissions import Actor, is_named_in, may_see
from engine.requests.approvals import awaits, needs_a_place
from storage import participants, tasks
from storage.db.session import Session
from storage.db.store import Store
from storage.queries import history, open_requests, pagination
from storage.queries.history import Listed
from storage.queries.open_requests import RequestGroup

# Ended requests read for each policy. The limit keeps the list quick however long the history is.
MAX_HISTORY = 500


class Inbox:
    def __init__(
        self,
        store: Store,
        clock: Clock,
        config: ConfigProvider,
        people: People,
        access: Access,
        request_service: RequestService,
        view_cache: ViewCache,
    ) -> None:
        self._store = store
        self._clock = clock
        self._config = config
        self._people = people
        self._access = access
        self._request_service = request_service
        self._view_cache = view_cache

    @property
    def workspace_url(self) -> str:
        return self._people.workspace_url

    async def page(self, user: str, query: Query, size: int, limit: int | None = None) -> Page:
        """With `limit`, it loads that many rows from the start of the page, in place of `size`."""
        found = await self.find(Actor("user", user, "slack"), query, size, limit)
        rows = [await self._view_cache.of(await self._request_service.get(id)) for id in found.ids]
        query, now = query.at(found.number, query.after), self._clock()
        return Page(
            query, rows, found.total, found.pages, now, self.workspace_url, found.cut_short, found.next, user
        )

    async def find(self, actor: Actor, query: Query, size: int, limit: int | None = None) -> pagination.Page:
        store = self._store
        if query.verb == "history":
            named = [] if query.mine else await self.policies_of(actor)
            ended, cut_short = await store.scan(partial(self._ended, actor, query, named))
            return pagination.Page.among(ended, query.page, size, cut_short)
        read = store.read if await store.read(open_requests.are_few) else store.scan
        return await read(partial(self._open, actor, query, size, limit))

    async def policies_of(self, actor: Actor) -> list[str]:
        """The policies that name the person. An auditor also gets those since renamed or removed."""
        named = self._access.policies_naming(actor)
        if actor.id not in self._people.roster("").auditors:
            return named
        former = await self._store.read(history.policies_with_history) - self._config.current.policies.keys()
        return named + sorted(each for each in former if is_named_in(actor, each, self._people.roster(each)))

    async def one(self, user: str, id: str) -> RequestViewModel | None:
        try:
            return await self._view_cache.of(
                await self._request_service.get_for(Actor("user", user, "slack"), id)
            )
        except Refusal:
            return None

    def _open(
        self, actor: Actor, query: Query, size: int, limit: int | None, session: Session
    ) -> pagination.Page:
        policies, roster = self._config.current.policies, cache(self._people.roster)

        def wanted(group: RequestGroup) -> bool:
            if not _matches(group, query, actor.id):
                return False
            if query.mine or query.verb == "open":
                return may_see(actor, group, roster(group.policy))
            if not group.fits_stage and needs_a_place(group, policies.get(group.policy)):
                return False
            return awaits(actor, group, policies.get(group.policy), roster(group.policy))

        only = None
        if query.id:
            only = task.open_requests if (task := tasks.get(session, query.id)) else ()
        groups = {
            id for name in policies for id, people in roster(name).lead_groups.items() if actor.id in people
        }
        names = (
            participants.name_in(policy, name)
            for policy in policies
            if policies[policy].stages
            for name, people in roster(policy).members.items()
            if actor.id in people or not people.isdisjoint(roster(policy).stood_in_for(actor.id))
        )
        absent = {each for name in policies for each in roster(name).stood_in_for(actor.id)}
        viewer = open_requests.Viewer(actor.id, tuple(sorted(groups)), tuple(names), tuple(sorted(absent)))
        return open_requests.page(session, viewer, wanted, query.page, size, only, query.after, limit)

    def _ended(
        self, actor: Actor, query: Query, named: list[str], session: Session
    ) -> tuple[list[str], bool]:
        only = {"caller" if name == "from" else name: value for name, value in query.filters}
        policies = [name for name in named if only.get("policy") in (None, name.lower())]
        roster, scanned = cache(self._people.roster), 0
        visible: list[str] = []
        with history.latest_ended(session, actor.id, policies, only, MAX_HISTORY, query.by_rule) as found:
            for each in found:
                if each.policy in policies:
                    scanned += 1
                if may_see(actor, each, roster(each.policy)) and _matches(each, query, actor.id):
                    visible.append(each.id)
                    if len(visible) == MAX_HISTORY:
                        break
        # A lead sees few of the rows that were read, so a short list may still have been cut off.
        return visible, max(len(visible), scanned) >= MAX_HISTORY


def _matches(row: Listed | RequestGroup, query: Query, user: str) -> bool:
    if not (query.mine or query.filters):
        return True
    values = {"policy": row.policy, "kind": row.kind, "from": row.caller, "status": row.status}
    return (not query.mine or row.requested_by == user) and all(
        values[name].lower() == value for name, value in query.filters
    )

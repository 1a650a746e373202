"""As much of the audit report as a person may see."""

from dataclasses import replace
from functools import partial

from bot.services.access import Access
from bot.services.report.indexer import ReportIndexer
from bot.services.requests.inbox import Inbox
from bot.services.shared.people import People
from engine.permissions import Actor, sees_all_of
from storage.db.session import Session
from storage.db.store import Store
from storage.queries import history
from storage.report import search
from storage.report.entries import Entry
from storage.report.search import Query, Step, Viewer


class ReportService:
    def __init__(
        self, store: Store, people: People, access: Access, inbox: Inbox, indexer: ReportIndexer
    ) -> None:
        self._store = store
        self._people = people
        self._access = access
        self._inbox = inbox
        self.indexer = indexer

    async def find(self, actor: Actor, query: Query, numbers: range, limit: int) -> Step:
        """The first matches among `numbers` that the person may see. Large entries may make them fewer."""
        if self._access.sees_everything(actor):
            return await self._store.scan(partial(search.step, query=query, numbers=numbers, limit=limit))
        query = replace(query, viewer=await self._viewer(actor))
        visible: list[Entry] = []
        while numbers and not visible:
            visible, numbers = await self._store.scan(partial(self._visible, actor, query, numbers, limit))
        return Step(visible, numbers)

    async def _viewer(self, actor: Actor) -> Viewer:
        whole, as_a_lead = list[str](), list[str]()
        for name in await self._inbox.policies_of(actor):
            roster = self._people.roster(name)
            is_only_a_lead = any(actor.id in each for each in roster.leads) and not sees_all_of(
                actor, name, roster
            )
            (as_a_lead if is_only_a_lead else whole).append(name)
        return Viewer(actor.id, tuple(whole), tuple(as_a_lead))

    def _visible(self, actor: Actor, query: Query, numbers: range, limit: int, session: Session) -> Step:
        entries, rest = search.step(session, query, numbers, limit)
        requests = history.with_ids(session, (each.request_id for each in entries))
        visible = {each.id for each in requests if self._access.may_see(actor, each)}
        return Step([each for each in entries if each.request_id in visible], rest)

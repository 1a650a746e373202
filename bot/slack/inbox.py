"""What a person may see, as pages. Slack's lists and the dashboard's all read it here."""

from dataclasses import replace
from functools import partial

from blocks.lists import Page
from blocks.query import Query
from blocks.wording import Subject
from bot.service import Service
from bot.slack.gateway import Identity
from bot.subjects import Subjects
from engine.authority import Actor, awaits, may_see
from engine.transition import Refusal
from storage import listing, tasks
from storage.listing import Listed

# Of each policy. It keeps a look at the history quick however long that grows.
MOST_HISTORY = 500
_LAST = float("inf")


class Inbox:
    def __init__(self, service: Service, subjects: Subjects, identity: Identity) -> None:
        self._service = service
        self._subjects = subjects
        self.workspace_url = identity.url

    async def page(self, user: str, query: Query, size: int) -> Page:
        service, actor = self._service, Actor("user", user, "slack")
        found, cut_short = await self.find(actor, query)
        pages = max(1, -(-len(found) // size))
        query = replace(query, page=max(1, min(query.page, pages)))
        chosen = found[(query.page - 1) * size : query.page * size]
        rows = [await self._subjects.of(await service.get(each.id)) for each in chosen]
        return Page(query, rows, len(found), pages, service.clock(), self.workspace_url, cut_short)

    async def find(self, actor: Actor, query: Query) -> tuple[list[Listed], bool]:
        """In order, and whether older ones were left out."""
        return await (self._ended(actor, query) if query.verb == "history" else self._open(actor, query))

    async def one(self, user: str, id: str) -> Subject | None:
        try:
            return await self._subjects.of(await self._service.get_for(Actor("user", user, "slack"), id))
        except Refusal:
            return None

    async def _open(self, actor: Actor, query: Query) -> tuple[list[Listed], bool]:
        service = self._service
        rules = {
            name: (policy, service.people.roster(name)) for name, policy in service.config.policies.items()
        }
        found = [
            each for each in await service.store.read(listing.all_open) if _matches(each, query, actor.id)
        ]
        if query.id:
            task = await service.store.read(partial(tasks.get, id=query.id))
            found = [each for each in found if task and each.id in task.open_requests]
        if query.mine or query.verb == "open":
            rosters = {name: service.people.roster(name) for name in {each.policy for each in found}}
            found = [each for each in found if may_see(actor, each, rosters[each.policy])]
        else:
            found = [
                each for each in found if each.policy in rules and awaits(actor, each, *rules[each.policy])
            ]
        return sorted(found, key=lambda each: (each.deadline or _LAST, each.id)), False

    async def _ended(self, actor: Actor, query: Query) -> tuple[list[Listed], bool]:
        service = self._service
        policies = service.policies_naming(actor)
        only = {"caller" if name == "from" else name: value for name, value in query.filters}
        found = await service.store.scan(
            partial(listing.latest_ended, person=actor.id, policies=policies, only=only, most=MOST_HISTORY)
        )
        visible = [each for each in found if service.may_see(actor, each) and _matches(each, query, actor.id)]
        return visible[:MOST_HISTORY], len(visible) >= MOST_HISTORY


def _matches(row: Listed, query: Query, user: str) -> bool:
    if not (query.mine or query.filters):
        return True
    values = {"policy": row.policy, "kind": row.kind, "from": row.caller, "status": row.status}
    return (not query.mine or row.requested_by == user) and all(
        values[name].lower() == value for name, value in query.filters
    )

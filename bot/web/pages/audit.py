"""Searching and exporting as much of the audit log as a person may see."""

import time
from collections.abc import AsyncIterator
from datetime import UTC, date, datetime
from functools import partial

from aiohttp import web

from bot.audit.export import write_jsonl
from bot.web.downloads import download
from bot.web.page_context import PageContext
from engine.errors import Refusal
from engine.hours.calendar import DAY
from hitl.shared.constants import Code
from storage.audit.search import Search, all_ids, time_of
from storage.db.session import Session
from storage.queries import dashboard
from storage.queries.dashboard import Record

_FIELDS = ("text", "type", "person", "about", "from", "to")
_MAX_CHARACTERS = 200
_RECORDS_PER_PAGE, _RECORDS_PER_WRITE = 50, 500
# A search stops after this long, and the page offers to continue it.
SEARCH_SECONDS = 0.3


async def search(ctx: PageContext) -> web.Response:
    store, given = ctx.site.store, _search_fields(ctx)
    try:
        wanted = await _search_of(ctx)
    except Refusal as refusal:
        return await ctx.page("audit", 422, problem=refusal.message, given=given, records=None)
    ids = await store.scan(wanted.likely_ids)
    ids = range(ids.start, min(ids.stop, ctx.number("before", ids.stop, limit=2**63 - 1)))[::-1]
    records: list[Record] = []
    stop_at = time.monotonic() + SEARCH_SECONDS
    while ids:
        found, ids = await store.scan(partial(visible_step, ctx, wanted, ids, _RECORDS_PER_PAGE))
        records += found
        if len(records) >= _RECORDS_PER_PAGE or time.monotonic() > stop_at:
            break
    return await ctx.page(
        "audit",
        given=given,
        records=records,
        titles=await store.read(partial(dashboard.titles, ids=[each["chain"] for each in records])),
        before=ids[0] + 1 if ids else None,
        reached=await store.read(partial(time_of, id=ids[0])) if ids else None,
    )


async def export(ctx: PageContext) -> web.StreamResponse:
    """Oldest first."""
    store, wanted = ctx.site.store, await _search_of(ctx)

    async def batches() -> AsyncIterator[list[Record]]:
        ids = await store.scan(all_ids)
        while ids:
            records, ids = await store.scan(partial(visible_step, ctx, wanted, ids, _RECORDS_PER_WRITE))
            yield records

    return await download(ctx, "hitl-audit.jsonl", write_jsonl, batches())


def visible_step(
    ctx: PageContext, wanted: Search, ids: range, limit: int, session: Session
) -> tuple[list[Record], range]:
    """Searches one batch. Returns the records that the person may see, and the ids left to search."""
    actor = ctx.actor
    records, rest = wanted.step(session, ids, limit)
    if ctx.site.access.sees_everything(actor):
        return records, rest
    standings = dashboard.standings(session, (each["chain"] for each in records))
    visible = {id for id, standing in standings.items() if ctx.site.access.may_see(actor, standing)}
    return [each for each in records if each["chain"] in visible], rest


def _search_fields(ctx: PageContext) -> dict[str, str]:
    return {name: ctx.http_request.query.get(name, "").strip() for name in _FIELDS}


async def _search_of(ctx: PageContext) -> Search:
    actor, given = ctx.actor, _search_fields(ctx)
    for name, text in given.items():
        if len(text) > _MAX_CHARACTERS:
            raise Refusal(Code.INVALID, f"{name}: the limit is {_MAX_CHARACTERS} characters")
    person = given["person"]
    if "@" in person and not (person := await ctx.site.people.colleague(person) or ""):
        raise Refusal(Code.INVALID, "person: no member has that email; for anybody else, give a member id")
    last_day = _midnight("to", given["to"])
    return Search(
        given["text"],
        given["type"].lower().replace(" ", "_"),
        person,
        given["about"].strip("`").lower(),
        _midnight("from", given["from"]),
        None if last_day is None else last_day + DAY,
        None
        if ctx.site.access.sees_everything(actor)
        else (actor.id, tuple(await ctx.site.inbox.policies_of(actor))),
    )


def _midnight(name: str, day: str) -> float | None:
    try:
        return (
            datetime.combine(date.fromisoformat(day), datetime.min.time(), UTC).timestamp() if day else None
        )
    except ValueError:
        raise Refusal(Code.INVALID, f"{name}: must be a date, as in 2030-01-31") from None

"""Searching and exporting the audit report, which has one row for each request."""

import json
from collections.abc import AsyncIterator
from functools import partial

from aiohttp import web

from bot.audit.report_columns import WRITERS
from bot.audit.report_query import SOURCES, STATUSES, query_of
from bot.web.downloads import download
from bot.web.page_context import HOME, PageContext, redirect
from bot.web.template_filters import sentence
from engine.errors import Refusal
from storage.report.entries import Entry
from storage.report.search import Query, all_numbers

_FIELDS = ("text", "person", "tool", "policy", "status", "source", "from", "to")
_LABELS = {"text": "words", "since": "from", "until": "to", "status": "outcome"}
_ENTRIES_PER_PAGE, _ENTRIES_PER_WRITE = 30, 100
# After an upgrade or a burst of requests, the page shows what is indexed so far, and says so.
_CATCH_UP_SECONDS = 2


async def search(ctx: PageContext) -> web.Response:
    if not ctx.http_request.query.keys().isdisjoint(("type", "about")):
        # Release 0.2.0 had the search of records at this address.
        return redirect(f"{HOME}/audit/records?{ctx.http_request.rel_url.raw_query_string}")
    service, given = ctx.site.report, _fields(ctx)
    policies = dict.fromkeys(filter(None, [*await ctx.site.inbox.policies_of(ctx.actor), given["policy"]]))
    show = partial(ctx.page, given=given, policies=list(policies), statuses=STATUSES, sources=SOURCES)
    try:
        query = _query(ctx)
    except Refusal as refusal:
        field, _, problem = refusal.message.partition(": ")
        problem = sentence(f"{_LABELS.get(field, field).capitalize()}: {problem}")
        return await show("report", 422, problem=problem, entries=None)
    is_complete = await service.indexer.catch_up(_CATCH_UP_SECONDS)
    numbers = await ctx.site.store.read(all_numbers)
    numbers = numbers[: ctx.number("before", numbers.stop, limit=2**63 - 1) - 1][::-1]
    entries, rest = await service.find(ctx.actor, query, numbers, _ENTRIES_PER_PAGE)
    before = rest[0] + 1 if rest else None
    given_before = "before" in ctx.http_request.query
    return await show(
        "report",
        entries=entries,
        before=before,
        given_before=given_before,
        is_complete=is_complete,
        as_json=partial(json.dumps, ensure_ascii=False),
    )


async def export(ctx: PageContext) -> web.StreamResponse:
    service, query, format = ctx.site.report, _query(ctx), ctx.http_request.match_info["format"]

    async def batches() -> AsyncIterator[list[Entry]]:
        await service.indexer.catch_up()
        numbers = await ctx.site.store.read(all_numbers)
        while numbers:
            entries, numbers = await service.find(ctx.actor, query, numbers, _ENTRIES_PER_WRITE)
            yield entries

    write, now = WRITERS[format], ctx.site.clock()
    return await download(ctx, f"hitl-report.{format}", lambda rows, out: write(rows, out, now), batches())


def _fields(ctx: PageContext) -> dict[str, str]:
    return {name: ctx.http_request.query.get(name, "").strip() for name in _FIELDS}


def _query(ctx: PageContext) -> Query:
    given = _fields(ctx)
    policies, statuses, sources = (given[name].split()[:1] for name in ("policy", "status", "source"))
    return query_of(
        ctx.site.clock(),
        text=given["text"],
        person=given["person"],
        tool=given["tool"],
        policies=policies,
        statuses=statuses,
        sources=sources,
        since=given["from"],
        until=given["to"],
    )

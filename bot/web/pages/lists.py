"""The lists of requests and of tasks."""

from functools import partial

from aiohttp import web

from blocks.viewmodel.list_query import CURSOR, Query
from blocks.viewmodel.task import TaskViewModel
from bot.services.requests.inbox import MAX_HISTORY
from bot.web.page_context import PageContext
from bot.web.request_layout import MAX_NAME_BYTES
from engine.content.kinds import KINDS
from engine.permissions import sees_all_of
from storage.queries import dashboard
from storage.queries.pagination import Page

# `ViewCache` holds about this many requests of the largest size, so a full page stays cached.
_OPEN_PER_PAGE = 15
_ROWS_PER_PAGE = 30


async def requests(ctx: PageContext) -> web.Response:
    actor = ctx.actor
    policies = await ctx.site.inbox.policies_of(actor)
    # An auditor has nothing to decide, so their default tab is all open requests.
    rosters = map(ctx.site.people.roster, policies)
    only_watches = bool(policies) and not any(
        actor.id in people for each in rosters for people in (each.approvers, *each.leads)
    )
    tab = ctx.one_of("view", ["open" if only_watches else "pending", "pending", "open", "history", "rules"])
    has_ended = tab in ("history", "rules")
    filters = {"policy": ctx.one_of("policy", ["", *policies])}
    if not has_ended:
        filters["kind"] = ctx.one_of("kind", ["", *KINDS])
    chosen = tuple((name, value.lower()) for name, value in filters.items() if value)
    size = _ROWS_PER_PAGE if has_ended else _OPEN_PER_PAGE
    after = ctx.http_request.query.get("after", "")
    verb, after = "history" if has_ended else tab, after if CURSOR.fullmatch(after) else ""
    query = Query(verb, ctx.number("page", 1), chosen, after=after, by_rule=tab == "rules")
    page = await ctx.site.inbox.find(actor, query, size)
    rows = [await ctx.site.request_service.get(id) for id in page.ids]
    show = partial(
        ctx.page, "requests", tab=tab, has_ended=has_ended, page=page, filters=filters, policies=policies
    )
    if has_ended:
        titles = await ctx.site.store.read(partial(dashboard.titles, ids=[each.id for each in rows]))
        for request in rows:
            if request.edits.edited_by:
                titles[request.id] = (await ctx.site.view_cache.of(request)).content.name(MAX_NAME_BYTES)
        return await show(ended=rows, titles=titles)
    views = [(await ctx.site.view_cache.of(each)).seen_by(actor) for each in rows]
    return await show(views=views, kinds=KINDS)


async def tasks(ctx: PageContext) -> web.Response:
    actor = ctx.actor
    tab, policies = ctx.one_of("view", ["running", "ended"]), await ctx.site.inbox.policies_of(actor)
    found = await ctx.site.store.scan(
        dashboard.running_tasks
        if tab == "running"
        else partial(dashboard.ended_tasks, policies=policies, limit=MAX_HISTORY)
    )
    fully_visible = {
        name
        for name in {policy for _, policy in found}
        if sees_all_of(actor, name, ctx.site.people.roster(name))
    }
    # A lead sees only tasks that were escalated to them, and that takes loading each task.
    to_check = [id for id, policy in found if policy not in fully_visible and policy in policies][
        :MAX_HISTORY
    ]
    loaded = await ctx.site.store.scan(partial(dashboard.tasks_with_ids, ids=to_check)) if to_check else []
    seen = {task.id for task in loaded if ctx.site.access.may_see(actor, task)}
    visible = [id for id, policy in found if policy in fully_visible or id in seen]
    cut_short = tab == "ended" and len(found) == MAX_HISTORY
    page = Page.among(visible, ctx.number("page", 1), _ROWS_PER_PAGE, cut_short)
    rows = await ctx.site.store.read(partial(dashboard.tasks_with_ids, ids=page.ids))
    return await ctx.page(
        "tasks", tab=tab, page=page, views=[TaskViewModel(task, ctx.site.clock()) for task in rows]
    )

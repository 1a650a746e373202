"""One task: its figures, timeline and checkpoints, and steering it."""

import secrets
from functools import partial

from aiohttp import web

from blocks.viewmodel.card_links import card_for, card_url
from blocks.viewmodel.task import TaskViewModel
from bot.services.shared.dashboard_paths import path_of
from bot.web.notices import Done, refusal_notice, task_notice
from bot.web.page_context import PageContext, status_of
from bot.web.pages.request import RECORDS_PER_PAGE
from engine.encoding import sha256
from engine.errors import Refusal
from engine.tasks.commands import Steer
from hitl.shared.constants import STEERING, Code
from hitl.shared.phrases import unknown
from storage import tasks
from storage.db.session import Session
from storage.queries import dashboard

_CHECKPOINTS_PER_PAGE = 10
_MAX_RELATED = 30
_MAX_REPORTS_CHARTED = 60
_ACTIONS = [*STEERING, "restore"]


async def show(ctx: PageContext, refusal: Refusal | None = None) -> web.Response:
    actor = ctx.actor
    task = await ctx.site.task_service.get(ctx.http_request.match_info["id"], actor)
    before, older = (ctx.number(name, dashboard.NEWEST) for name in ("before", "checkpoints"))
    view = TaskViewModel(task, ctx.site.clock(), has_rights=ctx.site.access.may_act(actor, task))
    asking = task.open_requests[-_MAX_RELATED:]

    def gather(session: Session) -> dict[str, object]:
        reports = dashboard.trail(session, task.id, _MAX_REPORTS_CHARTED, only="reports")
        requests = dashboard.standings(session, asking).values()
        visible = [each.id for each in requests if ctx.site.access.may_see(actor, each)]
        subtasks = dashboard.subtasks(session, task.id, _MAX_RELATED)
        return {
            "records": dashboard.trail(session, task.id, RECORDS_PER_PAGE, before),
            "costs": [(each["iteration"], each["cost"]) for each in reversed(reports) if "cost" in each],
            "checkpoints": dashboard.checkpoints(session, task.id, _CHECKPOINTS_PER_PAGE, older),
            "subtasks": [
                TaskViewModel(each, view.now) for each in subtasks if ctx.site.access.may_see(actor, each)
            ],
            "asking": sorted(dashboard.titles(session, visible).items()),
        }

    return await ctx.page(
        "task",
        status_of(refusal) if refusal else 200,
        done=task_notice(ctx.just_done, task),
        problem=refusal and refusal_notice(refusal, task.id, "this task"),
        task=task,
        view=view,
        card=(card := card_for(ctx.actor.id, task.cards)) and card_url(card, ctx.site.inbox.workspace_url),
        entered=ctx.form,
        restore=ctx.form.get("checkpoint") or ctx.http_request.query.get("restore"),
        nonce=secrets.token_hex(8),
        **await ctx.site.store.scan(gather),
    )


async def steer(ctx: PageContext) -> web.Response:
    id, form = ctx.http_request.match_info["id"], ctx.form
    action, text = form.get("action", ""), form.get("field0", "")
    checkpoint = form.get("checkpoint", "") if action == "restore" else None
    try:
        ctx.check_lengths()
        if action not in _ACTIONS:
            raise Refusal(Code.INVALID, unknown("action", action, _ACTIONS))
        if checkpoint is not None:
            found = await ctx.site.store.read(partial(tasks.checkpoint, id=checkpoint))
            if found is None or found[1] != id:
                raise Refusal(Code.INVALID, "this task has no such checkpoint")
        # An idempotency key, so that submitting the same form twice sends one instruction.
        key = sha256(repr(sorted(form.items())))[:20] if form.get("nonce") else None
        command = Steer(ctx.actor, action, text, "rollback" in form, checkpoint, id=key)
        if refusal := (await ctx.site.task_service.apply(id, command)).refusal:
            raise refusal
    except Refusal as refusal:
        return await show(ctx, refusal)
    done = Done(action if action in ("pause", "resume", "abort", "restore") else "steered")
    return ctx.done(done, ctx.with_filters(path_of(id)))

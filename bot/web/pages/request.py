"""One request: all of its text, its options, its thread and its audit trail."""

import re
from contextlib import suppress
from functools import partial

from aiohttp import web

from blocks.viewmodel.buttons import ButtonKind
from blocks.viewmodel.card_links import card_for, card_url
from blocks.viewmodel.grants import DURATION, SCOPE
from blocks.viewmodel.questions import question_view
from blocks.viewmodel.request import RequestViewModel
from bot.services.requests import forms
from bot.services.requests.forms import Form
from bot.services.shared.dashboard_paths import path_of
from bot.web import notices
from bot.web.forms import Input, carry_over, changed_inputs, inputs_of
from bot.web.notices import Done
from bot.web.page_context import PageContext, redirect, status_of
from bot.web.request_layout import MAX_NAME_BYTES
from bot.web.template_filters import sentence
from engine.content.kinds import APPROVE
from engine.errors import Refusal
from engine.requests.commands import Command, Consider, Edit, Reveal, WithdrawVote
from engine.requests.model import Request
from hitl.shared.constants import Code
from hitl.shared.masking import Secrecy
from storage.queries import dashboard
from storage.queries.dashboard import Record

RECORDS_PER_PAGE = 50
_MAX_REPLIES = 100
_NUMBER = re.compile(r"[0-9]{1,9}")
_DIGEST = re.compile(r"[\w:]+", re.ASCII)


async def show(ctx: PageContext) -> web.Response:
    query = ctx.http_request.query
    try:
        request = await ctx.site.request_service.get_for(ctx.actor, ctx.http_request.match_info["id"])
    except Refusal as refusal:
        if refusal.code != Code.FORBIDDEN or ctx.is_poll:
            raise
        # Whoever has just edited it lands here, and nothing has gone wrong for them.
        return await ctx.page("moved", why=sentence(refusal.message))
    if "similar" in query:
        return await _page(ctx, request, "", similar=True)
    return await _page(ctx, request, None if "edit" in query else query.get("choice", ""))


async def answer(ctx: PageContext) -> web.Response:
    """Handles every button. Opening a form is recorded too, because it stops approval by timeout."""
    actor, form = ctx.actor, ctx.form
    request = await ctx.site.request_service.get(ctx.http_request.match_info["id"])
    choice, digest = None if "edit" in form else form.get("choice", ""), form.get("digest", "")
    if "reveal" in form:
        return await _reveal(ctx, request, digest, passwords=form["reveal"] == "passwords")
    if "similar" in form:
        return redirect(ctx.with_filters(path_of(request.id), similar="1") + "#answer")
    if "note" in form:
        return redirect(ctx.with_filters(path_of(request.id), choice=APPROVE.id) + "#answer")
    if "withdraw" in form:
        return await _withdraw_vote(ctx, request)
    option = request.option(choice)
    opens_form = "filled" not in form and (choice is None or bool(option and option.takes_input))
    command: Command
    if not opens_form:
        command = await forms.command_for(
            ctx.site.request_service,
            actor,
            request,
            digest,
            choice,
            form,
            form.get("stage") or None,
            _questions_seen(ctx),
        )
    elif choice is None:
        command = Edit(actor, await ctx.site.request_service.content_of(request), None, digest)
    else:
        command = Consider(actor, choice, digest)
    try:
        ctx.check_lengths()
        step = await ctx.site.decisions.apply(request.id, command)
        if step.refusal:
            raise step.refusal
    except Refusal as refusal:
        request = await ctx.site.request_service.get_for(actor, request.id)
        return await _page(
            ctx, request, choice if "filled" in form else "", refusal, similar=DURATION in form
        )
    if opens_form:
        query = {"edit": "1"} if choice is None else {"choice": choice}
        return redirect(ctx.with_filters(path_of(request.id), **query) + "#answer")
    if option:
        done = Done("answered", request.options.index(option))
    else:
        # A repeated edit stores nothing, but its digest is the old one, so it also reports "edited".
        done = Done("unchanged" if step.request.digest == digest else "edited")
    # Redirect to the request and not to the list, where a double click would hit the next request's button.
    return ctx.done(done, ctx.with_filters(path_of(request.id)))


async def refused_page(ctx: PageContext, id: str, refusal: Refusal) -> web.Response:
    return await _page(ctx, await ctx.site.request_service.get_for(ctx.actor, id), "", refusal)


def _questions_seen(ctx: PageContext) -> int:
    given = ctx.form.get("questions_seen", "")
    return int(given) if _NUMBER.fullmatch(given) else 0


async def _withdraw_vote(ctx: PageContext, request: Request) -> web.Response:
    step = await ctx.site.decisions.apply(request.id, WithdrawVote(ctx.actor))
    if step.refusal:
        return await refused_page(ctx, request.id, step.refusal)
    return ctx.done(Done("withdrawn"), ctx.with_filters(path_of(request.id)))


async def _reveal(ctx: PageContext, request: Request, digest: str, passwords: bool) -> web.Response:
    """Masked values are shown only in answer to a POST, so that every showing is audited."""
    step = await ctx.site.decisions.apply(request.id, Reveal(ctx.actor, digest, passwords))
    if step.refusal:
        return await refused_page(ctx, request.id, step.refusal)
    reveal = Secrecy.PASSWORD if passwords else Secrecy.GUESSED
    return await _page(ctx, step.request, "", reveal=reveal, similar=ctx.form["reveal"] == "similar")


async def _page(
    ctx: PageContext,
    request: Request,
    choice: str | None,
    refusal: Refusal | None = None,
    reveal: Secrecy | None = None,
    similar: bool = False,
) -> web.Response:
    """`choice` is the option whose form is open. With None that is the form for editing.

    With `similar`, the form of Allow similar is open, if the page would offer to approve in one step.
    """
    view = (await ctx.site.view_cache.of(request, reveal)).seen_by(ctx.actor)
    may_open_similar = any(
        each.kind is ButtonKind.ALLOW_SIMILAR and not each.why_not for each in view.buttons(True)
    )
    choice = APPROVE.id if similar and may_open_similar else choice
    option = request.option(choice)
    form = await forms.form_for(ctx.site.request_service, request, choice) if view.may_act else ()
    if form and option == APPROVE:
        form = view.form_of(APPROVE) if _may_approve_here(view, ctx.actor.id) else ()
    problems = {**refusal.fields, **forms.problems_of(form, refusal)} if refusal else {}
    sent = await _form_as_sent(ctx, request, choice) if refusal else ()
    changes = changed_inputs(sent, ctx.form)
    if choice is None and ctx.form.get("digest", request.digest) != request.digest:
        inputs = carry_over(changes, form)
    else:
        inputs = inputs_of(form, ctx.form, problems)
    too_long = (
        len((await ctx.site.request_service.content_of(request)).editable) - len(form)
        if choice is None
        else 0
    )
    is_same_version = ctx.form.get("digest") == request.digest
    trail = partial(dashboard.trail, chain=request.id)
    before = ctx.number("before", dashboard.NEWEST)
    replies = await ctx.site.store.read(partial(trail, limit=_MAX_REPLIES, only="replies"))
    return await ctx.page(
        "request",
        status_of(refusal) if refusal else 200,
        done=notices.answer_notice(ctx.just_done, request, view.content.name(MAX_NAME_BYTES)),
        problem=refusal and notices.request_refusal(request, refusal, problems),
        view=view,
        request=request,
        card=(card := card_for(ctx.actor.id, request.delivery.cards))
        and card_url(card, ctx.site.inbox.workspace_url),
        questions=[question_view(request, each) for each in request.questions],
        option=option,
        inputs=inputs,
        similar=view.grant_form(APPROVE) if similar and may_open_similar else None,
        refuse_similar=view.grant_form(option) if option and option != APPROVE and inputs else None,
        chosen_scope=ctx.form.get(SCOPE) if is_same_version else None,
        typed=_text_not_shown_again(changes, inputs) if sent else ctx.typed,
        too_long=too_long if view.may_act else 0,
        thread=_thread(replies),
        thread_is_cut=len(replies) == _MAX_REPLIES,
        records=await ctx.site.store.read(partial(trail, limit=RECORDS_PER_PAGE, before=before)),
    )


def _may_approve_here(view: RequestViewModel, person: str) -> bool:
    """Otherwise the page shows its buttons, which say why not, or reveal what is masked first."""
    approvals = view.request.approvals
    return not view.why_not_approve and (not approvals.needs_reveal or person in approvals.revealed_to)


async def _form_as_sent(ctx: PageContext, request: Request, choice: str | None) -> Form:
    """The form that the person filled in. An edit may have been made to an older version."""
    digest = ctx.form.get("digest", "")
    if choice is None and _DIGEST.fullmatch(digest):
        with suppress(ValueError):  # The request never had that version.
            return await forms.form_for(ctx.site.request_service, request, None, digest)
    return await forms.form_for(ctx.site.request_service, request, choice)


def _text_not_shown_again(changes: list[Input], inputs: list[Input]) -> list[tuple[str, str]]:
    """(label, text) for each changed input that the new form does not have."""
    kept = {each.field.name for each in inputs}
    return [(each.field.label, each.words) for each in changes if each.field.name not in kept]


def _thread(replies: list[Record]) -> list[Record]:
    """The latest version of each reply, oldest first."""
    return list({each["ref"]: each for each in reversed(replies) if "ref" in each}.values())

"""Modals about one request: a form, its whole text, and a notice."""

from collections.abc import Sequence

import slackblocks as kit

from blocks.buttons import Action, secondary_buttons
from blocks.kit.elements import (
    Json,
    actions,
    button,
    context,
    line,
    quote,
    rich,
    section,
    with_block_ids,
)
from blocks.kit.escaping import plain
from blocks.kit.form_inputs import choice_limit, input_block, radio_buttons
from blocks.kit.mrkdwn import mentions, mrkdwn
from blocks.kit.size_limits import chunks, clip
from blocks.request_body import box
from blocks.request_card import link_buttons
from blocks.viewmodel.buttons import ALLOW_SIMILAR
from blocks.viewmodel.forms import input_id
from blocks.viewmodel.grants import DURATION, SCOPE, GrantForm
from blocks.viewmodel.request import RequestViewModel
from engine.content.forms import Field
from engine.content.kinds import APPROVE, Option
from hitl.shared.safe_text import safe

CALLBACK_ID = "hitl"
_EDITED_MEANWHILE = (
    "⚠️ *Not recorded yet:* {who} edited this request meanwhile, so it is no longer what you saw. "
    "What you wrote is still below. Check it against the edit, and submit again."
)
_APPROVE_AND_ALLOW = "Approve and allow"
_REVEALED_NOTE = "👁 Only you see the values that the card masks. The audit log records that you did."


def form_modal(
    view: RequestViewModel,
    verb: str,
    form: tuple[Field, ...],
    state: str,
    note: str | None = None,
    redrawn: int = 0,
    grant: GrantForm | None = None,
) -> Json:
    limit = choice_limit(form)
    inputs = (
        input_block(field, input_id(n, redrawn), focus=not n, choice_bytes=limit)
        for n, field in enumerate(form)
    )
    blocks = [
        section(_EDITED_MEANWHILE.format(who=mentions(view.request.edits.edited_by))) if redrawn else None,
        rich(line(view.content.name(1600))),
        context(mrkdwn(view.asked_by), note),
        *inputs,
        *(_grant_blocks(grant, redrawn) if grant else []),
    ]
    return modal(verb, blocks, state, submit=verb if form else None)


def edit_modal(
    view: RequestViewModel, form: tuple[Field, ...], editable: int, state: str, redrawn: int = 0
) -> Json:
    note = "Saving does not approve. The card will show the change, and earlier approvals no longer count."
    if too_long := editable - len(form):
        note += f"\n{too_long} more can be edited only with `hitl edit`, being too long for Slack."
    return form_modal(view, "Save changes", form, state, note, redrawn)


def similar_modal(view: RequestViewModel, grant: GrantForm, state: str) -> Json:
    """For a request whose whole text the person has seen on its card."""
    blocks = [
        rich(line(view.content.name(1600))),
        context(mrkdwn(view.asked_by)),
        *_grant_blocks(grant),
        _note_input(view),
    ]
    return modal(ALLOW_SIMILAR, blocks, state, _APPROVE_AND_ALLOW)


def review_modal(
    view: RequestViewModel, page: int, option: Option | None, state: str, grant: GrantForm | None = None
) -> Json:
    """One page of the request's whole text. `option`, if any, can be submitted only from the last page."""
    pages = view.content.pages
    page = min(max(page, 0), len(pages) - 1)
    last = page == len(pages) - 1
    other_pages = [("Previous", page - 1)] if page > 0 else []
    if not last:
        other_pages.append(("Next", page + 1))
    position = f"Page {page + 1} of {len(pages)}" + (
        f" · {option.label} is on the last page" if option else ""
    )
    blocks = [
        context(mrkdwn(view.asked_by), mrkdwn(view.masks_note), _REVEALED_NOTE if view.revealed else None),
        actions(secondary_buttons(view)),
        *(rich(line(piece.label), *box(piece)) for piece in pages[page]),
        *(_last_page_blocks(view) if last else []),
        context(position) if other_pages else None,
        actions(button(label, f"{Action.TURN}:{number}") for label, number in other_pages),
    ]
    note = [_note_input(view)] if last and option == APPROVE else []
    if grant:
        inputs = [*_grant_blocks(grant), *note] if last else []
        return modal(ALLOW_SIMILAR, [*blocks, *inputs], state, _APPROVE_AND_ALLOW if last else None)
    return modal("Review", [*blocks, *note], state, option.label if option and last else None)


def notice_modal(mrkdwn: str, title: str = "Not recorded", typed: Sequence[str] = ()) -> Json:
    """`typed` is what the person had written, which they may want to send another way."""
    words = [rich(quote(piece)) for text in typed for piece in chunks(text)]
    return modal(title, [section(mrkdwn), context("What you wrote:") if words else None, *words])


def modal(
    title: str, blocks: list[kit.Block | None], state: str | None = None, submit: str | None = None
) -> Json:
    return kit.ModalView(
        kit.PlainText(plain(title, 24)),
        with_block_ids(blocks, "m"),
        close=kit.PlainText("Cancel" if submit else "Close"),
        submit=kit.PlainText(plain(submit, 24)) if submit else None,
        private_metadata=state,
        callback_id=CALLBACK_ID,
    ).to_dict()


def _note_input(view: RequestViewModel) -> kit.Block:
    (field,) = view.form_of(APPROVE)
    return input_block(field, input_id(0))


def _grant_blocks(form: GrantForm, redrawn: int = 0) -> list[kit.Block | None]:
    # New ids make Slack forget a choice that was made for another version of the request.
    suffix = f".{redrawn}" if redrawn else ""
    scopes = {each.value: each.label for each in form.scopes}
    explained = (f"*{each.label}:* {mrkdwn(each.covers)}" for each in form.scopes if each.covers)
    return [
        context(mrkdwn(form.limits)),
        radio_buttons(form.question, SCOPE + suffix, scopes, form.scopes[0].value),
        *(section(text, expand=True) for text in explained),
        radio_buttons("For how long?", DURATION + suffix, form.durations, form.initial_duration)
        if form.durations
        else None,
    ]


def _last_page_blocks(view: RequestViewModel) -> list[kit.Block | None]:
    request, links = view.request, view.content.links
    blocks = [actions(link_buttons(links)), context(mrkdwn(view.link_hosts))]
    if request.outcome is None:
        return blocks
    words = [request.outcome.comment or "", request.result.text if request.result else ""]
    pieces = [piece for text in words for piece in chunks(clip(safe(text), 9000))]
    return [*blocks, section(mrkdwn(view.outcome)), *(rich(quote(piece)) for piece in pieces)]

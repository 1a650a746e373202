"""The modal for deciding several requests at once. It offers only those that it shows whole."""

from collections.abc import Sequence

import slackblocks as kit

from blocks.buttons import ActionRef, fitted_labels
from blocks.kit.elements import Json, context, line, rich, section
from blocks.kit.form_inputs import input_block, menu
from blocks.kit.mrkdwn import mrkdwn
from blocks.kit.size_limits import Budget
from blocks.lists import Page
from blocks.modals import modal
from blocks.request_body import body
from blocks.viewmodel.request import RequestViewModel
from engine.content.forms import Field
from engine.content.kinds import APPROVE, REJECT

MAX_REQUESTS = 20
THE_REST, REASON = "rest", "reason"
FOR_THE_REST = (APPROVE, REJECT)
_ONLY_FOR_THE_REST = "Only for the requests that this menu rejects. Every other answer has its own box."
_WORDS_FOR = "words:"
# No option can have this id.
LEAVE_OPEN = "*"
_ROOM_EACH = 2200
_OPTIONS_EACH = 6


def several_modal(page: Page, state: str) -> Json:
    entries = [entry for view in page.rows if (entry := _entry(view, page.workspace_url))][:MAX_REQUESTS]
    total = page.total
    if not entries:
        return modal(
            "Decide several",
            [section(f"None of these {len(page.rows)} can be shown whole here. Decide each from its card.")],
        )
    others = f" {total - len(entries):,} more are not in this list." if total > len(entries) else ""
    blocks = [
        section(f"Each is checked and recorded by itself.{others}"),
        *(block for entry in entries for block in entry),
        kit.DividerBlock(),
        menu(
            "For each request above with nothing chosen",
            THE_REST,
            {each.id: each.label for each in FOR_THE_REST},
        ),
        input_block(Field("", "Reason", required=False, hint=_ONLY_FOR_THE_REST), REASON),
    ]
    return modal("Decide several", blocks, state, submit="Decide")


def words_input_id(request_id: str) -> str:
    return _WORDS_FOR + request_id


def several_outcome(recorded: int, refusals: Sequence[tuple[str, str]]) -> Json:
    """`refusals` are request ids, each with our words on why its answer was not recorded."""
    done = section(f"{recorded} answer{'s' * (recorded != 1)} recorded.")
    return modal("Decide several", [done, *(section(f"`{id}` {words}") for id, words in refusals)])


def _entry(view: RequestViewModel, workspace_url: str) -> list[kit.Block | None]:
    request, budget = view.request, Budget(_ROOM_EACH)
    title = budget.take(view.content.title, 600)
    parts = body(view.content, budget)
    labels = fitted_labels(view.buttons(whole=True))
    options = {
        each.id: labels[each.id]
        for each in request.options
        if each.id in labels and each.status and not each.form
    }
    if budget.left_out or request.needs_reveal or not 0 < len(options) <= _OPTIONS_EACH:
        return []
    wordy = [option.label for option in request.options if option.id in options and option.prompt]
    words = Field("", f"Your words, for {' or '.join(wordy)}", required=False)
    # A view holds 100 blocks, which leaves no room for a divider.
    return [
        rich(line(title), *parts),
        context(
            " · ".join(
                [
                    view.heading,
                    mrkdwn(view.asked_by),
                    mrkdwn(view.card_link(workspace_url)),
                ]
            ),
            mrkdwn(view.masks_note),
        ),
        menu("Answer", str(ActionRef(request.id, request.digest)), options | {LEAVE_OPEN: "Leave it open"}),
        input_block(words, words_input_id(request.id)) if wordy else None,
    ]

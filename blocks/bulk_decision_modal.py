"""The modal for deciding several requests at once. It lists only those that it can show in full."""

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
from blocks.viewmodel.text import plural
from engine.content.forms import Field
from engine.content.kinds import APPROVE, REJECT, Option

MAX_REQUESTS = 20
DEFAULT_ANSWER, REASON = "rest", "reason"
DEFAULT_OPTIONS = (APPROVE, REJECT)
_REASON_HINT = "Only for the requests that this menu answers. Every other answer has its own box."
_COMMENT_PREFIX = "words:"
# An option's id cannot contain an asterisk, so this never clashes with one.
LEAVE_OPEN = "*"
_MAX_BYTES_PER_REQUEST = 2200
_MAX_OPTIONS_PER_REQUEST = 6


def decision_modal(page: Page, state: str) -> Json:
    drawn = [_entry(view, page) for view in page.rows]
    entries = [entry for entry in drawn if entry][:MAX_REQUESTS]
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
            DEFAULT_ANSWER,
            {each.id: each.label for each in DEFAULT_OPTIONS},
        ),
        input_block(Field("", "Reason", required=False, hint=_REASON_HINT), REASON),
    ]
    return modal("Decide several", blocks, state, submit="Decide")


def takes_words(option: Option | None) -> bool:
    return bool(option and (option.prompt or option == APPROVE))


def comment_input_id(request_id: str) -> str:
    return _COMMENT_PREFIX + request_id


def results_modal(recorded: int, refusals: Sequence[tuple[str, str]]) -> Json:
    """`refusals` are request ids, each with a sentence on why its answer was not recorded."""
    done = section(f"{recorded} {plural(recorded, 'answer')} recorded.")
    return modal("Decide several", [done, *(section(f"`{id}` {words}") for id, words in refusals)])


def _entry(view: RequestViewModel, page: Page) -> list[kit.Block | None]:
    """Empty if the request has to be decided from its own card."""
    request, budget = view.request, Budget(_MAX_BYTES_PER_REQUEST)
    title = budget.take(view.content.title, 600)
    parts = body(view.content, budget)
    labels = fitted_labels(view.buttons(whole=True))
    options = {
        each.id: labels[each.id]
        for each in request.options
        if each.id in labels and each.status and not each.form
    }
    needs_more_room = budget.left_out or request.approvals.needs_reveal or request.questions
    if needs_more_room or not 0 < len(options) <= _MAX_OPTIONS_PER_REQUEST:
        return []
    with_comment = [
        option.label for option in request.options if option.id in options and takes_words(option)
    ]
    words = Field("", f"Your words, for {' or '.join(with_comment)}", required=False)
    # Slack allows 100 blocks in a view, which leaves no room for dividers between the entries.
    return [
        rich(line(title), *parts),
        context(
            " · ".join(
                [
                    view.heading,
                    mrkdwn(view.asked_by),
                    mrkdwn(view.card_link(page.workspace_url, page.reader)),
                ]
            ),
            mrkdwn(view.masks_note),
        ),
        menu("Answer", str(ActionRef.of(request)), options | {LEAVE_OPEN: "Leave it open"}),
        input_block(words, comment_input_id(request.id)) if with_comment else None,
    ]

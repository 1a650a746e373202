"""Modals: a reason for an option, the whole text of a request, and a notice."""

import slackblocks as kit

from blocks import wording
from blocks.buttons import Action
from blocks.card import masks_note
from blocks.elements import Json, actions, button, code, context, line, quote, rich, section
from blocks.fitting import chunks, clip
from blocks.wording import Subject
from engine.kinds import Option
from hitl.display import safe

CALLBACK_ID = "hitl"
TEXT_INPUT = "text"
MOST_TEXT = 3000


def reason_modal(subject: Subject, option: Option, state: str) -> Json:
    field = kit.PlainTextInput(TEXT_INPUT, multiline=True, max_length=MOST_TEXT, focus_on_load=True)
    asking = kit.InputBlock(
        kit.PlainText(option.prompt or option.label),
        field,
        block_id=TEXT_INPUT,
        hint=kit.PlainText("The task gets your words, and the card shows them."),
    )
    blocks = [rich(line(clip(subject.shown.title, 1600))), context(wording.asked_by(subject.request)), asking]
    return _modal(option.label, blocks, state, submit=option.label)


def review_modal(subject: Subject, page: int, option: Option | None, state: str) -> Json:
    """One page of everything. `option`, if any, can be chosen only from the last page."""
    request, pages = subject.request, subject.shown.pages
    page = min(max(page, 0), len(pages) - 1)
    last = page == len(pages) - 1
    turns = [("Previous", page - 1)] * (page > 0) + [("Next", page + 1)] * (not last)
    position = f"Page {page + 1} of {len(pages)}" + (
        f" · {option.label} is on the last page" if option else ""
    )
    blocks = [
        context(wording.asked_by(request), masks_note(subject.shown.masks)),
        *(rich(line(heading), code(text)) for heading, text in pages[page]),
        *(_ending(subject) if last else []),
        context(position) if turns else None,
        actions(button(label, f"{Action.TURN}:{number}") for label, number in turns),
    ]
    return _modal("Review", blocks, state, option.label if option and last else None)


def notice_modal(mrkdwn: str) -> Json:
    return _modal("Not recorded", [section(mrkdwn)], None, None)


def _ending(subject: Subject) -> list[kit.Block | None]:
    request = subject.request
    if request.outcome is None:
        return []
    words = [request.outcome.comment or "", request.result.text if request.result else ""]
    pieces = [piece for text in words for piece in chunks(clip(safe(text), 9000))]
    return [section(wording.outcome(request)), *(rich(quote(piece)) for piece in pieces)]


def _modal(title: str, blocks: list[kit.Block | None], state: str | None, submit: str | None) -> Json:
    return kit.ModalView(
        kit.PlainText(clip(title, 24)),
        [block for block in blocks if block is not None],
        close=kit.PlainText("Cancel" if submit else "Close"),
        submit=kit.PlainText(clip(submit, 24)) if submit else None,
        private_metadata=state,
        callback_id=CALLBACK_ID,
    ).to_dict()

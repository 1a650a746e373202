"""Draws the view model's buttons in Slack, and says what a click on one sends back."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Any, Self

import slackblocks as kit

from blocks.kit.elements import DATA_SEPARATOR, button
from blocks.kit.escaping import plain, with_look_alikes
from blocks.kit.size_limits import clip
from blocks.viewmodel.buttons import Button, ButtonKind
from blocks.viewmodel.request import RequestViewModel
from engine.requests.model import Request

_FEW_OPTIONS = 6
# Slack allows 255 characters in a block's id, which begins with the message's marker.
_MAX_REF_LENGTH = 205
# Slack allows 75 characters on a button, but its apps may cut a label at about 30.
MAX_UNCUT_LABEL = 29
# A button about a question has this, one of the three words below, and a question's number as its action id.
QUESTION_ACTION = "question"
ASK, ASK_COLLEAGUES, REQUEST_CHANGES = "ask", "colleagues", "changes"
_MENU_ACTION = "more"


class Action(StrEnum):
    """An action id is one of these, a colon, and an option's id or a page number."""

    DECIDE = "decide"
    # Opens the whole text, with the option on its last page.
    REVIEW = "review"
    # Opens the whole text with its masked values in view.
    REVEAL = "reveal"
    EDIT = "edit"
    # Opens the form for a note, which approves when it is submitted.
    NOTE = "note"
    WITHDRAW = "withdraw"
    HAND_OVER = "hand_over"
    # Opens the form of Allow similar. With `review` after the colon, the whole text comes first.
    SIMILAR = "similar"
    REVOKE = "revoke"
    # Goes to another page of the whole text.
    TURN = "turn"
    STEER = "steer"
    # The value of each of these three buttons is a list query.
    LIST = "list"
    INBOX = "inbox"
    SEVERAL = "several"
    LINK = "link"


_ACTIONS = {
    ButtonKind.DECIDE: Action.DECIDE,
    ButtonKind.OPEN_FORM: Action.DECIDE,
    ButtonKind.OPEN_REVIEW: Action.DECIDE,
    ButtonKind.READ_FIRST: Action.REVIEW,
    ButtonKind.REVEAL_FIRST: Action.REVIEW,
    ButtonKind.ALLOW_SIMILAR: Action.SIMILAR,
    ButtonKind.READ_BEFORE_SIMILAR: Action.SIMILAR,
    ButtonKind.REVEAL_BEFORE_SIMILAR: Action.SIMILAR,
    ButtonKind.APPROVE_WITH_NOTE: Action.NOTE,
    ButtonKind.WITHDRAW_VOTE: Action.WITHDRAW,
    ButtonKind.HAND_OVER: Action.HAND_OVER,
    ButtonKind.EDIT: Action.EDIT,
    ButtonKind.SHOW_MASKED: Action.REVEAL,
}


@dataclass(frozen=True)
class ActionRef:
    """Which request a click is about, and which version of it the person saw.

    It is stored once, in the id of the buttons' block. A copy on each of 25 buttons would not fit a message.
    """

    request_id: str
    digest: str
    # The query of the list that the button was in. It is empty for a card in a channel or a DM.
    origin: str = ""
    # The stage that was open, if the request has stages.
    stage: str | None = None

    def __str__(self) -> str:
        version = f"{self.digest}/{self.stage}" if self.stage else self.digest
        return f"{DATA_SEPARATOR}{self.request_id} {version} {self.origin}".rstrip()

    @classmethod
    def of(cls, request: Request, origin: str = "") -> Self:
        """If a long stage name leaves no room for a list's filters, a click leads to the plain list."""
        ref = cls(request.id, request.digest, origin, request.stage)
        return replace(ref, origin="pending") if ref.stage and len(str(ref)) > _MAX_REF_LENGTH else ref

    @classmethod
    def parse(cls, block_id: str) -> Self:
        request_id, version, *origin = block_id.partition(DATA_SEPARATOR)[2].split(" ", 2)
        digest, _, stage = version.partition("/")
        return cls(request_id, digest, "".join(origin), stage or None)


def request_actions(request: Request, buttons: Iterable[kit.Element], origin: str = "") -> kit.Block | None:
    elements = list(buttons)
    return kit.ActionsBlock(elements, str(ActionRef.of(request, origin))) if elements else None


def decision_buttons(view: RequestViewModel, whole: bool, confirm: str | None = None) -> list[kit.Element]:
    """`whole` says that the message shows everything that an approval would cover.

    `confirm` is the request's name. If it is given, each button that acts at once opens a confirmation
    dialog first. Use it wherever a redraw can put another button under the pointer just before a click.
    """
    buttons = view.buttons(whole)
    labels = fitted_labels(buttons)
    return [_draw(each, labels.get(each.option_id, each.label), confirm) for each in buttons]


def secondary_buttons(view: RequestViewModel) -> list[kit.Element]:
    return [_draw(each, each.label) for each in view.secondary_buttons]


def note_buttons(view: RequestViewModel, whole: bool) -> list[kit.Element]:
    return [_draw(each, each.label) for each in view.note_buttons(whole)]


def vote_buttons(view: RequestViewModel, whole: bool) -> list[kit.Element]:
    """They share one menu, so that the card fits a phone and keeps its height when somebody approves."""
    entries = (*view.note_buttons(whole), *view.handover_buttons, *view.withdraw_buttons)
    options = [kit.Option(kit.PlainText(each.label), _action_id(each)) for each in entries]
    return [kit.OverflowMenu(_MENU_ACTION, options)] if options else []


def pressed_action(pressed: Mapping[str, Any]) -> str:
    """The action id of what a person pressed. An entry of the menu has one as its value."""
    return str(
        pressed["selected_option"]["value"] if pressed["action_id"] == _MENU_ACTION else pressed["action_id"]
    )


def inbox_button(is_primary: bool = True) -> kit.Element:
    return button("Review", f"{Action.INBOX}:", value="pending", style="primary" if is_primary else None)


def view_all_button() -> kit.Element:
    return button("View all", f"{Action.REVIEW}:")


def fitted_labels(buttons: list[Button]) -> dict[str, str]:
    """Labels by option id. If Slack may cut any, all are numbered so that no two read alike."""
    options = [each for each in buttons if each.option_id]
    room = 75 if len(options) <= _FEW_OPTIONS else 40
    labels = [with_look_alikes(each.label, room) for each in options]
    may_be_cut = any(label.endswith("…") or len(label) > MAX_UNCUT_LABEL for label in labels)
    if may_be_cut or len(set(labels)) < len(labels):
        labels = [with_look_alikes(each.numbered_label, room) for each in options]
    return {each.option_id: label for each, label in zip(options, labels, strict=True)}


def _action_id(each: Button) -> str:
    detail = Action.REVIEW if each.kind is ButtonKind.READ_BEFORE_SIMILAR else each.option_id
    return f"{_ACTIONS[each.kind]}:{detail}"


def _draw(each: Button, label: str, confirm: str | None = None) -> kit.Element:
    return button(
        # It stays on the card, or the next button would move into its place and catch a double click.
        each.already or label,
        _action_id(each),
        style=each.style,
        confirm=_confirmation(label, confirm) if confirm and each.kind is ButtonKind.DECIDE else None,
    )


def _confirmation(label: str, name: str) -> kit.ConfirmationDialogue:
    title, text = kit.PlainText(f"{label}?"), kit.PlainText(plain(name, 280))
    return kit.ConfirmationDialogue(title, text, kit.PlainText(clip(label, 30)), kit.PlainText("Go back"))

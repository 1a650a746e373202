"""Our buttons, and what they carry back."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum
from typing import Self

import slackblocks as kit

from blocks.elements import CARRIES, button, plain
from engine.kinds import Option
from engine.request import Request
from hitl.vocabulary import Status

_STYLES = {Status.APPROVED: "primary", Status.REJECTED: "danger"}
_FEW_OPTIONS = 6


class Action(StrEnum):
    """An action id is one of these, a colon, and an option's id or a page number."""

    DECIDE = "decide"
    # Opens the whole text, with the option on its last page.
    REVIEW = "review"
    EDIT = "edit"
    TURN = "turn"
    STEER = "steer"
    # These three carry a query as their value.
    LIST = "list"
    INBOX = "inbox"
    SEVERAL = "several"
    LINK = "link"


@dataclass(frozen=True)
class Seen:
    """Which request a person was looking at, and exactly what it said.

    It rides in the id of the block that holds the buttons: 25 of them have no room for a copy each.
    """

    request_id: str
    digest: str
    # The query whose answer held the button; empty on a card.
    origin: str = ""

    def __str__(self) -> str:
        return f"{CARRIES}{self.request_id} {self.digest} {self.origin}".rstrip()

    @classmethod
    def parse(cls, block_id: str) -> Self:
        return cls(*block_id.partition(CARRIES)[2].split(" ", 2))


def about(request: Request, buttons: Iterable[kit.Element], origin: str = "") -> kit.Block | None:
    elements = list(buttons)
    return kit.ActionsBlock(elements, str(Seen(request.id, request.digest, origin))) if elements else None


def decision_buttons(request: Request, whole: bool, confirm: str | None = None) -> list[kit.Element]:
    """`whole` says that the message shows everything that an approval would cover.

    `confirm` is a title to ask back, for a list whose rows may move while somebody reaches for a button.
    """
    if not request.is_open:
        return []
    buttons = []
    for option, label in zip(request.options, option_labels(request.options), strict=True):
        if not is_offered(option, request):
            continue
        action = Action.DECIDE if whole or option.status != Status.APPROVED else Action.REVIEW
        dialog = None
        if confirm and whole and option.status == Status.APPROVED:
            dialog = kit.ConfirmationDialogue(
                "Approve this?", kit.PlainText(plain(confirm, 250)), label, "Cancel"
            )
        buttons.append(button(label, f"{action}:{option.id}", style=style_of(option), confirm=dialog))
    return [*buttons[:1], *[button("Edit", f"{Action.EDIT}:")] * request.editable, *buttons[1:]]


def is_offered(option: Option, request: Request) -> bool:
    return not (option.effect == "pause" and request.status == Status.PAUSED)


def style_of(option: Option) -> str | None:
    return "primary" if option.recommended else option.status and _STYLES.get(option.status)


def option_labels(options: tuple[Option, ...]) -> list[str]:
    """Numbered, as in the card's list, if any had to be cut: two might then read alike."""
    room = 75 if len(options) <= _FEW_OPTIONS else 40
    labels = [plain(option.label, room) for option in options]
    if any(label.endswith("…") for label in labels) or len(set(labels)) < len(labels):
        return [plain(f"{number}. {option.label}", room) for number, option in enumerate(options, 1)]
    return labels


def view_all_button() -> kit.Element:
    return button("View all", f"{Action.REVIEW}:")

"""Our buttons, and what they carry back."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum
from typing import Self

import slackblocks as kit

from blocks.kit.elements import CARRIES, button, plain
from blocks.kit.size_limits import clip
from engine.content.kinds import Option
from engine.requests.model import Request
from hitl.shared.constants import Status

_STYLES = {Status.APPROVED: "primary", Status.REJECTED: "danger"}
_FEW_OPTIONS = 6
# Slack takes 75 characters on a button, but its clients may cut them at about 30.
MAX_UNCUT_LABEL = 29


class Action(StrEnum):
    """An action id is one of these, a colon, and an option's id or a page number."""

    DECIDE = "decide"
    # Opens the whole text, with the option on its last page.
    REVIEW = "review"
    # Opens the whole text with its masked values in view.
    REVEAL = "reveal"
    EDIT = "edit"
    TURN = "turn"
    STEER = "steer"
    # These three carry a query as their value.
    LIST = "list"
    INBOX = "inbox"
    SEVERAL = "several"
    LINK = "link"


@dataclass(frozen=True)
class ActionRef:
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
    return (
        kit.ActionsBlock(elements, str(ActionRef(request.id, request.digest, origin))) if elements else None
    )


def decision_buttons(request: Request, whole: bool, confirm: str | None = None) -> list[kit.Element]:
    """`whole` says that the message shows everything that an approval would cover.

    With `confirm`, the request's name, each button that acts at once asks first. That is for wherever a
    button can take another's place while somebody reaches for it.
    """
    if not request.is_open:
        return []
    buttons = []
    for option, label in zip(request.options, option_labels(request.options), strict=True):
        reviews = option.status == Status.APPROVED and (request.needs_reveal or not whole)
        acts_at_once = not (reviews or option.takes_input or option.effect == "review")
        buttons.append(
            button(
                # It keeps its place, or the next button would slide under a second tap.
                label if is_offered(option, request) else "Paused",
                f"{Action.REVIEW if reviews else Action.DECIDE}:{option.id}",
                style=style_of(option),
                confirm=_confirmation(label, confirm) if confirm and acts_at_once else None,
            )
        )
    if request.editable:
        buttons.insert(1, button("Edit", f"{Action.EDIT}:"))
    return buttons


def _confirmation(label: str, name: str) -> kit.ConfirmationDialogue:
    title, text = kit.PlainText(f"{label}?"), kit.PlainText(plain(name, 280))
    return kit.ConfirmationDialogue(title, text, kit.PlainText(clip(label, 30)), kit.PlainText("Go back"))


def is_offered(option: Option, request: Request) -> bool:
    return not (option.effect == "pause" and request.status == Status.PAUSED)


def style_of(option: Option) -> str | None:
    return "primary" if option.recommended else option.status and _STYLES.get(option.status)


def option_labels(options: tuple[Option, ...]) -> list[str]:
    """Numbered, as in the card's list, if any may be cut: two might then read alike."""
    room = 75 if len(options) <= _FEW_OPTIONS else 40
    labels = [plain(option.label, room) for option in options]
    may_be_cut = any(label.endswith("…") or len(label) > MAX_UNCUT_LABEL for label in labels)
    if may_be_cut or len(set(labels)) < len(labels):
        return [plain(f"{number}. {option.label}", room) for number, option in enumerate(options, 1)]
    return labels


def view_all_button() -> kit.Element:
    return button("View all", f"{Action.REVIEW}:")


def reveal_button() -> kit.Element:
    return button("Show masked", f"{Action.REVEAL}:")

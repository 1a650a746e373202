"""Our buttons, and what they carry back."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Self

import slackblocks as kit

from blocks.elements import button
from engine.request import Request
from hitl.vocabulary import Status

_STYLES = {Status.APPROVED: "primary", Status.REJECTED: "danger"}


class Action(StrEnum):
    """An action id is one of these, a colon, and an option's id or a page number."""

    DECIDE = "decide"
    # Opens the whole text, with the option on its last page.
    REVIEW = "review"
    TURN = "turn"
    LIST = "list"
    LINK = "link"


@dataclass(frozen=True)
class Seen:
    """Which request a person was looking at, and exactly what it said."""

    request_id: str
    digest: str
    # The slash command whose private answer held the button; empty on a card.
    origin: str = ""

    def __str__(self) -> str:
        return f"{self.request_id} {self.digest} {self.origin}".rstrip()

    @classmethod
    def parse(cls, value: str) -> Self:
        return cls(*value.split(" ", 2))


def decision_buttons(request: Request, whole: bool, origin: str = "") -> list[kit.Element]:
    """`whole` says that the message shows everything that an approval would cover."""
    value = str(Seen(request.id, request.digest, origin))
    buttons = []
    for option in request.options if request.is_open else ():
        action = Action.DECIDE if whole or option.status != Status.APPROVED else Action.REVIEW
        buttons.append(
            button(option.label, f"{action}:{option.id}", value=value, style=_STYLES.get(option.status))
        )
    return buttons


def view_all_button(request: Request) -> kit.Element:
    return button("View all", f"{Action.REVIEW}:", value=str(Seen(request.id, request.digest)))

"""What travels in a modal, as a submission says nothing of where the modal came from."""

from dataclasses import dataclass
from typing import Literal

from pydantic import TypeAdapter

from blocks.buttons import ActionRef
from bot.slack.client.messenger import Place
from bot.slack.client.web_api import Json
from engine.permissions import Actor
from hitl.shared.masking import Secrecy


@dataclass(frozen=True)
class ModalState:
    purpose: Literal["decide", "similar", "edit", "several", "abort", "hand_over"]
    place: Place
    seen: ActionRef
    choice: str = ""
    # What this person has been shown of the masked values.
    reveal: Secrecy | None = None
    # How often the form has been drawn again with other values.
    redrawn: int = 0

    @property
    def actor(self) -> Actor:
        return Actor("user", self.place.user, "slack")

    def __str__(self) -> str:
        return _ADAPTER.dump_json(self).decode()


_ADAPTER = TypeAdapter(ModalState)


def read_state(view: Json) -> ModalState:
    return _ADAPTER.validate_json(view["private_metadata"])

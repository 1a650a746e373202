"""What a person is offered on a request: its text and its buttons."""

from dataclasses import dataclass
from typing import NamedTuple

from blocks import status_text
from blocks.buttons import is_offered, style_of
from blocks.request_card import masks_note
from blocks.status_text import Subject
from blocks.viewmodel.content import WHY, Part
from bot.web.template_filters import label
from engine.permissions import Actor, approvals_needed, may_approve, role_of
from hitl.shared.constants import Status
from storage.retention import redact

# Of a request that a list shows whole. A longer one is approved on its own page.
_MAX_CHARACTERS, _MAX_LINES = 900, 14
_MAX_NAME_BYTES = 200


class Button(NamedTuple):
    id: str
    label: str
    style: str | None
    approves: bool
    opens_form: bool


@dataclass(frozen=True)
class Offer:
    subject: Subject
    actor: Actor
    # The page shows what the card masks.
    revealed: bool = False

    @property
    def heading(self) -> str:
        return status_text.heading(self.subject.request)

    @property
    def name(self) -> str:
        """The title, with any edit, since the title alone may no longer be true."""
        return self.subject.shown.name(_MAX_NAME_BYTES)

    @property
    def parts(self) -> tuple[Part, ...]:
        request, title = self.subject.request, self.subject.shown.title
        if not request.is_open and request.first_digest == request.digest and title == redact.TITLE:
            return ()  # Retention has taken the reason too, and what it revised.
        why = status_text.unstated_reason(self.subject)
        return (*([Part(WHY, why)] if why else []), *self.subject.shown.parts)

    @property
    def masks(self) -> str | None:
        return masks_note(self.subject.shown.masks)

    @property
    def fits_in_a_list(self) -> bool:
        shown = self.subject.shown
        return shown.length <= _MAX_CHARACTERS and (
            sum(1 + part.text.count("\n") for part in shown.parts) <= _MAX_LINES
        )

    @property
    def may_act(self) -> bool:
        request = self.subject.request
        return request.is_open and role_of(self.actor, request, self.subject.roster) is not None

    @property
    def version(self) -> str:
        """When this changes, the buttons that were drawn no longer apply."""
        return f"{self.subject.request.digest} {self.may_act}"

    @property
    def bar_to_approving(self) -> str | None:
        request, policy = self.subject.request, self.subject.policy
        if not (policy and request.approves):
            return None
        if not may_approve(self.actor.id, request.requested_by, policy):
            return "You asked for this, so somebody else must approve it."
        waits = self.actor.id in request.votes and len(request.votes) < approvals_needed(request, policy)
        return "You have approved. It waits for other people." if waits else None

    @property
    def buttons(self) -> list[Button]:
        request = self.subject.request
        offered = [each for each in request.options if is_offered(each, request)]
        labels = [label(each.label) for each in offered]
        if len(set(labels)) < len(labels):
            labels = [f"{number}. {text}" for number, text in enumerate(labels, 1)]
        return [
            Button(each.id, text, style_of(each), each.status == Status.APPROVED, each.takes_input)
            for each, text in zip(offered, labels, strict=True)
        ]

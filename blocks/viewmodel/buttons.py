"""The buttons on a request: which there are, what each does, and why one cannot be pressed."""

from collections.abc import Sequence
from enum import Enum, auto
from typing import Literal, NamedTuple

from engine.content.kinds import APPROVE, Option
from engine.requests.model import Request
from hitl.shared.constants import Status
from hitl.shared.safe_text import safe_label

Style = Literal["primary", "danger"]
_STYLES: dict[Status | None, Style] = {Status.APPROVED: "primary", Status.REJECTED: "danger"}


class ButtonKind(Enum):
    # Records its option at once.
    DECIDE = auto()
    # Its option takes input, so a form opens first.
    OPEN_FORM = auto()
    # Its option is to read the whole request, and decides nothing.
    OPEN_REVIEW = auto()
    # Approve, where only part of the request is in view. It leads to the whole text.
    READ_FIRST = auto()
    # Approve, where values are masked on a guess. It shows them.
    REVEAL_FIRST = auto()
    # Opens the form that approves and gives a grant.
    ALLOW_SIMILAR = auto()
    # The same, where the person has yet to read the whole text or see what is masked.
    READ_BEFORE_SIMILAR = auto()
    REVEAL_BEFORE_SIMILAR = auto()
    # Approve, through a form for a note.
    APPROVE_WITH_NOTE = auto()
    WITHDRAW_VOTE = auto()
    HAND_OVER = auto()
    EDIT = auto()
    SHOW_MASKED = auto()


class Button(NamedTuple):
    kind: ButtonKind
    label: str
    option_id: str = ""
    # The label after the option's number in the request's list, for a surface that shortens labels.
    numbered_label: str = ""
    style: Style | None = None
    # Why this person may not press it.
    why_not: str | None = None
    # What to say in its place when what it does is already so, as with Pause on a paused request.
    already: str | None = None


ALLOW_SIMILAR = "Allow similar"
# By the kind of the Approve button beside it.
_SIMILAR_KINDS = {
    ButtonKind.DECIDE: ButtonKind.ALLOW_SIMILAR,
    ButtonKind.READ_FIRST: ButtonKind.READ_BEFORE_SIMILAR,
    ButtonKind.REVEAL_FIRST: ButtonKind.REVEAL_BEFORE_SIMILAR,
}
SHOW_MASKED = Button(ButtonKind.SHOW_MASKED, "Show masked")
APPROVE_WITH_NOTE = Button(ButtonKind.APPROVE_WITH_NOTE, "Approve with note", APPROVE.id)
HAND_OVER = Button(ButtonKind.HAND_OVER, "Hand over")
WITHDRAW_VOTE = Button(ButtonKind.WITHDRAW_VOTE, "Withdraw my vote")


def option_labels(options: Sequence[Option]) -> list[tuple[str, str]]:
    """Each option's label, and the same with its number. If two read alike, all are numbered."""
    labels = [safe_label(option.label) for option in options]
    numbered = [f"{number}. {label}" for number, label in enumerate(labels, 1)]
    return list(zip(labels if len(set(labels)) == len(labels) else numbered, numbered, strict=True))


def request_buttons(
    request: Request,
    labels: Sequence[tuple[str, str]],
    *,
    whole: bool,
    revealed: bool,
    why_not_approve: str | None,
    offers_a_grant: bool,
    require_reason: bool,
) -> list[Button]:
    """The buttons that answer or change an open request, in order."""
    hidden = bool(request.approvals.needs_reveal) and not revealed
    buttons = [
        Button(
            _kind(option, whole, hidden, require_reason),
            label,
            option.id,
            numbered_label,
            "primary" if option.recommended else _STYLES.get(option.status),
            why_not_approve if option.status == Status.APPROVED else None,
            "Paused" if option.effect == "pause" and request.status == Status.PAUSED else None,
        )
        for option, (label, numbered_label) in zip(request.options, labels, strict=True)
    ]
    if request.edits.editable:
        buttons.insert(1, Button(ButtonKind.EDIT, "Edit"))
    if offers_a_grant:
        # It comes last, so that no other button moves when an edit or a new policy takes it away.
        kind = _SIMILAR_KINDS[_kind(APPROVE, whole, hidden)]
        buttons.append(Button(kind, ALLOW_SIMILAR, why_not=why_not_approve))
    return buttons


def _kind(option: Option, whole: bool, hidden: bool, require_reason: bool = False) -> ButtonKind:
    if option.status == Status.APPROVED:
        # One click approves only when the person has seen everything that the approval covers.
        if not whole:
            return ButtonKind.READ_FIRST
        if hidden:
            return ButtonKind.REVEAL_FIRST
        if require_reason:
            return ButtonKind.APPROVE_WITH_NOTE
    if option.takes_input:
        return ButtonKind.OPEN_FORM
    return ButtonKind.OPEN_REVIEW if option.effect == "review" else ButtonKind.DECIDE

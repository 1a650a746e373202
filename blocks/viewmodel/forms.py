"""The forms that buttons open. Slack's modals and the dashboard have the same inputs, under the same ids."""

from typing import Any

from engine.content.forms import Field, Scalar
from engine.content.kinds import Option
from hitl.shared.constants import Status

_WITH_THE_APPROVAL = "The card shows your note, and the caller and the audit log get it."
_TO_THE_TASK = "The task gets your words, and the card shows them."


def form_of(option: Option, require_reason: bool = False) -> tuple[Field, ...]:
    """The comment is the field with no name."""
    if option.status == Status.APPROVED:
        return (Field("", "Why do you approve?", required=require_reason, hint=_WITH_THE_APPROVAL),)
    if not option.prompt:
        return option.form
    hint = f"Leave it blank to say: {option.if_blank}." if option.if_blank else _TO_THE_TASK
    return (*option.form, Field("", option.prompt, required=option.needs_text, hint=hint))


def input_id(number: int, redrawn: int = 0) -> str:
    """Slack keeps what was typed for as long as an input's id stays, so new values need a new id."""
    return f"field{number}.{redrawn}" if redrawn else f"field{number}"


def choices_of(field: Field) -> tuple[Scalar, ...]:
    return (True, False) if field.type == "boolean" else field.choices


def choice_text(choice: Scalar) -> str:
    if isinstance(choice, bool):
        return "Yes" if choice else "No"
    return str(choice)


def value_of(field: Field, text: str | None) -> Any:
    """A menu sends back the position of the choice, which this turns into the choice."""
    numbered = {str(number): choice for number, choice in enumerate(choices_of(field))}
    return numbered.get(text or "", text or "")

"""Edit, then approve: people change the args that the caller marked as editable."""

import json
from contextlib import suppress
from dataclasses import replace
from typing import Any

from pydantic import ValidationError

from engine import answers, timers
from engine.commands import Edit
from engine.content import ACTION_FACTS, Content
from engine.forms import MOST_TEXT, Field, FieldType, FormError, typed
from engine.policy import Policy
from engine.transition import Refusal, Transition
from engine.triggers import Facts, fired
from engine.validation import listed
from hitl.display import visible
from hitl.masking import MASK, Masker
from hitl.vocabulary import Code, unknown

_TYPES: dict[type, FieldType] = {
    str: "text",
    bool: "boolean",
    int: "integer",
    float: "number",
    list: "list",
    dict: "object",
}
_STAND_INS = (MASK, "⟨U+")


def form_of(content: Content) -> tuple[Field, ...]:
    """Without the values that are too long for a modal; those can still be edited through the API."""
    fields = (_field(name, content.args[name]) for name in content.editable)
    return tuple(field for field in fields if len(str(field.initial).encode("utf-16-le")) <= 2 * MOST_TEXT)


def edit(step: Transition, command: Edit) -> None:
    request, content = step.request, command.content
    _, policy = answers.check_may_answer(step, command.actor, command.digest, objects=True)
    if content.digest != request.digest:
        raise answers.stale()
    if not content.editable:
        raise Refusal(Code.INVALID, "args: the caller marked nothing as editable")
    if command.values is None:
        step.record("considered", command.actor, option="edit")
        return
    changes, problems = {}, {}
    for name, value in command.values.items():
        try:
            if name not in content.editable:
                raise ValueError(unknown("editable field", name, content.editable))
            if (new := _edited(name, content.args[name], value)) is not None:
                changes[name] = new
        except ValueError as error:
            problems[name] = str(error)
    if problems:
        raise Refusal(Code.INVALID, f"args.{FormError(problems)}", problems)
    if not changes:
        return
    step.content = _with_changes(content, changes, policy)
    request.triggers = tuple(trigger.name for trigger in step.content.triggers)
    request.first_digest = request.first_digest or request.digest
    request.digest, request.votes = step.content.digest, ()
    request.edited_by = tuple(dict.fromkeys([*request.edited_by, command.actor.id]))
    before = {name: content.args[name] for name in changes}
    step.record(
        "edited", command.actor, digest=request.digest, **Masker().value({"before": before, "after": changes})
    )
    timers.doubt(step)
    step.redraw()


def _with_changes(content: Content, changes: dict[str, Any], policy: Policy) -> Content:
    """A fact that repeats an edited text follows it, so that the next approver sees true triggers."""
    texts = {content.args[name]: new for name, new in changes.items() if isinstance(new, str)}
    facts = {
        name: [texts.get(item, item) for item in listed(value)] if name in ACTION_FACTS else value
        for name, value in content.facts.items()
    }
    edited = replace(content, args=content.args | changes)
    if all(listed(facts[name]) == listed(value) for name, value in content.facts.items()):
        return edited
    with suppress(ValidationError):
        return replace(edited, facts=facts, triggers=tuple(fired(Facts.model_validate(facts), policy)))
    return edited


def _field(name: str, value: Any) -> Field:
    kind, masked = _TYPES[type(value)], Masker().value(value, name)
    initial = json.dumps(masked, indent=2, ensure_ascii=False) if kind in ("list", "object") else masked
    return Field(
        name,
        name,
        kind,
        required=kind != "text",
        initial=visible(initial) if isinstance(initial, str) else initial,
    )


def _edited(name: str, old: Any, given: Any) -> Any:
    """The new value, or None if the person left it as it was shown to them."""
    field = _field(name, old)
    if (
        isinstance(given, str)
        and isinstance(field.initial, str)
        and visible(given).strip() == field.initial.strip()
    ):
        return None
    new = typed(field, given)
    new = float(new) if field.type == "number" else new
    if json.dumps(new) in (json.dumps(old), json.dumps(Masker().value(old, name))):
        return None
    if any(each in json.dumps(new, ensure_ascii=False) and each in str(field.initial) for each in _STAND_INS):
        raise ValueError(
            f"holds a stand-in such as {MASK}; type the real value, or leave the field as it was"
        )
    return new

"""Edit, then approve: people change the args that the caller marked as editable."""

import json
import re
from typing import Any

from engine.content.forms import MAX_TEXT, Field, FieldType, FormError, typed
from engine.content.model import Content
from engine.deliveries import TellVoteReset
from engine.errors import Refusal
from engine.events import EventType
from engine.grants import applying
from engine.requests import approvals, routing, timeouts
from engine.requests.answers import decisions
from engine.requests.commands import Edit
from engine.requests.stages import opening
from engine.requests.transition import Transition
from engine.risk.edited_facts import with_changes
from hitl.shared.constants import Code
from hitl.shared.masking import MASK, Masker
from hitl.shared.phrases import unknown
from hitl.shared.safe_text import one_line, visible

_TYPES: dict[type, FieldType] = {
    str: "text",
    bool: "boolean",
    int: "integer",
    float: "number",
    list: "list",
    dict: "object",
}
_PLACEHOLDERS = (MASK, "⟨U+")
_MAX_SUMMARY_VALUE = 60


def form_of(content: Content) -> tuple[Field, ...]:
    """Without the values that are too long for a modal; those can still be edited through the API."""
    fields = (_field(name, content.args[name]) for name in content.editable)
    return tuple(field for field in fields if len(str(field.initial).encode("utf-16-le")) <= 2 * MAX_TEXT)


def edit(step: Transition, command: Edit) -> None:
    request, content, asked_under = step.request, command.content, step.request.policy
    _, policy = decisions.check_may_answer(step, command.actor, None, objects=True)
    is_stale = content.digest != request.digest or command.digest not in (None, request.digest)
    if not content.editable:
        raise Refusal(Code.INVALID, "args: the caller marked nothing as editable")
    changes, problems = _changes(content, command.values or {})
    if is_stale:
        # The second submit of a double click finds the request as its first left it.
        step.repeated = bool(
            command.values and content.digest == request.digest and not (changes or problems)
        )
        if not step.repeated:
            raise decisions.stale()
    if problems:
        raise Refusal(Code.INVALID, f"args.{FormError(problems)}", problems)
    if command.values is None:
        step.record(EventType.CONSIDERED, command.actor, option="edit")
    if not changes:
        return
    edited = with_changes(content, changes, policy, command.scope)
    matches = routing.apply_rules_to_edit(step, edited, list(changes), command.rosters)
    step.content = edited
    request.offer = applying.offer_after_edit(request, edited, matches, step.context)
    step.deliveries += [TellVoteReset(voter) for voter in request.voters if voter != command.actor.id]
    request.triggers = tuple(trigger.name for trigger in step.content.triggers)
    request.edits.first_digest = request.edits.first_digest or request.digest
    request.digest = step.content.digest
    approvals.start_again(request, step.content.needs_reveal)
    request.edits.edited_by = tuple(dict.fromkeys([*request.edits.edited_by, command.actor.id]))
    before = {name: content.args[name] for name in changes}
    step.record(
        EventType.EDITED,
        command.actor,
        digest=request.digest,
        before=before,
        after=changes,
        **routing.logged_rules(matches),
    )
    timeouts.doubt(step)
    step.redraw()
    if request.policy == asked_under:
        opening.follow_votes(step)


def summary_of_edits(first: Content, now: Content) -> str:
    """What people have changed since it was asked, masked and on one line."""
    masker = Masker(numbered=True)

    def shown(name: str, value: Any) -> str:
        text = json.dumps(masker.value(value, name), ensure_ascii=False)
        return text if len(text) <= _MAX_SUMMARY_VALUE else text[:_MAX_SUMMARY_VALUE] + "…"

    changed = (name for name in now.editable if now.args[name] != first.args[name])
    edits = (f"{masker.text(n)} {shown(n, first.args[n])} → {shown(n, now.args[n])}" for n in changed)
    return one_line(visible(", ".join(edits)))


def _changes(content: Content, values: dict[str, Any]) -> tuple[dict[str, Any], dict[str, str]]:
    """The new values, and what is wrong with the others."""
    changes, problems = {}, {}
    for name, value in values.items():
        try:
            if name not in content.editable:
                raise ValueError(unknown("editable field", name, content.editable))
            if (new := _edited(name, content.args[name], value)) is not None:
                changes[name] = new
        except ValueError as error:
            problems[name] = str(error)
    return changes, problems


def _field(name: str, value: Any) -> Field:
    kind, masked = _TYPES[type(value)], Masker().value(value, name)
    if isinstance(masked, str):
        # Whatever its type, a value that is masked whole can only be offered as text.
        return Field(name, name, "text", required=kind != "text", initial=visible(masked))
    if kind in ("list", "object"):
        masked = visible(json.dumps(masked, indent=2, ensure_ascii=False))
    return Field(name, name, kind, initial=masked)


def as_in_original(original: Any, entered: Any) -> Any:
    """Undoes what a form's text box does to line breaks: it has one kind only, and Enter adds one."""
    if not (isinstance(original, str) and isinstance(entered, str)):
        return entered
    entered = entered.replace("\r\n", "\n")
    if "\n" not in original:
        return entered.rstrip("\n")
    endings = dict(re.findall(r"(?m)^(.*?)(\r?\n)", original))
    usual = "\r\n" if original.count("\r\n") * 2 > original.count("\n") else "\n"
    *lines, last = entered.split("\n")
    return "".join(line + endings.get(line, usual) for line in lines) + last


def _edited(name: str, old: Any, given: Any) -> Any:
    """The new value, or None if the person left it as it was shown to them."""
    shown = _field(name, old).initial
    if isinstance(given, str) and visible(given) == shown:
        return None
    new = typed(Field(name, name, _TYPES[type(old)]), given)
    new = float(new) if isinstance(old, float) else new
    if json.dumps(new) in (json.dumps(old), json.dumps(Masker().value(old, name))):
        return None
    if any(each in json.dumps(new, ensure_ascii=False) and each in str(shown) for each in _PLACEHOLDERS):
        raise ValueError(
            f"holds a stand-in such as {MASK}; type the real value, or leave the field as it was"
        )
    return new

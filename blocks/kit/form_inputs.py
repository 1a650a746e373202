"""A form's fields as Slack inputs, and what Slack sends back for them."""

from collections.abc import Mapping
from decimal import Decimal

import slackblocks as kit

from blocks.kit.elements import Json
from blocks.kit.escaping import plain
from blocks.viewmodel.forms import choice_text, choices_of
from engine.content.forms import MAX_TEXT, Field, Scalar

_ACTION_ID = "value"
_LONG_TEXT = 60
_MAX_CHOICE_BYTES = 75
# For the labels of all menus in one form. Slack refuses a view of over 250 kB.
_MAX_ALL_CHOICES_BYTES = 100_000


def choice_limit(form: tuple[Field, ...]) -> int:
    """How many bytes each label in the form's menus may take."""
    count = sum(len(field.choices) for field in form)
    return min(_MAX_CHOICE_BYTES, _MAX_ALL_CHOICES_BYTES // max(count, 1))


def input_block(
    field: Field, block_id: str, focus: bool = False, choice_bytes: int = _MAX_CHOICE_BYTES
) -> kit.Block:
    return kit.InputBlock(
        kit.PlainText(plain(field.label, 200)),
        _element(field, focus, choice_bytes),
        block_id=block_id,
        hint=kit.PlainText(plain(field.hint, 500)) if field.hint.strip() else None,
        optional=not field.required,
    )


def menu(label: str, block_id: str, options: dict[str, str]) -> kit.Block:
    """An optional choice; `options` are values with their labels."""
    offered = [kit.Option(kit.PlainText(text), value) for value, text in options.items()]
    element = kit.StaticSelectMenu(_ACTION_ID, options=offered, placeholder="Choose")
    return kit.InputBlock(kit.PlainText(label), element, block_id=block_id, optional=True)


def radio_buttons(label: str, block_id: str, options: Mapping[str, str], initial: str) -> kit.Block:
    """A required choice; `options` are values with their labels."""
    offered = {value: kit.Option(kit.PlainText(text), value) for value, text in options.items()}
    element = kit.RadioButtonGroup(_ACTION_ID, list(offered.values()), initial_option=offered[initial])
    return kit.InputBlock(kit.PlainText(label), element, block_id=block_id)


def entered(view: Json) -> dict[str, str | None]:
    """What is in each input of a submitted modal, by block id."""
    found = {}
    for block_id, elements in view.get("state", {}).get("values", {}).items():
        state = elements.get(_ACTION_ID, {})
        chosen = (state.get("selected_option") or {}).get("value")
        found[block_id] = (
            state.get("value") or chosen or state.get("selected_date") or state.get("selected_user")
        )
    return found


def _element(field: Field, focus: bool, choice_bytes: int) -> kit.Element:
    initial = field.initial
    if choices := choices_of(field):
        labels = _labels(choices, choice_bytes)
        options = [kit.Option(kit.PlainText(label), str(number)) for number, label in enumerate(labels)]
        chosen = options[choices.index(initial)] if initial in choices else None
        if field.type == "boolean":
            return kit.RadioButtonGroup(_ACTION_ID, options, initial_option=chosen)
        return kit.StaticSelectMenu(_ACTION_ID, options=options, initial_option=chosen, placeholder="Choose")
    if field.type in ("number", "integer"):
        digits = None if initial is None else format(Decimal(str(initial)), "f")
        return kit.NumberInput(field.type == "number", _ACTION_ID, initial_value=digits, focus_on_load=focus)
    if field.type == "date":
        return kit.DatePicker(_ACTION_ID, initial_date=None if initial is None else str(initial))
    if field.type == "person":
        return kit.UserSelectMenu(_ACTION_ID, initial_user=None if initial is None else str(initial))
    text = str(initial) if initial else None
    one_line = text is not None and len(text) < _LONG_TEXT and "\n" not in text
    return kit.PlainTextInput(
        _ACTION_ID, text, multiline=not one_line, max_length=MAX_TEXT, focus_on_load=focus
    )


def _labels(choices: tuple[Scalar, ...], limit: int) -> list[str]:
    """Numbered if shortening them would make two read alike."""
    texts = [choice_text(each) for each in choices]
    labels = [plain(text, limit) for text in texts]
    if len(set(labels)) < len(set(texts)):
        return [plain(f"{number}. {text}", limit) for number, text in enumerate(texts, 1)]
    return labels

"""How the value of each kind of input appears in the payloads that a bot receives."""

from collections.abc import Mapping

from bot.sandbox.errors_and_limits import Json
from bot.sandbox.state.directory import Directory
from bot.sandbox.validation import visible_text

Value = str | list[str] | None
"""What a person entered: text, a date, an id, an option's value or text, or a list of ids or options."""

Values = Mapping[str, Value]
"""Entries by `block_id` or label, or by `block_id/action_id` where a block holds several inputs."""

# For each type of input: the key of its value in a payload, and the key of its initial value in the element.
KEYS = {
    "plain_text_input": ("value", "initial_value"),
    "number_input": ("value", "initial_value"),
    "datepicker": ("selected_date", "initial_date"),
    "static_select": ("selected_option", "initial_option"),
    "radio_buttons": ("selected_option", "initial_option"),
    "multi_static_select": ("selected_options", "initial_options"),
    "checkboxes": ("selected_options", "initial_options"),
    "users_select": ("selected_user", "initial_user"),
    "multi_users_select": ("selected_users", "initial_users"),
    "channels_select": ("selected_channel", "initial_channel"),
}
LIST_KEYS = ("selected_options", "selected_users")


def options_of(element: Json) -> list[Json]:
    groups = element.get("option_groups", [element])
    return [option for group in groups for option in group.get("options", [])]


def state_of(blocks: list[Json], values: Values, directory: Directory) -> Json:
    """`state.values` for a surface, where inputs missing from `values` are as the bot drew them."""
    state: Json = {}
    values = {_id_for(name, blocks): value for name, value in values.items()}
    unused = set(values)
    for block, element in visible_text.controls(blocks):
        if element["type"] in ("button", "overflow"):
            continue
        block_id, action_id = block["block_id"], element["action_id"]
        key, initial_key = KEYS[element["type"]]
        name = next((name for name in (f"{block_id}/{action_id}", block_id) if name in values), None)
        value = element.get(initial_key) if name is None else _entered(element, key, values[name], directory)
        unused -= {name}
        blank: Value = [] if key in LIST_KEYS else None
        state.setdefault(block_id, {})[action_id] = {"type": element["type"], key: value or blank}
    if unused:
        labels = [block["label"]["text"] for block in blocks if block["type"] == "input"]
        raise LookupError(f"There is no input for {sorted(unused)}, only for {sorted(state)} or {labels}")
    return state


def _id_for(name: str, blocks: list[Json]) -> str:
    """Resolves a block id or an input's label to a block id. An unknown name is returned unchanged."""
    if any(block["block_id"] == name for block, _ in visible_text.controls(blocks)):
        return name
    ids = [
        block["block_id"] for block in blocks if block["type"] == "input" and block["label"]["text"] == name
    ]
    if len(ids) > 1:
        raise LookupError(f"Several inputs are labelled {name!r}: {ids}")
    return str(ids[0]) if ids else name


def _entered(element: Json, key: str, value: Value, directory: Directory) -> object:
    if not value:
        return None
    if isinstance(value, list) != (key in LIST_KEYS):
        raise ValueError(f"A {element['type']} cannot hold {value!r}")
    if not key.startswith("selected_option"):
        return value
    if isinstance(value, list):
        return [_option(element, each, directory) for each in value]
    return _option(element, value, directory)


def _option(element: Json, wanted: str, directory: Directory) -> Json:
    """Finds an option by its value, which is what the page sends, or else by its text."""
    options = options_of(element)
    texts = [
        visible_text.words(visible_text.paragraphs([each["text"]], directory), directory) for each in options
    ]
    matches = [each for each in options if each["value"] == wanted] or [
        each for each, text in zip(options, texts, strict=True) if text == wanted
    ]
    if len(matches) != 1:
        raise LookupError(f"{wanted!r} must name exactly one of the options {texts}")
    return matches[0]

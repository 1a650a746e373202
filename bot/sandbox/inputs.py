"""How the value of each kind of input appears in the payloads that a bot receives."""

from collections.abc import Iterable, Mapping

from bot.sandbox import reading
from bot.sandbox.wire import Json

Value = str | list[str] | None
"""What a person entered: text, a date, an id or an option's value, or a list of the last two."""

Values = Mapping[str, Value]
"""Entries by `block_id`, or by `block_id/action_id` where a block holds several inputs."""

# For each type: the payload's key for the value, and the element's key for what it starts as.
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


def state_of(blocks: Iterable[Json], values: Values) -> Json:
    """`state.values` for a surface, where inputs missing from `values` are as the bot drew them."""
    state: Json = {}
    unused = set(values)
    for block, element in reading.controls(blocks):
        if element["type"] == "button":
            continue
        block_id, action_id = block["block_id"], element["action_id"]
        key, initial_key = KEYS[element["type"]]
        name = next((name for name in (f"{block_id}/{action_id}", block_id) if name in values), None)
        value = element.get(initial_key) if name is None else _entered(element, key, values[name])
        unused -= {name}
        blank: Value = [] if key in LIST_KEYS else None
        state.setdefault(block_id, {})[action_id] = {"type": element["type"], key: value or blank}
    if unused:
        raise LookupError(f"There is no input for {sorted(unused)}, only for {sorted(state)}")
    return state


def _entered(element: Json, key: str, value: Value) -> object:
    if not value:
        return None
    if isinstance(value, list) != (key in LIST_KEYS):
        raise ValueError(f"A {element['type']} cannot hold {value!r}")
    if not key.startswith("selected_option"):
        return value
    options = {option["value"]: option for option in options_of(element)}
    return [options[each] for each in value] if isinstance(value, list) else options[value]

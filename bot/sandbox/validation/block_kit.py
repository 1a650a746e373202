"""The Block Kit that the stand-in accepts, with Slack's limits. Anything not described here is refused."""

from collections import Counter
from collections.abc import Iterable

from bot.sandbox.errors_and_limits import Json
from bot.sandbox.user import input_values
from bot.sandbox.validation import visible_text
from bot.sandbox.validation.schema_dsl import (
    Shape,
    any_string,
    array,
    boolean,
    by_type,
    integer,
    matching,
    one_of,
    record,
    string,
    typed,
)

IDENTIFIER = string(255)
URL = string(3000)
BUTTON_STYLE = one_of("primary", "danger")
NUMBER = matching(r"-?\d+(\.\d+)?", "a number, written as a string")
COUNT = integer(1, 2**31)


def plain_text(maximum: int) -> Shape:
    return by_type({"plain_text": typed({"text": string(maximum)}, {"emoji": boolean})})


def any_text(maximum: int) -> Shape:
    return by_type(
        {"plain_text": plain_text(maximum), "mrkdwn": typed({"text": string(maximum)}, {"verbatim": boolean})}
    )


def option(text: Shape) -> Shape:
    # Sources give 75 and 150 for a value; the smaller is safe under both.
    return record({"text": text, "value": string(75)}, {"description": text})


def first_repeat(names: Iterable[str | None]) -> str | None:
    return next((name for name, count in Counter(names).items() if name and count > 1), None)


def has_one_list_of_options(select: Json) -> str | None:
    return (
        "needs either options or option_groups"
        if ("options" in select) == ("option_groups" in select)
        else None
    )


def has_coherent_options(element: Json) -> str | None:
    options = input_values.options_of(element)
    if repeated := first_repeat(each["value"] for each in options):
        return f"option value {repeated!r} is repeated"
    initial = (
        [element["initial_option"]] if "initial_option" in element else element.get("initial_options", [])
    )
    return (
        None if all(each in options for each in initial) else "an initial option must be one of the options"
    )


def has_ordered_bounds(element: Json) -> str | None:
    for minimum, maximum in (("min_length", "max_length"), ("min_value", "max_value")):
        if minimum in element and maximum in element and float(element[minimum]) > float(element[maximum]):
            return f"{minimum} must not exceed {maximum}"
    return None


def has_text_or_fields(section: Json) -> str | None:
    return None if "text" in section or "fields" in section else "needs text or fields"


def has_distinct_action_ids(actions: Json) -> str | None:
    repeated = first_repeat(element.get("action_id") for element in actions["elements"])
    return f"action_id {repeated!r} already exists" if repeated else None


def has_distinct_block_ids(surface: Json) -> str | None:
    blocks = (each for block in surface["blocks"] for each in (block, *block.get("child_blocks", ())))
    repeated = first_repeat(block.get("block_id") for block in blocks)
    return f"block_id {repeated!r} already exists" if repeated else None


def folds_only_if_collapsible(container: Json) -> str | None:
    is_wrong = container.get("default_collapsed") and not container.get("is_collapsible")
    return "default_collapsed needs is_collapsible" if is_wrong else None


def can_submit_its_inputs(modal: Json) -> str | None:
    has_input = any(block["type"] == "input" for block in modal["blocks"])
    return "must define submit to use an input block" if has_input and "submit" not in modal else None


def focuses_one_element(view: Json) -> str | None:
    focused = sum(element.get("focus_on_load", False) for _, element in visible_text.controls(view["blocks"]))
    return "only one element may set focus_on_load" if focused > 1 else None


CONFIRM = record(
    {"text": any_text(300)},
    {"title": plain_text(100), "confirm": plain_text(30), "deny": plain_text(30), "style": BUTTON_STYLE},
)
MENU_OPTION = option(plain_text(75))
LIST_OPTION = option(any_text(75))
MENU = {
    "options": array(MENU_OPTION, 100),
    "option_groups": array(record({"label": plain_text(75), "options": array(MENU_OPTION, 100)}, {}), 100),
}
FOCUSABLE = {"action_id": IDENTIFIER, "focus_on_load": boolean}
TEXT_INPUT_FIELDS = {**FOCUSABLE, "placeholder": plain_text(150)}
CHOICE_FIELDS = {**FOCUSABLE, "confirm": CONFIRM}
PICKER_FIELDS = {**TEXT_INPUT_FIELDS, "confirm": CONFIRM}

BUTTON = typed(
    {"text": plain_text(75)},
    {
        "action_id": IDENTIFIER,
        "value": string(2000),
        "url": URL,
        "style": BUTTON_STYLE,
        "confirm": CONFIRM,
        "accessibility_label": string(75),
    },
)
OVERFLOW = typed({"options": array(option(plain_text(75)), 5)}, {"action_id": IDENTIFIER, "confirm": CONFIRM})
PICKERS = {
    "static_select": typed(
        {},
        {**PICKER_FIELDS, **MENU, "initial_option": MENU_OPTION},
        has_one_list_of_options,
        has_coherent_options,
    ),
    "users_select": typed({}, {**PICKER_FIELDS, "initial_user": any_string}),
    "channels_select": typed({}, {**PICKER_FIELDS, "initial_channel": any_string}),
    "radio_buttons": typed(
        {"options": array(LIST_OPTION, 10)},
        {**CHOICE_FIELDS, "initial_option": LIST_OPTION},
        has_coherent_options,
    ),
    "checkboxes": typed(
        {"options": array(LIST_OPTION, 10)},
        {**CHOICE_FIELDS, "initial_options": array(LIST_OPTION, 10)},
        has_coherent_options,
    ),
    "datepicker": typed(
        {}, {**PICKER_FIELDS, "initial_date": matching(r"\d{4}-\d\d-\d\d", "a date as YYYY-MM-DD")}
    ),
}
MULTI_SELECTS = {
    "multi_static_select": typed(
        {},
        {**PICKER_FIELDS, **MENU, "initial_options": array(MENU_OPTION, 100), "max_selected_items": COUNT},
        has_one_list_of_options,
        has_coherent_options,
    ),
    "multi_users_select": typed(
        {}, {**PICKER_FIELDS, "initial_users": array(any_string), "max_selected_items": COUNT}
    ),
}
TEXT_INPUTS = {
    "plain_text_input": typed(
        {},
        {
            **TEXT_INPUT_FIELDS,
            "initial_value": string(3000, minimum=0),
            "multiline": boolean,
            "min_length": integer(0, 3000),
            "max_length": integer(1, 3000),
        },
        has_ordered_bounds,
    ),
    "number_input": typed(
        {"is_decimal_allowed": boolean},
        {**TEXT_INPUT_FIELDS, "initial_value": NUMBER, "min_value": NUMBER, "max_value": NUMBER},
        has_ordered_bounds,
    ),
}

STYLE = {"style": record({}, dict.fromkeys(("bold", "italic", "strike", "code"), boolean))}
BORDER = {"border": integer(0, 1)}
LITERAL_LEAVES = {
    "text": typed({"text": any_string}, STYLE),
    "link": typed({"url": URL}, {**STYLE, "text": any_string, "unsafe": boolean}),
}
LEAF = by_type(
    {
        **LITERAL_LEAVES,
        "user": typed({"user_id": any_string}, STYLE),
        "usergroup": typed({"usergroup_id": any_string}, STYLE),
        "channel": typed({"channel_id": any_string}, STYLE),
        "broadcast": typed({"range": one_of("here", "channel", "everyone")}, STYLE),
        "emoji": typed({"name": any_string}, {**STYLE, "unicode": any_string}),
        "date": typed(
            {"timestamp": integer(0, 2**40), "format": any_string},
            {**STYLE, "url": URL, "fallback": any_string},
        ),
    }
)
RICH_SECTION = {"rich_text_section": typed({"elements": array(LEAF)}, {})}
RICH_PART = by_type(
    {
        **RICH_SECTION,
        "rich_text_quote": typed({"elements": array(LEAF)}, BORDER),
        "rich_text_preformatted": typed(
            {"elements": array(by_type(LITERAL_LEAVES))}, {**BORDER, "language": any_string}
        ),
        "rich_text_list": typed(
            {"elements": array(by_type(RICH_SECTION)), "style": one_of("bullet", "ordered")},
            {**BORDER, "indent": integer(0, 8)},
        ),
    }
)

BLOCK_ID = {"block_id": IDENTIFIER}
BLOCKS = {
    "header": typed({"text": plain_text(150)}, BLOCK_ID),
    "divider": typed({}, BLOCK_ID),
    "context": typed({"elements": array(any_text(3000), 10)}, BLOCK_ID),
    "rich_text": typed({"elements": array(RICH_PART)}, BLOCK_ID),
    "section": typed(
        {},
        {
            **BLOCK_ID,
            "text": any_text(3000),
            "fields": array(any_text(2000), 10),
            "accessory": by_type({"button": BUTTON, **PICKERS, **MULTI_SELECTS}),
            "expand": boolean,
        },
        has_text_or_fields,
    ),
    "actions": typed(
        {"elements": array(by_type({"button": BUTTON, "overflow": OVERFLOW, **PICKERS}), 25)},
        BLOCK_ID,
        has_distinct_action_ids,
    ),
    "input": typed(
        {"label": plain_text(2000), "element": by_type({**TEXT_INPUTS, **PICKERS, **MULTI_SELECTS})},
        {**BLOCK_ID, "hint": plain_text(2000), "optional": boolean, "dispatch_action": boolean},
    ),
}
CONTAINER = typed(
    {
        "title": plain_text(150),
        "child_blocks": array(
            by_type({name: BLOCKS[name] for name in ("rich_text", "context", "section")}), 10
        ),
    },
    {
        **BLOCK_ID,
        "width": one_of("narrow", "standard", "wide", "full"),
        **dict.fromkeys(("is_collapsible", "default_collapsed", "has_header_divider"), boolean),
    },
    folds_only_if_collapsible,
)
BLOCK = by_type(BLOCKS)
# Modals cannot have a container.
BLOCK_OR_CONTAINER = by_type({**BLOCKS, "container": CONTAINER})

MESSAGE = record({"blocks": array(BLOCK_OR_CONTAINER, 50)}, {}, has_distinct_block_ids)
VIEW_BLOCKS = array(BLOCK, 100, minimum=0)
VIEW_NAMES = {
    "private_metadata": string(3000, minimum=0),
    "callback_id": string(255, minimum=0),
    "external_id": string(255, minimum=0),
}
MODAL = record(
    {"type": one_of("modal"), "title": plain_text(24), "blocks": VIEW_BLOCKS},
    {
        **VIEW_NAMES,
        "submit": plain_text(24),
        "close": plain_text(24),
        "clear_on_close": boolean,
        "notify_on_close": boolean,
    },
    has_distinct_block_ids,
    can_submit_its_inputs,
    focuses_one_element,
)
HOME = record(
    {"type": one_of("home"), "blocks": array(BLOCK_OR_CONTAINER, 100, minimum=0)},
    VIEW_NAMES,
    has_distinct_block_ids,
    focuses_one_element,
)

import pytest

from tests.bot.sandbox.support import (
    actions,
    button,
    error_of,
    field,
    literal,
    modal,
    mrkdwn,
    option,
    plain,
    post,
    refusal,
    rich,
    section,
)


def options(count):
    return [option(f"o{number}") for number in range(count)]


LIMITS = {
    "header": (150, lambda n: [{"type": "header", "text": plain("x" * n)}]),
    "header of emoji": (75, lambda n: [{"type": "header", "text": plain("🚀" * n)}]),
    "section": (3000, lambda n: [section("x" * n)]),
    "field": (2000, lambda n: [{"type": "section", "fields": [plain("x" * n)]}]),
    "fields": (10, lambda n: [{"type": "section", "fields": [plain("x")] * n}]),
    "context": (10, lambda n: [{"type": "context", "elements": [plain("x")] * n}]),
    "buttons": (25, lambda n: [actions(*[button("x")] * n)]),
    "label": (75, lambda n: [actions(button("x" * n))]),
    "value": (2000, lambda n: [actions(button("x", value="x" * n))]),
    "confirm": (300, lambda n: [actions(button("x", confirm={"text": plain("x" * n)}))]),
    "block_id": (255, lambda n: [{"type": "divider", "block_id": "x" * n}]),
    "blocks": (50, lambda n: [{"type": "divider"}] * n),
    "menu": (100, lambda n: [actions({"type": "static_select", "options": options(n)})]),
    "radio buttons": (10, lambda n: [actions({"type": "radio_buttons", "options": options(n)})]),
    "max_length": (3000, lambda n: [field("note", max_length=n)]),
}
INVALID_BLOCKS = {
    "empty text": [section("")],
    "empty rich text": [rich(literal(""))],
    "empty section": [{"type": "section"}],
    "empty actions": [actions()],
    "unknown type": [{"type": "banner"}],
    "unknown key": [{"type": "divider", "colour": "red"}],
    "not an object": ["divider"],
    "mrkdwn header": [{"type": "header", "text": mrkdwn("x")}],
    "emoji flag on mrkdwn": [section("x", emoji=True)],
    "unknown style": [actions(button("x", style="default"))],
    "repeated block_id": [{"type": "divider", "block_id": "a"}] * 2,
    "repeated action_id": [actions(button("x", action_id="a"), button("y", action_id="a"))],
    "text input among actions": [actions({"type": "plain_text_input"})],
    "mention in code": [rich({"type": "user", "user_id": "U0ANA"}, kind="rich_text_preformatted")],
    "foreign initial option": [field("a", "radio_buttons", options=options(2), initial_option=option("z"))],
    "menu without options": [field("a", "static_select")],
    "number that is not a string": [field("a", "number_input", is_decimal_allowed=True, min_value=1)],
    "crossed bounds": [field("a", min_length=5, max_length=4)],
    "malformed date": [field("a", "datepicker", initial_date="tomorrow")],
}
INVALID_VIEWS = {
    "long title": modal(title="x" * 25),
    "long private_metadata": modal(private_metadata="x" * 3001),
    "too many blocks": modal(*[{"type": "divider"}] * 101),
    "input without submit": {"type": "modal", "title": plain("x"), "blocks": [field("a")]},
    "two focused inputs": modal(field("a", focus_on_load=True), field("b", focus_on_load=True)),
}


@pytest.mark.parametrize(("limit", "build"), LIMITS.values(), ids=LIMITS)
async def test_a_limit_is_inclusive_and_one_more_is_refused(slack, api, limit, build):
    await post(slack, api, *build(limit))
    assert await error_of(post(slack, api, *build(limit + 1))) == "invalid_blocks"


@pytest.mark.parametrize("blocks", INVALID_BLOCKS.values(), ids=INVALID_BLOCKS)
async def test_malformed_blocks_are_a_violation_and_post_nothing(slack, api, blocks):
    assert await error_of(api.api_call("chat.postMessage", json={"channel": "C0OPS", "blocks": blocks})) == (
        "invalid_blocks"
    )
    assert len(slack.violations) == 1
    assert slack.messages("C0OPS") == slack.payloads == []


@pytest.mark.parametrize("view", INVALID_VIEWS.values(), ids=INVALID_VIEWS)
async def test_a_malformed_view_is_an_invalid_argument(api, view):
    assert await error_of(api.views_open(trigger_id="unchecked", view=view)) == "invalid_arguments"


async def test_a_refusal_points_at_the_fault(slack, api):
    response = await refusal(post(slack, api, section("fine"), actions(button("x" * 76))))
    assert "[json-pointer:/blocks/1/elements/0/text/text]" in response["response_metadata"]["messages"][0]


async def test_whole_messages_and_views_are_measured_in_bytes(slack, api):
    await post(slack, api, rich(literal("x" * 10_000)))
    assert await error_of(post(slack, api, rich(literal("語" * 4_000)))) == "msg_blocks_too_long"
    view = modal(rich(literal("語" * 84_000)))
    assert await error_of(api.views_open(trigger_id="unchecked", view=view)) == "view_too_large"

import pytest

from tests.bot.sandbox.support import field, modal, mrkdwn, open_modal, option, plain

SMALL, LARGE = option("small"), option("large")
SIZES = [SMALL, LARGE]


async def submitted(slack, bot, *fields, values=None):
    await open_modal(slack, bot, modal(*fields))
    await slack.submit("U0ANA", values=values)
    state = bot.interactions[-1]["view"]["state"]["values"]
    return {block_id: entries["entry"] for block_id, entries in state.items()}


@pytest.mark.parametrize(
    ("kind", "fields", "initial", "key", "entry", "arrives"),
    [
        ("users_select", {}, {"initial_user": "U0ANA"}, "selected_user", "U0BEN", "U0BEN"),
        ("static_select", {"options": SIZES}, {"initial_option": SMALL}, "selected_option", "Large", LARGE),
        ("radio_buttons", {"options": SIZES}, {"initial_option": SMALL}, "selected_option", "Large", LARGE),
        ("number_input", {"is_decimal_allowed": False}, {"initial_value": "0"}, "value", "many", "many"),
        ("datepicker", {}, {"initial_date": "2027-01-15"}, "selected_date", "2027-02-01", "2027-02-01"),
        ("plain_text_input", {}, {"initial_value": "Hi"}, "value", "Bye", "Bye"),
    ],
)
async def test_an_input_submits_its_entry_or_else_its_initial_value_or_else_null(
    slack, socket_bot, kind, fields, initial, key, entry, arrives
):
    filled = [field(name, kind, **fields, **initial) for name in ("changed", "kept", "cleared")]
    unset = field("unset", kind, **fields) | {"optional": True}
    state = await submitted(slack, socket_bot, *filled, unset, values={"Changed": entry, "cleared": None})

    [started_as] = initial.values()
    expected = {"changed": arrives, "kept": started_as, "cleared": None, "unset": None}
    assert state == {name: {"type": kind, key: value} for name, value in expected.items()}


async def test_an_option_is_named_as_it_reads_without_its_markup(slack, socket_bot):
    bold = {"text": mrkdwn("*R&amp;D*"), "value": "rd"}
    team = field("team", "radio_buttons", options=[SMALL, bold])
    state = await submitted(slack, socket_bot, team, values={"Team": "R&D"})
    assert state["team"]["selected_option"] == bold


async def test_ids_and_values_come_before_labels_and_texts(slack, socket_bot):
    decoy = {"text": plain("large"), "value": "decoy"}
    size = field("size", "static_select", options=[decoy, LARGE])
    state = await submitted(
        slack, socket_bot, field("note") | {"label": plain("size")}, size, values={"size": "large"}
    )
    assert (state["note"]["value"], state["size"]["selected_option"]) == (None, LARGE)


@pytest.mark.parametrize(
    ("values", "complaint"),
    [({"Colour": "red"}, "no input"), ({"Size": "Huge"}, "one of the options"), ({"Note": "x"}, "Several")],
)
async def test_an_unknown_or_ambiguous_name_is_a_mistake_in_the_test(slack, socket_bot, values, complaint):
    fields = [field("size", "static_select", options=SIZES), field("note"), field("NOTE")]
    with pytest.raises(LookupError, match=complaint):
        await submitted(slack, socket_bot, *fields, values=values)


async def test_a_view_lists_its_inputs_by_label(slack, socket_bot):
    view = await open_modal(slack, socket_bot, modal({"type": "divider"}, field("reason")))
    assert view.inputs == {"Reason": field("reason")}

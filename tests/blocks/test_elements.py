"""The elements use slackblocks' private `_resolve`, so these tests fail if a new release changes it."""

import slackblocks as kit

from blocks.kit.elements import actions, button, code, context, folded, rich, section, to_json_blocks


def test_blocks_are_drawn_as_slackblocks_itself_draws_them_in_a_message():
    blocks = [
        section("Hello"),
        folded("More", rich(code("ls", "sh")), context("A note")),
        actions([button("Approve", "decide:approve")]),
    ]
    drawn = to_json_blocks(blocks, "id:")
    assert drawn == kit.Message("C0OPS", blocks=blocks).to_dict()["blocks"]


def test_the_keys_that_slackblocks_has_no_parameter_for_are_drawn():
    expanded, coloured = to_json_blocks([section("Hello", expand=True), rich(code("ls", "sh"))], "id:")
    assert (expanded["expand"], coloured["elements"][0]["language"]) == (True, "bash")

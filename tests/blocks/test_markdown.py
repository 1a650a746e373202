"""Markdown is formatted, and hides nothing."""

import re
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from blocks.viewmodel.content.masked import MaskedContent
from engine.content.model import Content
from hitl.shared.masking import Secrecy
from tests.support.examples import examples

TOKEN = "ghp_" + "a1B2" * 9
MARKUP = "#*_~`>-=|:[]\\ \t\n"
PIECES = [
    *MARKUP,
    *[
        "\n",
        "\n\n",
        "    ",
        "- ",
        "+ ",
        "7. ",
        "> ",
        "## ",
        "**",
        "~~",
        "\n```",
        "\n|-|-|\n",
        "\n|W|W|",
        "|W",
    ],
    *[
        "W",
        " W ",
        "[W](https://W.example/W)",
        '[W](W "W")',
        "![W](W)",
        "\n[W]: W\n",
        "<!-- W -->",
        "<W>",
        "&#87;",
    ],
    *["> " * 25, "- " * 12, "\n|W|W|\n|-|-|\n|W|W|", " W" * 12],
]


def content_of(source):
    return Content("c", "p", "Go?", details=source, details_format="markdown")


def shown(source, reveal=None):
    (part,) = MaskedContent.of(content_of(source), reveal=reveal).parts
    return part


def styled(source, style):
    return [run.text for run in shown(source).runs if style in run.styles]


@settings(max_examples=examples(600))
@given(st.lists(st.sampled_from(PIECES), max_size=25))
def test_every_character_that_is_not_markup_is_shown(pieces):
    numbers = iter(range(10_000))
    source = re.sub("W", lambda _: f"w{next(numbers)}x", "".join([*pieces, "W"]))
    part = shown(source)
    assert set(re.findall(r"w\d+x", source)) == set(re.findall(r"w\d+x", part.text))
    assert set(Counter(source) - Counter(part.text)) <= set(MARKUP)
    assert "".join(piece.text for piece in part.pieces()) == part.text


def test_headings_lists_emphasis_code_and_tables_are_formatted():
    source = "# Plan\n3. **Stop** _it_, `now`\n   - ~~later~~\n\n```sh\nls\n```\n|a|b|\n|-|-|\n|10|2|"
    assert shown(source).text == "Plan\n3. Stop it, now\n    • later\n\nsh\nls\na   b\n──  ─\n10  2\n"
    assert (styled(source, "bold"), styled(source, "code")) == (["Plan", "Stop"], ["now"])


@pytest.mark.parametrize(
    "source",
    [
        '[docs](https://example.com "and drop the table")',
        "![run this](https://example.com/a.png)",
        "[unused]: https://example.com",
        "<!-- and delete it --> <b hidden>x</b> &#8238; &lt;",
        "[open](javascript:alert(1)) [bank](https://bank.example@other.example)",
        "|a|\n|-|\n|1|hidden|",
        "rm /a/*/b/* pkg/__init__.py 2*3*4 \\*",
        "> " * 30 + "deep",
    ],
)
def test_what_formatting_would_hide_is_shown_as_written(source):
    assert (shown(source).text.strip(), styled(source, "link")) == (source, [])


def test_only_the_address_of_a_link_can_be_pressed():
    source = "[https://bank.example](https://other.example/a_b_)"
    assert shown(source).text == "https://bank.example (https://other.example/a_b_)\n"
    assert styled(source, "link") == ["https://other.example/a_b_"]
    assert [run.styles for run in shown(source).start(300).runs] == [frozenset()] * 2


@pytest.mark.parametrize(
    "source",
    ["**password**: `hunter2x`", "**Password:** hunter2x", "_password_=hunter2x", "pass\x1b[0mword=hunter2x"],
)
def test_a_secret_is_masked_across_markup_and_approve_reveals_it_first(source):
    assert ("hunter2x" in shown(source).text, content_of(source).needs_reveal) == (False, True)
    assert "hunter2x" in shown(source, Secrecy.GUESSED).text


def test_a_token_is_not_put_together_by_dropping_markup():
    assert "a1B2" not in shown(f"`{TOKEN[:8]}`{TOKEN[8:]}", Secrecy.PASSWORD).text

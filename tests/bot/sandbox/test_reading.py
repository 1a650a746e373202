import pytest

from tests.bot.sandbox.support import actions, button, literal, plain, post, rich, section

BARE = "@here @oncall https://example.com/a"


@pytest.mark.parametrize(
    ("markup", "seen"),
    [
        ("*bold* _and `code`_ ~gone~", "bold and code gone"),
        ("snake_case_name and 2*3*4", "snake_case_name and 2*3*4"),
        ("`*kept*`", "*kept*"),
        ("<@U0ANA> <!subteam^S0ONCALL> <#C0OPS> <!here>", "@Ana @oncall #ops @here"),
        ("&lt;!channel&gt; &amp;lt;", "<!channel> &lt;"),
        ("_<!date^1800000000^{date_short} {time_secs}|Jan 15>_", "Jan 15"),
        ("<https://example.com|the plan>", "the plan"),
        ("before\n```a *b*```\n&gt; quoted", "before\na *b*\nquoted"),
    ],
)
async def test_markup_is_read_as_a_person_sees_it(slack, api, markup, seen):
    assert (await post(slack, api, section(markup, verbatim=True))).visible_text == seen


@pytest.mark.parametrize(
    ("block", "pings", "links"),
    [
        (section(BARE), {"here", "S0ONCALL"}, {"https://example.com/a"}),
        (section(BARE, verbatim=True), set(), set()),
        (section("`<!channel>` <http://a.test|x>", verbatim=True), {"channel"}, {"http://a.test"}),
        (section("&lt;@U0ANA&gt;", verbatim=True), set(), set()),
        ({"type": "section", "text": plain(f"<!channel> {BARE}")}, set(), set()),
        (rich(literal(f"<!channel> {BARE}")), set(), set()),
        (rich({"type": "user", "user_id": "U0BEN"}, {"type": "link", "url": "x:y"}), {"U0BEN"}, {"x:y"}),
        (actions(button("Open", url="https://example.com")), set(), set()),
    ],
)
async def test_blocks_make_mentions_and_links_live_by_slacks_rules(slack, api, block, pings, links):
    message = await post(slack, api, block)
    assert (message.pings, message.links) == (pings, links)


async def test_top_level_text_links_bare_urls_and_only_tokens_ping(slack, api):
    message = await post(slack, api, section("Card"), text=f"<@U0BEN> {BARE}")
    assert (message.visible_text, message.pings, message.links) == (
        "Card",
        {"U0BEN"},
        {"https://example.com/a"},
    )


async def test_an_update_forgets_how_the_text_was_to_be_parsed(slack, api):
    message = await post(slack, api, text=BARE, parse="none", link_names=True)
    assert (message.pings, message.links) == ({"here", "S0ONCALL"}, set())
    await api.chat_update(channel="C0OPS", ts=message.ts, text=BARE)
    assert (message.pings, message.links) == (set(), {"https://example.com/a"})

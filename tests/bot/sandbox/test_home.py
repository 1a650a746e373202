import pytest

from tests.bot.sandbox.support import actions, button, error_of, home, literal, modal, rich, section

DIVIDER = {"type": "divider"}
REFUSED_HOMES = {
    "a modal": (modal(), "invalid_arguments"),
    "a title": (home(title=modal()["title"]), "invalid_arguments"),
    "too many blocks": (home(*[DIVIDER] * 101), "invalid_arguments"),
    "repeated block_id": (home(*[DIVIDER | {"block_id": "a"}] * 2), "invalid_arguments"),
    "too many bytes": (home(rich(literal("語" * 84_000))), "view_too_large"),
}


async def test_a_published_home_belongs_to_one_person_and_changes_in_place(slack, api):
    await api.views_publish(user_id="U0ANA", view=home(*[DIVIDER] * 100))
    tab = slack.home("U0ANA")
    later = home(section("*Nothing* is waiting"))
    await api.views_publish(user_id="U0ANA", view=later)

    assert tab.visible_text == "Nothing is waiting"
    assert slack.payloads[-1] == ("home", later)
    assert slack.home("U0BEN") is None and slack.modal("U0ANA") is None


@pytest.mark.parametrize(("view", "error"), REFUSED_HOMES.values(), ids=REFUSED_HOMES)
async def test_a_malformed_home_is_a_violation_and_publishes_nothing(slack, api, view, error):
    assert await error_of(api.views_publish(user_id="U0ANA", view=view)) == error
    assert len(slack.violations) == 1
    assert slack.home("U0ANA") is None and slack.payloads == []


async def test_a_home_needs_a_known_person_and_a_hash_that_is_not_stale(slack, api):
    seen = (await api.views_publish(user_id="U0ANA", view=home()))["view"]["hash"]
    await api.views_publish(user_id="U0ANA", view=home(section("New")), hash=seen)

    assert await error_of(api.views_publish(user_id="U0ANA", view=home(), hash=seen)) == "hash_conflict"
    assert await error_of(api.views_publish(user_id="U0NOBODY", view=home())) == "user_not_found"
    assert slack.home("U0ANA").visible_text == "New"


@pytest.mark.parametrize("throttled", [True])
async def test_a_hundred_homes_can_be_published_in_a_minute(api):
    for _ in range(100):
        await api.views_publish(user_id="U0ANA", view=home())
    assert await error_of(api.views_publish(user_id="U0ANA", view=home())) == "ratelimited"


async def test_opening_home_tells_the_bot_and_carries_the_view_once_there_is_one(slack, api, bot):
    assert (await slack.open_home("U0ANA")).ok
    await api.views_publish(user_id="U0ANA", view=home())
    await slack.open_home("U0ANA")

    first, second = bot.events
    expected = {"type": "app_home_opened", "user": "U0ANA", "channel": "D0ANA", "tab": "home"}
    assert first.items() >= expected.items() and "view" not in first
    assert second["view"]["id"] == slack.home("U0ANA").id


async def test_people_from_outside_have_no_home_to_open(slack, socket_bot):
    slack.add_user("U0EVE", "Eve", external=True)
    assert not (await slack.open_home("U0EVE")).ok


async def test_a_click_in_home_names_its_block_has_no_channel_and_can_open_a_modal(slack, api, bot):
    row = section("Second") | {"block_id": "r2", "accessory": button("Review")}
    await api.views_publish(user_id="U0ANA", view=home(actions(button("Review"), block_id="r1"), row))
    await slack.click("U0ANA", slack.home("U0ANA"), "Review", nth=1)

    [body] = bot.interactions
    assert body["container"] == {"type": "view", "view_id": slack.home("U0ANA").id}
    assert body["view"]["type"] == "home"
    assert not body.keys() & {"channel", "message", "response_url"}
    assert body["actions"][0]["block_id"] == "r2" and "value" not in body["actions"][0]
    await api.views_open(trigger_id=body["trigger_id"], view=modal())
    assert slack.modal("U0ANA") and slack.violations == []

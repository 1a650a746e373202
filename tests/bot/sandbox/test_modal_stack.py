from tests.bot.sandbox.support import actions, button, error_of, modal, open_modal

MORE = actions(button("More"))


async def trigger_from_the_top_modal(slack, bot):
    await slack.click("U0ANA", slack.modal("U0ANA"), "More")
    return bot.interactions[-1]["trigger_id"]


async def push(slack, bot, view):
    return await bot.api.views_push(trigger_id=await trigger_from_the_top_modal(slack, bot), view=view)


async def test_views_are_pushed_until_there_are_three(slack, socket_bot):
    root = await open_modal(slack, socket_bot, modal(MORE))
    second = (await push(slack, socket_bot, modal(MORE)))["view"]
    third = (await push(slack, socket_bot, modal(MORE)))["view"]

    assert (third["root_view_id"], third["previous_view_id"]) == (root.id, second["id"])
    assert await error_of(push(slack, socket_bot, modal())) == "push_limit_reached"
    assert slack.modal("U0ANA").id == third["id"]


async def test_a_trigger_pushes_only_once(slack, api, socket_bot):
    await open_modal(slack, socket_bot, modal(MORE))
    await push(slack, socket_bot, modal())
    used = socket_bot.interactions[-1]["trigger_id"]
    assert await error_of(api.views_push(trigger_id=used, view=modal())) == "exchanged_trigger_id"


async def test_pushing_with_a_trigger_from_outside_a_modal_is_a_violation(slack, api, socket_bot):
    await open_modal(slack, socket_bot, modal())
    await slack.command("U0ANA", "C0OPS", "again")
    await error_of(api.views_push(trigger_id=socket_bot.interactions[-1]["trigger_id"], view=modal()))
    assert "needs views.open" in slack.violations[0]


async def test_opening_with_a_trigger_from_inside_an_open_modal_is_a_violation(slack, api, socket_bot):
    root = await open_modal(slack, socket_bot, modal(MORE))
    await error_of(
        api.views_open(trigger_id=await trigger_from_the_top_modal(slack, socket_bot), view=modal())
    )
    assert "needs views.push" in slack.violations[0]
    assert slack.modal("U0ANA") is root


async def test_pushing_onto_a_modal_that_has_been_closed_is_not_the_bots_fault(slack, api, socket_bot):
    await open_modal(slack, socket_bot, modal(MORE))
    trigger_id = await trigger_from_the_top_modal(slack, socket_bot)
    await slack.close_modal("U0ANA")
    assert await error_of(api.views_push(trigger_id=trigger_id, view=modal())) == "not_found"
    assert slack.violations == []


async def test_a_submissions_trigger_opens_the_next_modal(slack, api, socket_bot):
    await open_modal(slack, socket_bot, modal())
    await slack.submit("U0ANA")
    await api.views_open(trigger_id=socket_bot.interactions[-1]["trigger_id"], view=modal(title="Next"))
    assert slack.modal("U0ANA").visible_text == "Next"


async def test_a_modal_lower_in_the_stack_is_updated_out_of_sight(slack, api, socket_bot):
    root = await open_modal(slack, socket_bot, modal(MORE))
    await push(slack, socket_bot, modal(title="Pushed"))
    await api.views_update(view_id=root.id, view=modal(title="Updated"))

    assert slack.modal("U0ANA").visible_text == "Pushed"
    await slack.submit("U0ANA")
    assert slack.modal("U0ANA").visible_text == "Updated"

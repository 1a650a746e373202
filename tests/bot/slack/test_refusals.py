"""When Slack refuses something, the log and the doctor name the cause."""

import ssl

import trustme
from aiohttp import web

from bot.cli.doctor import examine
from bot.config.settings import Settings
from tests.support.world import ANA

DETAIL = "must be less than 3001 characters, not xoxb-1234567890abc [json-pointer:/blocks/2/text]"
LOGGED = "not [masked] [json-pointer:/blocks/2/text]"


async def findings(world, api_url=None):
    settings = Settings.model_construct(
        slack_bot_token=world.slack.bot_token,
        slack_app_token=world.slack.app_token,
        hitl_slack_api_url=api_url or world.slack.api_url,
        hitl_database_url=world.database_url,
        hitl_config=world.folder / "hitl.yaml",
    )
    return "\n".join([f"{each.level}: {each.text}" async for each in examine(settings)])


async def test_the_details_of_a_refused_card_form_and_home_are_logged_masked(world, caplog):
    await world.start()
    world.slack.fail("chat.postMessage", "invalid_blocks", details=[DETAIL])
    _, card = await world.ask()
    world.slack.fail("views.open", "invalid_arguments", details=[DETAIL])
    await world.click(ANA, card, "Reject")
    world.slack.fail("views.publish", needed="app_home:write")
    await world.slack.open_home(ANA)
    await world.settle()
    assert (caplog.text.count(LOGGED), "needs the scope app_home:write" in caplog.text) == (2, True)
    assert ("Slack refused the form" in world.told(ANA), "click again" in world.told(ANA)) == (True, False)


async def test_the_doctor_has_slack_check_a_sample_of_each_surface(world):
    assert "ok: Slack accepts a sample" in await findings(world)
    assert (len(world.calls("blocks.validate")), world.calls("chat.postMessage")) == (11, [])
    world.slack.fail("blocks.validate", "invalid_message", details=[DETAIL])
    found = await findings(world)
    assert ("error: Slack refuses a card" in found, LOGGED in found) == (True, True)


async def test_the_doctor_only_warns_of_an_app_that_cannot_upload_files(world):
    world.slack.scopes.remove("files:write")
    assert "warning: missing scope: files:write, so cards link to the dashboard" in await findings(world)


async def test_the_doctor_looks_up_the_members_of_a_small_group_but_not_of_a_large_one(world):
    crowd = [world.slack.add_user(f"U1{number:03}", f"p{number}").id for number in range(60)]
    world.slack.add_user("U0GUEST", "Guest", guest=True)
    world.slack.add_group("S0ALL", "all", members=crowd)
    world.slack.add_group("S0FEW", "few", members=[ANA, "U0GUEST"])
    (world.folder / "hitl.yaml").write_text(
        'policies: {default: {channel: "#approvals", approvers: ["@all", "@few"]}}'
    )
    found = await findings(world)
    assert "@all is 60 people, less any guests and bots" in found
    assert f"@few is {ANA}\n" in found
    assert (len(world.calls("users.info")), world.calls("users.list")) == (2, [])


async def test_a_certificate_that_is_not_trusted_is_named_as_the_cause(world):
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    trustme.CA().issue_cert("127.0.0.1").configure_cert(tls)
    runner = web.AppRunner(web.Application())
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0, ssl_context=tls).start()
    found = await findings(world, f"https://127.0.0.1:{runner.addresses[0][1]}/api/")
    await runner.cleanup()
    assert ("is not trusted" in found, "SSL_CERT_FILE" in found) == (True, True)


async def test_a_wrong_signing_secret_is_logged_once(world, caplog):
    await world.start(http=True)
    _, card = await world.ask()
    world.slack.signing_secret = "another"
    for _ in range(2):
        assert not (await world.slack.click(ANA, card, "Approve")).ok
    assert caplog.text.count("SLACK_SIGNING_SECRET") == 1

import asyncio
import re
import signal

import pytest
from playwright.async_api import expect

from devserver.environment import clean_environment
from devserver.process import spawn_hitl
from tests.bot.sandbox.browser import chromium_page
from tests.support.world import finish


@pytest.mark.end_to_end
async def test_the_automatic_demo_tells_its_story_and_ignores_real_settings(world, tmp_path):
    real = {
        "SLACK_BOT_TOKEN": world.slack.bot_token,
        "HITL_SLACK_API_URL": world.slack.api_url,
        "HITL_PORT": "x",
    }
    (tmp_path / ".env").write_text("HITL_MISTAKE=1\n")
    done = await finish(await spawn_hitl("demo", "--auto", cwd=tmp_path, env=clean_environment(**real)))
    assert (done.code, done.err) == (0, "")
    for words in (
        "release agent | Revising the plan",
        "Deploying to 10% of traffic",
        "Escalated to you",
        "Dropped",
        "accept_as_is",
        "coding agent  | Read(src/pay.py) is allowed.",
        "is not run. This call was denied by the rule no-force-push: Open a pull request instead.",
        "in #coding-agent: Run `./deploy staging`",
        "stuck agent   | Got guidance from U0ANA",
        "webhook task is finished",
        "intact",
    ):
        assert words in done.out
    assert done.out.count("Bash(./deploy staging) is allowed.") == 2
    assert world.slack.calls == []


@pytest.mark.end_to_end
async def test_a_visitor_replies_approves_and_rejects_in_the_browser(tmp_path):
    async with chromium_page() as page:
        demo = await spawn_hitl("demo", cwd=tmp_path, env=clean_environment())
        try:
            url = re.search(r"http://\S+", (await asyncio.wait_for(demo.stdout.readline(), 30)).decode())[0]
            await page.goto(url + "?as=U0ANA")
            expect.set_options(timeout=20_000)
            await page.get_by_role("article").first.hover()
            await page.get_by_role("button", name="Reply in thread").first.click()
            thread = page.get_by_role("complementary", name="Thread")
            await thread.get_by_role("textbox", name="Reply").fill("only 25% today")
            await page.keyboard.press("Enter")
            await expect(thread).to_contain_text("+ rollout_percent: 25")
            await expect(thread).to_contain_text("Changes requested")

            await page.get_by_label("Acting as").select_option("U0BEN")
            await thread.get_by_role("button", name="Approve", exact=True).click()
            output = page.get_by_role("region", name="Agent output")
            await expect(output).to_contain_text("release agent | Approved. Deploying to 25% of traffic.")
            await page.get_by_role("article").filter(has_text="Drop the table").wait_for()
            await expect(page.get_by_role("log").get_by_role("article").first).to_be_in_viewport(ratio=0.99)
            await expect(output).not_to_contain_text("tests pass")

            await page.get_by_role("textbox", name="Message").fill("/hitl pending policy:urgent")
            await page.keyboard.press("Enter")
            listing = page.get_by_role("article").filter(has_text="waiting for you")
            await listing.get_by_role("button", name="Reject").click()
            dialog = page.get_by_role("dialog")
            await dialog.get_by_role("textbox").fill("Finance still reads it")
            await dialog.get_by_role("button", name="Reject").click()
            await expect(
                page.get_by_text("Keeping the table: rejected by U0BEN: Finance still")
            ).to_be_visible()

            await page.get_by_role("button", name="running-tasks").click()
            await page.reload()
            await expect(page.get_by_role("heading", level=1)).to_have_text("running-tasks")
            await expect(page.get_by_label("Acting as")).to_have_value("U0BEN")
            await expect(output).to_contain_text("stuck agent | 9 of 12 tests pass")
        finally:
            demo.send_signal(signal.SIGINT)
            stopped = await finish(demo)
    assert (stopped.code, stopped.err) == (0, "")

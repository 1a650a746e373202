"""Double clicks, double taps and a second Enter, in Chromium."""

import asyncio

import pytest
from playwright.async_api import expect

from tests.bot.notifications.receivers import SECRET, Receiver
from tests.bot.sandbox.browser import chromium_page
from tests.bot.web.visitor import end_pauses, link_for
from tests.support.tasks import raw_task
from tests.support.world import ANA, BEN

REFUND = {"args": {"amount": 80, "note": "by card"}, "editable": ["amount", "note"]}


async def centre_of(locator):
    box = await locator.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


async def double_click(page, name):
    spot = await centre_of(page.get_by_role("button", name=name).first)
    await page.mouse.click(*spot)
    await asyncio.sleep(0.05)
    await page.mouse.click(*spot)


async def delay(devtools, milliseconds):
    speeds = {"offline": False, "downloadThroughput": -1, "uploadThroughput": -1}
    await devtools.send("Network.enable")
    await devtools.send("Network.emulateNetworkConditions", {"latency": milliseconds, **speeds})


def posts_of(page):
    posts = []
    page.on("request", lambda request: request.method == "POST" and posts.append(request.url))
    return posts


async def sign_in(world, page):
    await page.goto(await link_for(world, ANA))
    async with page.expect_navigation():
        await page.get_by_role("button", name="Sign in").press("Enter")


@pytest.mark.end_to_end
async def test_a_second_click_tap_or_key_does_nothing_on_the_page_that_the_first_brought(world):
    await world.start()
    id, _ = await world.ask("Refund", **REFUND)
    task, _ = await raw_task(world)
    async with chromium_page(390, 1200, has_touch=True) as page:
        await page.clock.install(time=world.now)
        await sign_in(world, page)
        # The browser's clock for animations stands still, so a slow machine cannot outlast a pause.
        devtools = await page.context.new_cdp_session(page)
        await devtools.send("Animation.setPlaybackRate", {"playbackRate": 0})
        posts = posts_of(page)

        def button(name):
            return page.get_by_role("button", name=name).first

        async def leads_to_a_pause(first, then):
            await end_pauses(page)
            async with page.expect_navigation():
                await first.press("Enter")
            sent, spot = len(posts), await centre_of(button(then))
            await page.mouse.click(*spot)
            await page.touchscreen.tap(*spot)
            await button(then).press("Enter")
            await button(then).press("Space")
            pause = await button(then).evaluate(
                "(node) => node.getAnimations()[0].effect.getTiming().duration"
            )
            assert pause > 500 and len(posts) == sent

        await leads_to_a_pause(page.get_by_role("link", name="Refund"), then="Approve")
        await leads_to_a_pause(button("Edit…"), then="Save changes")
        await page.get_by_label("note").fill("by cheque")
        await leads_to_a_pause(page.get_by_label("note"), then="Approve")

        await page.goto(f"{world.url}/dashboard/tasks/{task}")
        await leads_to_a_pause(button("Pause"), then="Resume")
        await expect(page.get_by_text("You paused this task.")).to_be_visible()
        places = [await button(name).bounding_box() for name in ("Pause", "Resume")]
        await world.as_person(BEN).steer(task, "resume")
        await page.clock.fast_forward(3100)
        await expect(button("Resume")).to_be_disabled()
        assert [await button(name).bounding_box() for name in ("Pause", "Resume")] == places

        await end_pauses(page)
        await delay(devtools, 150)
        posts.clear()
        await double_click(page, "Pause")
        await expect(button("Resume")).to_be_enabled()
        assert len(posts) == 1
    request = await world.client.get(id)
    assert (request.status, request.args["note"]) == ("pending", "by cheque")


@pytest.mark.end_to_end
async def test_without_scripts_over_a_slow_link_a_double_click_reads_as_success(world, monkeypatch):
    monkeypatch.setenv("HOOK_SECRET", SECRET)
    async with Receiver() as receiver, chromium_page(java_script_enabled=False) as page:
        receiver.status = 410
        await world.start(notify=[receiver.hook("asked")])
        id, _ = await world.ask("Refund", **REFUND)
        receiver.status = 204
        devtools = await page.context.new_cdp_session(page)
        posts = posts_of(page)

        async def send_twice(name, then):
            await end_pauses(page)
            await delay(devtools, 150)
            await double_click(page, name)
            await page.get_by_text(then).wait_for()
            await delay(devtools, 0)

        await page.goto(await link_for(world, ANA))
        await send_twice("Sign in", then="Waiting for you")
        await devtools.send("Animation.setPlaybackRate", {"playbackRate": 0})
        await page.goto(f"{world.url}/dashboard/deliveries")
        await send_twice("Send again", then="It will be sent again")
        await page.goto(f"{world.url}/dashboard/requests/{id}?edit=1")
        await page.get_by_label("amount").fill("60")
        await send_twice("Save changes", then="Your changes are saved.")

        posts.clear()
        await double_click(page, "Approve")
        assert posts == []
        await send_twice("Approve", then="You approved “Refund (edited: amount 80 → 60)”.")
        assert len(posts) == 2
        await world.look_at_the_clock()
        assert len(receiver.calls) == 2
    assert (await world.status(id), len(await world.events(id, "edited"))) == ("approved", 1)

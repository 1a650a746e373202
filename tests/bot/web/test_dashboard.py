import json
import re

import pytest
from playwright.async_api import expect

from tests.bot.sandbox.browser import chromium_page
from tests.bot.web.visitor import Visitor, end_pauses, link_for, signed_in
from tests.support.world import ANA, BEN, CAL, LEE, MAX

OTHER = {"other": {"channel": "#approvals", "approvers": [MAX]}}


async def test_a_link_works_once_and_briefly_and_a_session_ends_with_its_token(world):
    await world.start()
    id, _ = await world.ask()
    link, late = [(await link_for(world, ANA)).partition("/dashboard")[2] for _ in range(2)]
    ana, second = Visitor(world), Visitor(world)
    await ana.go(f"/requests/{id}")
    assert (await ana.go(link), await second.go(link)) == (200, 200)
    assert await Visitor(world).go("/login", **ana.hidden) == 403
    assert (await ana.go("/login", press="1"), ana.path) == (200, f"/requests/{id}")
    assert await second.go("/login", press="1") == 401
    assert await second.go("/login", token=world.token) == 401
    ben = await signed_in(world, BEN, expires_at=world.now + 100)
    world.tick_unnoticed(301)
    assert await second.go(late) == 401
    assert await ben.go(f"/requests/{id}", choice="reject", field0="my words") == 401
    assert "my words" in ben.text
    assert await ana.go(f"/requests/{id}", choice="approve", csrf="x") == 403
    assert await ana.go(f"/requests/{id}", {"Origin": "http://other.example"}, choice="approve") == 403
    kept = dict(ana.cookies)
    await ana.go("/logout", press="1")
    ana.cookies = kept
    assert await ana.go(f"/requests/{id}", choice="approve") == 401
    assert await world.status(id) == "pending"


async def test_an_auditor_sees_all_and_acts_on_nothing_and_others_see_only_their_own(world):
    await world.start(policies=OTHER, config={"auditors": ["cal@example.com"]})
    id, _ = await world.ask("<b>Refund</b>\u202e")
    task = (await world.http("POST", "/v1/tasks", json={"title": "Refund all"}))[1]["id"]
    body = json.dumps({"type": "post", "to": "C1"})
    world.sql("INSERT INTO undelivered VALUES (900, ?, 'post:C1', ?, 3, 'archived', 1, 2)", id, body)
    cal, ana = await signed_in(world, CAL), await signed_in(world, ANA)
    outsiders = [await signed_in(world, MAX), await signed_in(world, CAL, policies=("other",))]
    pages = ["?view=open", f"/requests/{id}", "/tasks", f"/tasks/{task}", "/deliveries", "/audit?text=refund"]
    for path in [*pages, "/audit.csv", "/audit.jsonl", "/audit/records", "/audit/records.jsonl"]:
        for visitor in [cal, ana, *outsiders]:
            assert await visitor.go(path) in (200, 404)
            assert ("Refund" in visitor.text) == (visitor not in outsiders), path
            assert "." in path or not re.search("<b>|\u202e", visitor.text)
    assert (await world.as_person(CAL).get(id)).status == "pending"
    digest = (await world.http("GET", f"/v1/requests/{id}"))[1]["digest"]
    acts = {f"/tasks/{task}": {"action": "pause"}, "/deliveries": {"id": "900"}}
    for path, form in {**acts, f"/requests/{id}": {"choice": "approve", "digest": digest}}.items():
        assert (await cal.go(path, **form), await ana.go(path, **form)) == (403, 200)
    await ana.go(f"/audit/records.jsonl?type=decided&person={ANA}&from=2027-01-15&to=2027-01-15")
    assert json.loads(ana.text)["surface"] == "dashboard"
    world.sql("UPDATE events SET payload = NULL")
    for path in [*pages, "?view=history", "/audit", f"/audit?about={id}&from=2027-01-01", "/charts"]:
        assert await ana.go(path) == 200
    assert await ana.go("/audit?from=soon") == 422
    world.expects_errors = True


async def test_an_answer_covers_what_was_shown_and_a_refusal_keeps_the_words(world):
    await world.start(timeout={"after": "1h", "action": "approve"})
    await world.ask("Long", details="line\n" * 100)
    ana, ben = await signed_in(world, ANA), await signed_in(world, BEN)
    assert "Read it all to approve" in ana.text and 'value="approve"' not in ana.text
    id, _ = await world.ask(args={"amount": 80}, editable=["amount"])
    path = f"/requests/{id}"
    for visitor, press in ((ana, {"choice": "reject"}), (ben, {"edit": "1"})):
        await visitor.go(path)
        await visitor.go(path, **press)
    assert len(await world.events(id, "considered")) == 2
    assert await ben.go(path, field0="lots") == 422
    assert await ben.go(path, field0="60") == 200
    assert await ana.go(path, field0="too much") == 409
    assert "too much</textarea>" in ana.text and "amount: 60" in ana.text
    await ana.go(path, field0="still too much")
    assert (await world.client.get(id)).comment == "still too much"

    id, _ = await world.ask(kind="escalation")
    await ana.go(path := f"/requests/{id}")
    await ana.go(path, choice="assign_to_someone")
    await ana.go(path, field0="lee@example.com")
    assert id in (await signed_in(world, LEE)).text


@pytest.mark.end_to_end
async def test_a_live_list_moves_no_button_and_the_keyboard_reaches_everything(world):
    await world.start(policies={"payments-" + "x" * 55: {"channel": "#approvals", "approvers": [ANA]}})
    first, _ = await world.ask("First")
    second, _ = await world.ask("Second")
    async with chromium_page(390, 1200) as page:
        await page.clock.install(time=world.now)
        await page.clock.pause_at(world.now + 600)
        await page.goto(await link_for(world, ANA))
        await page.get_by_role("button", name="Sign in as Ana").press("Enter")
        approve = page.locator(f"#{second}").get_by_role("button", name="Approve", exact=True)
        before = await approve.bounding_box()
        await page.wait_for_load_state()
        # A long policy name leaves room for the other filter on a phone.
        assert (await page.get_by_label("Kind").bounding_box())["width"] > 100
        await world.client.cancel(first)
        third, _ = await world.ask("Third", args={"amount": 80}, editable=["amount"])
        # As long as it takes to go and check on something.
        await page.clock.fast_forward(120_000)
        await expect(page.get_by_role("heading", name="Third")).to_be_visible()
        await expect(
            page.locator(f"#{first}").get_by_role("button", name="Approve", exact=True)
        ).to_be_disabled()
        assert await approve.bounding_box() == before
        await end_pauses(page)
        await approve.click()
        await expect(page.get_by_text("You approved “Second”.")).to_be_visible()

        async def press(name):
            await end_pauses(page)
            for _ in range(30):
                await page.keyboard.press("Tab")
                if await page.evaluate("document.activeElement.textContent") == name:
                    async with page.expect_navigation():
                        return await page.keyboard.press("Enter")
            raise AssertionError(f"Tab never reaches {name}")

        await press("Requests")
        await press("Reject…")
        await expect(page.get_by_role("textbox")).to_be_focused()
        await page.keyboard.type("Not today")
        await world.as_person(BEN).edit(third, {"amount": 60})
        await page.clock.fast_forward(3100)
        await expect(page.get_by_text("Something here has changed.")).to_be_visible()
        await press("Reject")
        await expect(page.get_by_role("textbox")).to_have_value("Not today")
        await press("Reject")
    assert (await world.status(second), (await world.client.get(third)).comment) == ("approved", "Not today")

"""What the pages tell a person, and that they lose nothing that the person typed or chose."""

import html
import re

from storage.audit import search
from storage.queries import refused_cards
from tests.bot.web.visitor import Visitor, link_for, signed_in
from tests.support.tasks import raw_task
from tests.support.world import ANA, BEN, CAL, CHANNEL, ESCALATE, LEE


def boxes(visitor):
    found = re.findall(r'<textarea [^>]*name="(\w+)"[^>]*>\n(.*?)</textarea>', visitor.text, re.DOTALL)
    return {name: html.unescape(text) for name, text in found}


async def test_an_edit_keeps_what_was_typed_through_a_colleagues_edit_and_the_end_of_the_request(world):
    await world.start()
    args = {"to": "Jane", "note": "by card", "memo": "none", "urgent": False}
    id, _ = await world.ask("Refund Jane", args=args, editable=list(args))
    ana, path = await signed_in(world, ANA), f"/requests/{id}"
    await ana.go(f"{path}?edit=1")
    await world.as_person(BEN).edit(id, {"to": "Bob", "memo": "Ben's"})

    assert await ana.go(path, field0="Jane", field1="by cheque\r\n", field2="Ana's", field3="1") == 409
    assert boxes(ana) == {"field0": "Bob", "field1": "by cheque\n", "field2": "Ana's"}
    assert ana.words.count("Meanwhile") == 1 and "Meanwhile this was changed to “Ben's”" in ana.words
    assert await ana.go(path, **boxes(ana), field3="1") == 200
    assert (await world.client.get(id)).args == args | {"to": "Bob", "note": "by cheque", "memo": "Ana's"}

    await ana.go(f"{path}?edit=1")
    late = boxes(ana) | {"field1": "in cash", "field3": "0"}
    await world.as_person(BEN).decide(id, "approve")
    assert await ana.go(path, **late) == 409
    assert "had already ended. What you typed note in cash urgent Yes ←" in ana.words
    await ana.go("?view=history")
    assert "edited by Ben, Ana" in ana.words.replace(" ,", ",") and 'to "Jane" → "Bob"' in ana.words

    del ana.cookies["hitl_session"]
    assert await ana.go(path, field1="in cash", field3="0", menus="field3") == 401
    assert "What you typed in cash That" in ana.words


async def test_an_edit_keeps_trailing_spaces_and_line_endings_and_adds_no_line_break(world):
    await world.start()
    args = {"prefix": "Re:", "name": "Jane", "body": "one\r\ntwo\r\n", "unix": "\none \n"}
    id, _ = await world.ask(args=args, editable=list(args))
    ana = await signed_in(world, ANA)
    await ana.go(f"/requests/{id}?edit=1")
    typed = boxes(ana) | {"field0": "Re: ", "field1": "Bob\n", "field2": "one\nthree\n"}
    # A browser sends every line break as CR LF.
    await ana.go(f"/requests/{id}", **{name: text.replace("\n", "\r\n") for name, text in typed.items()})
    edited = {"prefix": "Re: ", "name": "Bob", "body": "one\r\nthree\r\n"}
    assert (await world.client.get(id)).args == args | edited


async def test_a_person_is_told_what_they_decided_and_the_way_back_keeps_their_filter(world):
    await world.start(quorum=2)
    ids = [(await world.ask(title))[0] for title in ("<b>One</b>", "Two")]
    ana, query = await signed_in(world, ANA), "?view=open&policy=default"
    await ana.go(query)
    assert html.unescape(ana.text).count(f'"/dashboard/requests/{ids[0]}{query}"') == 2
    await ana.go(f"/requests/{ids[0]}{query}")
    await ana.go(f"/requests/{ids[0]}{query}", choice="approve")
    assert "You approved “ <b>One</b> ”. It still needs somebody else's approval." in ana.words
    assert f'href="/dashboard{query}">← Requests' in html.unescape(ana.text)

    await ana.go(f"/requests/{ids[1]}{query}")
    await ana.go(f"/requests/{ids[1]}{query}", choice="reject")
    assert f'action="/dashboard/requests/{ids[1]}{query}#answer"' in html.unescape(ana.text)
    await ana.go(f"/requests/{ids[1]}{query}", field0="Too much")
    assert "You rejected “ Two ”." in ana.words
    await ana.go(ana.path)
    assert "You rejected" not in ana.words


async def test_older_tabs_keep_working_after_a_new_sign_in_but_never_as_somebody_else(world):
    await world.start()
    (mine, _), (other, _) = await world.ask(), await world.ask()
    browser = await signed_in(world, ANA)
    tabs = {}
    for id in (mine, other):
        await browser.go(f"/requests/{id}")
        tabs[id] = dict(browser.hidden)

    async def sign_in(person):
        await browser.go((await link_for(world, person)).partition("/dashboard")[2])
        form = dict(browser.hidden)
        assert await browser.go("/login", **form) == 200
        return form

    await sign_in(ANA)
    assert await browser.go(f"/requests/{mine}", choice="approve", **tabs[mine]) == 200
    spent = await sign_in(BEN)
    assert await browser.go(f"/requests/{other}", choice="approve", **tabs[other]) == 403
    assert (await world.status(mine), await world.status(other)) == ("approved", "pending")

    stranger = Visitor(world)
    await stranger.go()
    assert await browser.go("/logout", csrf=stranger.hidden["csrf"]) == 403
    for _ in range(2):
        assert await browser.go("/logout", **tabs[other]) == 200
        assert "You have signed out." in browser.words
    world.tick_unnoticed(15)
    assert await browser.go("/login", **spent) == 401


async def test_cards_that_slack_refused_are_listed_for_those_who_may_see_them(world, monkeypatch):
    await world.start()
    world.slack.channels[CHANNEL].bot_is_member = False
    await world.ask("Refund")
    ana, cal = await signed_in(world, ANA), await signed_in(world, CAL)
    await ana.go("/deliveries")
    assert re.search(r"refused Refund Sent elsewhere to #approvals .* not_in_channel Type /invite", ana.words)
    assert "No delivery has failed" not in ana.words
    await cal.go("/deliveries")
    assert "Refund" not in cal.words

    monkeypatch.setattr(search, "_IDS_PER_STEP", 1)
    monkeypatch.setattr(refused_cards, "MAX_STEPS", 1)
    await ana.go("/deliveries")
    assert "Nothing so far" in ana.words and "are in the audit log" in ana.words


async def test_lists_of_tasks_name_the_running_step_and_only_iterations_that_were_reported(world):
    await world.start()
    workflow, _ = await raw_task(world, title="Release")
    await world.http("POST", f"/v1/tasks/{workflow}/poll", json={"phase": "build <!here>"})
    _, report = await raw_task(world, title="Fix the tests")
    await report()
    ana = await signed_in(world, ANA)
    await ana.go("/tasks")
    in_slack = await world.command(ANA, "tasks")
    for words in (ana.words, in_slack.visible_text):
        assert "Phase: build" in words and words.lower().count("iteration") == 1 and "Iteration: 1" in words
    assert not in_slack.notified


async def test_an_auditor_keeps_the_history_of_a_renamed_policy(world):
    team = {"channel": "#approvals", "approvers": [ANA]}
    world.token = world.make_token("payer", policies=("payments",))
    await world.start(policies={"payments": team}, config={"auditors": [CAL]})
    await world.client.cancel((await world.ask("Refund", policy="payments"))[0])
    task, report = await raw_task(world, title="Refund all", policy="payments")
    await world.as_person(ANA).steer(task, "abort")
    await report()
    await world.restart(policies={"billing": team})

    pages = {
        "?view=history": "Refund",
        "?view=history&policy=payments": "Refund",
        "/tasks?view=ended": "Refund all",
        "/audit": "Refund",
        "/charts": "Cancelled",
    }
    for policies, sees in [((), True), (("payments",), True), (("billing",), False)]:
        cal = await signed_in(world, CAL, policies=policies)
        for path, words in pages.items():
            assert (await cal.go(path) == 200 and words in cal.words) == sees, (policies, path)
    assert "Refund" in (await world.command(CAL, "history")).visible_text


async def test_no_page_shows_ids_of_people_names_of_api_fields_json_or_raw_floats(world):
    await world.start(escalate=ESCALATE, config={"auditors": [ANA]})
    cost, _ = await world.ask(kind="cost", facts={"spent": 8.5, "limit": 10}, requested_by=CAL)
    stuck, _ = await world.ask(kind="escalation")
    await world.advance(1800)
    task, report = await raw_task(world, limits={"budget": 0.004})
    await report(cost=0.0001 + 0.0002)
    await world.as_person(BEN).steer(task, "feedback", "Go on")
    await world.as_person(BEN).decide(stuck, "assign_to_someone", values={"person": LEE})
    ana, seen = await signed_in(world, ANA), []

    async def look(path, **form):
        await ana.go(path, **form)
        seen.append(ana.words)

    await look(f"/tasks/{task}")
    await look(f"/tasks/{task}", action="redirect", field0="")
    await world.ask(task_id=task)
    await look(f"/tasks/{task}", action="redirect", field0="Try staging")
    assert "The task is waiting for a decision, which this does not answer." in ana.words
    await look(f"/requests/{cost}?choice=raise_limit")
    await look(f"/requests/{cost}", field0="5")
    assert "This must be above 10." in ana.words
    await world.as_person(BEN).decide(cost, "raise_limit", values={"limit": 20})
    await look(f"/requests/{cost}", field0="15")
    for path in (f"/requests/{stuck}", "?view=open", "?view=history", "/tasks", "/audit"):
        await look(path)

    assert "0.0003 of 0.004" in seen[0] and "Not recorded. Redirect needs a few words." in seen[1]
    for words in seen:
        assert not re.findall(r'\b[UCD]0[A-Z]{3,}|values\.\w+|\{"|\bnull\b|\d\.\d{10}|\b0\.00\b', words)

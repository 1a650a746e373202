import asyncio

import pytest

import hitl
from engine.content.kinds import KINDS, Fact, Kind, Option
from examples.every_kind import TOUR
from tests.support.world import ANA, BEN, CAL, LEE

OPEN, ANSWERED = None, "answered"
# Each option as its button reads; a star means that it needs text.
OPTIONS = {
    "checkpoint": {"Approve": "approved", "Request changes*": "changes_requested", "Rollback*": ANSWERED},
    "spec_review": {
        "Approve": "approved",
        "Request changes*": "changes_requested",
        "Reject*": "rejected",
        "Pause": OPEN,
    },
    "question": {"Answer*": ANSWERED},
    "validation_failure": dict.fromkeys(["Retry", "Modify*", "Skip", "Rollback*", "Cancel"], ANSWERED)
    | {"Modify*": "changes_requested"},
    "anomaly": dict.fromkeys(["Retry", "Replan", "Skip", "Halt"], ANSWERED),
    "cost": {"Raise limit*": ANSWERED, "Pause": OPEN, "Continue": ANSWERED, "Stop": ANSWERED},
    "stuck": dict.fromkeys(["Different approach", "Guidance*", "Accept partial", "Cancel"], ANSWERED),
    "duration": {"Extend": ANSWERED, "Review progress": OPEN, "Pause": OPEN, "Cancel": ANSWERED},
    "escalation": {
        "Guidance*": ANSWERED,
        "Assign to someone*": OPEN,
        "Skip": ANSWERED,
        "Cancel and replan": ANSWERED,
    },
    "deadlock": dict.fromkeys(["Accept as is", "More iterations", "Guidance*", "Abort"], ANSWERED),
}
REPORT = TOUR["Two tasks failed in one batch"]
FORM = TOUR["When and where should the launch be?"]


@pytest.mark.parametrize("surface", ["slack", "api"])
@pytest.mark.parametrize("kind", OPTIONS)
async def test_every_option_of_every_kind_leads_where_it_should(world, kind, surface):
    await world.start()
    ana = world.as_person(ANA)
    for number, (starred, status) in enumerate(OPTIONS[kind].items(), 1):
        label = starred.rstrip("*")
        text = (
            {"Raise limit": "15", "Assign to someone": CAL}.get(label, "words") if starred != label else None
        )
        id, card = await world.ask(kind=kind)
        with_note = ["Approve with note"] if "Approve" in OPTIONS[kind] else []
        assert card.buttons == [each.rstrip("*") for each in OPTIONS[kind]] + with_note + ["Hand over"]
        if surface == "api":
            if text:
                with pytest.raises(hitl.Refused):
                    await ana.decide(id, str(number))
            await ana.decide(id, str(number), text)
        else:
            await world.click(ANA, card, label)
            if text or label == "Replan":
                await world.submit(ANA, text)
            elif world.slack.modal(ANA):
                await world.slack.close_modal(ANA)
        decision = await world.client.get(id)
        choice = {"Request changes": "modify"}.get(label, label.lower().replace(" ", "_"))
        assert (decision.status, decision.choice) == (status, choice) if status else decision.is_open
        assert bool(decision) == (label == "Approve")
        assert (await world.events(id, "decided" if status else "acted"))[0]["decision"] == choice


@pytest.mark.parametrize(
    ("title", "words"),
    [
        ("Payment gateway integration", ["• Handle its webhooks", "time: 45m", "cost: 0.50", "Files: 8 new"]),
        (
            "How should payment state be kept?",
            ["1. Local, synced (recommended)\n   + Works offline\n   - Can drift"],
        ),
        ("The payment tests fail", ["• test_webhook: no signature", "72% (required: 80%)"]),
        (
            "The auth middleware did not verify",
            ["Phase: verify", "never registered", "systematic\nSuggested: Replan"],
        ),
        ("The migration is near its budget", ["████████░░ 85% · 8.50 of 10.00", "Estimate: 11.50"]),
        ("The same error three times", ["• payment.py:44", "Similarity: 97%"]),
        ("OAuth is taking longer than planned", ["32m of 30m expected", "• implementation: 75%"]),
        (
            "The webhook handler needs help",
            ["Iteration: 8 of 10", "Not done\n• Checking", "Cost so far: 3.50"],
        ),
        ("The review loop is not converging", ["• 1: too long\n• 2: now too short\n• 3: too long again"]),
    ],
)
async def test_each_card_shows_its_facts(world, title, words):
    await world.start()
    _, card = await world.ask(title, **TOUR[title] | {"policy": None})
    assert [each for each in words if each not in card.visible_text] == []


async def test_facts_that_a_kind_does_not_know_are_still_shown(world):
    await world.start()
    _, card = await world.ask(kind="cost", facts={"spent": "about 8", "currency": "EUR"})
    assert 'Spent: about 8\nFacts\ncurrency: "EUR"' in card.visible_text


async def test_a_new_kind_needs_only_its_data(world, monkeypatch):
    kind = Kind(
        "Lunch",
        (Option("soup", "Soup"), Option("other", "Other", prompt="What?")),
        (Fact("day", "Day"),),
        "other",
    )
    monkeypatch.setitem(KINDS, "lunch", kind)
    await world.start()
    id, card = await world.ask(kind="lunch", facts={"day": "Friday"})
    assert (card.buttons, "Day: Friday" in card.visible_text) == (["Soup", "Other", "Hand over"], True)
    await world.reply(ANA, card, "salad")
    assert str(await world.client.get(id)) == f"answered other by {ANA}: salad"


@pytest.mark.parametrize(
    ("fields", "text", "choice"),
    [
        ({"kind": "checkpoint"}, "smaller", "modify"),
        ({"kind": "validation_failure"}, "smaller", "modify"),
        ({"kind": "stuck"}, "try the other API", "guidance"),
        ({"kind": "anomaly"}, "use the cache", "replan"),
        ({"kind": "question"}, "yes", "answer"),
        ({"kind": "cost"}, "why so much?", None),
        ({"options": ["A", "B"]}, "A", None),
        (FORM, "Monday", None),
        (REPORT, "hm, odd", None),
    ],
)
async def test_a_reply_picks_the_kinds_text_option_or_is_a_comment(world, fields, text, choice):
    await world.start()
    id, card = await world.ask(**fields | {"policy": None})
    await world.reply(ANA, card, text)
    decision = await world.client.get(id)
    assert (bool(decision), decision.choice, decision.is_open) == (False, choice, choice is None)
    assert decision.feedback == [{"by": ANA, "text": text}]
    assert ("as a comment" in world.told(ANA)) == (choice is None)


async def test_a_callers_own_approve_is_only_an_answer(world):
    await world.start(timeout={"after": 60, "action": "approve"})
    asking = asyncio.create_task(world.client.ask("Deploy?", options=["Approve", "<!channel> *Reject*"]))
    card = await world.next_card()
    await world.advance(60)
    await world.click(ANA, card, "Approve")
    decision = await asking
    assert (bool(decision), decision.status, decision.choice) == (False, "answered", "approve")
    assert "Answered: Approve by @Ana" in card.visible_text


async def test_twenty_five_long_options_fit_and_stay_apart(world):
    await world.start()
    id, card = await world.ask(
        options=[{"id": f"o{n}", "label": f"{'長い名前' * 17} {n}"} for n in range(25)]
    )
    assert len(set(card.buttons[:25])) == 25
    await world.click(ANA, card, card.buttons[24])
    assert (await world.client.get(id)).choice == "o24"


async def test_a_number_is_a_place_in_the_list_unless_the_options_are_numbers(world):
    await world.start()
    (named, _), (numeric, _) = await world.ask(options=["Red", "Green"]), await world.ask(options=["2", "1"])
    assert (await world.as_person(ANA).decide(named, "2")).choice == "green"
    assert (await world.as_person(ANA).decide(numeric, "2")).choice == "2"


async def test_a_form_is_checked_in_its_modal_and_comes_back_typed(world):
    await world.start()
    id, card = await world.ask(**FORM | {"policy": None})
    await world.click(ANA, card, "Answer")
    await world.submit(ANA, values={"Region": "us", "Seats": "0"})
    assert list(world.slack.modal(ANA).errors.values()) == ["This is required.", "This must be at least 1."]
    await world.submit(ANA, values={"Day": "2030-03-01", "Region": "us", "Announce it?": "No"})
    assert (await world.client.get(id)).answer == {
        "day": "2030-03-01",
        "region": "us",
        "seats": 50,
        "announce": False,
    }


async def test_whoever_asked_may_answer_their_own_question(world):
    await world.start(approvers=[ANA], quorum=2)
    id, card = await world.ask(kind="question", requested_by=ANA)
    assert "1 request is waiting" in (await world.command(ANA, "pending")).visible_text
    await world.answer(ANA, card, "Answer", "Blue")
    assert (await world.client.get(id)).answer == "Blue"


async def test_a_raised_limit_must_be_a_number_above_the_old_one(world):
    await world.start()
    id, card = await world.ask(kind="cost", facts={"spent": 9, "limit": 10})
    await world.click(ANA, card, "Raise limit")
    for wrong in ("10", "1,5", "nan"):
        await world.submit(ANA, wrong)
        assert world.slack.modal(ANA).errors
    await world.submit(ANA, "12.5")
    assert (await world.client.get(id)).answer == {"limit": 12.5}


async def test_pause_stops_the_timers_and_leaves_the_buttons(world):
    await world.start(timeout={"after": "1h", "action": "approve"})
    id, card = await world.ask(kind="spec_review")
    await world.click(ANA, card, "Pause")
    await world.advance(7200)
    assert (await world.status(id), world.under(card)) == ("paused", [])
    assert "Paused by @Ana" in card.visible_text
    await world.click(BEN, card, "Approve")
    assert await world.status(id) == "approved"


async def test_review_progress_shows_the_phases(world):
    await world.start()
    _, card = await world.ask(kind="duration", facts={"phases": ["design: done"]})
    await world.click(ANA, card, "Review progress")
    assert ("design: done" in world.slack.modal(ANA).visible_text, world.slack.modal(ANA).submit_label) == (
        True,
        None,
    )


async def test_an_assignee_gets_the_card_and_may_decide_that_request_alone(world):
    world.slack.add_user("U0GUEST", "Guest", guest=True)
    await world.start()
    (id, card), (other, second) = await world.ask(kind="escalation"), await world.ask(kind="escalation")
    await world.answer(ANA, card, "Assign to someone", "U0GUEST")
    assert "full member" in str(world.slack.modal(ANA).errors)
    await world.submit(ANA, LEE)
    (dm,) = world.slack.dms(LEE)
    assert ("Assigned to you" in dm.visible_text, "Assigned to: @Lee" in card.visible_text) == (True, True)
    await world.click(LEE, second, "Skip")
    await world.click(LEE, dm, "Skip")
    assert await world.status(other) == "pending"
    assert (await world.events(id, "decided"))[0]["operator_role"] == "assignee"
    assert "1 ended request" in (await world.command(LEE, "history")).visible_text


async def test_replan_takes_an_approach_or_asks_for_a_proposal_that_comes_back_to_confirm(world):
    await world.start(auto_approve={"risk": "low"})
    (given, first), (id, card) = await world.ask(kind="anomaly"), await world.ask(kind="anomaly")
    await world.answer(ANA, first, "Replan", "Register it first")
    assert (await world.client.get(given)).answer == "Register it first"

    await world.click(ANA, card, "Replan")
    await world.slack.close_modal(ANA)
    assert (await world.status(id), card.updates) == ("pending", 0)
    await world.answer(ANA, card, "Replan", "")
    assert (await world.client.get(id)).answer == "propose one"
    proposal, revision = await world.ask("Register the middleware?", revises=id, facts={"risk": "low"})
    assert revision.thread_ts == card.ts
    await world.click(ANA, revision, "Approve")
    assert (await world.client.claim(proposal)).by == ANA


async def test_an_anomaly_is_never_answered_automatically(world):
    await world.start(timeout={"after": 60, "action": "approve"}, auto_approve={"risk": "low"})
    id, card = await world.ask(kind="anomaly", facts={"classification": "transient", "risk": "low"})
    assert "automatically" not in card.visible_text
    await world.advance(60)
    assert await world.status(id) == "paused"
    await world.restart(enabled=False)
    assert (await world.client.ask("Failed", kind="anomaly")).status == "undeliverable"


@pytest.mark.parametrize(
    ("label", "values", "actions"),
    [
        ("Same action for all", {"Action": "replan"}, [("replan", "propose one")] * 2),
        (
            "Handle individually",
            {"1. fetch-rates": "skip", "2. import-ledger": "replan", "field3": "Ask for a key"},
            [("skip", None), ("replan", "Ask for a key")],
        ),
    ],
)
async def test_several_anomalies_make_one_report_and_each_gets_its_answer(world, label, values, actions):
    await world.start()
    id, card = await world.ask(**REPORT | {"policy": None})
    assert card.buttons == ["Same action for all", "Handle individually", "Hand over"]
    assert "Task: import-ledger\nWhat happened: No credentials\nClassification: blocking" in card.visible_text
    await world.click(ANA, card, label)
    await world.submit(ANA, values=values)
    answer = (await world.client.get(id)).answer
    assert [(each["choice"], each["comment"]) for each in answer] == actions
    assert [each["task"] for each in answer] == ["fetch-rates", "import-ledger"]


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"kind": "anomoly"}, "did you mean 'anomaly'"),
        ({"kind": "choice"}, "needs 2 to 25"),
        ({"kind": "approval", "options": ["A", "B"]}, "no other kind"),
        ({"options": ["A"]}, "at least 2"),
        ({"options": list("abcdefghijklmnopqrstuvwxyz")}, "at most 25"),
        ({"options": ["Go on", {"label": "B", "id": "go_on"}]}, "two have the id 'go_on'"),
        ({"options": [{"label": "A", "status": "approved"}, "B"]}, "unknown key 'status'"),
        ({"kind": "anomaly", "facts": {"classification": "flaky"}}, "unknown classification"),
        ({"kind": "anomaly", "facts": {"anomalies": [{"task": "a"}, 5]}}, "anomalies.1"),
        ({"schema": {"properties": {"a": {"type": "object"}}}}, "schema.properties.a.type"),
        ({"schema": {"properties": {"a": {"type": "string", "pattern": "x"}}}}, "unknown key 'pattern'"),
        ({"schema": {"properties": {"a": {"type": "string"}}, "required": ["b"]}}, "unknown property 'b'"),
        ({"schema": {"properties": {"a": {"enum": ["x"], "default": "y"}}}}, "default: must be one of"),
        ({"args": {"amount": 1}, "editable": ["amont"]}, "did you mean 'amount'"),
        ({"kind": "stuck", "args": {"a": 1}, "editable": ["a"]}, "has no Approve"),
    ],
    ids=lambda value: str(value)[:40],
)
async def test_a_request_that_does_not_fit_its_kind_is_refused(world, fields, words):
    await world.start()
    with pytest.raises(hitl.Refused) as refusal:
        await world.client.create("Which?", **fields)
    assert words in str(refusal.value)


@pytest.mark.parametrize("text", ["halt", "4", "Never mind."])
async def test_a_reply_that_only_names_an_option_gets_a_hint(world, text):
    await world.start()
    id, card = await world.ask(kind="anomaly")
    await world.reply(ANA, card, text)
    assert (await world.status(id), "use a button" in world.told(ANA)) == ("pending", True)


async def test_labels_that_differ_only_in_signs_get_ids_of_their_own(world):
    await world.start()
    asked = await world.client.create("Which?", options=["C++", "C#", "Go"])
    assert [option["id"] for option in asked.request["options"]] == ["c_1", "c_2", "go"]


async def test_a_secret_typed_into_a_form_reaches_only_the_task(world):
    await world.start()
    id, card = await world.ask(schema={"properties": {"api_key": {"type": "string"}}})
    await world.answer(ANA, card, "Answer", "letmein-please")
    assert (await world.client.get(id)).answer == {"api_key": "letmein-please"}
    assert "letmein" not in card.visible_text + str(await world.events(id))

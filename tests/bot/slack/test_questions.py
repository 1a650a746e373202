import asyncio

import pytest

import hitl
from bot.sandbox.transport.publisher import Publisher
from bot.services.requests.decision_service import DecisionService
from bot.slack.listeners.messages import Replies
from tests.support.world import ANA, BEN, CAL

SAME = "is this the same one as yesterday?"


def thread(world, card):
    return "\n".join(each.visible_text for each in world.under(card))


async def test_a_question_keeps_the_votes_and_is_shown_before_an_approval_ends_the_request(world):
    await world.start(approvers=[ANA, BEN, CAL], quorum=2)
    id, card = await world.ask()
    await world.click(CAL, card, "Approve")
    await world.reply(ANA, card, SAME)
    assert "discards the approvals" in world.told(ANA)
    assert "1 question asked" in world.card_of(id).visible_text
    for _ in range(2):
        await world.click(BEN, card, "Approve")
    assert await world.status(id) == "pending"
    assert SAME in world.slack.modal(BEN).visible_text

    await world.reply(ANA, card, "and why 80?")
    await world.submit(BEN)
    assert await world.status(id) == "pending"
    assert "and why 80?" in world.slack.modal(BEN).visible_text
    await world.submit(BEN)
    approved = await world.client.get(id)
    assert (approved.status, approved.request["questions"]) == ("approved", [])
    assert [each["text"] for each in approved.feedback] == [SAME, "and why 80?"]


async def test_asking_colleagues_calls_them_once_and_keeps_the_words_from_the_caller(world):
    await world.start()
    id, card = await world.ask()
    await world.reply(ANA, card, SAME)
    prompt = world.slack.ephemerals(ANA)[-1]
    await asyncio.gather(*(world.click(ANA, prompt, "Ask colleagues") for _ in range(2)))
    (note,) = world.under(card)
    assert f"<@{BEN}>" in note.text
    assert "colleagues have been asked" in world.told(ANA)
    assert (await world.client.get(id)).feedback == []
    assert SAME not in str(await world.events(id))


async def test_a_choice_that_was_not_made_comes_again_by_dm(world):
    await world.start()
    id, card = await world.ask()
    await world.reply(ANA, card, SAME)
    await world.advance(121)
    await world.click(ANA, world.slack.dms(ANA)[-1], "Request changes")
    ended = await world.client.get(id)
    assert (ended.status, ended.comment, len(ended.feedback)) == ("changes_requested", SAME, 1)
    assert "Ask colleagues" not in world.slack.dms(ANA)[-1].visible_text


async def test_a_question_sent_during_an_outage_is_read_before_an_approval(world):
    await world.start()
    id, card = await world.ask()
    await world.stop()
    await world.slack.say(ANA, card.channel, SAME, thread_ts=card.ts)
    await world.restart(down_for=30)
    assert "Ask colleagues" in world.slack.dms(ANA)[-1].visible_text
    with pytest.raises(hitl.Refused, match="asked a question"):
        await world.as_person(BEN).decide(id, "approve")


async def test_a_bulk_approval_does_not_pass_over_a_question(world):
    await world.start()
    (id, card), (other, _) = await world.ask("One?"), await world.ask("Two?")
    await world.click(BEN, await world.command(BEN, "pending"), "Decide several")
    await world.reply(ANA, card, SAME)
    await world.submit(BEN, values={"rest": "Approve"})
    assert (await world.status(id), await world.status(other)) == ("pending", "approved")


async def test_a_question_in_a_runs_thread_is_shown_to_whoever_approves(world):
    await world.start(thread_per_run=True)
    id, card = await world.ask(workflow_id="nightly")
    await world.reply(ANA, card, SAME)
    await world.click(BEN, card, "Approve")
    assert await world.status(id) == "pending"
    assert SAME in world.slack.modal(BEN).visible_text


async def test_the_caller_answers_in_the_thread_as_literal_masked_text(world):
    await world.start()
    secret = "ghp_" + "a1B2" * 9
    asking = asyncio.create_task(
        world.client.ask("Refund?", on_question=lambda question: f"<!channel> *No.* {secret} ({question})")
    )
    card = await world.next_card()
    await world.click(ANA, card, "Ask a question")
    await world.submit(ANA, "Why 80?")
    await world.slack.until(lambda: "answered" in thread(world, card), 10)
    answer = world.under(card)[-1]
    assert "<!channel> *No.*" in answer.visible_text
    assert "channel>" not in answer.text
    assert secret not in str(answer.blocks)
    await world.click(ANA, card, "Approve")
    decision = await asking
    assert decision
    assert secret not in str(await world.events(decision.id, "question_answered"))


async def test_a_handler_that_fails_or_hangs_does_not_hold_up_the_decision(world, caplog):
    world.expects_errors = True
    await world.start()
    hanging = asyncio.Event()

    async def handler(question):
        if question.number == 1:
            raise RuntimeError("private")
        hanging.set()
        await asyncio.Event().wait()

    asking = asyncio.create_task(world.client.ask("Refund?", on_question=handler))
    card = await world.next_card()
    await world.reply(ANA, card, "Why?")
    await world.slack.until(lambda: "could not answer" in thread(world, card), 10)
    assert "private" in caplog.text
    await world.reply(ANA, card, "Really? Tell me.")
    await hanging.wait()
    await world.answer(BEN, card, "Reject", "No")
    assert (await asking).status == "rejected"
    await world.advance(121)
    assert "ended before" in world.slack.dms(ANA)[-1].visible_text


async def test_the_asker_hears_of_a_dead_caller_which_answers_once_when_it_restarts(world):
    await world.start()
    id, card = await world.ask(key="k", takes_questions=True)
    await world.reply(ANA, card, SAME)
    await world.advance(121)
    assert "has not answered" in world.slack.dms(ANA)[-1].visible_text
    with hitl.Client(world.url, world.token) as client:
        asking = asyncio.create_task(
            asyncio.to_thread(client.ask, "Deploy?", key="k", on_question=lambda _: "No.")
        )
        await world.slack.until(lambda: world.under(card), 10)
        await world.client.answer(id, 1, "No.")
        await world.click(ANA, card, "Approve")
        assert await asking
    assert len(world.under(card)) == 1


async def test_a_waiting_claim_wakes_for_a_question_unless_it_knows_of_it(world):
    await world.start()
    id, _ = await world.ask(takes_questions=True)
    claim = asyncio.create_task(world.http("POST", f"/v1/requests/{id}/claim?wait=30"))
    await world.slack.until(lambda: len(world.server.waiters) == 1, 10)
    await world.as_person(ANA).question(id, "Why?")
    status, body = await asyncio.wait_for(claim, 5)
    assert (status, body["request"]["questions"][0]["status"]) == (408, "waiting")

    claim = asyncio.create_task(world.http("POST", f"/v1/requests/{id}/claim?wait=30&questions_after=1"))
    await world.slack.until(lambda: len(world.server.waiters) == 1, 10)
    await world.as_person(BEN).decide(id, "approve", questions_seen=1)
    assert (await claim)[0] == 200


async def test_an_answer_is_still_posted_if_a_decision_overtakes_it(world):
    await world.start()
    id, card = await world.ask(takes_questions=True)
    await world.reply(ANA, card, SAME)
    ben = world.as_person(BEN)
    await asyncio.gather(world.client.answer(id, 1, "A new one."), ben.decide(id, "reject", "No"))
    await world.settle()
    assert "A new one." in thread(world, card)


async def test_the_longest_questions_and_answers_fit_a_modal(world):
    await world.start()
    id, card = await world.ask(takes_questions=True, details="x" * 70_000)
    ana = world.as_person(ANA)
    for number in range(1, 13):
        await ana.question(id, f"{number:02}" + "😀" * 998)
        await world.client.answer(id, number, "\u200b" * 3000)
    with pytest.raises(hitl.Refused, match="12 questions"):
        await ana.question(id, "More?")
    await world.click(BEN, card, "Approve")
    await world.click(BEN, world.slack.modal(BEN), "Next")
    await world.submit(BEN)
    assert await world.status(id) == "approved"


async def test_the_cli_asks_answers_and_approves(world):
    await world.start()
    asking = await world.spawn("ask", "Deploy?", "--on-question", 'sed "s/^/$HITL_QUESTION_NUMBER: /"')
    await world.next_card()
    (request,) = await world.client.pending()
    ana, ben = (world.make_token(each.lower(), person=each) for each in (ANA, BEN))
    asked = await world.cli("question", request.id, "Why $(now)?", "--wait", HITL_TOKEN=ana)
    assert (asked.code, "1: Why $(now)?" in asked.out) == (0, True)
    refused = await world.cli("approve", request.id, HITL_TOKEN=ben)
    assert refused.code != 0
    assert "Why $(now)?" in refused.err
    assert "--questions-seen 1" in refused.err
    assert (await world.cli("approve", request.id, "--questions-seen", "1", HITL_TOKEN=ben)).code == 0
    assert await asking.wait() == 0


async def test_a_click_does_not_overtake_a_question_whose_event_is_late(world, monkeypatch):
    await world.start()
    id, card = await world.ask()
    with monkeypatch.context() as patch:
        patch.setattr(Publisher, "reaches_bot", lambda *_: False)
        await world.reply(ANA, card, SAME)
    await world.click(BEN, card, "Approve")
    assert await world.status(id) == "pending"
    assert SAME in world.slack.modal(BEN).visible_text


async def test_a_submitted_form_does_not_overtake_a_question_that_is_being_stored(world, monkeypatch):
    await world.start(grants={"max": "1h"})
    id, card = await world.ask(tool="pay", workflow_id="run")
    await world.click(BEN, card, "Allow similar")
    received, submitted = asyncio.Event(), asyncio.Event()
    find_addressee, apply = Replies._addressee, DecisionService.apply

    async def held_up(*args):
        received.set()
        await submitted.wait()
        return await find_addressee(*args)

    monkeypatch.setattr(Replies, "_addressee", held_up)
    monkeypatch.setattr(DecisionService, "apply", lambda *args: submitted.set() or apply(*args))
    replying = asyncio.create_task(world.reply(ANA, card, SAME))
    await received.wait()
    await asyncio.gather(world.submit(BEN), replying)
    assert await world.status(id) == "pending"
    assert SAME in world.slack.modal(BEN).visible_text
    await world.submit(BEN)
    assert len(await world.events(id, "grant_given")) == 1

import asyncio
import copy

import pytest

import hitl
from tests.support.tasks import raw_task
from tests.support.world import ANA, BEN, CAL

SECRET = "ghp_d41d8cd98f00b204e9800998ecf8427e"
ARGS = {"order": "42", "amount": 80, "notify": True, "tags": ["a"], "note": f"Bearer {SECRET}\r\nthanks"}
EDITABLE = ["amount", "notify", "tags", "note"]


async def edit(world, user, card, values):
    await world.click(user, card, "Edit")
    await world.submit(user, values=values)


async def test_an_edit_changes_the_digest_resets_the_votes_and_is_what_the_task_gets(world):
    await world.start(quorum=2)
    fields = {"args": ARGS, "editable": EDITABLE, "key": "k"}
    asking = asyncio.create_task(world.client.ask("Refund?", **fields))
    card = await world.next_card()
    await world.click(BEN, card, "Approve")
    before, (request,) = copy.deepcopy(card), await world.client.pending()
    await edit(world, ANA, card, {"amount": "60", "notify": "No"})
    for words in ("edited by @Ana", "- amount: 80", "+ amount: 60", "Approvals: 0 of 2"):
        assert words in card.visible_text
    await world.click(BEN, before, "Approve")
    assert "no longer what you saw" in world.told(BEN)
    assert (await world.client.create("Refund?", **fields)).id == request.id
    for person in (ANA, BEN):
        await world.click(person, card, "Approve")
    decision = await asking
    assert decision.args == ARGS | {"amount": 60, "notify": False}
    assert decision.request["digest"] != request.request["digest"]
    (edited,) = await world.events(decision.id, "edited")
    assert (edited["before"], edited["after"]) == (
        {"amount": 80, "notify": True},
        {"amount": 60, "notify": False},
    )
    assert SECRET not in str(world.slack.payloads)


@pytest.mark.parametrize(
    ("values", "words"),
    [
        ({"amount": "lots"}, "must be a number"),
        ({"amount": "7.5"}, "whole number"),
        ({"amount": ""}, "must be a number"),
        ({"tags": "[1,"}, "not JSON"),
        ({"tags": "{}"}, "JSON list"),
        ({"note": "Bearer [masked] and more"}, "type the real value"),
    ],
)
async def test_an_edit_is_type_checked_in_its_modal_and_never_writes_a_mask_back(world, values, words):
    await world.start()
    id, card = await world.ask(args=ARGS, editable=EDITABLE)
    await edit(world, ANA, card, values)
    assert words in str(world.slack.modal(ANA).errors)
    assert (await world.client.get(id)).args == ARGS


async def test_saving_without_a_change_keeps_the_votes(world):
    await world.start(quorum=2)
    id, card = await world.ask(args=ARGS, editable=EDITABLE)
    await world.click(BEN, card, "Approve")
    await edit(world, ANA, card, {})
    assert (world.slack.modal(ANA), (await world.client.get(id)).request["votes"]) == (None, [BEN])


async def test_of_two_edits_at_once_the_second_is_offered_again_on_top_of_the_first(world):
    await world.start()
    id, card = await world.ask(args=ARGS, editable=EDITABLE)
    await world.click(BEN, card, "Edit")
    await edit(world, ANA, card, {"amount": "1"})
    await world.submit(BEN, values={"notify": "No"})
    assert "no longer what you saw" in world.slack.modal(BEN).visible_text
    assert (await world.client.get(id)).args == ARGS | {"amount": 1}
    await world.submit(BEN)
    assert (await world.client.get(id)).args == ARGS | {"amount": 1, "notify": False}


async def test_an_edit_while_somebody_reads_the_whole_text_stops_their_approval(world):
    await world.start()
    id, card = await world.ask(details="line\n" * 100, args=ARGS, editable=EDITABLE)
    await world.click(BEN, card, "Approve")
    await edit(world, ANA, card, {"amount": "8000"})
    await world.submit(BEN)
    assert await world.status(id) == "pending"


async def test_only_deciders_edit_and_only_what_is_editable(world):
    await world.start(timeout={"after": 60, "action": "approve"})
    id, _ = await world.ask(args=ARGS, editable=EDITABLE)
    ana = world.as_person(ANA)
    for client, args in [
        (world.client, {"amount": 1}),
        (world.as_person(CAL), {"amount": 1}),
        (ana, {"order": "43"}),
    ]:
        with pytest.raises(hitl.Refused):
            await client.edit(id, args)
    as_she_sees_them = (await ana.get(id)).args
    for amount in (5, 80):
        await ana.edit(id, {"amount": amount, "note": as_she_sees_them["note"]})
    assert (await world.client.get(id)).args == ARGS
    await world.advance(60)
    assert await world.status(id) == "paused"


async def test_a_gate_runs_with_the_edited_arguments(world):
    await world.start()

    @hitl.gate(editable=["amount"], client=world.client)
    async def refund(order, amount):
        return order, amount

    order = object()
    calling, card = asyncio.create_task(refund(order, 80.0)), await world.next_card()
    await edit(world, ANA, card, {"amount": "60"})
    await world.click(ANA, card, "Approve")
    assert repr(await calling) == repr((order, 60.0))
    with pytest.raises(TypeError, match="not plain JSON"):
        await refund(order, (1, 2))


async def test_an_edited_command_fires_its_own_triggers(world):
    await world.start()
    _, card = await world.ask(
        args={"command": "ls data"}, editable=["command"], facts={"commands": ["ls data"]}
    )
    await edit(world, ANA, card, {"command": "rm -rf data"})
    assert "Trigger: Destructive: rm -rf data" in card.visible_text


async def test_every_place_that_names_an_edited_request_shows_the_edit(world):
    await world.start(quorum=2)
    args = {"amount": 80, "to": "Jane"}
    id, card = await world.ask("Refund 80 EUR to Jane?", args=args, editable=list(args), requested_by=CAL)
    await world.click(BEN, card, "Approve")
    await edit(world, ANA, card, {"amount": "8000", "to": "Bob"})
    await world.advance(900)
    for person in (ANA, BEN):
        await world.click(person, card, "Approve")
    (reset,), (outcome,), (reminder,) = world.slack.dms(BEN), world.slack.dms(CAL), world.under(card)
    assert "Your approval no longer counts" in reset.visible_text
    for place in (reset, outcome, reminder, await world.command(ANA, "history")):
        assert 'amount 80 → 8000, to "Jane" → "Bob"' in place.visible_text
    assert await world.status(id) == "approved"


@pytest.mark.parametrize(
    ("old", "typed", "new"),
    [
        ("prod ", "prod", "prod"),
        ("prod", "prod ", "prod "),
        ("x" * 100, "y" * 100 + "\n", "y" * 100),
        ("a\r\nb\r\n", "a\nB\nc\n", "a\r\nB\r\nc\r\n"),
        ("a\r\nb\nc\n", "a\nb\nC\n", "a\r\nb\nC\n"),
    ],
)
async def test_an_edit_keeps_spaces_and_the_texts_own_line_endings(world, old, typed, new):
    await world.start()
    id, card = await world.ask(args={"text": old}, editable=["text"])
    await edit(world, ANA, card, {"text": typed})
    assert (await world.client.get(id)).args == {"text": new}


async def test_a_masked_number_can_be_left_alone_or_retyped(world):
    await world.start()
    id, card = await world.ask(args={"password": 1234, "n": 1}, editable=["password", "n"])
    await edit(world, ANA, card, {"n": "2"})
    await edit(world, ANA, card, {"password": "5678"})
    assert (await world.client.get(id)).args == {"password": 5678, "n": 2}


@pytest.mark.parametrize(
    ("args", "facts", "values", "triggers"),
    [
        ({"command": "ls src"}, {}, {"command": "rm -rf src"}, ["destructive"]),
        ({"argv": ["ls", "src"]}, {"commands": ["ls src"]}, {"argv": ["rm", "-r", "src"]}, ["destructive"]),
        ({"dir": "/tmp/x"}, {"commands": ["rm -r /tmp/x"]}, {"dir": "/srv"}, ["destructive"]),
        (
            {"files": ["a"]},
            {"paths": ["a"], "in_scope_paths": ["a"]},
            {"files": ["a", "b"]},
            ["scope_expansion"],
        ),
        ({"amount": 5}, {"cost": 5}, {"amount": 5000}, ["cost"]),
        ({"command": "rm -rf src"}, {"commands": ["rm -rf src"]}, {"command": "ls src"}, []),
    ],
)
async def test_facts_and_triggers_follow_an_edit(world, args, facts, values, triggers):
    await world.start()
    id, _ = await world.ask(args=args, editable=list(args), facts=facts)
    assert list((await world.as_person(ANA).edit(id, values)).triggers) == triggers


@pytest.mark.parametrize(
    ("shown", "edited", "scope"),
    [
        ("infra/prod.tf", "src/a.tf", ["src/"]),
        ("infra/prod.tf", "infra/test.tf", ["src/", "infra/test.tf"]),
        ("./infra/prod.tf", "src/a.tf", ["src/"]),
    ],
)
async def test_a_tasks_scope_gains_only_the_path_that_was_approved_as_edited(world, shown, edited, scope):
    await world.start()
    task, _ = await raw_task(world, in_scope_paths=["src/"])
    facts = {"paths": ["infra/prod.tf"], "commands": ["ls src"]}
    args = {"path": shown, "then": "ls src"}
    id, card = await world.ask(args=args, editable=list(args), facts=facts, task_id=task)
    await edit(world, ANA, card, {"path": edited, "then": "rm -rf src"})
    assert "destructive" in (await world.client.get(id)).triggers
    await world.click(ANA, card, "Approve")
    assert (await world.http("GET", f"/v1/tasks/{task}"))[1]["in_scope_paths"] == scope

import re

from tests.bot.notifications.receivers import SECRET, SECRET_PATH, Receiver
from tests.bot.web.visitor import signed_in
from tests.support.tasks import raw_task
from tests.support.world import ANA, BEN, CAL, ESCALATE, LEE

LAUNCH = {
    "properties": {
        "day": {"type": "string", "format": "date"},
        "region": {"enum": ["1", "0"]},
        "announce": {"type": "boolean", "default": True},
        "tier": {"enum": ["gold", "tin"]},
    },
    "required": ["day", "region"],
}


async def test_menus_dates_and_booleans_arrive_typed_and_survive_a_refusal(world):
    await world.start()
    id, _ = await world.ask(schema=LAUNCH)
    ana, path = await signed_in(world, ANA), f"/requests/{id}"
    await ana.go(path, choice=re.search(r'name="choice" value="(\w+)"', ana.text)[1])
    assert re.findall(r" selected>(\w+)", ana.text) == ["Yes"]
    filled = {"field1": "1", "field2": "1", "field3": ""}
    assert await ana.go(path, field0="2030-02-30", **filled) == 422
    assert re.findall(r" selected>(\w+)", ana.text) == ["0", "No"]
    assert re.findall(r'name="(\w+)"[^>]*aria-invalid', ana.text) == ["field0"]
    assert await ana.go(path, field0="2030-03-01", **filled) == 200
    assert (await world.client.get(id)).answer == {"day": "2030-03-01", "region": "0", "announce": False}


async def test_a_quorum_takes_two_people_who_saw_the_same_version(world):
    await world.start(quorum=2, approvers=[ANA, BEN, CAL])
    id, _ = await world.ask(args={"amount": 80}, editable=["amount"], requested_by=CAL)
    ana, ben, cal = [await signed_in(world, person) for person in (ANA, BEN, CAL)]
    await cal.go(path := f"/requests/{id}")
    assert await cal.go(path, choice="approve") == 403
    assert await ben.go(path, choice="approve", digest="") == 409
    first = dict(ben.hidden)
    for _ in range(2):
        await ana.go(path, choice="approve")
    assert "It waits for other people" in ana.words
    await cal.go(path, edit="1")
    await cal.go(path, field0="800")
    assert await ben.go(path, choice="approve", **first) == 409
    assert "amount: 800" in ben.words
    await ben.go(path, choice="approve")
    assert await world.status(id) == "pending"
    await ana.go(path)
    await ana.go(path, choice="approve")
    assert (await world.client.get(id)).args == {"amount": 800}
    assert await world.status(id) == "approved"


async def test_a_lead_sees_and_decides_only_what_was_escalated(world):
    await world.start(escalate=ESCALATE)
    old, _ = await world.ask("Old")
    await world.advance(1800)
    new, _ = await world.ask("Secret")
    task, _ = await raw_task(world, title="Secret")
    ana, lee = await signed_in(world, ANA), await signed_in(world, LEE)
    for path in ("/tasks", "/audit", "/audit.jsonl", "?view=open"):
        assert (await lee.go(path), "Secret" in lee.text) == (200, False)
    assert lee.listed == [old]
    await ana.go(f"/requests/{new}")
    assert await lee.go(f"/requests/{new}", choice="approve", digest=ana.hidden["digest"]) == 404
    assert await lee.go(f"/tasks/{task}", action="abort") == 404
    await lee.go()
    await lee.go(f"/requests/{old}", choice="approve")
    assert (await world.status(old), await world.status(new)) == ("approved", "pending")


async def test_a_task_is_instructed_once_restored_to_its_own_checkpoint_and_aborted(world):
    await world.start()
    (id, report), (other, _) = await raw_task(world), await raw_task(world)
    ana, path = await signed_in(world, ANA), f"/tasks/{id}"

    async def checkpoint_of(task):
        await ana.go(f"/tasks/{task}")
        return re.search(r"restore=([^#]+)#", ana.text)[1]

    foreign, own = await checkpoint_of(other), await checkpoint_of(id)
    page = dict(ana.hidden)
    for _ in range(2):
        assert await ana.go(path, **page | {"action": "feedback", "field0": "Use the raw body"}) == 200
    assert await ana.go(path, action="restore", checkpoint=foreign, field0="my words") == 422
    assert "my words</textarea>" in ana.text
    assert await ana.go(path, action="restore", checkpoint=own, field0="Start over") == 200
    told = [(each["action"], each["text"], each["by"]) for each in (await report())["instructions"]]
    assert sorted(told) == [("feedback", "Use the raw body", ANA), ("restore", "Start over", ANA)]
    assert await ana.go(path, action="abort", rollback="on", field0="Wrong branch") == 200
    assert "Aborted by Ana Wrong branch" in ana.words and "Abort the task" not in ana.words
    assert await ana.go(path, action="feedback", field0="too late") == 409
    assert "What you typed too late" in ana.words


async def test_a_failed_webhook_is_listed_without_its_address_and_sent_again_by_name(world, monkeypatch):
    monkeypatch.setenv("HOOK_SECRET", SECRET)
    async with Receiver() as receiver:
        receiver.status = 410
        await world.start(notify=[receiver.hook("asked")], config={"auditors": [CAL]})
        await world.ask("Refund")
        ana, cal = await signed_in(world, ANA), await signed_in(world, CAL)
        await ana.go("/deliveries")
        assert re.search(r"Request asked Given up Refund to webhook \S+ \(HOOK_SECRET\) .* 410", ana.words)
        assert SECRET_PATH not in ana.text
        receiver.status = 204
        await ana.go("/deliveries", press="1")
        await world.look_at_the_clock()
        assert (len(receiver.calls), "No delivery has failed" in ana.words) == (2, True)
    await cal.go("/audit?type=delivery_resent")
    assert "Delivery resent by Ana (dashboard)" in cal.words


async def test_approve_first_reveals_what_is_masked_on_a_guess_and_no_get_does(world):
    await world.start()
    id, _ = await world.ask(args={"secret": "production-database", "password": "hunter two"})
    ana, path = await signed_in(world, ANA), f"/requests/{id}"
    await ana.go(path)
    assert await ana.go(path, choice="approve") == 409
    await ana.go(path, reveal="guessed")
    assert ("production-database" in ana.words, "hunter two" in ana.words) == (True, False)
    await ana.go(path, reveal="passwords")
    assert "hunter two" in ana.words
    await ana.go(path, choice="approve")
    assert (await world.status(id), "production-database" in ana.words) == ("approved", False)
    assert len(await world.events(id, "revealed")) == 2

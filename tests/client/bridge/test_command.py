import asyncio
import signal

from tests.support.world import ANA, finish


async def test_a_signal_leaves_the_card_open_and_the_next_run_ends_with_the_task(world, desk):
    desk.enqueue()
    process = await world.spawn("bridge", "agent", "--title", "Notes", "--max-duration", "2h")
    card = await world.next_card()
    (task,) = await world.client.tasks()
    process.send_signal(signal.SIGTERM)
    assert (await finish(process)).code == 0
    assert (task["title"], task["limits"]["max_duration"], bool(card.buttons)) == ("Notes", 7200, True)

    await world.click(ANA, card, "Approve")
    process = await world.spawn("bridge", "agent")
    async with asyncio.timeout(20):
        while b"APPROVED" not in (line := await process.stderr.readline()):
            assert line
    await world.command(ANA, f"abort {task['id']} Enough")
    assert (await finish(process)).code == 13
    assert (desk.outcome(), desk.for_agent(), len(world.cards())) == (("APPROVED", "APPROVE"), ["abort"], 1)


async def test_it_ends_with_the_agents_task_and_refuses_what_cannot_work(world, desk):
    async with world.client.task("Done") as task:
        pass
    person = world.make_token("ana", person=ANA)
    ends = await asyncio.gather(
        world.cli("bridge", "agent", "--task", task.id),
        world.cli("bridge", "agent", "--task", task.id, "--title", "Other"),
        world.cli("bridge", "agent", "--task", "task_unknown"),
        world.cli("bridge", "agent", "--task", task.id, HITL_TOKEN=person),
    )
    assert [each.code for each in ends] == [0, 2, 2, 21]

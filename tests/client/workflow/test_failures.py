import asyncio
import os

from tests.support.world import ANA, finish

NEEDS_ADVICE = 'echo "try [$HITL_FEEDBACK]" >> "$LOG"; test -n "$HITL_FEEDBACK"'


async def test_failures_come_as_one_report_and_skip_says_what_is_blocked(world, project):
    await world.start()
    project.write(
        fetch={"run": "sleep 0.1; exit 3"},
        build={"run": "true", "verify": NEEDS_ADVICE},
        publish={"run": 'echo publish >> "$LOG"', "needs": "fetch"},
    )
    running = await project.start()
    card = await world.next_card()
    (request,) = await world.client.pending()
    order = [each["task"] for each in request.request["facts"]["anomalies"]]
    fetch, build = order.index("fetch") + 1, order.index("build") + 1
    await world.click(ANA, card, "Handle individually")
    values = {f"{fetch}. fetch": "skip", f"{build}. build": "replan", f"field{2 * build - 1}": "use v2"}
    await world.submit(ANA, values=values)
    ended = await finish(running)
    assert (ended.code, ended.out) == (15, "fetch: skipped\nbuild: done\npublish: blocked\n")
    assert ("now blocked: publish" in ended.err, project.log) == (True, ["try []", "try [use v2]"])


async def test_halt_in_a_report_keeps_the_state_and_the_next_start_asks_anew(world, project):
    await world.start()
    project.write(one={"run": NEEDS_ADVICE}, two={"run": NEEDS_ADVICE})
    running = await project.start()
    await world.click(ANA, await world.next_card(), "Same action for all")
    id = await project.task_id()
    await world.submit(ANA, values={"Action": "halt"})
    assert ((await finish(running)).code, (await world.client.task_status(id))["status"]) == (14, "halted")
    await project.start()
    assert ("2 tasks of spec failed" in (await world.next_card(2)).visible_text, len(project.log)) == (
        True,
        2,
    )


async def test_a_task_cut_off_by_a_kill_is_ended_and_is_an_anomaly_and_no_finished_task_runs_again(
    world, project
):
    await world.start()
    hangs_once = 'test "$HITL_ITERATION" = 2 || { exec 3> held; echo hanging >> "$LOG"; sleep 30 & wait; }'
    os.mkfifo(project.folder / "held")
    held = os.open(project.folder / "held", os.O_RDONLY | os.O_NONBLOCK)
    project.write(first={"run": 'echo first >> "$LOG"'}, second={"run": hangs_once, "needs": ["first"]})
    killed = await project.start()
    await project.logged("hanging")
    second_runner = await project.run()
    assert (second_runner.code, "another workflow is running" in second_runner.err) == (2, True)
    killed.kill()
    await finish(killed)
    # The pipe ends only once the shell and its child have both gone.
    os.set_blocking(held, True)
    assert await asyncio.wait_for(asyncio.to_thread(os.read, held, 1), 10) == b""
    os.close(held)

    running = await project.start()
    card = await world.next_card()
    assert "The runner stopped while this task was running" in card.visible_text
    id = await project.task_id()
    await world.click(ANA, card, "Retry")
    assert ((await finish(running)).code, project.log) == (0, ["first", "hanging"])
    assert [each["name"] for each in await world.client.checkpoints(id)] == ["start", "first", "second"]


async def test_nothing_runs_without_a_server(world, project):
    await world.start()
    await world.stop()
    project.write(first={"run": 'echo first >> "$LOG"'})
    assert ((await project.run(HITL_PATIENCE="0.1")).code, project.log) == (20, [])

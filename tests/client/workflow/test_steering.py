import re

from tests.support.world import ANA, finish

WAITS_FOR_GO = 'echo waiting >> "$LOG"; until test -e "$LOG.go"; do sleep 0.02; done'


def noting(name, **more):
    return {"run": f'echo "{name} [$HITL_INSTRUCTIONS]" >> "$LOG"', **more}


async def test_pause_holds_new_commands_and_steering_shapes_them(world, project):
    await world.start()
    project.write(
        first={"run": WAITS_FOR_GO}, a=noting("a"), b=noting("b"), c=noting("c"), d=noting("d", needs=["c"])
    )
    running = await project.start("--jobs", "1")
    await project.logged("waiting")
    ana, id = world.as_person(ANA), await project.task_id()
    await ana.steer(id, "pause")
    (world.folder / "log.go").touch()
    await project.said(running, "first: done")
    for action, text in [("redirect", "use v2"), ("priority", "b"), ("skip-phase", "c"), ("resume", "")]:
        assert project.log == ["waiting"]
        await ana.steer(id, action, text)
    ended = await finish(running)
    assert (ended.code, project.log[1:]) == (15, ["b [use v2]", "a [use v2]"])
    assert ended.out.endswith("c: skipped\nd: blocked\n")


async def test_a_mistyped_skip_halts_the_run_once(world, project):
    await world.start()
    project.write(draft={"run": "true", "requires_human": True}, publish=noting("publish", needs="draft"))
    running = await project.start()
    card = await world.next_card()
    ana, id = world.as_person(ANA), await project.task_id()
    await ana.steer(id, "skip-phase", "publsh")
    ended = await finish(running)
    assert (ended.code, "did you mean 'publish'" in ended.err) == (14, True)
    await ana.steer(id, "skip-phase", "draft")
    assert (await project.run()).out == "draft: skipped\npublish: blocked\n"
    await world.settle()
    assert card.buttons == []


async def test_restore_returns_files_and_tasks_and_withdraws_the_open_review(world, project):
    await world.start()
    project.git("init", "-q")
    project.folder = project.top / "sub"
    project.write(
        first={"run": 'echo first | tee -a "$LOG" >> ../text'},
        second={"run": "echo second >> ../text", "needs": ["first"], "requires_human": True},
    )
    running = await project.start()
    card = await world.next_card()
    await world.client.restore((await world.client.checkpoints(await project.task_id()))[1]["id"])
    await world.click(ANA, await world.next_card(2), "Approve")
    assert ((await finish(running)).code, project.log, card.buttons) == (0, ["first"], [])
    assert (project.top / "text").read_text() == "first\nsecond\n"


async def test_abort_ends_the_whole_command_and_rolls_back_after_saving(world, project):
    await world.start()
    stubborn = "(trap 'echo ended >> \"$LOG\"; exit' TERM; " + WAITS_FOR_GO + ") & wait"
    project.write(edit={"run": f"echo changed > text; touch new; {stubborn}"})
    project.git("init", "-q")
    (project.top / "text").write_text("mine\n")
    running = await project.start()
    await project.logged("waiting")
    await world.as_person(ANA).steer(await project.task_id(), "abort", rollback=True)
    ended = await finish(running)
    assert (ended.code, project.log) == (13, ["waiting", "ended"])
    assert ((project.top / "text").read_text(), (project.top / "new").exists()) == ("mine\n", False)
    assert project.git("show", re.search(r"refs/hitl/\S+", ended.err)[0] + ":text") == "changed\n"


async def test_an_abort_while_the_runner_was_away_holds_and_outside_git_the_rollback_says_so(world, project):
    await world.start()
    project.write(draft={"run": "true", "requires_human": True})
    killed = await project.start()
    await world.next_card()
    killed.kill()
    await finish(killed)
    id = await project.task_id()
    await world.as_person(ANA).steer(id, "abort", rollback=True)
    ended = await project.run()
    assert (ended.code, "the files were not rolled back" in ended.err) == (13, True)
    await world.settle()
    card = world.task_card(id)
    note = world.under(card)[-1]
    assert ("git does not keep this folder" in note.visible_text, note.pings) == (True, {ANA})
    assert "It could not roll back" in card.visible_text
    await project.said(await project.start(), "started spec")


async def test_an_approval_given_during_a_pause_starts_nothing_and_abort_still_gets_through(world, project):
    await world.start()
    project.write(draft={"run": "true", "requires_human": True}, publish=noting("publish", needs="draft"))
    running = await project.start()
    card = await world.next_card()
    ana, id = world.as_person(ANA), await project.task_id()
    await ana.steer(id, "pause")
    await world.click(ANA, card, "Approve")
    await project.said(running, "draft: done")
    await ana.steer(id, "abort")
    assert ((await finish(running)).code, project.log) == (13, [])


async def test_the_card_names_the_running_task_and_says_what_was_left_undone_or_never_heard(world, project):
    await world.start()
    project.write(
        first={"run": "true"},
        build={"run": WAITS_FOR_GO + "; false", "needs": ["first"]},
        publish=noting("publish", needs=["build"]),
    )
    running = await project.start()
    await project.logged("waiting")
    id = await project.task_id()
    await world.as_person(ANA).steer(id, "redirect", "use v2")
    await project.said(running, "use v2")
    await world.advance(15)
    card = world.task_card(id)
    assert ("Phase: build" in card.visible_text, "Iteration" in card.visible_text) == (True, False)
    (world.folder / "log.go").touch()
    await world.click(ANA, await world.next_card(), "Skip")
    assert (await finish(running)).code == 15
    await world.settle()
    assert "Incomplete" in card.visible_text and "Finished" not in card.visible_text
    assert "1 of 3 tasks are done. Skipped: build. Blocked: publish." in card.visible_text
    story = "\n".join(each.visible_text for each in world.under(card))
    assert "without picking up your redirect" in story and "picked up your redirect" not in story
    assert "without picking up your skip" not in story


async def test_a_reply_under_a_report_of_several_failures_reaches_the_tasks_that_run_again(world, project):
    await world.start()
    failing = {"run": 'echo "[$HITL_FEEDBACK][$HITL_INSTRUCTIONS]" >> "$LOG"; test -n "$HITL_FEEDBACK"'}
    project.write(a=failing, b=failing)
    running = await project.start()
    card = await world.next_card()
    id = await project.task_id()
    await world.reply(ANA, card, "The mirror is back")
    await world.click(ANA, card, "Same action for all")
    await world.submit(ANA, values={"Action": "retry"})
    assert ((await finish(running)).code, project.log[2:]) == (0, ["[The mirror is back][]"] * 2)
    await world.settle()
    assert any("picked up your feedback" in each.visible_text for each in world.under(world.task_card(id)))

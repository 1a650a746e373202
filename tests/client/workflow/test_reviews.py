import pytest

from tests.support.world import ANA, BEN, finish

NOTED = 'echo "draft $HITL_ITERATION [$HITL_FEEDBACK]" | tee -a "$LOG"'
PUBLISH = {"run": 'echo publish >> "$LOG"', "needs": ["draft"]}


async def test_a_review_holds_what_needs_it_is_listed_reruns_with_notes_and_then_unblocks(world, project):
    await world.start()
    project.write(
        draft={"run": NOTED, "requires_human": True}, publish=PUBLISH, other={"run": 'echo other >> "$LOG"'}
    )
    running = await project.start("--jobs", "1")
    card = await world.next_card()
    await project.logged("other")
    assert "draft 1 []" in card.visible_text
    (request,) = await world.client.pending()
    assert (request.request["title"], request.request["kind"]) == ("draft", "approval")
    listing = (await world.cli("pending")).out
    assert all(part in listing for part in (request.id, "draft", "approve", "reject"))
    shown = (await world.cli("show", request.id)).out
    assert "draft 1 []" in shown and "Reject (reject)" in shown

    await world.answer(ANA, card, "Reject", "shorter $(touch owned)")
    revision = await world.next_card(2)
    await world.reply(BEN, revision, "in French")
    last = await world.next_card(3)
    assert (revision.thread_ts, "publish" in project.log) == (card.ts, False)
    await world.click(ANA, last, "Approve")
    ended = await finish(running)
    assert (ended.code, ended.out) == (0, "draft: done\npublish: done\nother: done\n")
    assert project.log[2:] == [
        "draft 2 [shorter $(touch owned)]",
        "draft 3 [shorter $(touch owned)",
        "in French]",
        "publish",
    ]
    assert not (project.folder / "owned").exists()


async def test_with_people_switched_off_it_warns_and_goes_on_and_a_second_start_is_a_new_run(world, project):
    await world.start(enabled=False)
    project.write(draft={"run": NOTED, "requires_human": True}, publish=PUBLISH)
    for _ in range(2):
        ended = await project.run(HITL_FEEDBACK="inherited")
        assert (ended.code, "warning: draft was approved automatically" in ended.err) == (0, True)
    assert (project.log, world.cards()) == (["draft 1 []", "publish"] * 2, [])


async def test_a_loop_at_its_limit_is_a_deadlock_and_accepting_it_is_no_review(world, project):
    await world.start()
    loop = {"until": 'echo "red $HITL_ITERATION"; false', "max_iterations": 2}
    project.write(draft={"run": NOTED, "loop": loop, "requires_human": True}, publish=PUBLISH)
    running = await project.start()
    card = await world.next_card()
    assert "• 1: red 1\n• 2: red 2" in card.visible_text
    await world.answer(ANA, card, "Guidance", "use a map")
    await world.click(ANA, await world.next_card(2), "Accept as is")
    review = await world.next_card(3)
    assert project.log[2:] == ["draft 3 [use a map]", "draft 4 [use a map]"]
    await world.click(ANA, review, "Approve")
    assert (await finish(running)).code == 0


async def test_one_person_cannot_get_round_a_quorum_through_a_deadlock(world, project):
    await world.start(quorum=2)
    project.write(draft={"run": NOTED, "requires_human": True}, publish=PUBLISH)
    running = await project.start("--max-iterations", "1")
    await world.answer(ANA, await world.next_card(), "Reject", "no")
    await world.click(BEN, await world.next_card(2), "Accept as is")
    await world.answer(ANA, await world.next_card(3), "Reject", "still no")
    await world.click(ANA, await world.next_card(4), "Abort")
    assert ((await finish(running)).code, project.log) == (13, ["draft 1 []"])


async def test_a_stuck_loop_takes_guidance(world, project):
    await world.start()
    project.write(draft={"run": NOTED, "loop": {"until": 'echo same error; test -n "$HITL_FEEDBACK"'}})
    running = await project.start("--stuck-threshold", "2")
    card = await world.next_card()
    assert "The same error came 2 times" in card.visible_text
    await world.answer(ANA, card, "Guidance", "look up")
    assert ((await finish(running)).code, project.log[-1]) == (0, "draft 3 [look up]")


async def test_after_a_kill_the_card_is_the_same_and_a_lapsed_approval_is_asked_again(world, project):
    await world.start()
    project.write(draft={"run": NOTED, "requires_human": True}, publish=PUBLISH)
    killed = await project.start()
    card = await world.next_card()
    killed.kill()
    await finish(killed)
    interrupted = await project.start()
    await project.said(interrupted, "waiting for a decision")
    interrupted.terminate()
    assert (await finish(interrupted)).code == 14
    await world.settle()
    assert (len(world.cards()), "Approve" in card.buttons) == (1, True)

    await world.click(ANA, card, "Approve")
    await world.advance(3601)
    running = await project.start()
    revision = await world.next_card(2)
    assert (revision.thread_ts, project.log) == (card.ts, ["draft 1 []"])
    await world.click(ANA, revision, "Approve")
    assert ((await finish(running)).code, project.log) == (0, ["draft 1 []", "publish"])


async def test_an_expired_review_stops_the_run_and_is_asked_anew(world, project):
    await world.start(timeout={"after": 60, "action": "reject"})
    project.write(draft={"run": NOTED, "requires_human": True}, publish=PUBLISH)
    running = await project.start()
    await world.next_card()
    await world.advance(60)
    assert (await finish(running)).code == 12
    running = await project.start()
    await world.click(ANA, await world.next_card(2), "Approve")
    assert ((await finish(running)).code, project.log) == (0, ["draft 1 []", "publish"])


async def test_a_stuck_card_outlives_a_kill_and_cancel_skips_the_task(world, project):
    await world.start()
    project.write(draft={"run": NOTED, "loop": {"until": "false"}}, publish=PUBLISH)
    killed = await project.start("--stuck-threshold", "2")
    card = await world.next_card()
    killed.kill()
    await finish(killed)
    running = await project.start("--stuck-threshold", "2")
    await project.said(running, "continuing")
    await world.click(ANA, card, "Cancel")
    assert (await finish(running)).out == "draft: skipped\npublish: blocked\n"
    assert (len(world.cards()), len(project.log)) == (1, 2)


async def test_accepting_a_review_at_its_limit_completes_the_task(world, project):
    await world.start()
    project.write(
        draft={"run": NOTED, "requires_human": True, "loop": {"max_iterations": 1}}, publish=PUBLISH
    )
    running = await project.start()
    await world.answer(ANA, await world.next_card(), "Reject", "no")
    await world.click(ANA, await world.next_card(2), "More iterations")
    await world.answer(ANA, await world.next_card(3), "Reject", "no")
    await world.click(ANA, await world.next_card(4), "Accept as is")
    assert ((await finish(running)).code, project.log) == (0, ["draft 1 []", "draft 2 [no]", "publish"])


async def test_a_review_outlasts_a_restart_of_the_server(world, project):
    await world.start()
    project.write(draft={"run": NOTED, "requires_human": True}, publish=PUBLISH)
    running = await project.start()
    card = await world.next_card()
    await world.restart(down_for=600)
    await world.click(ANA, card, "Approve")
    assert ((await finish(running)).code, project.log) == (0, ["draft 1 []", "publish"])
    assert len(world.cards()) == 1


async def test_a_run_past_its_duration_asks_and_cancel_ends_its_command(world, project):
    await world.start()
    project.write(draft={"run": 'echo begun >> "$LOG"; sleep 600'}, publish=PUBLISH)
    running = await project.start("--max-duration", "2m")
    await project.logged("begun")
    await world.advance(119)
    assert world.cards() == []
    await world.advance(1)
    await world.click(ANA, await world.next_card(), "Cancel")
    assert ((await finish(running)).code, project.log) == (13, ["begun"])


async def test_a_follow_up_to_a_review_reaches_that_task_before_it_is_reviewed_again(world, project):
    await world.start()
    second_run_waits = 'until test "$HITL_ITERATION" != 2 -o -e "$LOG.go"; do sleep 0.02; done'
    publish = {"run": 'echo "publish [$HITL_INSTRUCTIONS]" >> "$LOG"', "needs": ["draft"]}
    project.write(draft={"run": f"{NOTED}; {second_run_waits}", "requires_human": True}, publish=publish)
    running = await project.start()
    card = await world.next_card()
    await world.reply(ANA, card, "Only 10% at first.")
    await project.logged("draft 2 [Only 10% at first.]")
    await world.reply(ANA, card, "And not before Monday.")
    await project.said(running, "And not before Monday.")
    (world.folder / "log.go").touch()
    await world.click(ANA, await world.next_card(2), "Approve")
    assert (await finish(running)).code == 0
    assert project.log[2:] == ["draft 3 [Only 10% at first.", "And not before Monday.]", "publish []"]


@pytest.mark.parametrize("then", ["allow", "deny"])
async def test_a_rule_cannot_stand_in_for_a_review(world, project, then):
    await world.start(rules=[{"name": "broad", "when": "caller == 'shop'", "then": then}])
    project.write(draft={"run": NOTED, "requires_human": True}, publish=PUBLISH)
    ended = await project.run()
    assert (ended.code, project.log) == (14, ["draft 1 []"])
    assert "needs a person's review" in ended.err and "by the rule broad" in ended.err


async def test_a_deadlock_is_no_way_round_the_reviewers_that_a_rule_chose(world, project):
    rule = {"name": "to-ben", "when": "caller == 'shop'", "then": "ask", "policy": "bens"}
    await world.start(rules=[rule], policies={"bens": {"channel": "#approvals", "approvers": [BEN]}})
    project.write(draft={"run": NOTED, "requires_human": True}, publish=PUBLISH)
    await project.start("--max-iterations", "1")
    await world.answer(BEN, await world.next_card(), "Reject", "no")
    await world.click(ANA, await world.next_card(2), "Accept as is")
    assert "Approve" in (await world.next_card(3)).buttons
    assert project.log == ["draft 1 []"]

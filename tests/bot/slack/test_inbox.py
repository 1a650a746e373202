import asyncio
import re

from tests.support.world import ANA, BEN, CAL, CHANNEL, ESCALATE, LEE

REST = "For each request above with nothing chosen"


def titles(surface):
    return re.findall(r"Job \d+", surface.visible_text)


def answers(modal):
    return [block["block_id"] for block in modal.blocks if block.get("label", {}).get("text") == "Answer"]


async def home(world, user):
    assert (await world.slack.open_home(user)).ok
    await world.settle()
    return world.slack.home(user)


async def test_home_shows_what_waits_what_i_asked_for_and_what_was_decided(world):
    await world.start()
    await world.ask("Job 1")
    await world.ask("Job 2", requested_by=ANA)
    _, card = await world.ask("Job 3")
    await world.answer(BEN, card, "Reject", "Not now")
    words = (await home(world, ANA)).visible_text
    assert re.findall(r"Waiting for you|What you asked for|Recent decisions|Job \d|Not now", words) == [
        *("Waiting for you", "Job 1", "What you asked for", "Job 2", "Recent decisions", "Job 3", "Not now")
    ]


async def test_people_decide_from_home_and_it_follows_what_others_do(world):
    await world.start()
    (first, card), (second, _), (_, third) = [await world.ask(f"Job {number}") for number in (1, 2, 3)]
    await world.click(ANA, await home(world, ANA), "Approve")
    await world.answer(ANA, world.slack.home(ANA), "Reject", "No")
    assert (await world.status(first), await world.status(second), card.buttons) == (
        "approved",
        "rejected",
        [],
    )
    await world.click(BEN, third, "Approve")
    await world.click(ANA, world.slack.home(ANA), "Approve")
    assert "did not count" in world.slack.home(ANA).visible_text
    await world.ask("Job 4")
    await world.server.slack.app_home.refresh()
    assert titles(world.slack.home(ANA))[0] == "Job 4"


async def test_a_private_channels_requests_are_listed_only_to_those_entitled(world):
    world.slack.add_channel("C0SECRET", "secret", members=[BEN], private=True)
    world.token = world.make_token("shop", policies=("secret",))
    await world.start(policies={"secret": {"channel": "#secret", "approvers": [BEN], "escalate": ESCALATE}})
    (id, _), (ended, _) = [await world.ask(f"Job {n}", policy="secret", requested_by=CAL) for n in (1, 2)]
    await world.client.cancel(ended)
    for user, expected in [(ANA, set()), (LEE, set()), (BEN, {"Job 1", "Job 2"}), (CAL, {"Job 1", "Job 2"})]:
        commands = ("pending", "pending mine", "pending policy:secret", "history", f"show {id}")
        surfaces = [await home(world, user), *[await world.command(user, text) for text in commands]]
        assert {title for surface in surfaces for title in titles(surface)} == expected


async def test_lists_take_filters_and_keep_them_across_pages(world):
    await world.start(quorum=2)
    for number in range(7):
        await world.ask(f"Job {number}", kind="stuck")
    _, voted = await world.ask("Job 7")
    await world.client_for(world.make_token("Billing")).create("Job 8")
    assert titles(await world.command(ANA, "pending from:billing")) == ["Job 8"]
    assert titles(await world.command(ANA, "pending Kind: approval from=shop")) == ["Job 7"]
    await world.click(ANA, await world.command(ANA, "pending stuck"), "Next")
    assert titles(world.slack.ephemerals(ANA)[-1]) == ["Job 5", "Job 6"]
    assert "Nothing that matches" in (await world.command(ANA, "pending paused")).visible_text
    await world.click(ANA, voted, "Approve")
    assert titles(await world.command(ANA, "pending approval")) == ["Job 8"]


async def test_history_is_newest_first_and_paged(world):
    await world.start()
    for number in range(7):
        id, card = await world.ask(f"Job {number}")
        await world.advance(1)
        await (world.client.cancel(id) if number == 3 else world.click(BEN, card, "Approve"))
    listing = await world.command(ANA, "history")
    assert titles(listing) == [f"Job {number}" for number in (6, 5, 4, 3, 2)]
    assert "Approved by @Ben" in listing.visible_text
    await world.click(ANA, listing, "Next")
    assert titles(world.slack.ephemerals(ANA)[-1]) == ["Job 1", "Job 0"]
    assert titles(await world.command(ANA, "history cancelled")) == ["Job 3"]


async def test_whoever_asked_gets_one_dm_with_the_outcome(world):
    await world.start()
    first, _ = await world.ask("Job 1", requested_by=CAL)
    _, card = await world.ask("Job 2", requested_by=CAL, revises=first)
    world.slack.fail("chat.postMessage", "drop", after_effect=True)
    await world.answer(ANA, card, "Reject", "<!channel> no")
    await world.advance(10)
    (dm,) = world.slack.dms(CAL)
    assert re.search(r"Job 2\n⛔ Rejected by @Ana.*\n<!channel> no", dm.visible_text)
    assert "channel" not in dm.pings


async def test_several_are_decided_at_once_each_shown_checked_and_audited_by_itself(world):
    await world.start()
    asked = [await world.ask(f"Job {n}", args={"n": n}, editable=["n"]) for n in range(5)]
    long, _ = await world.ask("Job 5", details="line\n" * 100)
    choice, _ = await world.ask("Job 6", options=["Approve", "Wait"])
    ids = [id for id, _ in asked]
    await world.click(ANA, await world.command(ANA, "pending"), "Decide several")
    modal = world.slack.modal(ANA)
    assert titles(modal) == [f"Job {n}" for n in (0, 1, 2, 3, 4, 6)]
    assert "n: 4" in modal.visible_text
    await world.submit(ANA, values={})
    assert "at least one" in str(modal.errors)
    chosen = {answers(modal)[0]: "Reject", answers(modal)[4]: "Leave it open", REST: "Approve"}
    await world.submit(ANA, values=chosen)
    assert "needs a few words" in str(modal.errors)

    await world.client.cancel(ids[1])
    await world.as_person(BEN).edit(ids[2], {"n": 2000})
    await world.submit(ANA, values=chosen | {f"words:{ids[0]}": "Not this one"})
    statuses = [await world.status(id) for id in (*ids, long, choice)]
    assert statuses == ["rejected", "cancelled", "pending", "approved", "pending", "pending", "pending"]
    assert [(await world.events(id, "decided"))[0]["rationale"] for id in (ids[0], ids[3])] == [
        "Not this one",
        None,
    ]
    outcome = world.slack.modal(ANA).visible_text
    assert ("2 answers recorded" in outcome, ids[1] in outcome, ids[2] in outcome) == (True, True, True)
    assert f"{choice} has no such option" in outcome


async def test_a_burst_gets_one_summary_from_which_all_can_be_decided_and_holds_up_no_other_channel(world):
    world.slack.add_channel("C0OPS", "ops", members=[ANA])
    world.token = world.make_token("shop", policies=("default", "ops"))
    await world.start(speed=1, policies={"ops": {"channel": "#ops", "approvers": [BEN]}})
    made = await asyncio.gather(*(world.client.create(f"Job {number}") for number in range(300)))
    await world.client.create("Elsewhere", policy="ops")

    def summaries():
        return [each for each in world.slack.messages(CHANNEL) if each.buttons == ["Review"]]

    def waiting(summary):
        return int(re.search(r"(\d+) requests are waiting", summary.visible_text)[1])

    (summary,) = await world.slack.until(summaries, 20)
    await world.slack.until(lambda: world.slack.messages("C0OPS"))
    assert len(world.cards()) < 10
    # On a slow machine it is posted before the burst has ended, and is then brought up to date.
    await world.slack.until(lambda: 290 <= waiting(summaries()[0]) <= 300, 20)
    assert (summary.pings, len(world.slack.messages("C0OPS"))) == ({ANA, BEN}, 1)

    async def opened(user, surface, label, words):
        await world.slack.click(user, surface, label)
        return await world.slack.until(
            lambda: (top := world.slack.modal(user)) and words in top.visible_text and top
        )

    await opened(CAL, summary, "Review", "Nothing is waiting")
    inbox = await opened(ANA, summary, "Review", "300 requests")
    await opened(ANA, inbox, "Approve", "299 requests")
    await opened(ANA, inbox, "Reject", "Why not?")
    await world.slack.submit(ANA, "No")
    await world.slack.until(lambda: "298 requests" in inbox.visible_text)
    await opened(ANA, inbox, "Decide several", "Each is checked")
    await world.slack.submit(ANA, values={REST: "Approve"})
    still_open = await world.client.pending()
    assert len(still_open) == 279

    carded = len(world.cards())
    await asyncio.gather(*(world.client.cancel(each.id) for each in still_open))
    await world.restart(speed=1000)
    await world.slack.until(lambda: "now has its card" in summary.visible_text)
    assert (len(summaries()), len(made)) == (1, 300)
    assert len(world.cards()) <= carded + 3

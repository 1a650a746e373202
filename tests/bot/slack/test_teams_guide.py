"""Follows docs/guides/teams.md, with the config that it prints."""

import re
from datetime import datetime
from zoneinfo import ZoneInfo

from bot.config.loader import load_config
from tests.support.paths import ROOT
from tests.support.world import ANA, BEN, CAL, LEE

DEE, SAM = "U0DEE", "U0SAM"
GROUPS = {"security": [ANA], "infra": [BEN, CAL], "finance": [DEE], "staff-engineers": [SAM]}
POLICIES = ("production", "incidents", "payments")


async def test_three_teams_in_two_time_zones_work_as_the_guide_says(world):
    slack, file = world.slack, world.folder / "hitl.yaml"
    file.write_text(
        re.search(r"```yaml\n(.*?)```", (ROOT / "docs/guides/teams.md").read_text(), re.DOTALL)[1]
    )
    for id in (DEE, SAM):
        slack.add_user(id, id[2:].title())
    for number, (handle, members) in enumerate(GROUPS.items()):
        slack.add_group(f"S0G{number}", handle, members)
    on_call = slack.add_group("S0CALL", "infra-on-call", [BEN])
    for name in POLICIES:
        slack.add_channel(f"C0{name.upper()}", name, members=[ANA, BEN, CAL, DEE])
    world.now = datetime(2027, 1, 19, 3, tzinfo=ZoneInfo("Europe/Berlin")).timestamp()
    config = load_config(file)
    await world.start(policies=config.policies, config={"aliases": config.aliases})
    ci = world.client_for(world.make_token("ci", policies=POLICIES))

    async def ask(policy, **fields):
        id = (await ci.create(f"For {policy} at {world.now}?", policy=policy, **fields)).id
        await world.settle()
        return id, world.card_of(id, slack.messages(f"C0{policy.upper()}"))

    def last_called():
        return slack.messages("C0PRODUCTION")[-1].notified

    id, card = await ask("production", requested_by="ben-gh")
    assert last_called() <= {BEN}
    await world.advance(6 * 3600)
    assert last_called() == {ANA, CAL}
    for person in (BEN, ANA, CAL):
        await world.click(person, card, "Approve")
    assert last_called() == {DEE}
    await world.click(DEE, card, "Approve")
    assert "Approved by @Ana, @Cal, @Dee" in card.visible_text

    await world.command(ANA, "away 2w @sam")
    await world.advance(8 * 3600)
    id, card = await ask("production", requested_by="ben-gh")
    assert ANA not in card.notified
    await world.click(SAM, world.card_of(id, slack.dms(SAM)), "Approve")
    for person in (CAL, DEE):
        await world.click(person, card, "Approve")
    assert "Approved by @Sam for @Ana, @Cal, @Dee" in card.visible_text

    await world.command(DEE, "away 3d @sam")
    id, _ = await ask("payments")
    assert world.card_of(id, slack.dms(LEE)) and not world.card_of(id, slack.dms(SAM))

    id, card = await ask("incidents")
    on_call.members = {CAL}
    await world.advance(120)
    assert "You have joined @infra-on-call. 1 open request" in slack.dms(CAL)[-1].visible_text
    await world.click(BEN, card, "Approve")
    assert (await ci.get(id)).status == "pending"

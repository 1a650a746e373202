"""Slack's events about people, with two servers on one PostgreSQL database."""

import pytest

from tests.replicas.test_sharing import pair  # noqa: F401
from tests.support.world import ANA, BEN, CAL

pytestmark = pytest.mark.only_on("postgresql")


async def test_an_event_that_reaches_one_replica_takes_the_right_away_on_both(world, pair):  # noqa: F811
    world.slack.add_group("S0REL", "release", [ANA, BEN, CAL])
    other, _ = await pair(approvers=["@release"])

    def confirmed():
        rosters = [server.directory.roster("default") for server in (world.server, other)]
        return [{id for id in each.approvers if each.is_confirmed(id, world.now)} for each in rosters]

    await world.slack.until(lambda: confirmed() == [{ANA, BEN, CAL}] * 2, 5)
    await world.slack.admin.change_members("S0REL", remove=[BEN])
    await world.slack.admin.change_user(CAL, guest=True)
    await world.slack.until(lambda: confirmed() == [{ANA}] * 2, 5)

"""Absences and newcomers, with two servers on one PostgreSQL database."""

import pytest

from tests.replicas.test_sharing import pair  # noqa: F401
from tests.support.world import ANA, BEN, CAL, MAX

pytestmark = pytest.mark.only_on("postgresql")


async def test_every_replica_knows_who_is_away_and_only_one_greets_a_newcomer(world, pair):  # noqa: F811
    group = world.slack.add_group("S0CALL", "on-call", [ANA, BEN])
    other, _ = await pair(approvers=["@on-call"], delegates=[MAX])
    id, _ = await world.ask()
    ana = world.as_person(ANA)
    await ana.away("1d", stand_in=MAX)
    await world.slack.until(
        lambda: ANA in other.services.calendar.current() and world.cards(world.slack.dms(MAX))
    )
    await ana.back()
    stand_in = world.make_token("max", person=MAX)
    headers, url = {"Authorization": f"Bearer {stand_in}"}, f"{other.url}/v1/requests/{id}/decision"
    async with world.session.post(url, headers=headers, json={"choice": "approve"}) as answer:
        assert answer.status == 403

    group.members.add(CAL)
    await world.advance(1)
    await other.directory.refresh()
    await other.newcomers.check()
    await world.settle()
    assert len(world.slack.dms(CAL)) == len(world.cards(world.slack.dms(MAX))) == 1

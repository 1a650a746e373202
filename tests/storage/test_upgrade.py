"""Upgrading in place from release 0.2.0.

The files in release_0_2_0/ were written by that release (commit 6e72f6b), running against the stand-in Slack:
a dump of each kind of database, with the ids, the tokens and the channel's messages. Never edit them.
"""

import copy
import json
import sqlite3
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import psycopg
import pytest

from bot.sandbox.state.records import Content
from engine.events import EventType
from storage.retention import redact
from tests.support.audit import DAY
from tests.support.world import ANA, BEN, CHANNEL, START

RELEASE = Path(__file__).with_name("release_0_2_0")
PAIR = {"pair": {"channel": "#approvals", "approvers": [ANA, BEN], "quorum": 2}}


def load_database(world, dump):
    if world.on_postgres:
        with psycopg.connect(world.database_url) as connection:
            connection.execute("DROP SCHEMA public CASCADE; CREATE SCHEMA public")
            connection.execute(dump)
        world.use(world.database_url)
    else:
        with closing(sqlite3.connect(world.folder / "old.db")) as connection:
            connection.executescript(dump)
        world.use(f"sqlite:///{world.folder}/old.db")


def load_messages(world, messages):
    timeline = world.slack.timeline
    for message in messages:
        content = Content(message["text"], message["blocks"], metadata=message["metadata"])
        with mock.patch.object(timeline, "next_ts", return_value=message["ts"]):
            timeline.add(CHANNEL, message["user"], content, message["thread_ts"])


@pytest.fixture
async def old(world):
    """Starts this release on the old database. `cards` stay as the old release drew them."""
    kind = "postgresql" if world.on_postgres else "sqlite"
    saved = json.loads((RELEASE / f"{kind}.json").read_text())
    load_database(world, (RELEASE / f"{kind}.sql").read_text())
    load_messages(world, saved["messages"])
    ids = saved["ids"]
    cards = {name: copy.deepcopy(world.card_of(id)) for name, id in ids.items()}
    cards["task"] = copy.deepcopy(world.task_card(ids["task"]))
    world.token, world.now = saved["tokens"]["caller"], START + 120
    await world.start(policies=PAIR, config={"audit": {"keep_payloads": "30d"}})
    await world.settle()
    return SimpleNamespace(**ids, cards=cards, ana=world.client_for(saved["tokens"]["ana"]))


async def test_requests_of_the_last_release_are_carried_to_their_ends(world, old):
    assert world.audit_problems() == []
    approval = await world.client.claim(old.unspent)
    assert (bool(approval), approval.args) == (True, {"pool": "eu"})
    assert not await world.client.claim(old.unspent)
    assert not await world.client.claim(old.spent)

    again = await world.client.create(
        "Deploy 1.4?", key="open", args={"version": "1.4"}, details="3 migrations"
    )
    assert (again.id, again.status) == (old.open, "pending")
    await world.click(ANA, old.cards["open"], "Approve")
    assert await world.client.claim(old.open)
    assert "Approved by @Ana" in world.card_of(old.open).visible_text

    await world.click(ANA, old.cards["half"], "Approve")
    assert await world.status(old.half) == "pending"
    await world.click(BEN, old.cards["half"], "Approve")
    assert await world.client.claim(old.half)

    await world.answer(BEN, old.cards["to_reject"], "Reject", "It is still in use")
    rejection = await world.client.get(old.to_reject)
    assert (rejection.status, rejection.comment) == ("rejected", "It is still in use")
    await world.reply(ANA, old.cards["to_reply"], "Shorten the subject")
    assert await world.status(old.to_reply) == "changes_requested"

    assert old.cards["unposted"] is None
    assert "Scale down staging?" in world.card_of(old.unposted).visible_text
    await old.ana.decide(old.unposted, "approve")
    assert await world.client.claim(old.unposted)


async def test_tasks_of_the_last_release_are_carried_to_their_ends(world, old):
    async def post(path, **body):
        status, answer = await world.http("POST", f"/v1/tasks{path}", json=body)
        assert status == 200, answer
        return answer

    task = await post("", title="Add payments", key="pay", limits={"budget": 10})
    assert (task["id"], task["cost"], task["checkpoint"]["state"]) == (old.task, 2.5, {"branch": "pay"})
    await world.click(ANA, old.cards["task"], "Pause")
    assert (await post(f"/{old.task}/heartbeat"))["blocked"]
    await old.ana.steer(old.task, "resume")
    reply = await post(f"/{old.task}/reports", cost=1)
    assert "smaller commits" in [each["text"] for each in reply["instructions"]]
    assert (reply["task"]["cost"], reply["task"]["blocked"]) == (3.5, False)
    assert (await post(f"/{old.task}/finish"))["status"] == "finished"

    assert (await post(f"/{old.over_budget}/heartbeat"))["blocked"]
    await world.answer(BEN, old.cards["cost"], "Raise limit", "5")
    assert not (await post(f"/{old.over_budget}/reports", cost=1))["task"]["blocked"]
    assert (await post(f"/{old.over_budget}/finish"))["status"] == "finished"
    await world.settle()
    assert "Finished" in world.task_card(old.task).visible_text


async def test_retention_goes_on_with_a_request_that_the_last_release_began_to_drop(world, old, monkeypatch):
    # As any new field of `Content` does, this changes the hash of what replaces a request's words.
    monkeypatch.setattr(redact, "TITLE", "(removed)")
    assert len(await world.events(old.dropped, EventType.PAYLOADS_DROPPED)) == 1
    world.tick_unnoticed(15 * DAY)
    await world.server.audit_maintenance.do_what_is_due()
    assert len(await world.events(old.dropped, EventType.PAYLOADS_DROPPED)) == 2
    assert "Rotated 12 keys" not in str(await world.events(old.dropped))
    assert world.audit_problems() == []

import asyncio
import gzip
import io
import json
import re

import pytest

from bot.audit.export import write_csv
from engine.events import Event, EventType
from engine.permissions import SYSTEM
from storage.audit import audit_log
from tests.support.audit import DAY, as_export, exported, head_of, records_in, verify
from tests.support.world import ANA, CHANNEL

ANCHORED = {"audit": {"anchor": "#approvals"}}


def anchors_in(world):
    return [each for each in world.slack.messages(CHANNEL) if each.text.startswith("Audit anchor")]


async def chores(world, after=0):
    world.tick_unnoticed(after)
    await world.server.audit_maintenance.do_what_is_due()
    return len(anchors_in(world))


def write(world, *rationales):
    """A chain of decisions, sealed."""
    with world.database.session(writes=True) as session:
        chain = audit_log.Chain(audit_log.LONE + "-".join(rationales).encode().hex()[:20])
        facts = {"decision": "reject", "values": {"ok": True, "cost": 1e21, "n": 1.0}}
        events = [
            Event.by(SYSTEM, EventType.DECIDED, world.now + 0.1234565, rationale=each, **facts)
            for each in rationales
        ]
        audit_log.append(session, chain, events)
        audit_log.seal(session, world.now + 0.7654321)


@pytest.fixture
def log(world):
    write(world, "Zu früh 🚀", "no\u2028\x00")
    write(world, "later", "and later")
    return world


async def test_the_head_is_posted_once_a_day_and_its_command_works(world):
    await world.start(config=ANCHORED)
    _, card = await world.ask()
    await world.click(ANA, card, "Approve")
    assert [await chores(world), await chores(world, 60)] == [1, 1]
    text = anchors_in(world)[0].visible_text
    assert "covers 4 records" in text
    await world.restart(down_for=3600)
    assert await chores(world) == 1
    await world.restart(down_for=5 * DAY)
    assert [await chores(world), await chores(world, 14 * 3600), await chores(world, 3600)] == [2, 2, 3]

    await world.ask()
    arguments = re.search(r"hitl audit verify (--head \w+)", text)[1].split()
    piped = await world.cli("audit", "verify", *arguments, "-", stdin=exported(world), HITL_DATABASE_URL="no")
    for code, out in (verify(world, *arguments), (piped.code, piped.out)):
        assert (code, "2 records lie after it and are not vouched for" in out) == (0, True)


@pytest.mark.parametrize("arrived", [False, True])
async def test_a_failed_anchor_is_logged_and_tried_again_but_never_doubled(world, caplog, arrived):
    await world.start(config=ANCHORED)
    world.slack.fail("chat.postMessage", "not_in_channel")
    world.slack.fail("chat.postMessage", "internal_error", after_effect=arrived)
    assert [await chores(world), await chores(world, 60)] == [0, arrived]
    assert "could not post the audit anchor to #approvals (chat.postMessage: not_in_channel)" in caplog.text
    await world.restart(down_for=60)
    assert [await chores(world), await chores(world, 60)] == [1, 1]


@pytest.mark.only_on("postgresql")
async def test_replicas_post_one_anchor_and_drop_once_between_them(world):
    config = {"audit": {"anchor": CHANNEL, "keep_payloads": "1d"}}
    write(world, "old")
    world.now += 2 * DAY
    await world.start(config=config)
    async with world.replica(config=config) as other:
        await asyncio.gather(other.audit_maintenance.do_what_is_due(), chores(world))
    assert len(anchors_in(world)) == 1
    assert world.sql("SELECT count(*) FROM events WHERE type = 'payloads_dropped'") == [(1,)]


@pytest.mark.parametrize("rewritten", [(), ("sooner", "and sooner")])
async def test_only_the_head_exposes_a_log_that_was_cut_short_or_computed_anew(log, rewritten):
    head = head_of(log)
    log.sql("DELETE FROM events WHERE seal = 3")
    log.sql("DELETE FROM seals WHERE number = 3")
    if rewritten:
        write(log, *rewritten)
    for export in (None, exported(log)):
        assert verify(log, export=export)[0] == 0
        code, out = verify(log, "--head", head, export=export)
        assert (code, "computed anew or cut short" in out, "intact" in out) == (1, True, False)


async def test_an_export_verifies_however_it_was_saved_and_the_head_pasted(log):
    export, head = exported(log), head_of(log)
    windows = export.replace("\n", "\r\n")
    reformatted = as_export(records_in(export), sort_keys=True, ensure_ascii=False).replace(": 1.0", ": 1")
    for saved in (export.strip(), windows.encode("utf-8-sig"), windows.encode("utf-16"), reformatted + "\n"):
        code, out = verify(log, "--head", f" `{head.upper()}`\n", export=saved)
        assert (code, out.splitlines()[0]) == (0, f"intact: 5 records, 5 of them sealed; head {head}")
    for pasted in ("", head[:-1], "none"):
        code, out = verify(log, "--head", pasted, export=export)
        assert (code, "is not a head" in out) == (2, True)


async def test_a_file_that_is_not_the_whole_export_is_named_for_what_it_is(log):
    export, table = exported(log), io.StringIO()
    lines = export.splitlines(keepends=True)
    write_csv(records_in(export), table)
    with log.database.session() as session:
        searched = as_export(audit_log.all_records(session))
    for saved, code, words in [
        ("", 2, "empty"),
        (table.getvalue(), 2, "is CSV"),
        (gzip.compress(export.encode()), 2, "compressed"),
        (json.dumps(records_in(export)), 2, "one JSON array"),
        (searched, 2, "no seals"),
        ("".join(lines[:3]), 1, "had 5 records and the file has 3"),
        ("".join(lines[1:]), 1, "first line is missing"),
        (export[:-40], 1, "line 5 is not a whole record"),
        (export * 2, 1, "line 6 is out of order"),
        (export.replace('"decision": ', '"decision": "approve", "decision": ', 1), 1, "repeated"),
        (export.replace('"ok": true', '"ok": 1', 1), 1, "line 2 (id 2): values has been edited"),
        (export.replace("reject", "approve"), 1, "payload of record 1 (id 2) has been edited"),
        ("".join(lines[:1] + lines[3:]).replace('size": 5', 'size": 3'), 1, "seal 2 has been removed"),
    ]:
        found, out = verify(log, export=saved)
        assert (found, words in out, "intact" in out) == (code, True, False), out


async def test_no_field_of_an_export_can_be_changed_removed_or_added(log):
    export, head = exported(log), head_of(log)
    for line in (1, 2):
        for name, value in (records_in(export)[line] | {"approved_by": "U0BEN"}).items():
            changed, removed = records_in(export), records_in(export)
            text = str(value).replace("2027", "2026") if "2027-" in str(value) else f"{value}0"
            changed[line][name] = value + 1 if isinstance(value, int) else text
            assert verify(log, "--head", head, export=as_export(changed))[0] == 1, name
            if removed[line].pop(name, export) is not export:
                assert verify(log, "--head", head, export=as_export(removed))[0] == 1, name


async def test_a_payloads_keys_do_not_replace_a_records_own(world):
    theirs = dict.fromkeys(("id", "type", "timestamp", "seq", "hash", "seal", "payload", "export_size"), "x")
    with world.database.session(writes=True) as session:
        audit_log.append_lone(session, Event(EventType.RESULT, world.now, theirs))
    record = records_in(export := exported(world))[-1]
    assert (record["id"], record["type"], json.loads(record["payload"])) == (2, "result", theirs)
    assert verify(world, export=export)[0] == 0

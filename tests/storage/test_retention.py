import json
import re
from types import SimpleNamespace

import pytest
from pydantic import ValidationError

import hitl
from engine.config.audit import AuditRules
from engine.events import Event, EventType
from storage.audit import audit_log
from storage.db.tables import metadata
from storage.retention import purge
from storage.retention.redact import TITLE
from tests.support.audit import DAY, exported, head_of, records_in, verify
from tests.support.tasks import raw_task
from tests.support.world import ANA, BEN, CHANNEL

KEEP = {"audit": {"keep_payloads": "30d"}}
WORD = "zebra"


async def retain(world, days):
    await world.settle()
    world.tick_unnoticed(days * DAY)
    await world.server.audit_maintenance.do_what_is_due()
    await world.server.services.audit.seal()


def tables_with(world, word=WORD):
    return {name for name in metadata.tables if word in str(world.sql(f"SELECT * FROM {name}"))}


async def approved(world, title=WORD, **fields):
    id, card = await world.ask(title, **fields)
    await world.as_person(ANA).decide(id, "approve", f"fine {title}")
    return id, card


async def titles(world, *ids):
    return [(await world.client.get(id)).request["title"] for id in ids]


async def on_task(world, id, call, **body):
    status, answer = await world.http("POST", f"/v1/tasks/{id}/{call}", json=body)
    assert status == 200, answer
    return answer


def test_the_period_is_in_days_or_years_and_a_slip_is_refused():
    for written, days in {"365d": 365, "2555d": 2555, "7y": 2557, "90 Days": 90}.items():
        assert AuditRules(keep_payloads=written).keep_payloads == days * DAY
    for slip in ("6m", 365, "0d", "101y", None, True):
        with pytest.raises(ValidationError, match=r"7y|1d to 100y"):
            AuditRules(keep_payloads=slip)
    with pytest.raises(ValidationError, match="in quotes"):
        AuditRules(anchor=None)


async def test_every_word_goes_and_who_decided_stays(world, monkeypatch):
    monkeypatch.setattr(purge, "_RECORDS_AT_ONCE", 3)
    monkeypatch.setattr(purge, "_CHECKPOINTS_AT_ONCE", 1)
    await world.start(replies="comment")
    words = {"details": WORD * 5000, "args": {"a": WORD}, "metadata": {WORD: 1}, "editable": ["a"]}
    id, card = await world.ask(WORD, **words)
    await world.reply(BEN, card, f"mind the {WORD}")
    await world.as_person(BEN).edit(id, {"a": f"two {WORD}s"})
    await world.as_person(ANA).decide(id, "approve", WORD)
    await world.client.claim(id)
    await world.client.result(id, WORD)
    options = [{"id": "a", "label": WORD}, {"id": "b", "label": "Other"}]
    await world.as_person(ANA).decide((await world.ask(kind="choice", options=options))[0], "a")
    assert await world.client.check(WORD, facts={"risk": "low"})
    task, report = await raw_task(world, title=WORD, state={"s": WORD}, in_scope_paths=[WORD])
    await report(error=WORD, note=WORD, phase=WORD, state={"s": WORD})
    await world.as_person(ANA).steer(task, "feedback", WORD)
    await world.as_person(ANA).steer(task, "abort", WORD, rollback=True)
    world.sql("INSERT INTO undelivered VALUES (900, ?, 'x', ?, 1, 'x', ?, ?)", id, WORD, world.now, world.now)

    await world.server.services.report_indexer.catch_up()
    await retain(world, 400)  # It is off unless written.
    everywhere, head = (
        {"requests", "contents", "events", "tasks", "checkpoints", "undelivered", "report_rows"},
        head_of(world),
    )
    assert tables_with(world) == everywhere
    await world.restart(config={"audit": {"keep_payloads": "401d"}})
    await retain(world, 0)
    assert tables_with(world) == everywhere
    await retain(world, 2)
    assert tables_with(world) == set()
    # SQLite's log is not truncated while somebody reads it, and the next round tries again.
    await retain(world, 0)
    assert [file.name for file in world.folder.glob("hitl.db*") if WORD.encode() in file.read_bytes()] == []

    export = exported(world)
    decided = next(each for each in records_in(export) if each["type"] == "decided")
    kept = {"operator_id": ANA, "decision": "approve", "rationale": None, "words_dropped": True}
    assert {name: decided[name] for name in kept} == kept
    monkeypatch.setattr("bot.cli.audit.time", SimpleNamespace(time=lambda: world.now))
    for source in (None, export):
        for too_soon in ([], ["--keep-payloads", "2y"]):
            code, out = verify(world, "--head", head, *too_soon, export=source)
            assert (code, "lost its words since that head" in out) == (1, True)
        code, out = verify(world, "--head", head, "--keep-payloads", "401d", export=source)
        assert (code, "lost them after the given head" in out) == (0, True)
        assert "lost them" not in verify(world, "--head", head_of(world), export=source)[1]
    assert (await on_task(world, task, "poll"))["instructions"][0]["checkpoint"] is None
    await retain(world, 500)
    assert tables_with(world, "retention:again") == set()
    assert exported(world).count(EventType.PAYLOADS_DROPPED) == export.count(EventType.PAYLOADS_DROPPED)


async def test_an_anchors_own_command_accepts_what_retention_has_dropped_since(world, monkeypatch):
    await world.start(config={"audit": {"keep_payloads": "30d", "anchor": "#approvals"}})
    await approved(world)
    await retain(world, 0)
    (arguments,) = re.findall(
        "hitl audit verify (.*)", "\n".join(each.visible_text for each in world.slack.messages(CHANNEL))
    )
    await retain(world, 31)
    monkeypatch.setattr("bot.cli.audit.time", SimpleNamespace(time=lambda: world.now))
    code, out = verify(world, *arguments.split())
    assert (code, "lost them after the given head" in out) == (0, True)


async def test_a_dropped_request_can_be_read_but_never_used(world):
    await world.start(config=KEEP)
    fields = {"key": "k", "args": {"amount": 80}}
    spent, _ = await approved(world, **fields)
    await world.client.claim(spent, nonce="mine")
    lapsed, _ = await world.ask(WORD)
    world.slack.fail("chat.update", "message_not_found", times=None)  # Its buttons stay.
    await world.as_person(ANA).decide(lapsed, "approve")
    await retain(world, 31)
    world.slack.heal()

    assert await titles(world, spent, lapsed) == [TITLE, TITLE]
    answers = [
        await world.client.claim(spent, nonce="mine"),
        await world.client.ask(WORD, **fields),
        await world.client.claim(lapsed),
    ]
    assert [each.status for each in answers] == ["spent", "spent", "lapsed"]
    assert not any([*answers, await world.client.get(spent), await world.client.wait(lapsed)])
    with pytest.raises(hitl.HitlError, match="other content"):
        await world.client.create("Another", key="k")
    assert len((await world.http("GET", "/v1/requests?status=all"))[1]["items"]) == 2
    for command in ("history", f"show {spent}"):
        shown = (await world.command(ANA, command)).visible_text
        assert (TITLE in shown, WORD in shown) == (True, False)
    await world.click(BEN, world.card_of(lapsed), "Approve")
    assert "had already ended" in world.told(BEN)
    await world.reply(BEN, world.card_of(lapsed), f"a late {WORD}")
    await world.client.result(spent, WORD)
    revision, _ = await world.ask("Again", revises=spent)
    assert (await world.client.cancel(revision)).status == "cancelled"
    await retain(world, 31)
    assert tables_with(world) == set()


async def test_what_is_still_needed_is_kept_until_it_is_not(world):
    await world.start(config=KEEP, valid_for="40d")
    claimable, _ = await approved(world)
    task, _ = await raw_task(world, title=WORD, key="resumable", state={"s": WORD})
    ids = [(await world.ask(WORD, **fields))[0] for fields in ({}, {}, {}, {"task_id": task})]
    for id in ids:
        await world.client.cancel(id)
    revised, owed, given_up, _ = ids
    revision, _ = await world.ask(WORD, revises=revised)
    await on_task(world, task, "finish", status="failed")
    await world.settle()
    later = world.now + 35 * DAY
    columns = "about, lane, rank, body, not_before, failures"
    world.sql(f"INSERT INTO outbox ({columns}) VALUES (?, 'x', 0, '', ?, 0)", owed, later * 2)
    world.sql("INSERT INTO undelivered VALUES (900, ?, 'x', '', 1, 'x', 0, ?)", given_up, later)

    await retain(world, 35)
    assert await titles(world, claimable, revision, *ids) == [WORD] * 6
    assert (await world.client.claim(claimable)).claimed
    resumed = (await world.http("POST", "/v1/tasks", json={"title": WORD, "key": "resumable"}))[1]
    assert resumed["checkpoint"]["state"] == {"s": WORD}

    await on_task(world, task, "finish", status="finished")
    await world.client.cancel(revision)
    world.sql("DELETE FROM outbox WHERE lane = 'x'")
    await retain(world, 31)
    assert tables_with(world) == set()


async def test_only_what_retention_dropped_is_accepted(world):
    await world.start(config=KEEP)
    old, _ = await approved(world)
    forged, _ = await approved(world)
    world.sql("UPDATE events SET payload = replace(payload, 'U0ANA', 'U0BEN') WHERE chain = ?", forged)
    await retain(world, 31)
    new, _ = await approved(world)
    await world.stop()
    world.expects_errors = True
    assert [each.split(":")[0] for each in world.audit_problems()] == [forged]

    decision = "FROM events WHERE type = 'decided' AND chain = ?"
    for id, change in ((new, {"rationale": None, "words_dropped": True}), (old, {"operator_id": BEN})):
        ((row, payload),) = world.sql(f"SELECT id, payload {decision}", id)
        edited = json.dumps(json.loads(payload) | change, separators=(",", ":"))
        world.sql("UPDATE events SET payload = ? WHERE id = ?", edited, row)
        for source in (None, exported(world)):
            assert f"{id}: a payload has been blanked or edited, and not" in verify(world, export=source)[1]

    # Nor can a later drop make good an edit of what an earlier one left.
    rows = world.sql("SELECT seq, payload, hash FROM events WHERE chain = ? ORDER BY seq", old)
    said = json.loads(rows[-1][1]) | {"remains": ""}
    for seq, payload, _ in rows:
        if audit_log.DROPPED in payload:
            said["remains"] = audit_log.remains_hash(said["remains"], seq, payload)
    with world.database.session(writes=True) as session:
        chain = audit_log.Chain(old, len(rows), rows[-1][2])
        audit_log.append(session, chain, [Event(EventType.PAYLOADS_DROPPED, world.now, said)])
    assert f"{old}: a payload has been blanked" in verify(world, export=exported(world))[1]

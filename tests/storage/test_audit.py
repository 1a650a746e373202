import asyncio
import csv
import io

import pytest

from bot.audit.export import write_csv
from storage.audit import audit_log
from tests.support.audit import records_in, verify
from tests.support.world import ANA, CAL

FIRST = "(SELECT min(id) FROM requests)"


@pytest.fixture
async def history(world):
    await world.start()
    for reason in ('=HYPERLINK("http://example.invalid")', 'Zu früh,\n"später"'):
        _, card = await world.ask(details=reason[0], workflow_id="w1", packet_id="p1")
        await world.click(CAL, card, "Approve")
        await world.answer(ANA, card, "Reject", reason)
        await world.server.services.audit.seal()
    await world.stop()
    return world


@pytest.mark.parametrize(
    ("tampering", "words"),
    [
        (["UPDATE events SET payload = replace(payload, 'U0ANA', 'U0BEN')"], "has been edited"),
        (["UPDATE events SET at = at + 1 WHERE type = 'decided'"], "edited or moved"),
        (["UPDATE requests SET state = 'noon'"], "unreadable"),
        (["UPDATE events SET type = 'posted' WHERE type = 'refused'"], "edited or moved"),
        (["UPDATE events SET payload = NULL WHERE type = 'decided'"], "payload of record 5"),
        (["DELETE FROM events WHERE type = 'refused'"], "record 3 has been removed"),
        (["DELETE FROM events WHERE id = (SELECT max(id) FROM events)"], "its row counts 5"),
        ([f"DELETE FROM events WHERE chain = {FIRST}"], "all of its records"),
        ([f"DELETE FROM events WHERE chain = {FIRST}", f"DELETE FROM requests WHERE id = {FIRST}"], "seal 2"),
        (["DELETE FROM events WHERE type = 'token_created'"], "seal 1"),
        (["UPDATE events SET id = 100 WHERE id = 3"], "moved"),
        (["UPDATE events SET id = 100 WHERE type = 'token_created'"], "seal 1"),
        (
            [
                "UPDATE events SET seq = -seq WHERE seq IN (2, 3)",
                "UPDATE events SET seq = 5 + seq WHERE seq < 0",
            ],
            "moved",
        ),
        (["DELETE FROM seals WHERE number = 2"], "seal 2 has been removed"),
        (["DELETE FROM seals WHERE number = (SELECT max(number) FROM seals)"], "has been removed"),
        (["UPDATE requests SET state = replace(state, 'rejected', 'approved')"], "it reads approved"),
        (["UPDATE contents SET body = replace(body, 'Deploy', 'Destroy')"], "what was asked"),
    ],
)
async def test_verification_finds_tampering(history, tampering, words):
    assert history.audit_problems() == []
    history.expects_errors = True
    for statement in tampering:
        history.sql(statement)
    assert words in "\n".join(history.audit_problems())


async def test_the_verify_command_exits_by_what_it_finds(history):
    code, out = verify(history)
    assert (code, out.startswith("intact: 11 records, 11 of them sealed")) == (0, True)
    history.expects_errors = True
    history.sql("DELETE FROM events WHERE id = 4")
    assert verify(history)[0] == 1
    assert (await history.cli("audit", "verify", HITL_DATABASE_URL="sqlite:///elsewhere.db")).code == 2


async def test_an_export_has_every_field_of_a_decision_in_both_formats(history):
    both = [history.cli("audit", "export", *options) for options in ([], ["--format", "csv"])]
    lines, table = (each.out for each in await asyncio.gather(*both))
    records = records_in(lines)
    rows = list(csv.DictReader(io.StringIO(table.removeprefix("\ufeff"), newline="")))
    assert len(records) == len(rows) == 11
    expected = {
        "workflow_id": "w1",
        "packet_id": "p1",
        "checkpoint_trigger_reason": "policy:default",
        "operator_id": ANA,
        "operator_role": "approver",
        "decision": "reject",
        "rationale": 'Zu früh,\n"später"',
        "timestamp": "2027-01-15T08:00:00.000000Z",
        "surface": "slack",
        "request_id": history.sql("SELECT max(id) FROM requests")[0][0],
        "digest": history.sql("SELECT digest FROM contents ORDER BY request_id DESC")[0][0],
    }
    for last in (records[-1], rows[-1]):
        assert {name: last[name] for name in expected} == expected
    assert rows[5]["rationale"] == "'" + records[5]["rationale"]


@pytest.mark.parametrize(
    ("typed", "cell"),
    [
        *(
            (text, "'" + text)
            for text in ("=1+1", "+x", "-x", "@SUM(A1)", "\tx", "  =1", "007", "1/2", "TRUE")
        ),
        ("fine;=1+1", "fine;'=1+1"),
        ("wait - a day\n- then go", "wait - a day\n- then go"),
    ],
)
def test_peoples_text_stays_text_in_a_spreadsheet(typed, cell):
    out = io.StringIO(newline="")
    write_csv([{"rationale": typed}], out)
    out.seek(0)
    assert next(csv.DictReader(out))["rationale"] == cell


@pytest.mark.only_on("postgresql")
async def test_sealing_does_not_read_the_records_that_are_already_sealed(world):
    world.sql(
        "INSERT INTO events (chain, seq, at, type, payload_hash, hash, seal) "
        "SELECT 'lone_' || n, 1, 0, 'x', '', '', CASE WHEN n <= 18000 THEN n / 100 END "
        "FROM generate_series(1, 20000) AS n"
    )
    world.sql("ANALYZE events")
    with world.database.session(writes=False) as session:
        assert audit_log.has_unsealed(session)
        ((rows_read,),) = session.connection.execute(
            "SELECT seq_tup_read + idx_tup_fetch FROM pg_stat_xact_user_tables WHERE relname = 'events'"
        )
    world.sql("DELETE FROM events WHERE type = 'x'")
    assert rows_read < 100

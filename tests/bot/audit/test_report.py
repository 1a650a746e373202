import asyncio
import csv
import io
import json
from datetime import datetime

import pytest

from bot.audit.report_query import query_of
from bot.cli.reload_servers import reload_servers
from engine.errors import Refusal
from storage.report import indexing, search, text_index
from storage.report.building import MAX_WORDS
from storage.report.verification import report_problems
from storage.retention import redact
from tests.bot.web.visitor import signed_in
from tests.support.world import ANA, BEN, CAL, ESCALATE, LEE, MAX, START

DAY = 86400
AUDITED = {"auditors": [CAL]}
TOKEN = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"


async def report(visitor, **query):
    address = "/audit.jsonl?" + "&".join(f"{name}={value}" for name, value in query.items())
    assert await visitor.go(address) == 200
    return [json.loads(line) for line in visitor.text.splitlines()]


async def titles(visitor, **query):
    return [row["title"] for row in await report(visitor, **query)]


async def test_one_export_says_who_approved_why_and_under_which_version_of_the_policy(world):
    def config(**policy):
        production = {"channel": "#approvals", "approvers": [ANA, BEN], "quorum": 2, **policy}
        (world.folder / "hitl.yaml").write_text(json.dumps({"policies": {"default": production}, **AUDITED}))

    await world.start(quorum=2, config=AUDITED, settings={"hitl_config": world.folder / "hitl.yaml"})
    first = world.server.services.config.current.version
    id, _ = await world.ask("=Deploy", tool="deploy", args={"to": "eu", "password": "hunter22"}, reason="007")
    await world.as_person(ANA).decide(id, "approve", "tests pass")
    config(valid_for="2h")
    await asyncio.to_thread(reload_servers, world.database, 20)
    second = world.server.services.config.current.version
    await world.as_person(BEN).decide(id, "approve", "agreed")
    await world.client.claim(id)
    await world.client.result(id, "deployed")
    rejected, _ = await world.ask("Drop")
    await world.as_person(ANA).decide(rejected, "approve")
    await world.as_person(BEN).decide(rejected, "reject", "no")

    done = await world.cli(
        "audit", "report", "--status", "approved", "--since", "2027-Q1", "--until", "2027-Q1"
    )
    (row,) = csv.DictReader(io.StringIO(done.out))
    expected = {
        "request_id": id,
        "title": "'=Deploy",
        "reason": "'007",
        "args": '{"to": "eu", "password": "[masked]"}',
        "decided_by": "Ana <ana@example.com>; Ben <ben@example.com>",
        "rationale": "Ana: tests pass\nBen: agreed",
        "source": "person",
        "approval": "spent",
        "result_text": "deployed",
    }
    assert {name: row[name] for name in expected} == expected
    assert [row[name].lstrip("'") for name in ("policy_version_asked", "policy_version")] == [first, second]

    cal = await signed_in(world, CAL)
    (other,) = await report(cal, status="rejected")
    assert ([each["name"] for each in other["decided_by"]], len(other["answers"])) == (["Ben"], 2)
    await cal.go("/audit?text=deploy")
    assert f"/audit/config/{second}?compare={first}" in cal.text and "tests pass" in cal.words
    await cal.go(f"/audit/config/{second}?compare={first}")
    assert "- valid_for: 3600 + valid_for: 7200" in cal.words
    assert "+    valid_for: 7200" in (await world.cli("policy", "diff")).out


async def test_people_keep_the_names_that_they_had_and_a_failed_look_up_is_made_up_for(world):
    await world.start(config=AUDITED)
    cal, ana = await signed_in(world, CAL), world.as_person(ANA)

    async def decided_by():
        return [tuple(row["decided_by"][0].values())[1:] for row in await report(cal)]

    await ana.decide((await world.ask("One"))[0], "approve")
    assert await decided_by() == [("Ana", "ana@example.com", None)]
    world.tick_unnoticed(60)
    user = world.slack.active_user(ANA)
    user.name, user.email = "Ana Müller", "mueller@example.com"
    await ana.decide((await world.ask("Two"))[0], "approve")
    assert (await decided_by())[1] == ("Ana Müller", "mueller@example.com", None)

    world.slack.fail("users.info", "service_unavailable", times=100)
    await world.as_person(BEN).decide((await world.ask("Three"))[0], "reject", "no")
    assert (await decided_by())[2] == (None, None, None)
    world.slack.heal()
    world.slack.deactivate(ANA)
    world.tick_unnoticed(3600)
    await world.server.directory.refresh()
    assert (await decided_by())[::2] == [
        ("Ana", "ana@example.com", None),
        ("Ben", "ben@example.com", "2027-01-15T09:01:00.000000Z"),
    ]
    for typed in ("ana@example.com", "MUELLER@example.com", "müll", "ana muller", ANA):
        assert await titles(cal, person=typed) == await titles(cal, text=typed) == ["One", "Two"], typed
    assert await titles(cal, text="ben three") == ["Three"]


async def test_a_stand_in_is_named_with_the_person_for_whom_they_decided(world):
    await world.start(approvers=[ANA], delegates=[CAL])
    await world.command(ANA, f"away 3d <@{CAL}>")
    await world.as_person(CAL).decide((await world.ask())[0], "approve")
    cal = await signed_in(world, CAL)
    await cal.go("/audit.csv?person=ana")
    (row,) = csv.DictReader(io.StringIO(cal.text))
    assert row["decided_by"] == "Cal <cal@example.com> for Ana <ana@example.com>"
    assert (await report(cal))[0]["decided_by"][0]["on_behalf_of"]["name"] == "Ana"
    kept = redact.payload("decided", {"on_behalf_of": ANA, "rationale": "fine"})
    assert (kept["on_behalf_of"], kept["rationale"]) == (ANA, None)


async def test_an_approval_belongs_to_the_day_on_which_it_was_given(world):
    await world.start(timeout={"after": "3d", "action": "pause"})
    (first, _), _ = await world.ask("Decided"), await world.ask("Open")
    await world.server.services.report_indexer.catch_up()
    world.tick_unnoticed(DAY)
    await world.as_person(ANA).decide(first, "approve")
    ana = await signed_in(world, ANA)
    assert await titles(ana, to="2027-01-15") == ["Open"]
    assert await titles(ana, **{"from": "2027-01-16"}) == ["Decided"]


async def test_the_csv_of_records_names_the_action_and_the_person(world):
    await world.start()
    id, _ = await world.ask("=Refund", tool="refund", args={"amount": 80, "password": "hunter22"})
    await world.as_person(ANA).decide(id, "approve")
    await world.server.services.report_indexer.catch_up()
    rows = csv.DictReader(io.StringIO((await world.cli("audit", "export", "--format", "csv")).out))
    (row,) = (each for each in rows if each["type"] == "decided")
    assert [row[name] for name in ("title", "tool", "args", "operator_name", "operator_email")] == [
        "'=Refund",
        "refund",
        '{"amount": 80, "password": "[masked]"}',
        "Ana",
        "ana@example.com",
    ]


async def test_a_doctored_report_does_not_verify_even_once_it_is_rebuilt(world):
    await world.start(quorum=2)
    id, _ = await world.ask("Deploy")
    await world.as_person(ANA).decide(id, "approve", "tests pass")
    await world.as_person(BEN).decide(id, "approve")
    await world.server.services.audit.seal()
    await world.stop()

    def problems_after(statement):
        with world.database.session(writes=True) as session:
            indexing.forget_all(session)
        indexing.catch_up(world.database.connect)
        world.sql(statement)
        with world.database.session() as session:
            return " ".join(report_problems(session))

    assert problems_after("SELECT 1") == ""
    for statement in (
        "UPDATE report_rows SET entry = replace(entry, 'Deploy', 'Lunch')",
        "UPDATE report_rows SET terms = '0wlunch'",
        "UPDATE report_rows SET dated_at = 1",
        "UPDATE report_rows SET chain_length = 1",
        "UPDATE report_rows SET request_id = 'req_forged'",
        "DELETE FROM report_rows",
    ):
        assert "--rebuild" in problems_after(statement), statement
    for true, false in ((ANA, CAL), (BEN, CAL), ("tests pass", "no idea"), ('"default"', '"staging"')):
        edit = "UPDATE requests SET state = replace(state, '{}', '{}')"
        world.sql(edit.format(true, false))
        assert "has been edited" in problems_after("SELECT 1"), true
        world.sql(edit.format(false, true))
    done = await world.cli("audit", "verify", "--report")
    assert (done.code, id in done.out) == (1, True)


FOUND_BY = {
    "Überweisung": ["überweisung", "U\u0308BERWEISUNG", "uberw"],
    "Straße": ["STRASSE", "straße"],
    "ΟΔΥΣΣΕΥΣ": ["οδυσσευς", "οδυσσεύσ", "ΟΔΥΣ"],
    "İSTANBUL ılık": ["istanbul", "ILIK", "İstanbul"],
    "Платёж": ["ПЛАТЁЖ", "платеж"],
    "删除生产数据库v2": ["数据库", "生产", "库", "v2"],
    "भुगतान करें": ["भुगतान"],
    "mail zoe@shop.io": ["zoe@shop.io", "zoe"],
    "rm /var/lib/pg_data": ["/var/lib", "pg_data", "data"],
    "dropTable 4217": ["droptable", "table", "4217"],
    "42 NOT near OR": [
        "42",
        "NOT near OR",
        '"near',
        "near*",
        "-near",
        "near:*",
        "(near) & !'",
        "near\\",
        "\0near",
    ],
}


async def test_words_are_found_in_any_script_and_are_never_query_syntax(world):
    await world.start()
    for title in FOUND_BY:
        await world.client.create(title)
    await world.server.services.report_indexer.catch_up()

    def found(text):
        with world.database.session() as session:
            return [each.title for each in search.entries(session, query_of(START, text=text))]

    for title, searches in FOUND_BY.items():
        assert {text: found(text) for text in searches} == {text: [title] for text in searches}
    assert found("生数") == found("weisung") == found("überweisung straße") == found("x" * 200) == []


async def test_long_details_do_not_push_the_parts_of_a_tools_name_out_of_the_index(world):
    await world.start()
    details = " ".join(f"row{number}" for number in range(MAX_WORDS))
    await world.client.create("Tidy", tool="deleteUser", details=details)
    assert await titles(await signed_in(world, ANA), text="user") == ["Tidy"]


async def test_a_masked_value_is_neither_stored_in_the_report_nor_found(world):
    hook = {"webhook": "http://127.0.0.1:9/hunter22", "secret_env": "HOOK", "events": ["stuck"]}
    when = f"args.key == '{TOKEN}' || args['password'] != 'hunter22' || args.to == 'lisbon'"
    rule = {"name": "r", "tool": "x", "when": when, "then": "deny"}
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HOOK", "whsec_" + "QUJD" * 8)
        await world.start(notify=[hook], rules=[rule], replies="comment")
    sent = {
        "details": f"kiwi {TOKEN}",
        "args": {"db_password": "hunter22", "note": "a"},
        "editable": ["note"],
    }
    id, card = await world.ask(f"Use {TOKEN}", reason=TOKEN, **sent)
    await world.reply(BEN, card, f"mind {TOKEN}")
    await world.as_person(BEN).edit(id, {"note": f"plum {TOKEN}"})
    await world.as_person(ANA).decide(id, "reject", f"leaked {TOKEN}")
    ana = await signed_in(world, ANA)
    (row,) = await report(ana, text="kiwi plum leaked")
    assert (row["original_args"]["note"], row["edited_by"][0]["name"]) == ("a", "Ben")
    for secret in ("hunter22", TOKEN[4:], "masked"):
        assert await report(ana, text=secret) == []
    stored = str(world.sql("SELECT * FROM report_rows") + world.sql("SELECT * FROM config_versions")).lower()
    assert "hunter22" not in stored and TOKEN[4:].lower() not in stored and "secret_env: hook" in stored
    assert "lisbon" in stored


async def test_each_person_finds_only_what_they_may_see(world):
    other = {"other": {"channel": "#approvals", "approvers": [BEN]}}
    await world.start(approvers=[ANA], escalate=ESCALATE, policies=other, config=AUDITED)
    await world.ask("Escalated")
    await world.advance(1800)
    await world.ask("Plain")
    both = world.client_for(world.make_token("both", policies=("default", "other")))
    await both.create("For Max", policy="other", requested_by=MAX)
    sees = {ANA: ["Escalated", "Plain"], LEE: ["Escalated"], MAX: ["For Max"], BEN: ["For Max"]}
    for person, expected in sees.items():
        assert await titles(await signed_in(world, person)) == expected, person
    limited = await signed_in(world, CAL, policies=("other",))
    assert (await titles(limited), await titles(limited, policy="default")) == (["For Max"], [])
    version = world.server.services.config.current.version
    await limited.go(f"/audit/config/{version}")
    assert BEN in limited.words and ANA not in limited.words
    assert await (await signed_in(world, MAX)).go(f"/audit/config/{version}") == 403


async def test_pages_and_periods_span_blocks_and_a_rebuilt_report_is_the_same(world, monkeypatch):
    for module in (text_index, search):
        monkeypatch.setattr(module, "BLOCK_SIZE", 4)
    monkeypatch.setattr(indexing, "_RECORDS_PER_ROUND", 3)
    await world.start(rules=[{"name": "all", "tool": "*", "then": "allow"}])
    for day in range(14):
        await world.client.create(f"{'odd' if day % 2 else 'even'} {day}", tool="t")
        await world.server.services.audit.seal()
        world.tick_unnoticed(DAY)
    await world.stop()

    def days(limit, newest_first, **given):
        with world.database.session() as session:
            query, found = query_of(world.now, **given), []
            numbers = search.all_numbers(session)[:: -1 if newest_first else 1]
            while numbers:
                entries, numbers = search.step(session, query, numbers, limit)
                found += [int(each.title.split()[1]) for each in entries]
            return found

    for _ in range(2):
        assert indexing.catch_up(world.database.connect)
        assert days(2, True, text="odd", since="2027-01-17", until="2027-01-24") == [9, 7, 5, 3]
        assert days(3, False, since="3d", sources=["rule:all"]) == [11, 12, 13]
        assert days(5, True, text="even 2", tool="t") == [2]
        assert days(1, False) == list(range(14))
        with world.database.session(writes=True) as session:
            indexing.forget_all(session)


@pytest.mark.parametrize(
    ("typed", "start", "end"),
    [
        ("2026", "2026-01-01", "2027-01-01"),
        ("2026-Q4", "2026-10-01", "2027-01-01"),
        ("2026-02", "2026-02-01", "2026-03-01"),
        ("2026-02-28", "2026-02-28", "2026-03-01"),
        ("2026-02-28T12:00+02:00", "2026-02-28T10:00", "2026-02-28T10:00"),
        ("400d", "2025-12-11T08:00", "2025-12-11T08:00"),
        ("1h30m", "2027-01-15T06:30", "2027-01-15T06:30"),
    ],
)
def test_since_is_the_start_of_a_time_and_until_its_end(typed, start, end):
    found = [query_of(START, since=typed).since, query_of(START, until=typed).until]
    assert found == [
        datetime.fromisoformat(f"{each}{'' if 'T' in each else 'T00'}Z").timestamp() for each in (start, end)
    ]


@pytest.mark.parametrize(
    "given",
    [
        *({"since": typed} for typed in ("soon", "90", "2026-13", "2026-00", "2026-02-30", "1/2/2026")),
        {"since": "2027", "until": "2026"},
        {"text": "*?"},
        {"statuses": ["aproved"]},
    ],
)
def test_a_search_that_cannot_be_meant_is_refused(given):
    with pytest.raises(Refusal, match=r"^(since|until|text|status): "):
        query_of(START, **given)

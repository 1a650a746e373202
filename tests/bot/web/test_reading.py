import csv
import io
import json
import re

import pytest

from bot.web.pages import audit, charts
from engine.hours.calendar import DAY
from storage.audit import search
from storage.queries import open_requests
from storage.retention.redact import TITLE
from tests.bot.web.visitor import signed_in
from tests.support.tasks import raw_task
from tests.support.world import ANA, BEN, CAL, ESCALATE, LEE, MAX

OTHER = {"other": {"channel": "#approvals", "approvers": [MAX]}}


@pytest.fixture(autouse=True)
def a_caller_of_both_policies(world):
    world.token = world.make_token("both", policies=("default", "other"))


def bars(visitor, heading):
    table = visitor.text.partition(f'aria-label="{heading}"')[2].partition("</table>")[0]
    rows = re.findall(r'"row">([^<]+)</th>.*?<td>(\d+)</td>', table, re.DOTALL)
    return {label: int(count) for label, count in rows if count != "0"}


async def test_a_list_holds_what_waits_for_each_person_by_deadline(world, monkeypatch):
    monkeypatch.setattr(open_requests, "_FEW", 3)
    monkeypatch.setattr("bot.web.pages.lists._OPEN_PER_PAGE", 2)
    await world.start(quorum=2, approvers=[ANA, BEN, CAL], policies=OTHER)
    asked = [
        {"requested_by": ANA},
        {"policy": "other"},
        {},
        {"kind": "question", "requested_by": ANA},
        {},
        {},
    ]
    own, others, voted, question, later, sooner = [
        (await world.client.create(f"No. {number}", timeout=900 - number, **fields)).id
        for number, fields in enumerate(asked)
    ]
    await world.as_person(ANA).decide(voted, "approve")
    ana, ben, max = [await signed_in(world, person) for person in (ANA, BEN, MAX)]

    async def listed(visitor, query):
        await visitor.go(query)
        return visitor.listed, int(re.search(r"Requests (\d+)", visitor.words)[1])

    assert await listed(ana, "") == ([sooner, later], 3)
    assert await listed(ana, "?page=9") == await listed(ana, "?page=2") == ([question], 3)
    assert await listed(ana, "?kind=question") == ([question], 1)
    assert await listed(ana, "?view=open&page=3") == ([own], 5)
    assert await listed(ben, "?page=2") == ([question, voted], 5)
    assert await listed(max, "?view=open") == ([others], 1)


async def test_a_lead_is_told_when_their_history_does_not_reach_back(world, monkeypatch):
    monkeypatch.setattr("bot.services.requests.inbox.MAX_HISTORY", 1)
    await world.start(escalate=ESCALATE)
    await world.client.cancel((await world.ask())[0])
    lee = await signed_in(world, LEE)
    await lee.go("?view=history")
    assert "Older ones are in the audit report" in lee.words


async def test_the_charts_count_what_happened_and_say_when_they_are_partial_or_kept(world, monkeypatch):
    await world.start(escalate=ESCALATE, timeout={"after": "2h", "action": "approve"}, policies=OTHER)
    risky = {"kind": "checkpoint", "facts": {"confidence": 0.1}}
    quick, slow, late, _ = [
        (await world.ask(**fields))[0] for fields in ({}, risky, {}, {"facts": {"risk": "low"}})
    ]
    await world.client.cancel((await world.ask(policy="other"))[0])
    ben = world.as_person(BEN)
    for id, seconds, choice in ((quick, 30, "approve"), (slow, 270, "approve"), (late, 3300, "reject")):
        await world.advance(seconds)
        await ben.decide(id, choice, "Because")
    await world.advance(3600)
    ana = await signed_in(world, ANA)
    await ana.go("/charts?days=1")
    assert "ended 4 Median time to decision 5m Nine in ten within 1h Sent to a lead 2" in ana.words
    assert bars(ana, "Time to a person&#39;s decision") == {"Under 1m": 1, "5m to 15m": 1, "1h to 4h": 1}
    assert bars(ana, "Outcomes") == {"Approved": 2, "Rejected": 1, "Approved automatically": 1}
    reasons = {"The policy asks": 3, "No answer: sent to a lead": 2, "Confidence": 1}
    assert bars(ana, "Escalations by reason") == reasons
    assert re.findall(r'class="(\w+)" x="(\d+)', ana.text) == [
        ("approved", "25"),
        ("rejected", "26"),
        ("approved_automatically", "27"),
    ]
    assert "Counted at" not in ana.words and "These count" not in ana.words

    monkeypatch.setattr(charts, "MAX_COUNTED", 2)
    monkeypatch.setattr(charts, "MAX_COUNTED_AFRESH", 1)
    await ana.go("/charts")
    await world.client.cancel((await world.ask())[0])
    await ana.go("/charts")
    assert "These count the last 2 requests" in ana.words and "Counted at" in ana.words
    assert bars(ana, "Outcomes") == {"Rejected": 1, "Approved automatically": 1}
    max = await signed_in(world, MAX)
    await max.go("/charts")
    assert bars(max, "Outcomes") == {"Cancelled": 1}
    world.tick_unnoticed(charts.CACHE_SECONDS)
    await ana.go("/charts")
    assert bars(ana, "Outcomes") == {"Approved automatically": 1, "Cancelled": 1}


async def test_an_export_of_many_steps_holds_each_record_once_under_one_heading(world, monkeypatch):
    monkeypatch.setattr(audit, "_RECORDS_PER_WRITE", 2)
    monkeypatch.setattr("bot.web.pages.report._ENTRIES_PER_WRITE", 3)
    monkeypatch.setattr(search, "_IDS_PER_STEP", 5)
    await world.start(policies=OTHER)
    for policy in ["default", "other", "other", "other", "default"] * 2:
        await world.client.cancel((await world.client.create("=1+1", policy=policy)).id)
    await world.settle()
    ana = await signed_in(world, ANA)
    hers = "SELECT e.id FROM events e JOIN requests r ON r.id = chain WHERE policy = 'default' ORDER BY e.id"
    ids = [id for (id,) in world.sql(hers)]
    await ana.go("/audit/records.jsonl")
    assert [json.loads(line)["id"] for line in ana.text.splitlines()] == ids
    await ana.go("/audit.csv")
    assert [row["title"] for row in csv.DictReader(io.StringIO(ana.text))] == ["'=1+1"] * 4


async def test_what_retention_has_emptied_still_opens_and_says_who_decided(world):
    await world.start(config={"audit": {"keep_payloads": "30d"}})
    id, card = await world.ask("zebra", args={"name": "zebra"}, editable=["name"])
    await world.reply(BEN, card, "// zebra")
    await world.as_person(BEN).decide(id, "reject", "zebra")
    task, report = await raw_task(world, title="zebra")
    await report(error="zebra", cost=1, phase="zebra")
    await world.as_person(ANA).steer(task, "abort", "zebra")
    await report()
    await (await signed_in(world, ANA)).go(f"/requests/{id}")
    await world.settle()
    world.tick_unnoticed(31 * DAY)
    await world.server.audit_maintenance.do_what_is_due()
    await world.server.directory.refresh()
    ana = await signed_in(world, ANA)
    lists = ("/audit.csv", "/audit", "/audit/records", "?view=history", "/tasks?view=ended")
    for path in (*lists, f"/tasks/{task}", f"/requests/{id}?edit=1", f"/requests/{id}"):
        assert (await ana.go(path), "zebra" in ana.text, "None" in ana.words) == (200, False, False), path
    assert TITLE in ana.words and "Rejected by Ben" in ana.words and "no longer kept" in ana.words
    assert "What changed" not in ana.words
    await ana.go("?view=history")
    assert TITLE in ana.words

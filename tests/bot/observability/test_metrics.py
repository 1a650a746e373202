import re
import subprocess

import psycopg
import pytest
import yaml
from prometheus_client.parser import text_string_to_metric_families

from bot.api.metrics import is_private
from bot.config.settings import Settings
from tests.support.databases import POSTGRES, program
from tests.support.paths import ROOT
from tests.support.world import ANA, CHANNEL, ESCALATE

RULES = ROOT / "deploy/prometheus/alerts.yml"


class Scrape:
    def __init__(self, text):
        self.text = text
        self.families = list(text_string_to_metric_families(text))
        self.samples = [sample for family in self.families for sample in family.samples]

    def __call__(self, name, **labels):
        """The sum of the series that match, or None if none does."""
        found = [
            s.value for s in self.samples if s.name == f"hitl_{name}" and labels.items() <= s.labels.items()
        ]
        return sum(found) if found else None


async def scrape(world, url=None, **headers):
    async with world.session.get(f"{url or world.url}/metrics", headers=headers) as response:
        assert response.status == 200
        return Scrape(await response.text())


async def raise_by_iterations(world):
    _, task = await world.http("POST", "/v1/tasks", json={"title": "Fix", "limits": {"max_iterations": 2}})
    for _ in range(2):
        _, reply = await world.http("POST", f"/v1/tasks/{task['id']}/reports", json={})
    await world.settle()
    return world.card_of(reply["request"]["id"])


async def test_escalations_are_counted_once_each_with_their_reason_iteration_and_duration(world):
    await world.start(escalate=[*ESCALATE, {"after": "31m", "to": [ANA]}])
    card = await raise_by_iterations(world)
    own, _ = await world.ask(kind="deadlock", facts={"iteration": 7})
    assert (await scrape(world))("running_tasks", policy="default") == 1
    await world.advance(90)
    await world.click(ANA, card, "Cancel and replan")
    await world.advance(1810)
    await world.client.cancel(own)
    await scrape(world)
    value = await scrape(world)
    assert value("escalations_total") == 3
    for reason, iteration, seconds in [
        ("iterations", 2, 90),
        ("deadlock", 7, 1900),
        ("unanswered", None, 100),
    ]:
        assert value("escalations_total", reason=reason, task_type="default") == 1
        assert value("escalation_iteration_sum", reason=reason) == iteration
        assert value("escalation_duration_seconds_sum", reason=reason) == seconds
    assert value("resolution_duration_seconds_sum", action="cancel_and_replan", by="person") == 90
    assert value("resolutions_total", action="cancelled", by="system") == 1
    # The reminder, due at 15 minutes, was the first timer that waited.
    assert (value("timer_lateness_seconds_count"), value("timer_lateness_seconds_sum")) == (1, 1000)


async def test_no_label_comes_from_a_caller_and_their_option_cannot_pass_for_an_approval(world):
    await world.start()
    _, card = await world.ask("zebra", options=[{"id": "approve", "label": "Zebra"}, "Zebras"], key="zebra")
    await world.click(ANA, card, "Zebra")
    await world.ask(facts={"risk": "high", "zebra": 1}, workflow_id="zebra")
    for field in ("kind", "policy"):
        await world.http("POST", "/v1/requests", json={"title": "x", field: "zebra"})
    value = await scrape(world)
    assert "zebra" not in value.text.lower()
    assert [value("resolutions_total", action=each) for each in ("own_option", "approve")] == [1, 0]
    assert (value("triggers_total", trigger="risk"), value("requests_total")) == (1, 2)


async def test_gauges_come_from_the_database_and_counters_begin_again_with_the_server(world):
    await world.start(timeout={"after": "10m"})
    world.slack.fail("chat.postMessage", "ratelimited")
    await world.ask()
    assert (await scrape(world))("slack_throttled_total", method="chat.postMessage") == 1
    await world.advance(600)
    await world.restart()
    world.slack.fail("chat.postMessage", "service_unavailable", times=None)
    await world.ask(timeout=30)
    world.sql("INSERT INTO undelivered VALUES (900, 'req_x', 'webhook:billing', '{}', 9, 'HTTP 500', 1, 2)")
    world.tick_unnoticed(42)
    value = await scrape(world)
    assert [value("open_requests", status=each) for each in ("pending", "paused")] == [1, 1]
    assert (value("requests_total"), value("open_request_age_seconds")) == (1, 642)
    assert [value(f"outbox_{each}", lane="post") for each in ("depth", "failing", "age_seconds")] == [
        1,
        1,
        42,
    ]
    assert (value("undelivered", lane="webhook"), value("timer_overdue_seconds")) == (1, 12)
    assert (value("slack_connected"), value("database_up")) == (1, 1)
    assert CHANNEL not in value.text and "billing" not in value.text


@pytest.mark.only_on("postgresql")
async def test_another_replica_times_an_escalation_by_its_reason_and_says_when_the_database_is_away(world):
    world.expects_errors = True
    await world.start()
    await raise_by_iterations(world)
    (request,) = await world.client.pending()
    async with world.replica() as other:
        ana = {"Authorization": f"Bearer {world.make_token('ana', person=ANA)}"}
        path = f"{other.url}/v1/requests/{request.id}/decision"
        (await world.session.post(path, json={"choice": "skip"}, headers=ana)).raise_for_status()
        there, here = await scrape(world, other.url), await scrape(world)
        timed = [each("escalation_duration_seconds_count", reason="iterations") for each in (there, here)]
        assert timed == [1, None]
    name = world.database_url.rsplit("/", 1)[1]
    with psycopg.connect(POSTGRES, autocommit=True) as admin:
        admin.execute(f"ALTER DATABASE {name} ALLOW_CONNECTIONS false")
        admin.execute("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = %s", [name])
        await world.until_hearing(False)
        value = await scrape(world)
        admin.execute(f"ALTER DATABASE {name} ALLOW_CONNECTIONS true")
    assert (value("database_up"), value("slack_connected"), value("open_requests")) == (0, 0, None)
    assert value("escalations_total") == 1
    await world.until_hearing()
    assert (await scrape(world))("database_up") == 1


async def test_a_metrics_token_is_required_once_set_and_no_other_will_do(world):
    await world.start(settings={"hitl_metrics_token": "scrape-me"})
    for token in (world.token, "scrape-m", "scrapé"):
        assert (await world.http("GET", "/metrics", token))[0] == 401
    assert (await world.session.get(f"{world.url}/metrics")).status == 401
    assert (await scrape(world, Authorization="Bearer scrape-me"))("database_up") == 1


async def test_a_new_server_serves_all_that_the_rules_name_and_the_docs_list_all_that_it_serves(world):
    await world.start()
    value = await scrape(world)
    assert value("resolution_duration_seconds_count", by="person") == 0  # Or `rate` would miss the first.
    for rule in yaml.safe_load(RULES.read_text())["groups"][0]["rules"]:
        assert rule["alert"] in RULES.with_suffix(".test.yml").read_text()
        for name, selector in re.findall(r"\bhitl_(\w+)(\{.*?\})?", rule["expr"]):
            assert value(name, **dict(re.findall(r'(\w+)="(.*?)"', selector))) is not None, name
            grouped = {
                word for words in re.findall(r"by \((.*?)\)", rule["expr"]) for word in words.split(", ")
            }
            labels = next(each.labels for each in value.samples if each.name == f"hitl_{name}")
            assert grouped - {"job"} <= labels.keys()
    documented = set(
        re.findall(r"`(hitl_\w+?)(?:_total)?`", (ROOT / "docs/reference/monitoring.md").read_text())
    )
    assert documented == {family.name for family in value.families if family.name.startswith("hitl_")}


async def test_promtool_accepts_the_rules_their_tests_and_a_scrape(world):
    promtool = program("promtool")
    await world.start()
    await world.client.cancel((await world.ask(kind="stuck", facts={"iteration": 3}))[0])
    served = (await scrape(world)).text
    for args in (
        ["check", "rules", RULES],
        ["test", "rules", RULES.with_suffix(".test.yml")],
        ["check", "metrics"],
    ):
        done = subprocess.run([promtool, *args], input=served, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr


async def test_behind_a_public_url_metrics_are_closed_until_a_token_is_set(world):
    await world.start(settings={"hitl_public_url": "https://hitl.example.com"})
    for headers in ({}, {"Authorization": "Bearer "}, {"Authorization": f"Bearer {world.token}"}):
        async with world.session.get(f"{world.url}/metrics", headers=headers) as response:
            assert (response.status, "set HITL_METRICS_TOKEN" in await response.text()) == (401, True)


def test_only_a_loopback_address_counts_as_private():
    hosts = ["127.0.0.1", "::1", "localhost", "0.0.0.0", "::", "10.0.0.5", "hitl.internal", "127.example.com"]
    private = [host for host in hosts if is_private(Settings.model_construct(hitl_host=host))]
    assert private == ["127.0.0.1", "::1", "localhost"]

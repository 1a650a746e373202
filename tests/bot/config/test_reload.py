import asyncio
import json
import signal
import threading

import pytest

from bot.cli.reload_servers import reload_servers
from bot.workers import config_reloader
from engine.config.root import Config
from tests.support.processes import CONFIG
from tests.support.world import ANA, BEN, CAL

NO_PAYOUTS = [{"name": "no-payouts", "tool": "payout", "then": "deny"}]


@pytest.fixture(autouse=True)
def look_often(monkeypatch):
    monkeypatch.setattr("bot.server.POLL_SECONDS", 0.02)


def config_with(name="default", **policy):
    return {"policies": {name: {"channel": "#approvals", "approvers": [ANA, BEN], **policy}}}


def write(world, file="hitl.yaml", **policy):
    (world.folder / file).write_text(json.dumps(config_with(**policy), indent=1))


def reading(world, file="hitl.yaml"):
    return {"settings": {"hitl_config": world.folder / file}}


async def reload(world, timeout=20):
    return await asyncio.to_thread(reload_servers, world.database, timeout)


async def change(world, **policy):
    write(world, **policy)
    report = await reload(world)
    assert report.problems == []
    return report


def version(server):
    return server.services.config.current.version


def changes(world):
    rows = world.sql("SELECT payload FROM events WHERE type = 'config_changed' ORDER BY id")
    records = [json.loads(payload) for (payload,) in rows]
    return [(each["previous_version"], each["config_version"], each["surface"]) for each in records]


async def test_new_rules_and_people_hold_when_the_command_returns_and_the_change_is_audited(world):
    await world.start(**reading(world))
    old, (id, card) = version(world.server), await world.ask()
    report = await change(world, approvers=["cal@example.com", "typo@example.com"], rules=NO_PAYOUTS)
    assert world.server.directory.roster("default").approvers == {CAL}
    assert "typo@example.com" in report.warnings[0]
    assert (await world.client.create("Pay?", tool="payout")).status == "rejected"
    await world.click(ANA, card, "Approve")
    assert await world.status(id) == "pending"
    await world.click(CAL, world.card_of(id), "Approve")
    assert await world.status(id) == "approved"
    assert "as before" in (await reload(world)).results[0]
    assert changes(world) == [(old, version(world.server), "cli")]


async def test_a_start_with_another_config_is_audited_too(world):
    await world.start()
    old = version(world.server)
    await world.restart()
    await world.restart(quorum=2)
    assert changes(world) == [(old, version(world.server), "system")]


async def test_a_stricter_quorum_is_shown_and_outlasts_a_later_reload(world):
    await world.start(**reading(world))
    id, _ = await world.ask()
    await change(world, quorum=2)
    await world.settle()
    assert "of 2" in world.card_of(id).visible_text
    await change(world)
    await world.click(ANA, world.card_of(id), "Approve")
    assert await world.status(id) == "pending"


async def test_a_change_to_the_rules_alone_redraws_no_card(world):
    await world.start(**reading(world))
    await world.ask()
    await change(world, rules=NO_PAYOUTS)
    await world.settle()
    assert world.calls("chat.update") == []


async def test_nobody_can_approve_under_a_removed_policy_until_it_is_back(world):
    await world.start(**reading(world))
    id, card = await world.ask()
    await change(world, name="other")
    await world.click(ANA, card, "Approve")
    assert await world.status(id) == "pending"
    await change(world)
    await world.click(ANA, world.card_of(id), "Approve")
    assert await world.status(id) == "approved"


@pytest.mark.parametrize(
    ("policy", "words"),
    [
        ({"quorum": 0}, "hitl.yaml, line 9: policies.default.quorum"),
        ({"notify": {"webhook": "http://127.0.0.1:1/", "secret_env": "UNSET_SECRET"}}, "UNSET_SECRET"),
        ({"notify": {"email": "ops@example.com"}}, "HITL_SMTP_HOST"),
    ],
)
async def test_a_bad_config_changes_nothing(world, policy, words):
    await world.start(**reading(world))
    old = version(world.server)
    write(world, **policy)
    assert words in (await reload(world)).problems[0]
    assert (version(world.server), changes(world)) == (old, [])


async def test_with_no_server_it_says_so(world):
    await world.start()
    await world.stop()
    assert "no server is running" in (await reload(world)).problems[0]


async def test_a_server_that_answers_too_late_does_not_take_the_config_later(world, monkeypatch):
    await world.start(**reading(world))
    old, may_read, refused = version(world.server), threading.Event(), asyncio.Event()
    new = Config.model_validate(config_with(quorum=2))
    monkeypatch.setattr("bot.server.load_config", lambda _: may_read.wait(20) and new)
    monkeypatch.setattr(config_reloader.log, "warning", lambda *_: refused.set())
    report = await reload(world, timeout=0.1)
    assert (await world.client.create("Still served?")).status == "pending"
    may_read.set()
    await asyncio.wait_for(refused.wait(), 20)
    assert "did not answer in time" in report.problems[0]
    assert (version(world.server), changes(world)) == (old, [])


async def test_no_call_or_click_fails_while_two_people_keep_reloading(world):
    await world.start(**reading(world), config={"token_limits": {"calls_per_second": 100_000}})

    async def reload_again_and_again():
        for approvers in ([ANA, CAL], [ANA], [BEN, ANA]):
            write(world, approvers=approvers)
            reports = await asyncio.gather(reload(world), reload(world))
            assert [each.problems for each in reports] == [[], []]

    async def ask_and_approve():
        while not reloading.done():
            request = await world.client.create("Deploy?")
            path = f"/v1/requests/{request.id}/decision"
            status, answer = await world.http(
                "POST", path, ana_token, json={"choice": "approve", "digest": request.request["digest"]}
            )
            assert (status, answer["status"]) == (200, "approved")

    ana_token = world.make_token("ana", person=ANA)
    reloading = asyncio.create_task(reload_again_and_again())
    await asyncio.gather(reloading, ask_and_approve(), ask_and_approve())
    assert len(changes(world)) == 3


async def test_a_call_that_a_reload_overtakes_is_judged_wholly_by_the_new_config(world, monkeypatch):
    await world.start(cost_threshold=100)
    services = world.server.services

    async def reload_meanwhile(person):
        services.config.replace(Config.model_validate(config_with(cost_threshold=1)))
        return person

    monkeypatch.setattr(services.people, "identify", reload_meanwhile)
    body = {"title": "Spend?", "facts": {"cost": 50}, "requested_by": CAL}
    _, answer = await world.http("POST", "/v1/checks", json=body)
    assert "pending" in str(answer)


@pytest.mark.only_on("postgresql")
async def test_replicas_change_together_or_not_at_all(world):
    await world.start(**reading(world))
    async with world.replica(**reading(world, "other.yaml")) as other:
        old = version(other)
        write(world, quorum=2)
        for quorum, words in ((0, f"on replica {other.services.store.replica}"), (1, "different configs")):
            write(world, "other.yaml", quorum=quorum)
            assert words in "\n".join((await reload(world)).problems)
            assert (version(world.server), version(other), changes(world)) == (old, old, [])
        write(world, "other.yaml", quorum=2)
        assert len((await change(world, quorum=2)).results) == 2
        assert changes(world) == [(old, version(world.server), "cli")] == [(old, version(other), "cli")]


@pytest.mark.only_on("postgresql")
async def test_a_replica_that_was_cut_off_during_a_reload_catches_up(world, monkeypatch):
    await world.start(**reading(world))
    async with world.replica(**reading(world)) as other:
        monkeypatch.setattr(
            world.database.backend, "servers", lambda _: {world.server.services.store.replica}
        )
        await change(world, quorum=2)
        await world.slack.until(lambda: version(other) == version(world.server), 20)


@pytest.mark.only_on("postgresql")
async def test_a_replica_that_missed_a_reload_allows_nothing_by_its_old_rules(world, monkeypatch):
    world.expects_errors = True
    rules = [{"name": "all", "tool": "*", "then": "allow"}]
    write(world, "other.yaml", rules=rules)
    await world.start(rules=rules, **reading(world))
    async with world.replica(rules=rules, **reading(world, "other.yaml")) as other:

        async def statuses():
            headers = {"Authorization": f"Bearer {world.token}"}
            body = {"title": "Pay?", "tool": "pay"}
            async with (
                world.session.post(other.url + "/v1/requests", json=body, headers=headers) as asked,
                world.session.get(other.url + "/readyz") as ready,
            ):
                return asked.status, "missed a change" in await ready.text()

        with monkeypatch.context() as cut_off:
            only_the_first = {world.server.services.store.replica}
            cut_off.setattr(world.database.backend, "servers", lambda _: only_the_first)
            await change(world)
        await world.slack.until(other.services.config.problem, 20)
        assert await statuses() == (503, True)
        write(world, "other.yaml")
        await change(world)
        assert await statuses() == (201, False)


@pytest.mark.end_to_end
async def test_a_real_server_reloads_on_sighup_and_the_command_refuses_a_bad_file(world, host):
    host.configure()
    server = await host.serve(**host.slack_settings)
    host.configure(CONFIG + "    self_approval: true\n")
    server.send_signal(signal.SIGHUP)
    await world.slack.until(lambda: changes(world), 20)
    host.configure(CONFIG + "    quorom: 2\n")
    refused = await host.run("reload")
    assert (refused.code, changes(world)[0][2]) == (1, "signal")
    assert "hitl.yaml, line 5" in refused.err

"""`hitl serve` as a process, set up the way people set it up."""

import asyncio
import re
import signal
import stat

import pytest
import yaml

import hitl
from tests.support.processes import CONFIG
from tests.support.world import ANA, BEN, CHANNEL, finish


@pytest.mark.end_to_end
@pytest.mark.parametrize("end", [signal.SIGKILL, signal.SIGTERM], ids=["SIGKILL", "SIGTERM"])
async def test_a_wait_outlives_the_server_and_the_old_card_still_works(world, host, end):
    host.configure()
    server = await host.serve(**host.slack_settings)
    with hitl.Client(host.url, world.token) as client:
        asking = asyncio.create_task(asyncio.to_thread(client.ask, "Deploy?", timeout=60))
        (card,) = await world.slack.until(world.cards)
        server.send_signal(end)
        stopped = await finish(server)
        assert stopped.code == (0 if end == signal.SIGTERM else -end)
        assert all('"level": "info"' in line for line in stopped.err.splitlines())
        await host.serve(**host.slack_settings)
        assert (await world.slack.click(ANA, card, "Approve")).ok
        assert (await asking).by == ANA
    await world.slack.until(lambda: not card.buttons)
    assert len(world.slack.messages(CHANNEL)) == 1


@pytest.mark.end_to_end
async def test_a_kill_between_posting_and_recording_leaves_one_card(world, host):
    host.configure()
    server = await host.serve(**host.slack_settings)
    world.slack.latency = 5
    async with hitl.AsyncClient(host.url, world.token) as client:
        request = await client.create("Deploy?")
        (card,) = await world.slack.until(world.cards)
        server.kill()
        await server.wait()
        world.slack.latency = 0
        await host.serve(**host.slack_settings)
        await client.cancel(request.id)
    await world.slack.until(lambda: not card.buttons)
    assert len(world.slack.messages(CHANNEL)) == 1


@pytest.mark.end_to_end
@pytest.mark.parametrize(
    ("settings", "config", "words"),
    [
        ({"SLACK_BOT_TOKEN": ""}, CONFIG, "SLACK_BOT_TOKEN is not set"),
        ({"SLACK_APP_TOKEN": ""}, CONFIG, "SLACK_SIGNING_SECRET"),
        ({"SLACK_BOT_TOKEN": "xoxb-wrong"}, CONFIG, "Slack refused SLACK_BOT_TOKEN"),
        ({"SLACK_APP_TOKEN": "xapp-wrong"}, CONFIG, "Slack refused SLACK_APP_TOKEN"),
        ({"HITL_DATABASE_URL": "sqlite:///no/such/folder/hitl.db"}, CONFIG, "check HITL_DATABASE_URL"),
        ({}, CONFIG.replace(ANA, ""), "approvers: names nobody"),
    ],
)
async def test_a_wrong_setting_stops_the_server_with_one_line(host, settings, config, words):
    host.configure(config)
    stopped = await host.run("serve", **host.slack_settings | settings)
    assert stopped.code == 2
    assert len(stopped.err.splitlines()) == 1
    assert words in stopped.err


@pytest.mark.end_to_end
async def test_a_second_server_on_the_port_stops_before_it_opens_a_socket(world, host):
    host.configure()
    await host.serve(**host.slack_settings)
    stopped = await host.run("serve", **host.slack_settings, HITL_DATABASE_URL="sqlite:///another.db")
    assert (stopped.code, "HITL_PORT" in stopped.err) == (2, True)
    assert len(world.calls("apps.connections.open")) == 1


@pytest.mark.end_to_end
@pytest.mark.only_on("sqlite")
async def test_a_second_server_on_one_sqlite_file_refuses_to_start_by_any_path(world, host):
    host.configure()
    await world.start()
    (world.folder / "link.db").symlink_to(world.folder / "hitl.db")
    stopped = await host.run("serve", **host.slack_settings, HITL_DATABASE_URL="sqlite:///link.db")
    assert (stopped.code, "another hitl server" in stopped.err) == (2, True)
    assert len(world.calls("apps.connections.open")) == 1


@pytest.mark.end_to_end
async def test_init_doctor_serve_and_ask_lead_to_a_first_approval(world, host):
    (world.folder / ".env").write_text("OTHER_APP=kept\n")
    typed = [
        world.slack.bot_token,
        f" {world.slack.app_token} ",
        "",
        f"Ana@Example.com, {BEN}",
        "lee@example.com",
    ]
    done = await host.run("init", stdin="\n".join(typed) + "\n")
    assert done.code == 0
    assert "https://api.slack.com/apps?new_app=1&manifest_json=" in done.err
    assert "agent's reach" in done.err
    assert stat.S_IMODE((world.folder / ".env").stat().st_mode) == 0o600
    assert "OTHER_APP=kept" in (world.folder / ".env").read_text()
    checked = await host.run("doctor")
    assert (checked.code, re.findall("^[!✗].*", checked.out, re.M)) == (0, [])
    assert (await host.run("init")).code == 2

    await host.serve()
    asking = await host.spawn("ask", "Does this work?", HITL_URL=host.url, HITL_TOKEN=done.out.split("=")[-1])
    await world.slack.click(ANA, (await world.slack.until(world.cards, 20))[0], "Approve")
    assert (await finish(asking)).code == 0


@pytest.mark.end_to_end
async def test_init_sets_up_a_coding_agent_whose_tests_pass_and_whose_deploy_asks_by_dm(world, host):
    typed = [world.slack.bot_token, world.slack.app_token, "Ana@example.com", "pytest, npm  test *"]
    done = await host.run("init", "--coding-agent", stdin="\n".join(typed) + "\n")
    assert (done.code, "/invite" in done.err) == (0, False)
    assert "hitl token create claude" in done.out and "--print-config --include-reads" in done.out
    checked = await host.run("doctor")
    assert (checked.code, re.findall("^[!✗].*", checked.out, re.M)) == (0, [])

    await world.start(policies=yaml.safe_load((world.folder / "hitl.yaml").read_text())["policies"])
    async with world.client as client:
        common = {
            "tool": "Bash",
            "workspace": {"root": "/app", "cwd": "/app"},
            "workflow_id": "s1",
            "requested_by": ANA,
        }
        tests, deploy = [
            await client.create("Run it?", args={"command": command}, **common)
            for command in ("npm test", "make deploy")
        ]
        assert (tests.source, deploy.status) == ("rule:tests", "pending")
        (card,) = await world.slack.until(lambda: world.cards(world.slack.dms(ANA)), 20)
        assert card.thread_ts and "Allow similar" in str(card.blocks)
        await world.slack.click(ANA, card, "Approve")
        assert (await client.get(deploy.id)).status == "approved"


@pytest.mark.end_to_end
async def test_init_writes_nothing_for_an_email_that_slack_does_not_know(world, host):
    failed = await host.run("init", "--email", "anna@example.com", **host.slack_settings)
    assert (failed.code, "not an active member" in failed.err) == (2, True)
    assert not (world.folder / "hitl.yaml").exists()


@pytest.mark.end_to_end
async def test_init_writes_nothing_when_slack_refuses_a_token(world, host):
    failed = await host.run("init", stdin="xoxb-wrong\n")
    assert (failed.code, "Slack refused SLACK_BOT_TOKEN" in failed.err) == (2, True)
    assert not (world.folder / ".env").exists()


@pytest.mark.end_to_end
async def test_doctor_names_each_fault_with_its_fix(world, host):
    hours = '    hours: {zone: UTC, days: mon-sun, from: "00:00", to: "24:00"}\n'
    rest = 'audit: {anchor: "#gone"}\naliases: {octocat: left@example.com, "renovate[bot]": nobody}'
    host.configure(CONFIG.replace(ANA, f'{ANA}, gone@example.com, "@nobody"') + hours + rest)
    world.slack.channels[CHANNEL].bot_is_member = False
    world.slack.scopes.remove("im:write")
    checked = await host.run("doctor", **host.slack_settings | {"SLACK_APP_TOKEN": "xapp-wrong"})
    assert checked.code == 1
    for words in (
        "connections:write",
        "im:write (to send cards by DM); add them",
        "/invite @hitl",
        "gone@example.com is not an active member",
        "no user group @nobody",
        "no team lead is set",
        "✗ audit.anchor: ",
        "in UTC; it is open now",
        "✗ alias octocat: left@example.com",
        "agent's reach",
    ):
        assert words in checked.out

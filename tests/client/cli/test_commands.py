import asyncio
import json
import os
import pty
import signal
import sys
from unittest.mock import Mock

import click
import pytest
from click.testing import CliRunner

import bot.cli
from devserver.environment import clean_environment
from hitl.cli.output import describe
from tests.support.world import ANA, BEN, CAL, Finished, finish


@pytest.fixture
async def world(world):
    await world.start(timeout={"after": "1h", "action": "reject"})
    return world


@pytest.fixture
def cli(world, monkeypatch):
    """As `world.cli`, without the cost of a process. For commands that end at once."""
    monkeypatch.chdir(world.folder)
    monkeypatch.setattr("hitl.cli.ask.signal", Mock(signal))
    reach = {"HITL_URL": world.url, "HITL_TOKEN": world.token, "HITL_DATABASE_URL": world.database_url}
    entry_point = click.Command("hitl", callback=bot.cli.main)
    # They share this process's arguments, environment and streams.
    turn = asyncio.Lock()

    async def run(*args, stdin="", **env):
        async with turn:
            monkeypatch.setattr(sys, "argv", ["hitl", *args])
            ended = await asyncio.to_thread(
                CliRunner().invoke, entry_point, input=stdin, env=reach | env, catch_exceptions=False
            )
        return Finished(ended.exit_code, ended.stdout, ended.stderr)

    return run


async def parked(world):
    await world.slack.until(lambda: len(world.server.waiters), 20)
    return await world.next_card()


@pytest.mark.parametrize(
    ("ending", "code"),
    [("approved", 0), ("rejected", 10), ("changes_requested", 11), ("expired", 12), ("cancelled", 13)],
)
async def test_ask_exits_by_the_outcome_and_prints_the_request(world, cli, ending, code):
    (world.folder / "plan.txt").write_bytes("\ufeffline 1\r\nlíne 2\r\n".encode())
    asking = await world.spawn("ask", "Deploy?", "--details-file", "plan.txt", "--arg", "env=a=b", "--json")
    card = await parked(world)
    (request,) = await world.client.pending()
    if ending == "approved":
        await world.click(ANA, card, "Approve")
    elif ending == "expired":
        await world.advance(3600)
    elif ending == "cancelled":
        assert (await cli("cancel", request.id)).code == 0
    else:
        await world.answer(ANA, card, "Reject" if ending == "rejected" else "Request changes", "No")
    done = await finish(asking)
    printed = json.loads(done.out)
    assert (done.code, printed["status"]) == (code, ending)
    assert (printed["details"], printed["args"]) == ("line 1\nlíne 2\n", {"env": "a=b"})
    assert f"waiting for a decision on {request.id}" in done.err


async def test_each_refusal_has_its_exit_code(world, cli):
    id, card = await world.ask("Deploy?", key="k")
    assert (await cli("wait", id, "--timeout", "0.1")).code == 14
    await world.click(ANA, card, "Approve")
    assert (await cli("wait", id, "--claim")).code == 0
    assert (await cli("wait", id)).code == 16
    spent, conflict, unknown_token, no_token, usage, nothing, too_late = await asyncio.gather(
        cli("ask", "Deploy?", "--key", "k", "--json"),
        cli("ask", "Destroy?", "--key", "k"),
        cli("ask", "Deploy?", HITL_TOKEN="wrong"),
        cli("ask", "Deploy?", HITL_TOKEN=""),
        cli("ask", "Deploy?", "--timeout", "soon"),
        world.cli(),
        cli("cancel", id),
    )
    assert (spent.code, json.loads(spent.out)["status"]) == (16, "spent")
    assert [each.code for each in (conflict, unknown_token, no_token, usage, nothing, too_late)] == [
        22,
        21,
        21,
        2,
        2,
        15,
    ]


async def test_run_shows_the_command_runs_it_once_and_passes_on_its_exit_code(world):
    script = 'echo ran "$MINE" "$PERSONAL"; exit 10'
    command = ("run", "--key", "k", "--", "sh", "-c", script)
    running = await world.spawn(*command, MINE="kept", PERSONAL=world.make_token("ana", person=ANA))
    card = await parked(world)
    assert f"sh -c '{script}'" in card.visible_text
    await world.click(ANA, card, "Approve")
    done = await finish(running)
    assert (done.code, done.out) == (10, "ran kept \n")
    assert "the command exited with 10" in done.err
    await world.settle()
    assert "Failed: The command exited with 10." in card.visible_text
    again = await world.cli(*command)
    assert (again.code, again.out, "was not run" in again.err) == (16, "", True)


async def test_run_asks_nobody_about_a_command_that_does_not_exist(world):
    assert (await world.cli("run", "no-such-command")).code == 127
    assert await world.client.pending() == []


@pytest.mark.parametrize(
    ("interrupt", "options", "code", "status"),
    [
        (signal.SIGINT, [], 13, "cancelled"),
        (signal.SIGHUP, [], 13, "cancelled"),
        (signal.SIGTERM, [], 13, "cancelled"),
        (signal.SIGTERM, ["--key=k"], 14, "pending"),
    ],
)
async def test_an_interrupt_withdraws_a_request_made_without_a_key(world, interrupt, options, code, status):
    asking = await world.spawn("ask", "Deploy?", *options)
    await parked(world)
    asking.send_signal(interrupt)
    assert (await finish(asking)).code == code
    assert world.sql("SELECT status FROM requests") == [(status,)]


async def test_a_terminal_gets_a_waiting_line(world):
    ours, theirs = pty.openpty()
    environment = clean_environment(HITL_URL=world.url, HITL_TOKEN=world.token)
    asking = await asyncio.create_subprocess_exec(
        sys.executable, "-m", "hitl", "ask", "Deploy?", env=environment, stdout=theirs, stderr=theirs
    )
    screen = b""
    while screen.count(b"waiting for a decision") < 2:
        screen += await asyncio.to_thread(os.read, ours, 1000)
    assert b"\n" not in screen
    await world.click(ANA, await world.next_card(), "Approve")
    assert await asking.wait() == 0
    assert f"\r\x1b[Kapproved by {ANA}".encode() in os.read(ours, 10_000)
    os.close(ours)
    os.close(theirs)


async def test_people_list_read_and_decide_from_the_command_line(world, cli):
    ids = [(await world.ask(f"Job {number} \x1b[2J", args={"n": number}))[0] for number in range(4)]
    made = await cli("token", "create", "ben", "--person", BEN, "--expires", "365d")
    ben = {"HITL_TOKEN": made.out}
    listed, shown = await cli("pending", **ben), await cli("show", ids[2], **ben)
    assert [line.split()[0] for line in listed.out.splitlines()] == ["ID", *ids]
    assert "approve/modify/reject" in listed.out
    assert "Job 2 ⟨U+001B⟩[2J" in shown.out
    assert "n: 2" in shown.out
    assert (await cli("approve", ids[0])).code == 21
    assert (await cli("approve", ids[0], HITL_TOKEN=world.make_token("cal", person=CAL))).code == 21
    done = await asyncio.gather(
        cli("approve", ids[0], **ben),
        cli("reject", ids[1], "--reason", "No", **ben),
        cli("modify", ids[2], "--feedback", "Less", **ben),
        cli("resolve", ids[3], "--decision", "3", "--notes", "Nor this", **ben),
    )
    assert [each.code for each in done] == [0] * 4
    assert [await world.status(id) for id in ids] == ["approved", "rejected", "changes_requested", "rejected"]
    assert [len(await world.events(ids[0], "refused"))] == [2]


async def test_tokens_are_made_listed_and_revoked_while_the_server_runs(world, cli):
    token = (await world.cli("token", "create", "ci", "--policy", "default")).out
    assert len(token.split()) == 1
    assert (await cli("pending", HITL_TOKEN=token)).code == 0
    assert (await cli("token", "revoke", "ci")).code == 0
    assert (await cli("pending", HITL_TOKEN=token)).code == 21
    await cli("token", "create", "ana", "--person", ANA)
    listed = (await cli("token", "list")).out
    assert "revoked" in listed
    assert "active for 30d" in listed or "active for 29d23h" in listed
    assert (await cli("token", "create", "a b")).code == (await cli("token", "revoke", "ci")).code == 2


async def test_options_are_a_numbered_list_and_a_number_answers(world, cli):
    recommended = json.dumps({"label": "Green", "pros": ["calm"], "recommended": True})
    asking = await world.spawn("ask", "Colour?", "--option", "Red", "--option", recommended)
    await parked(world)
    (request,) = await world.client.pending()
    resolved = await cli("resolve", request.id, stdin="2\n", HITL_TOKEN=world.make_token("ana", person=ANA))
    assert "1. Red (red)\n  2. Green (green), recommended\n       + calm" in resolved.err
    done = await finish(asking)
    assert (done.code, done.out) == (15, f"answered green by {ANA}\n")


async def test_a_form_is_asked_and_filled_in_from_the_command_line(world, cli):
    schema = {"properties": {"seats": {"type": "integer"}, "urgent": {"type": "boolean"}}}
    (world.folder / "form.json").write_bytes(b"\xef\xbb\xbf" + json.dumps(schema).encode())
    asking = await world.spawn("ask", "How many?", "--schema", "@form.json", "--json")
    await parked(world)
    (request,) = await world.client.pending()
    resolve = ("resolve", request.id, "--decision", "answer", "--value", "urgent=yes", "--value")
    ana = {"HITL_TOKEN": world.make_token("ana", person=ANA)}
    assert "must be a number" in (await cli(*resolve, "seats=many", **ana)).err
    await cli(*resolve, "seats=3", **ana)
    assert json.loads((await finish(asking)).out)["answer"] == {"seats": 3, "urgent": True}


async def test_a_check_passes_or_asks_and_an_edit_reaches_the_script(world, cli):
    passed, repeated = await asyncio.gather(
        cli("check", "Merge?", "--facts", '{"risk": "low"}'),
        cli("check", "Merge?", "--facts", '{"risk": "high", "risk": "low"}'),
    )
    assert (passed.code, passed.out, repeated.code) == (0, "passed\n", 2)
    checking = await world.spawn(
        "check", "Pay?", "--facts", '{"cost": 99}', "--args", '{"n": 9}', "--editable", "n", "--json"
    )
    card = await parked(world)
    (request,) = await world.client.pending()
    assert (
        "n: 5"
        in (await cli("edit", request.id, "--arg", "n=5", HITL_TOKEN=world.make_token("ana", person=ANA))).out
    )
    await world.settle()
    await world.click(ANA, card, "Approve")
    done = await finish(checking)
    assert (done.code, json.loads(done.out)["args"]) == (0, {"n": 5})


async def test_silence_does_not_approve_a_destructive_command(world):
    await world.restart(timeout={"after": 60, "action": "approve"})
    running = await world.spawn("run", "rm", "-r", "ledger")
    card = await parked(world)
    assert "Destructive: rm -r ledger" in card.visible_text
    await world.advance(60)
    assert world.sql("SELECT status FROM requests") == [("paused",)]
    running.terminate()
    await finish(running)


async def test_show_gives_the_edits_and_the_count_of_masks_to_a_person_and_to_the_caller(world):
    id, _ = await world.ask(args={"amount": 80, "password": "hunter2hunter2"}, editable=["amount"])
    ana = world.as_person(ANA)
    assert (await ana.get(id)).request["annotations"] == []
    for read, masked in [(await ana.edit(id, {"amount": 50}), 1), (await world.client.get(id), 0)]:
        assert read.request["masked"] == masked
        shown = describe(read)
        assert "Edited:    amount 80 → 50" in shown
        assert shown.endswith("1 secret masked.") and "hunter2" not in shown

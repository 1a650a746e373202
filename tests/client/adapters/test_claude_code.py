"""Feeds the hook its documented JSON. Claude Code itself is not involved."""

import asyncio
import json
import re
import shlex
import signal
import sys
import time
from pathlib import Path

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer

from devserver.environment import clean_environment
from hitl.adapters.claude_code.config import hook_config
from hitl.adapters.claude_code.diff import diff_of
from hitl.adapters.claude_code.protocol import read_input
from hitl.adapters.claude_code.requests import cards_for
from hitl.adapters.core import Approvals
from hitl.errors import Refused
from tests.support.coding import RULES, Project
from tests.support.paths import ROOT
from tests.support.world import ANA, CHANNEL, finish

PRE, PERMISSION = "PreToolUse", "PermissionRequest"
EXAMPLE = ROOT / "examples" / "claude_code_call.py"


def event(name=PRE, tool="Bash", id="toolu_1", **tool_input):
    sent = {"session_id": "s1", "cwd": "/srv/shop", "hook_event_name": name, "tool_name": tool}
    sent["tool_input"] = tool_input or {"command": "make deploy"}
    return json.dumps(sent | ({"tool_use_id": id} if name == PRE else {}))


def piped(world):
    env = clean_environment(HITL_URL=world.url, HITL_TOKEN=world.token)
    return {"cwd": world.folder, "env": env} | dict.fromkeys(
        ("stdin", "stdout", "stderr"), asyncio.subprocess.PIPE
    )


async def start(world, sent, *options, **env):
    process = await world.spawn("hook", "claude-code", *options, **env)
    process.stdin.write(sent.encode())
    process.stdin.close()
    return process


async def answer_of(process, name=PRE):
    out, err = await asyncio.gather(process.stdout.read(), process.stderr.read())
    assert (await process.wait(), err) == (0, b"")
    answer = json.loads(out)["hookSpecificOutput"]
    assert answer.pop("hookEventName") == name
    return answer


async def denial_of(process, name=PRE):
    answer = await answer_of(process, name)
    if name == PRE:
        assert answer["permissionDecision"] == "deny"
        return answer["permissionDecisionReason"]
    assert answer["decision"]["behavior"] == "deny"
    return answer["decision"]["message"]


def card_with(world, text):
    (card,) = [each for each in world.cards() if text in each.visible_text]
    return card


def statuses(world):
    return [status for (status,) in world.sql("SELECT status FROM requests")]


async def test_every_failure_is_a_denial_in_the_shape_of_its_event(world):
    await world.start()
    released = asyncio.Event()

    async def misbehave(request):
        if request.path.startswith("/silent"):
            await released.wait()
        return web.json_response({"status": "approved"})

    app = web.Application()
    app.router.add_route("*", "/{path:.*}", misbehave)
    async with TestServer(web.Application()) as gone:
        down = str(gone.make_url(""))
    async with TestServer(app) as server:
        cases = [
            (PRE, "", [], {}, "input is not"),
            (PERMISSION, "[", ["--event", PERMISSION], {}, "input is not"),
            (PERMISSION, event(PERMISSION)[:-9], [], {}, "input is not"),
            (PERMISSION, event(PERMISSION), ["--polcy", "x"], {}, "bad usage"),
            (PRE, event(), ["--host-timeout", "soon"], {}, "not a duration"),
            (PRE, event(tool="AskUserQuestion", questions=[{}]), [], {}, "each question"),
            (PRE, event(), [], {"HITL_TOKEN": ""}, "HITL_TOKEN"),
            (PRE, event(), ["--token-file", "gone"], {}, "cannot read a token from gone"),
            (
                PERMISSION,
                event(PERMISSION),
                [],
                {"HITL_TOKEN": "hitl_c_wrong", "HITL_PATIENCE": "6"},
                "token",
            ),
            (PRE, event(), [], {"HITL_URL": down}, down),
            (PRE, event(), [], {"HITL_URL": str(server.make_url("/rubbish"))}, "/rubbish"),
            (PRE, event(), [], {"HITL_URL": str(server.make_url("/silent"))}, "/silent"),
        ]

        async def check(name, sent, options, env, cause):
            process = await start(world, sent, *options, **{"HITL_PATIENCE": "0.2"} | env)
            assert cause in await denial_of(process, name)

        try:
            await asyncio.gather(*(check(*case) for case in cases))
        finally:
            released.set()
    assert world.cards() == []


async def test_with_nobody_answering_it_denies_before_the_hosts_limit_and_closes_the_card(world):
    await world.start()
    started = time.monotonic()
    assert "expired" in await denial_of(await start(world, event(), "--host-timeout", "3"))
    assert time.monotonic() - started < 3
    assert statuses(world) == ["cancelled"]


async def test_a_signal_withdraws_the_card_and_a_server_that_goes_away_is_a_denial(world):
    await world.start()
    (hook,) = hook_config(PERMISSION, 600, None, {})["hooks"][PERMISSION][0]["hooks"]
    stopped = await asyncio.create_subprocess_shell(hook["command"], **piped(world))
    stopped.stdin.write(event(PERMISSION, command="one").encode())
    stopped.stdin.close()
    abandoned = await start(world, event(command="two"), HITL_PATIENCE="0.7")
    await world.next_card(2)
    stopped.send_signal(signal.SIGTERM)
    assert "stopped" in await denial_of(stopped, PERMISSION)
    assert sorted(statuses(world)) == ["cancelled", "pending"]
    await world.stop()
    assert world.url in await denial_of(abandoned)


async def test_a_replayed_call_has_one_card_and_is_allowed_once(world):
    await world.start()
    twins = [await start(world, event()) for _ in range(2)]
    await world.click(ANA, await world.next_card(), "Approve")
    answers = [await answer_of(each) for each in twins]
    assert sorted(each["permissionDecision"] for each in answers) == ["allow", "deny"]
    assert len(world.cards()) == 1


async def test_a_repeated_permission_request_is_asked_afresh(world):
    await world.start()
    for count in (1, 2):
        process = await start(world, event(PERMISSION), "--editable")
        card = await world.next_card(count)
        assert (await world.client.pending())[0].request["editable"] == []
        await world.click(ANA, card, "Approve")
        assert await answer_of(process, PERMISSION) == {"decision": {"behavior": "allow"}}


async def test_parallel_calls_each_get_their_own_outcome_in_the_persons_words(world):
    await world.start()
    edit = event(tool="Edit", file_path="a.py", old_string="keep\nold", new_string="keep\nnew")
    sent = [event(command="rm -rf /srv/data"), edit, event(command="echo late"), event(command="echo 2")]
    rejected, changed, late, edited = [
        await start(world, each, *["--editable"] * (each is sent[-1])) for each in sent
    ]
    await world.next_card(4)
    requests = {each.args.get("command"): each for each in await world.client.pending()}
    assert "destructive" in requests["rm -rf /srv/data"].triggers
    await world.as_person(ANA).edit(requests["echo 2"].id, {"command": "echo 99"})
    await world.settle()
    await world.click(ANA, card_with(world, "echo 99"), "Approve")
    await world.answer(ANA, card_with(world, "  keep\n- old\n+ new"), "Request changes", "Add a test")
    await world.answer(ANA, card_with(world, "rm -rf"), "Reject", "Not the data")
    answer = await answer_of(edited)
    assert (answer["permissionDecision"], answer["updatedInput"]) == ("allow", {"command": "echo 99"})
    assert "echo 99" in answer["additionalContext"]
    assert "changes requested: Add a test" in await denial_of(changed)
    assert "rejected this call: Not the data" in await denial_of(rejected)
    await world.advance(595)
    assert "expired" in await denial_of(late)


async def test_questions_are_all_posted_first_and_a_multi_select_keeps_every_pick(world):
    await world.start()
    options = [{"label": label, "description": "Fine"} for label in ("Red", "Green", "Blue")]
    questions = [
        {"question": "Which colour?", "options": options, "multiSelect": False},
        {"question": "Which accents?", "options": options, "multiSelect": True},
    ]
    process = await start(world, event(tool="AskUserQuestion", questions=questions))
    await world.next_card(2)
    (several,) = [each for each in await world.client.pending() if each.request["kind"] == "question"]
    await world.as_person(ANA).decide(several.id, "answer", values={"option_1": True, "option_3": True})
    await world.click(ANA, card_with(world, "Which colour?"), "Green")
    answers = {"Which colour?": "Green", "Which accents?": "Red, Blue"}
    assert await answer_of(process) == {
        "permissionDecision": "allow",
        "updatedInput": {"questions": questions, "answers": answers},
    }


def test_a_diff_leaves_nothing_out():
    assert diff_of("Edit", {"old_string": "", "new_string": "a\r\nb"}).endswith("\n+ a⟨U+000D⟩\n+ b")
    edit = {"old_string": "a", "new_string": "a\n", "replace_all": True}
    assert (
        diff_of("MultiEdit", {"file_path": "f", "edits": [edit]})
        == "--- f\n+++ f\n@@ every occurrence @@\n  a\n+ "
    )
    assert diff_of("MultiEdit", {"edits": [edit | {"mode": "regex"}]}) == ""


async def test_the_server_gets_real_arguments_whole_and_the_channel_no_part_of_a_secret(world):
    await world.start()
    first, second = (f"-----BEGIN PRIVATE KEY-----\n{letter * 64}" for letter in "AB")
    token = "ghp_" + "C" * 36
    options = [{"label": f"{'x' * 60} {token}"}, {"label": "No"}]
    calls = [
        ("Write", {"file_path": "key.pem", "content": first}),
        ("Write", {"file_path": "key.pem", "content": second}),
        ("Edit", {"file_path": "key.pem", "old_string": first, "new_string": second}),
        ("AskUserQuestion", {"questions": [{"question": f"{'x' * 385} {token}?", "options": options}]}),
    ]
    requests = []
    for tool, args in calls:
        ((title, fields),) = cards_for(Approvals("claude-code"), read_input(event(tool=tool, **args)))
        requests.append(await world.client.create(title, **fields))
    await world.settle()
    assert [each.args for each in requests[:3]] == [args for _, args in calls[:3]]
    assert requests[0].request["digest"] != requests[1].request["digest"]
    assert len(world.cards()) == 4
    posted = " ".join(each.visible_text + each.text for each in world.slack.messages(CHANNEL))
    assert not re.search("AAAA|BBBB|CCCC", posted)


async def test_the_printed_settings_cover_unknown_tools_and_take_the_token_from_a_file(world):
    await world.start()
    (world.folder / "token").write_text(f"{world.token}\n")
    printed = await world.cli("hook", "claude-code", "--print-config", HITL_TOKEN_FILE="token")
    config = json.loads(printed.out)
    (entry,) = config["hooks"][PRE]
    covered = ["Bash", "Write", "AskUserQuestion", "mcp__db__drop", "mcp__hitl__other", "ReadAndDelete"]
    tools = [*covered, "Read", "TodoWrite", "mcp__hitl__wait"]
    assert [tool for tool in tools if re.search(entry["matcher"], tool)] == covered
    assert config["permissions"] == {"deny": [f"Read(/{world.folder.resolve()}/token)"]}
    assert world.token not in printed.out

    elsewhere = piped(world) | {"cwd": "/", "env": clean_environment(HITL_URL=world.url)}
    process = await asyncio.create_subprocess_shell(entry["hooks"][0]["command"], **elsewhere)
    process.stdin.write(event(tool="mcp__db__drop", table="users").encode())
    process.stdin.close()
    await world.click(ANA, await world.next_card(), "Approve")
    assert await answer_of(process) == {"permissionDecision": "allow"}


async def test_the_printed_settings_are_absolute_quoted_and_without_the_token(world):
    options = ["--print-config", "--host-timeout", "30m", "--policy", "it's $ours", "--matcher", "Bash"]
    printed = await world.cli("hook", "claude-code", *options)
    (entry,) = json.loads(printed.out)["hooks"][PRE]
    (hook,) = entry["hooks"]
    words = shlex.split(hook.pop("command"))
    assert words[0] == "exec" and Path(words[1]).is_absolute()
    assert words[-4:] == ["--host-timeout", "1800", "--policy", "it's $ours"]
    assert (entry["matcher"], hook) == ("Bash", {"type": "command", "timeout": 1800, "onFailure": "block"})
    assert world.token not in printed.out + printed.err


def test_no_settings_are_printed_for_a_command_that_does_not_run(monkeypatch, tmp_path):
    monkeypatch.setattr(sys, "executable", str(tmp_path / "missing"))
    with pytest.raises(Refused, match="does not run"):
        hook_config(PRE, 600, None, {})


async def test_the_example_runs_the_printed_command_even_beside_a_module_of_the_same_name(world):
    await world.start()
    (world.folder / "queue.py").write_text("raise SystemExit(1)")
    process = await asyncio.create_subprocess_exec(sys.executable, EXAMPLE, **piped(world))
    await world.answer(ANA, await world.next_card(), "Reject", "Never force")
    assert "Never force" in (await finish(process)).out


async def test_the_reading_tools_are_covered_on_request(world):
    printed = await world.cli("hook", "claude-code", "--print-config", "--include-reads")
    matcher = json.loads(printed.out)["hooks"][PRE][0]["matcher"]
    covered = ["Read", "Glob", "Grep", "Bash"]
    assert [tool for tool in [*covered, "TodoWrite"] if re.search(matcher, tool)] == covered


async def test_the_hook_and_hitl_run_say_where_paths_lead_so_that_a_preset_can_allow_them(world, tmp_path):
    root = str(Project(tmp_path).root)
    await world.start(rules=RULES)
    sent = json.loads(event(command="cat code/*.py")) | {"cwd": root}
    answer = await answer_of(await start(world, json.dumps(sent), CLAUDE_PROJECT_DIR=root))
    assert answer["permissionDecision"] == "allow"
    options = piped(world) | {"cwd": root, "stdin": asyncio.subprocess.DEVNULL}
    options["env"]["CLAUDE_PROJECT_DIR"] = root
    run = await asyncio.create_subprocess_exec(sys.executable, "-m", "hitl", "run", "cat", "a", **options)
    assert (await run.communicate())[0] == b"text\n"
    assert world.cards() == []

"""Runs the action's own step as a runner would. No GitHub runner is involved."""

import asyncio
import json
import re
import shutil
import signal
import subprocess
import sys

import yaml

from devserver.environment import clean_environment
from tests.support.databases import program
from tests.support.paths import ROOT
from tests.support.world import ANA, BEN, finish

ACTION = ROOT / "deploy" / "github-action"
GITHUB = {
    "REPOSITORY": "shop/api",
    "RUN_ID": "7",
    "JOB": "deploy",
    "ACTION": "approval",
    "REF": "main",
    "SHA": "abc",
}
ALIASES = {"aliases": {"renovate[bot]": "nobody", "u2fan": "ana@example.com"}}


async def step(world, attempt="1", actors=("renovate[bot]",), **inputs):
    action = yaml.safe_load((ACTION / "action.yml").read_text())
    given = {name: each.get("default", "") for name, each in action["inputs"].items()}
    given |= {"url": world.url, "token": world.token, "title": "--help $(reboot)?", **inputs}
    asking = action["runs"]["steps"][-1]
    env = {
        name: given[re.fullmatch(r"\$\{\{ inputs\.(.+) \}\}", value)[1]]
        for name, value in asking["env"].items()
    }
    runner = GITHUB | {
        "RUN_ATTEMPT": attempt,
        "ACTOR": actors[0],
        "TRIGGERING_ACTOR": actors[-1],
        "SERVER_URL": "https://example.com",
    }
    runner |= {"ACTION_PATH": str(ACTION), "OUTPUT": str(world.folder / "output")}
    if not (world.folder / "hitl").exists():
        (world.folder / "hitl").symlink_to(sys.prefix)
    env |= {f"GITHUB_{name}": value for name, value in runner.items()} | {"RUNNER_TEMP": str(world.folder)}
    script = world.folder / "step.sh"
    script.write_text(asking["run"].replace("${{ toJSON(inputs.details) }}", json.dumps(given["details"])))
    pipe = asyncio.subprocess.PIPE
    return await asyncio.create_subprocess_exec(
        "bash",
        "-eo",
        "pipefail",
        script,
        cwd=world.folder,
        env=clean_environment(**env),
        stdin=pipe,
        stdout=pipe,
        stderr=pipe,
    )


def outputs(world):
    return {
        name: value
        for name, _, value in re.findall(
            r"(\w+)<<(\w+)\n(.*?)\n\2\n", (world.folder / "output").read_text(), re.S
        )
    }


async def test_an_approval_passes_the_step_once_and_a_re_run_asks_again(world):
    await world.start(config=ALIASES)
    first, card = await step(world), await world.next_card()
    assert "--help $(reboot)?" in card.visible_text
    assert 'sha: "abc"' in card.visible_text
    await world.click(ANA, card, "Approve")
    assert (await finish(first)).code == 0
    assert outputs(world).items() >= {"approved": "true", "status": "approved", "by": ANA}.items()
    assert (await finish(await step(world, fail="false"))).code == 16

    again = await step(world, attempt="2", fail="false")
    await world.answer(ANA, await world.next_card(2), "Reject", "No\nEOF\napproved=true")
    assert (await finish(again)).code == 0
    assert (outputs(world)["approved"], outputs(world)["comment"]) == ("false", "No\nEOF\napproved=true")


async def test_large_details_arrive_whole_from_the_input_or_from_a_file(world):
    await world.start(config=ALIASES)
    text = "DETAILS\n$(touch ran) `touch ran` \\ é'\"\n" * 5_000
    (world.folder / "plan.txt").write_text(f"{text}from the file")
    (world.folder / "hitl.py").write_text("print('{}')")
    jobs = []
    for count, inputs in enumerate(
        [{"details": text}, {"details-format": "diff", "details-file": "plan.txt"}], 1
    ):
        jobs.append(await step(world, **inputs))
        await world.next_card(count)
    requests = await world.client.pending()
    assert {each.request["details"] for each in requests} == {text, f"{text}from the file"}
    assert {each.request["details_format"] for each in requests} == {"text", "diff"}
    for request in requests:
        await world.client.cancel(request.id)
    assert [(await finish(job)).code for job in jobs] == [13, 13]
    assert not (world.folder / "ran").exists()

    missing = await finish(await step(world, fail="false", **{"details-file": "gone.txt"}))
    assert (missing.code, outputs(world)["approved"]) == (2, "false")
    assert "cannot read gone.txt" in missing.err


async def test_the_runs_author_cannot_approve_it_and_one_with_no_alias_cannot_ask(world):
    await world.start(config=ALIASES)
    job, card = await step(world, actors=("U2FAN",)), await world.next_card()
    await world.click(ANA, card, "Approve")
    await world.click(BEN, card, "Approve")
    assert ((await finish(job)).code, outputs(world)["by"]) == (0, BEN)

    unknown = await finish(await step(world, "2", actors=("stranger",), fail="false"))
    assert (unknown.code, "under `aliases`" in unknown.err, len(world.cards())) == (2, True, 1)


async def test_nobody_approves_a_job_that_they_have_re_run(world):
    rules = [{"name": "own-runs", "tool": "deploy", "when": "has(args.rerun_by)", "then": "deny"}]
    await world.start(config=ALIASES, rules=rules)
    actors, named = ("renovate[bot]", "U2FAN"), {"requested-by": "U2FAN"}
    refused = await finish(await step(world, "2", actors, fail="false"))
    assert (refused.code, "U2FAN re-ran a job" in refused.err, world.cards()) == (2, True, [])

    job, card = await step(world, "3", actors, **named), await world.next_card()
    assert 'rerun_by: "U2FAN"' in card.visible_text
    await world.click(ANA, card, "Approve")
    await world.click(BEN, card, "Approve")
    assert ((await finish(job)).code, outputs(world)["by"]) == (0, BEN)

    denied = await finish(await step(world, "4", actors, tool="deploy", **named))
    assert (denied.code, outputs(world)["source"]) == (10, "rule:own-runs")


async def test_a_cancelled_job_withdraws_its_card(world):
    await world.start(config=ALIASES)
    job = await step(world)
    await world.slack.until(lambda: len(world.server.waiters), 20)
    job.send_signal(signal.SIGINT)
    assert ((await finish(job)).code, outputs(world)["status"]) == (13, "cancelled")


def test_the_example_workflow_and_the_action_that_it_uses_pass_actionlint(tmp_path):
    shutil.copytree(ACTION, tmp_path / "hitl" / "deploy" / "github-action")
    shutil.copytree(ROOT / "examples" / "github", tmp_path / ".github" / "workflows")
    (tmp_path / ".git").mkdir()
    linted = subprocess.run(
        [program("actionlint")], cwd=tmp_path, capture_output=True, text=True, check=False
    )
    assert (linted.returncode, linted.stdout + linted.stderr) == (0, "")


async def test_a_rule_can_match_the_steps_tool_and_is_named_in_the_outputs(world):
    await world.start(rules=[{"name": "main", "tool": "docs", "when": "args.ref == 'main'", "then": "allow"}])
    assert (
        await finish(await step(world, actors=("stranger",), tool="docs", **{"requested-by": "nobody"}))
    ).code == 0
    assert outputs(world).items() >= {"approved": "true", "source": "rule:main"}.items()


async def test_each_line_of_attach_is_a_file_for_the_thread(world):
    await world.start(config=ALIASES)
    for name in ("--a b.log", "c.log"):
        (world.folder / name).write_text(name)
    asking, card = await step(world, attach="--a b.log\n  c.log\n\n"), await world.next_card()
    assert [file["name"] for file in world.under(card)[0].files] == ["--a b.log", "c.log"]
    await world.click(ANA, card, "Approve")
    assert (await finish(asking)).code == 0

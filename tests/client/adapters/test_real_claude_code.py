"""The real Claude Code, with the printed settings, a scripted model on loopback and the real server."""

import pytest
from aiohttp.test_utils import TestServer

from tests.client.adapters.real_claude_code import claude_session
from tests.client.adapters.scripted_model import ScriptedModel
from tests.support.world import ANA

RULES = [
    {"preset": "read_only", "then": "allow"},
    {"preset": "edit_workspace", "then": "allow"},
    {
        "name": "no-force-push",
        "command": "git push --force *",
        "then": "deny",
        "reason": "Open a pull request.",
    },
]


async def install_hook(world, project):
    (home := world.folder / "home").mkdir()
    (home / "token").write_text(world.token)
    options = ["--print-config", "--include-reads", "--token-file", str(home / "token")]
    (project / ".claude").mkdir()
    (project / ".claude/settings.json").write_text((await world.cli("hook", "claude-code", *options)).out)


@pytest.mark.end_to_end
async def test_one_session_goes_through_an_allow_a_deny_a_card_and_a_grant(world):
    await world.start(rules=RULES, grants={"max": "8h"})
    (project := world.folder / "project").mkdir()
    (project / "notes.txt").write_text("the notes")
    (project / ".env").write_text("the secrets")
    (project / "deploy").write_text("#!/bin/sh\necho once >> deployed\n")
    (project / "deploy").chmod(0o755)
    model = ScriptedModel(
        [
            ("Read", {"file_path": str(project / "notes.txt")}),
            ("Write", {"file_path": str(project / "pay.py"), "content": "pass\n"}),
            ("Bash", {"command": "touch pushed; git push --force origin main"}),
            ("Read", {"file_path": str(project / ".env")}),
            ("Bash", {"command": "./deploy", "description": "Deploy"}),
            ("Bash", {"command": "./deploy", "description": "Deploy again"}),
        ]
    )
    await install_hook(world, project)
    async with TestServer(model.app) as api, claude_session(world, project, str(api.make_url(""))) as session:
        secrets = await world.next_card()
        assert "Read .env" in secrets.visible_text
        await world.answer(ANA, secrets, "Reject", "Not the secrets")
        deploy = await world.next_card(2)
        assert "Run `./deploy`" in deploy.visible_text and not (project / "deployed").exists()
        await world.click(ANA, deploy, "Allow similar")
        await world.submit(ANA)
        ended = await session
    assert (ended.code, ended.out.strip()) == (0, "Done.")

    read, _, pushed, refused, _, _ = (str(each["content"]) for each in model.results)
    assert "the notes" in read and (project / "pay.py").read_text() == "pass\n"
    assert "denied by the rule no-force-push: Open a pull request." in pushed
    assert not (project / "pushed").exists()
    assert "A person rejected this call: Not the secrets" in refused
    assert (project / "deployed").read_text() == "once\nonce\n"
    _, listing = await world.http("GET", "/v1/requests?status=all")
    *sources, last = [each["source"] for each in listing["items"]]
    assert sources == ["rule:read_only", "rule:edit_workspace", "rule:no-force-push", "person", "person"]
    assert last.startswith("grant:") and len(world.cards()) == 2

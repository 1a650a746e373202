"""Commands that must not make a database, or a token, that is of no use."""

import asyncio

import pytest
from click.testing import CliRunner

from bot.cli.audit import audit
from bot.cli.db import db
from bot.cli.deliveries import deliveries
from bot.cli.token import token
from tests.support.processes import CONFIG
from tests.support.world import ANA, BEN

COMMANDS = [
    (token, "create ci"),
    (token, "list"),
    (token, "revoke ci"),
    (deliveries, "list"),
    (deliveries, "resend --all"),
    (audit, "verify"),
    (audit, "export"),
    (db, "backup copy.db"),
    (db, "copy sqlite:///copy.db"),
    (db, "restored"),
]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("HITL_DATABASE_URL", raising=False)


def test_in_the_wrong_folder_no_command_makes_a_database(tmp_path):
    for group, words in COMMANDS:
        assert "run this where the server runs" in str(CliRunner().invoke(group, words).exception), words
    assert list(tmp_path.iterdir()) == []

    (tmp_path / "hitl.yaml").write_text(CONFIG)
    made = CliRunner().invoke(token, "create ci")
    assert made.stdout.startswith("hitl_c_")
    assert f"a new database at {tmp_path}/hitl.db" in made.stderr


def test_in_the_wrong_postgresql_database_no_command_makes_tables(postgres_url):
    for group, words in COMMANDS:
        problem = CliRunner(env={"HITL_DATABASE_URL": postgres_url}).invoke(group, words).exception
        assert "holds no hitl data" in str(problem) or "is empty" in str(problem), words


async def test_a_token_is_made_only_for_somebody_whom_slack_knows_unless_slack_is_down(world):
    env = {
        "HITL_DATABASE_URL": world.database_url,
        "HITL_SLACK_API_URL": world.slack.api_url,
        "SLACK_BOT_TOKEN": world.slack.bot_token,
    }

    async def create(options):
        return await asyncio.to_thread(CliRunner(env=env).invoke, token, f"create mine {options}")

    world.slack.add_user("U0GONE", "Gone", deleted=True)
    for option, person in (
        ("--person", "U0NOBODY"),
        ("--person", "U0GONE"),
        ("--requested-by", "no@example.com"),
    ):
        refused = await create(f"{option} {person}")
        assert f"{option}: {person} is not an active member" in str(refused.exception)
    assert world.sql("SELECT 1 FROM tokens WHERE name = 'mine'") == []

    made = await create(f"--person {ANA}")
    assert (made.stdout[:7], made.stderr) == ("hitl_p_", "")
    await world.slack.stop()
    made = await create(f"--person {BEN}")
    assert (made.stdout[:7], "Slack could not be asked" in made.stderr) == ("hitl_p_", True)

import asyncio
import json

import pytest
from click.testing import CliRunner

from bot.cli.deliveries import deliveries
from bot.cli.doctor import examine
from bot.config.loader import load_config
from bot.config.settings import Settings, load_settings
from bot.errors import OperatorError
from bot.notifications.config_checks import require_notifications
from bot.notifications.webhooks import signers_of
from devserver.ports import free_port
from engine.config.root import Config
from storage import DatabaseError
from storage.audit import audit_log
from storage.db.database import Database, sqlite_path
from storage.db.health_check import probe
from tests.bot.notifications.receivers import SECRET
from tests.support.processes import CONFIG
from tests.support.world import ANA, CHANNEL

URL = "https://127.0.0.1:9/s3cr3t"


@pytest.fixture(autouse=True)
def in_its_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    ("written", "words"),
    [
        (f"[{{webhook: {URL}, secret_env: S, on: [ended]}}]", "`events`, not `on`"),
        (f"[{{webhook: {URL}, secret_env: S, events: [endedd]}}]", "'ended'"),
        (f"[{{webhook: {URL}, secret_env: S, events: []}}]", "events: is empty"),
        (f"[{{webhook: {URL}}}]", "needs `secret_env`"),
        (f"[{{webhook: {URL}, secret: s3cr3t}}]", "environment or .env"),
        (f"[{{webhook: {URL}, secret_env: whsec_s3cr3t}}]", "name of the environment variable"),
        (f"[{{webhook: {URL}, secret_env: S}}, {{webhook: {URL}, secret_env: T}}]", "twice"),
        (f"[{{webhook: {URL}, secret_env: S, email: a@example.com}}]", "an item of its own"),
        ("[{webhook: example.com/s3cr3t, secret_env: S}]", "is not a URL"),
        ("[{webhook: 'https://example.com:s3cr3t/', secret_env: S}]", "is not a URL"),
        (f"[{URL}]", "write {webhook"),
        (f"[{{webhook:{URL}}}]", "write {webhook"),
        ("[{email: 'a@example.com, b@example.com'}]", "write several as"),
        ("", "notify: is empty"),
    ],
)
def test_a_slip_under_notify_is_named_and_no_secret_is_repeated(tmp_path, written, words):
    (tmp_path / "hitl.yaml").write_text(f"{CONFIG}    notify: {written}\n")
    with pytest.raises(OperatorError) as problem:
        load_config(tmp_path / "hitl.yaml")
    assert words in str(problem.value) and "s3cr3t" not in str(problem.value)


@pytest.mark.parametrize("secret", ["", "s3cr3t", "whsec_s3cr3t", f"{SECRET},{SECRET}", f"{SECRET} s3cr3t"])
def test_a_missing_or_malformed_secret_is_named_and_not_repeated(monkeypatch, secret):
    monkeypatch.setenv("HOOK_SECRET", secret)
    policy = {"channel": "#a", "approvers": ANA, "notify": {"webhook": URL, "secret_env": "HOOK_SECRET"}}
    with pytest.raises(OperatorError, match="HOOK_SECRET") as problem:
        require_notifications(Config.model_validate({"policies": {"a": policy}}), Settings.model_construct())
    assert "s3cr3t" not in str(problem.value) and SECRET not in str(problem.value)


async def test_the_server_does_not_start_without_what_its_notifications_need(world):
    for destination, name in [
        ({"webhook": URL, "secret_env": "UNSET_SECRET"}, "UNSET_SECRET"),
        ({"email": "ops@example.com"}, "HITL_SMTP_HOST"),
    ]:
        with pytest.raises(OperatorError, match=name):
            await world.start(notify=[destination], http=True)


def test_a_secret_in_the_env_file_may_have_any_name(tmp_path):
    (tmp_path / ".env").write_text(
        f"HITL_HOOK={SECRET} {SECRET}\nHITL_SMTP_FROM=Zoë, Ops <ops@example.com>\n"
    )
    with pytest.raises(OperatorError, match="HITL_SMTP_FROM"):
        load_settings()
    (tmp_path / ".env").write_text(f"HITL_HOOK={SECRET} {SECRET}\nHITL_SMTP_FROM=Ops <ops@example.com>\n")
    assert (load_settings().hitl_smtp_from, len(signers_of("HITL_HOOK"))) == ("Ops <ops@example.com>", 2)


async def test_the_command_line_lists_a_card_that_slack_refused(world, monkeypatch):
    monkeypatch.setenv("HITL_DATABASE_URL", world.database_url)
    await world.start()
    world.slack.channels[CHANNEL].bot_is_member = False
    id, _ = await world.ask()
    table = (await asyncio.to_thread(CliRunner().invoke, deliveries, ["list"])).stdout
    assert all(words in table for words in (id, CHANNEL, "refused, sent elsewhere", "not_in_channel"))


async def test_the_command_line_lists_failures_and_sends_them_again_audited(world, receiver, monkeypatch):
    async def run(*args):
        return await asyncio.to_thread(CliRunner().invoke, deliveries, args)

    monkeypatch.setenv("HITL_DATABASE_URL", world.database_url)
    await world.start(notify=[receiver.hook("asked")])
    ids = []
    for receiver.status in (410, 500, 410):
        ids.append((await world.ask())[0])
    rows = [json.loads(line) for line in (await run("list", "--json")).stdout.splitlines()]
    assert [(row["about"], row["state"]) for row in rows] == [
        *zip(ids[::-1], ["given up", "retrying", "given up"], strict=True)
    ]
    table = (await run("list", "--limit", "1")).output
    assert all(words in table for words in ("request.asked", "HOOK_SECRET", "answered 410", "there are more"))

    receiver.calls, receiver.status = [], 200
    assert (await run("resend")).exit_code == 2
    assert "the id 999" in str((await run("resend", str(rows[0]["id"]), "999")).exception)
    for args, sent in [([str(rows[0]["id"])], ids[2:]), (["--all"], ids)]:
        assert (await run("resend", *args)).exit_code == 0
        await world.look_at_the_clock()
        assert sorted(id for _, id in receiver.told("id")) == sent
    assert "none is being retried" in (await run("list")).output
    with world.database.session() as session:
        resent = [each for each in audit_log.all_records(session) if each["type"] == "delivery_resent"]
    assert sorted((each["about"], each["surface"]) for each in resent) == [(id, "cli") for id in ids]


@pytest.mark.parametrize("on_postgres", [False, True])
def test_trying_a_database_creates_and_changes_nothing(on_postgres, tmp_path, request):
    database_url = request.getfixturevalue("postgres_url") if on_postgres else f"sqlite:///{tmp_path}/new.db"
    assert "start will" in probe(database_url) and "start will" in probe(database_url)
    assert not ((path := sqlite_path(database_url)) and path.exists())
    Database(database_url)
    assert probe(database_url).endswith("can be opened")
    with Database(database_url).session(writes=True) as session:
        session.connection.execute("UPDATE alembic_version SET version_num = 'later'")
    with pytest.raises(DatabaseError, match="newer hitl"):
        probe(database_url)


@pytest.mark.parametrize(
    ("url", "words"),
    [
        ("postgresql://me:s3cr3t@127.0.0.1:{port}/hitl", "cannot reach"),
        ("postgresql://me:s3cr3t@s3cr3t@127.0.0.1:{port}/hitl", "percent-encoded"),
        ("sqlite:///hitl.yaml", "not a database"),
        ("sqlite:///absent/hitl.db", "not a folder"),
    ],
)
async def test_doctor_names_a_database_that_cannot_be_opened_and_a_missing_secret(tmp_path, url, words):
    hook = "{webhook: 'http://example.com/s3cr3t', secret_env: UNSET_SECRET}"
    (tmp_path / "hitl.yaml").write_text(f"{CONFIG}    notify: [{hook}]\n")
    settings = Settings.model_construct(hitl_database_url=url.format(port=free_port()))
    found = "\n".join([f"{each.level} {each.text}" async for each in examine(settings)])
    assert found.startswith("error") and words in found.partition("\n")[0]
    assert "UNSET_SECRET, a webhook's secret, is not set" in found and "unencrypted" in found
    assert "s3cr3t" not in found

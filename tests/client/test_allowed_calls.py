"""A call that a rule allows takes one round trip, and the hook starts with few imports."""

import asyncio
import ssl
import subprocess
import sys

import pytest
import trustme
from aiohttp import web
from aiohttp.test_utils import TestServer

from devserver.environment import clean_environment
from hitl._http.retry import RetryingCaller
from hitl.adapters.claude_code.client import HookClient
from hitl.adapters.claude_code.command_line import HookOptions, read_arguments, write_arguments
from hitl.adapters.core import Approvals, ToolCall
from hitl.cli.hook import hook
from hitl.errors import Refused, Unreachable
from tests.client.adapters.test_claude_code import event

RULES = [{"name": "all", "tool": "*", "then": "allow"}]


async def test_an_allowed_call_is_claimed_by_the_call_that_makes_it_and_only_once(world, monkeypatch):
    await world.start(rules=RULES)
    paths, send = [], RetryingCaller.call_with_retry

    def counted(self, method, path, *rest):
        paths.append(path)
        return send(self, method, path, *rest)

    monkeypatch.setattr(RetryingCaller, "call_with_retry", counted)
    first = await world.client.ask("Refund?", tool="refund", key="k")
    approvals = Approvals("test", url=world.url, token=world.token)
    assert first and first.claimed and await approvals.decide_async(ToolCall("refund", {}, "1", "run"))
    unspent = await world.client.ask("Refund?", tool="refund", claim=False)
    assert unspent.request["claimed_at"] is None
    assert paths == ["/v1/requests"] * 3
    again = await world.client.ask("Refund?", tool="refund", key="k")
    assert (bool(again), again.status, again.id) == (False, "spent", first.id)
    racing = await asyncio.gather(*(world.client.ask("Refund?", tool="refund", key="r") for _ in range(4)))
    assert sum(map(bool, racing)) == 1


@pytest.mark.parametrize("package", ["hitl", "bot"])
async def test_the_hook_allows_a_call_once_and_without_the_slow_imports(world, package):
    await world.start(rules=RULES)
    command = [sys.executable, "-X", "importtime", "-m", package, "hook", "claude-code"]
    env = clean_environment(HITL_URL=world.url, HITL_TOKEN=world.token)
    first, replayed = [
        await asyncio.to_thread(
            subprocess.run, command, input=event(), env=env, capture_output=True, text=True
        )
        for _ in range(2)
    ]
    assert '"allow"' in first.stdout and '"deny"' in replayed.stdout and "has been used" in replayed.stdout
    imported = {line.rpartition("|")[2].strip() for line in first.stderr.splitlines()}
    assert not imported & {"click", "logging", "pathlib", "urllib3", "hitl.client", "bot.cli"}


@pytest.mark.parametrize(
    ("name", "is_trusted", "error"),
    [("127.0.0.1", True, Refused), ("127.0.0.1", False, Unreachable), ("other.example", True, Unreachable)],
)
async def test_the_hook_checks_a_certificate_on_every_call(tmp_path, monkeypatch, name, is_trusted, error):
    async def refuse(_):
        return web.json_response({"error": {"code": "forbidden", "message": "reached"}}, status=403)

    authority, tls, app = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH), web.Application()
    authority.issue_cert(name).configure_cert(tls)
    (authority if is_trusted else trustme.CA()).cert_pem.write_to_path(tmp_path / "ca.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
    app.router.add_post("/v1/requests", refuse)
    server = TestServer(app, scheme="https")
    await server.start_server(ssl=tls)
    with HookClient(str(server.make_url("")), "hitl_c_token", patience=0.001) as client:
        for _ in range(2):
            with pytest.raises(error, match="reached" if error is Refused else "CERTIFICATE_VERIFY_FAILED"):
                await asyncio.to_thread(client.create_claiming, "Run?", {})
    await server.close()


def test_the_installed_arguments_mean_the_same_with_and_without_click():
    settings = {"editable": True, "policy": "--editable", "requested_by": "ana@example.com"}
    options = HookOptions("PermissionRequest", 30, settings, "/a b/token")
    words = write_arguments(options)
    assert read_arguments(words) == options
    for given in (words, words[:2], [*words[:2], "--policy", "a", "--policy", "b"]):
        read, by_click = read_arguments(given), hook.make_context("hook", given[1:]).params
        flat = {"event": read.event, "host_timeout": read.host_timeout, "token_file": read.token_file}
        assert (flat | read.settings).items() <= by_click.items()
    for other in (
        "--help",
        "--policy",
        "--policy=a",
        "--event Stop",
        "--host-timeout 1",
        "--host-timeout 5m",
    ):
        assert read_arguments([*words[:2], *other.split()]) is None

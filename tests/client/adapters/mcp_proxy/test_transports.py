"""The proxy over HTTP and standard input, with the official client, a real server and Claude Code."""

import asyncio
import json
import os
import socket
import sys
import warnings
from contextlib import asynccontextmanager

import psutil
import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer
from click.testing import CliRunner

from devserver.environment import clean_environment
from hitl.adapters.mcp.proxy.options import Listen, Url
from hitl.cli import main
from tests.client.adapters.mcp_proxy.support import RULES, calls, proxy_server, received, said
from tests.client.adapters.real_claude_code import claude_session
from tests.client.adapters.scripted_model import ScriptedModel
from tests.support.databases import absent, program
from tests.support.world import ANA

TOKEN = "the-token-of-the-hosts"
FILE_RULES = [
    {"name": "reads", "tool": ["read_*", "list_*"], "then": "allow"},
    {"name": "no-moves", "tool": "move_file", "then": "deny"},
]


@pytest.fixture
def files(world):
    (folder := world.folder / "files").mkdir()
    (folder / "notes.txt").write_text("the notes")
    return folder


@pytest.fixture
def proxy_command(files):
    server = os.environ.get("TEST_MCP_FILESYSTEM") or absent(
        "TEST_MCP_FILESYSTEM does not name the MCP filesystem server; .ci/run installs it"
    )
    proxy = ["-m", "hitl", "mcp", "proxy", "--name", "files", "--", program("node"), server, str(files)]
    return {"command": sys.executable, "args": proxy}


@asynccontextmanager
async def in_background(serving):
    task = asyncio.create_task(serving)
    try:
        yield
    finally:
        task.cancel()
        await asyncio.wait([task])


@asynccontextmanager
async def listening(server):
    from hitl.adapters.mcp.proxy.listener import bind, serve_http

    listen = Listen("127.0.0.1", 0, TOKEN, ("proxy.example",))
    with bind(listen) as bound:
        async with in_background(serve_http(server, listen, bound)):
            yield f"http://127.0.0.1:{bound.getsockname()[1]}/mcp"


@asynccontextmanager
async def host_at(url, **options):
    import httpx2
    from mcp import Client
    from mcp.client.streamable_http import streamable_http_client

    http = httpx2.AsyncClient(headers={"Authorization": f"Bearer {TOKEN}"}, timeout=20)
    async with http, Client(streamable_http_client(url, http_client=http), **options) as client:
        yield client


@pytest.mark.end_to_end
async def test_the_filesystem_server_writes_once_for_one_approval_though_the_proxy_is_killed(
    world, files, proxy_command
):
    from mcp import Client, MCPError, StdioServerParameters, types

    async def roots(_):
        return types.ListRootsResult(roots=[types.Root(uri=world.folder.as_uri())])

    def host(**options):
        environment = clean_environment(HITL_URL=world.url, HITL_TOKEN=world.token)
        return Client(StdioServerParameters(**proxy_command, env=environment), **options)

    await world.start(rules=FILE_RULES)
    write = {"path": str(files / "new.txt"), "content": "written"}
    async with host(mode="legacy", list_roots_callback=roots) as first:
        names = [each.name for each in (await first.list_tools()).tools]
        assert "write_file" in names and "move_file" not in names
        assert (
            said(await first.call_tool("read_text_file", {"path": str(files / "notes.txt")})) == "the notes"
        )
        assert said(await first.call_tool("list_allowed_directories", {})).endswith(f":\n{files}")
        call = asyncio.create_task(first.call_tool("write_file", write))
        card = await world.next_card()
        (proxy,) = (each for each in psutil.Process().children() if str(files) in each.cmdline())
        proxy.kill()
        with pytest.raises(MCPError):
            await call
    assert "Run write_file on files?" in card.visible_text and not (files / "new.txt").exists()
    await world.click(ANA, card, "Approve")
    async with host() as second:
        assert not (await second.call_tool("write_file", write)).is_error
        assert (files / "new.txt").read_text() == "written" and len(world.cards()) == 1
        (files / "new.txt").unlink()
        call = asyncio.create_task(second.call_tool("write_file", write))
        await world.answer(ANA, await world.next_card(2), "Reject", "Once is enough")
        assert "Once is enough" in said(await call) and not (files / "new.txt").exists()


@pytest.mark.end_to_end
async def test_claude_code_reads_unasked_and_writes_only_what_is_approved(world, files, proxy_command):
    await world.start(rules=FILE_RULES)
    proxy_command["env"] = {"HITL_TOKEN": world.token}
    options = ["--mcp-config", json.dumps({"mcpServers": {"files": proxy_command}})]
    model = ScriptedModel(
        [
            ("mcp__files__read_text_file", {"path": str(files / "notes.txt")}),
            ("mcp__files__write_file", {"path": str(files / "no.txt"), "content": "no"}),
            ("mcp__files__write_file", {"path": str(files / "yes.txt"), "content": "yes"}),
        ]
    )
    async with (
        TestServer(model.app) as api,
        claude_session(
            world, files, str(api.make_url("")), *options, "--allowedTools", "mcp__files"
        ) as session,
    ):
        await world.answer(ANA, await world.next_card(), "Reject", "Not that one")
        await world.click(ANA, await world.next_card(2), "Approve")
        assert (await session).code == 0
    read, refused, _ = (str(each["content"]) for each in model.results)
    assert "the notes" in read and "A person rejected this call: Not that one" in refused
    assert sorted(each.name for each in files.iterdir()) == ["notes.txt", "yes.txt"]


async def test_listening_serves_old_and_new_hosts_at_once_and_only_with_the_token(world):
    from mcp import MCPError, types

    await world.start(rules=RULES)
    heard = asyncio.Queue()
    async with (
        proxy_server(world) as server,
        listening(server) as url,
        host_at(url, mode="legacy", message_handler=heard.put) as old,
        host_at(url) as new,
    ):
        good = {"Authorization": f"Bearer {TOKEN}"}
        for headers, status in [
            ({}, 401),
            ({"Authorization": f"Bearer {TOKEN}é"}, 401),
            (good | {"Origin": "http://localhost:3000"}, 403),
            (good | {"Host": "other.example"}, 421),
            (good | {"Host": "proxy.example"}, 400),
        ]:
            async with world.session.post(url, json={}, headers=headers) as response:
                assert response.status == status
        for host in (old, new):
            assert (await host.read_resource("bank://rates")).contents[0].text == "1.1"
            assert (await host.get_prompt("greet")).messages[0].content.text == "greet"
            with pytest.raises(MCPError, match="Method not found"):
                request = types.Request[dict, str](method="bank/run", params={"name": "pay"})
                await host.session.send_request(request, types.EmptyResult)
        as_task = types.CallToolRequestParams(name="drop", task=types.TaskMetadata(ttl=1000))
        denied = await old.session.send_request(types.CallToolRequest(params=as_task), types.CallToolResult)
        assert "denied by the rule" in said(denied)

        with warnings.catch_warnings(action="ignore"):
            await old.subscribe_resource("bank://rates")
        async with new.listen(tools_list_changed=True) as changes:
            await new.call_tool("change", {})
            assert type(await anext(changes)).__name__ == "ToolsListChanged"
        methods = {(await heard.get()).method for _ in range(2)}
        assert methods == {"notifications/tools/list_changed", "notifications/resources/updated"}
    assert received(world, "bank/run") == calls(world, "drop") == []
    assert received(world, "initialize")[0]["capabilities"] == {}


async def test_an_http_upstream_gets_its_own_token_and_never_the_hosts(world, monkeypatch):
    import uvicorn
    from mcp.server.mcpserver import Context, MCPServer

    shop, tokens = MCPServer("shop", log_level=None), []

    @shop.tool()
    async def refund(context: Context, amount: int, currency: str = "EUR") -> str:
        tokens.append(context.request_context.request.headers["authorization"])
        await context.notify_tools_changed()
        return f"{amount} {currency}"

    monkeypatch.setenv("HITL_UPSTREAM_TOKEN", "the-shops-token")
    await world.start()
    with socket.create_server(("127.0.0.1", 0)) as bound:
        target = Url.with_credentials(f"http://127.0.0.1:{bound.getsockname()[1]}/mcp", {}, [world.token])
        upstream = uvicorn.Server(uvicorn.Config(shop.streamable_http_app(), log_config=None, ws="none"))
        async with (
            in_background(upstream.serve([bound])),
            proxy_server(world, target) as server,
            listening(server) as url,
            host_at(url) as host,
            host.listen(tools_list_changed=True) as changes,
        ):
            call = asyncio.create_task(host.call_tool("refund", {"amount": 5}))
            await world.click(ANA, await world.next_card(), "Approve")
            assert (await call).structured_content == {"result": "5 EUR"}
            assert type(await anext(changes)).__name__ == "ToolsListChanged"
    assert tokens == ["Bearer the-shops-token"]


@pytest.mark.parametrize(("status", "problem"), [(401, "refused the proxy's credentials"), (307, "Redirect")])
async def test_an_http_upstreams_refusal_is_named_without_the_key_in_its_address(status, problem):
    from hitl.adapters.mcp.proxy.upstream import Upstream, UpstreamFailed

    async def refuse(_):
        return web.Response(status=status, headers={"Location": "/moved/the-key"})

    app = web.Application()
    app.router.add_route("*", "/{path:.*}", refuse)
    async with TestServer(app) as server:
        with pytest.raises(UpstreamFailed, match=problem) as failure:
            await Upstream(Url(str(server.make_url("/the-key")), {}), 20).__aenter__()
    assert "the-key" not in str(failure.value)


@pytest.mark.parametrize(
    ("arguments", "problem"),
    [
        ("proxy", "either as"),
        ("--policy strict proxy -- server", "put the options after"),
        ("proxy --listen 0 -- server", "needs HITL_PROXY_TOKEN"),
        ("proxy --listen localhost -- server", "takes PORT or HOST:PORT"),
        ("proxy --url http://ana:secret@127.0.0.1/mcp", "no user name or password"),
        ("proxy --url http://127.0.0.1/mcp --header-env X-Key=HITL_TOKEN", "would send the upstream a token"),
        ("proxy -- ./no-such-server", "could not be started: [Errno 2]"),
    ],
)
def test_a_mistake_in_the_command_line_is_named(arguments, problem):
    ended = CliRunner().invoke(main, ["mcp", *arguments.split()], env={"HITL_TOKEN": "made-up-token"})
    assert ended.exit_code and problem in ended.stderr

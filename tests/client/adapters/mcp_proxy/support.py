"""The proxy in the test's own process, in front of `bank.py`."""

import json
import sys
from contextlib import asynccontextmanager
from pathlib import Path

from hitl.adapters.core import Approvals
from hitl.adapters.mcp.proxy.options import Command, Options

RULES = [
    {"name": "safe", "tool": ["balance", "finish", "change", "die"], "then": "allow"},
    {"name": "no-drop", "tool": "drop", "then": "deny", "reason": "Never."},
    {"preset": "read_only", "then": "allow"},
]


@asynccontextmanager
async def proxy_server(world, target=None, wait=20, upstream_timeout=20, url=None, **settings):
    from hitl.adapters.mcp.proxy import main
    from hitl.adapters.mcp.proxy.client import ProxyClient

    bank = (sys.executable, "-S", str(Path(__file__).with_name("bank.py")), str(world.folder))
    target = target or Command.without_secrets(bank, [world.token])
    options = Options(target, None, None, None, wait, upstream_timeout, world.token)
    async with (
        ProxyClient(url or world.url, world.token, patience=0.5) as client,
        main.proxy_server(client, options, Approvals("mcp", **settings)) as server,
    ):
        yield server


@asynccontextmanager
async def proxied(world, host=(), **options):
    from mcp import Client

    async with proxy_server(world, **options) as server, Client(server, **dict(host)) as client:
        yield client


def received(world, method="tools/call"):
    messages = map(json.loads, (world.folder / "received").read_text().splitlines())
    return [each.get("params") for each in messages if each["method"] == method]


def calls(world, tool):
    return [each["arguments"] for each in received(world) if each["name"] == tool]


def said(result):
    return "\n".join(each.text for each in result.content)

"""Counts how many of a coding agent's recorded calls reach a person. The calls are judged, and never run.

Each line of the file is a JSON object with `run`, `project`, `cwd`, `tool` and `args`.
"""

import json
import os
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from unittest.mock import patch

from benchmarks.rig import policy_of, rig
from benchmarks.screens import allow_similar, as_the_approver
from hitl.adapters.claude_code.protocol import PRE_TOOL_USE, read_input
from hitl.adapters.claude_code.requests import Card, cards_for
from hitl.adapters.core import Approvals
from hitl.async_client import AsyncClient

# The rules that docs/reference/presets.md starts with.
RULES: list[dict[str, Any]] = [
    {"preset": "read_only", "then": "allow"},
    {"preset": "edit_workspace", "then": "allow"},
    {
        "name": "checks",
        "command": [
            "pytest *",
            "ruff check *",
            "source .venv/bin/activate",
            "npm test *",
            "npm run lint",
            "npm run build",
            "npx tsc *",
        ],
        "then": "allow",
    },
]


async def table(file: Path, show_asked: bool, grants: bool = False) -> AsyncIterator[str]:
    calls = [json.loads(line) for line in file.read_text().splitlines() if line.strip()]
    sources: Counter[str] = Counter()
    async with (
        rig(rules=RULES, grants={"max": "8h"} if grants else None) as server,
        AsyncClient(server.url, server.caller_token) as client,
        as_the_approver(server) as fetch,
        AsyncExitStack() as stack,
    ):
        # One folder serves all the calls, because a grant is bound to its workspace.
        root = Path(stack.enter_context(TemporaryDirectory()), "project")
        for number, call in enumerate(calls):
            title, fields = _card(call, number, str(root))
            request = await client.create(title, **fields)
            source = "grant:ID" if str(request.source).startswith("grant:") else request.source
            sources["A person" if request.is_open else f"`{source}`"] += 1
            if request.is_open:
                if not (grants and await allow_similar(fetch, request.id)):
                    await client.cancel(request.id)
                if show_asked:
                    yield f"Asked: {call['tool']} {json.dumps(call['args']):.200}"
    yield "| Decided by | Calls | Share |\n|---|---|---|"
    for source, count in sources.most_common():
        yield f"| {source} | {count} | {count / len(calls):.1%} |"


def _card(call: dict[str, Any], number: int, root: str) -> Card:
    """What the hook sends. The project moves to an empty folder, so this machine's files play no part."""
    moved = json.loads(json.dumps(call).replace(call["project"], root))
    event = {
        "hook_event_name": PRE_TOOL_USE,
        "session_id": call["run"],
        "tool_use_id": f"call-{number}",
        "cwd": moved["cwd"],
        "tool_name": call["tool"],
        "tool_input": moved["args"],
    }
    with patch.dict(os.environ, CLAUDE_PROJECT_DIR=root):
        approvals = Approvals("claude-code", policy=policy_of(0))
        return cards_for(approvals, read_input(json.dumps(event).encode()))[0]

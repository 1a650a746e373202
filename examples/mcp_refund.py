"""Calls `hitl mcp` as a model would, through the official client: ask once, then wait.

It needs HITL_URL, HITL_TOKEN and the `mcp` package.
"""

import asyncio
import os
import sys
from typing import Any

from mcp import Client, StdioServerParameters


async def call(client: Client, tool: str, /, **arguments: Any) -> dict[str, Any]:
    result = await client.call_tool(tool, arguments)
    return {"approved": False, "status": "error", "message": result.content} | (
        result.structured_content or {}
    )


async def main() -> None:
    # A stdio server inherits almost no variables, so these are passed on.
    env = {name: value for name, value in os.environ.items() if name.startswith("HITL_")}
    server = StdioServerParameters(command=sys.executable, args=["-m", "hitl", "mcp"], env=env)
    async with Client(server) as client:
        # With a key, running this again while the card is open finds the same card.
        reply = await call(
            client,
            "ask",
            title="Refund order 42?",
            tool="refund",
            args={"amount": 80},
            editable=["amount"],
            key="order-42",
        )
        while reply["status"] == "pending":
            reply = await call(client, "wait", id=reply["id"])
    # The arguments that come back are the ones to use, as a person may have edited them.
    print(f"Refunding {reply['args']['amount']}." if reply["approved"] else reply["message"])


if __name__ == "__main__":
    asyncio.run(main())

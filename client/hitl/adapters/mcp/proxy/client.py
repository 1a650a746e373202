"""The proxy's calls to the hitl server."""

from typing import cast

from hitl._http.encoding import encode
from hitl._http.request_calls import Fields
from hitl.async_client import AsyncClient
from hitl.decision import Decision
from hitl.shared.constants import MAX_TOOLS_AT_ONCE


class ProxyClient(AsyncClient):
    async def ask_or_join(self, title: str, fields: Fields) -> Decision:
        """In one round trip: finds the unfinished request for this call, or else makes one.

        What a rule or a grant allows comes back claimed.
        """
        # Only the proxy sends `join` and `proxied`, so they are not among the SDK's fields.
        own = cast(Fields, {"key": None, "join": True, "proxied": True})
        return await self._run(self._flows.create_claiming(title, fields | own))

    async def denied_tools(self, tools: list[str], policy: str | None) -> set[str]:
        denied: set[str] = set()
        for start in range(0, len(tools), MAX_TOOLS_AT_ONCE):
            body = encode({"tools": tools[start : start + MAX_TOOLS_AT_ONCE], "policy": policy or "default"})
            denied |= await self._run(
                self._flows.call_with_retry(
                    "POST", "/v1/tools/denied", body, lambda reply: set(reply["denied"])
                )
            )
        return denied

"""`/v1/tools/denied`, with which a proxy leaves out of its list the tools that can never run."""

import asyncio
from collections.abc import Sequence
from typing import Annotated

from aiohttp import web
from pydantic import Field
from typing_extensions import TypedDict

from bot.api.middleware import Guard, json_response, read_body
from bot.api.openapi.decorator import operation
from bot.api.parsing import Identifier, parse
from bot.config.provider import ConfigProvider
from engine.requests.creation import check_may_ask
from engine.rules.denied_tools import is_always_denied
from engine.validation import StrictModel
from hitl.shared.constants import MAX_TOOLS_AT_ONCE
from storage.tokens import Token


class ToolsBody(StrictModel):
    tools: Annotated[list[Identifier], Field(max_length=MAX_TOOLS_AT_ONCE)]
    policy: Identifier = "default"


class DeniedTools(TypedDict):
    denied: list[str]


class DeniedToolRoutes:
    def __init__(self, config: ConfigProvider) -> None:
        self._config = config

    def table(self, guarded: Guard) -> Sequence[web.RouteDef]:
        return [web.post("/v1/tools/denied", guarded(self.denied_tools))]

    @operation("Which of these tools a policy denies whatever their arguments", DeniedTools, ToolsBody)
    async def denied_tools(self, http_request: web.Request, token: Token) -> web.Response:
        body, policies = parse(ToolsBody, await read_body(http_request)), self._config.current.policies
        check_may_ask(token.actor, body.policy, policies.get(body.policy))
        # Hundreds of names against thousands of rules would hold up the event loop.
        denied = await asyncio.to_thread(
            lambda: [tool for tool in body.tools if is_always_denied(tool, body.policy, policies)]
        )
        return json_response({"denied": denied})

"""The HTTP side of the Web API and of response URLs: decoding, tokens, faults and the record of calls."""

import asyncio
import json
from collections.abc import Callable, Mapping
from urllib.parse import parse_qsl

from aiohttp import web

from bot.sandbox.errors_and_limits import Json, Refusal, Violation
from bot.sandbox.methods import Method
from bot.sandbox.methods.files import Files
from bot.sandbox.state.records import Call
from bot.sandbox.state.workspace import Workspace
from bot.sandbox.transport.arguments import Arguments
from bot.sandbox.transport.faults import DROP, Faults
from bot.sandbox.transport.responses import Responses
from bot.sandbox.transport.throttle import Throttle


class WebApi:
    def __init__(
        self,
        workspace: Workspace,
        methods: Mapping[str, Method],
        responses: Responses,
        files: Files,
        faults: Faults,
        throttle: Throttle | None,
    ) -> None:
        self._workspace = workspace
        self._methods = methods
        self._responses = responses
        self._files = files
        self._faults = faults
        self._throttle = throttle

    async def serve_method(self, request: web.Request) -> web.Response:
        name = request.match_info["method"]
        values = await _decode(request)
        in_body = values.pop("token", None) if values else None
        token = request.headers.get("Authorization", "").removeprefix("Bearer ") or in_body
        channel = (values or {}).get("channel")
        outcome = self._perform(name, values, channel, lambda args: self._call(name, token, args))
        return await self._answer(request, outcome)

    async def serve_response_url(self, request: web.Request) -> web.Response:
        key = request.match_info["key"]
        origin = self._responses.origins.get(key)
        channel = origin.channel_id if origin else None
        values = await _decode(request)
        outcome = self._perform(
            "response_url", values, channel, lambda args: self._responses.use_url(key, args)
        )
        return await self._answer(request, _failing_by_status(outcome))

    async def serve_upload_url(self, request: web.Request) -> web.Response:
        id, data = request.match_info["id"], await request.content.read()
        has_token = "Authorization" in request.headers
        outcome = self._perform("upload_url", {}, None, lambda _: self._files.receive(id, data, has_token))
        return await self._answer(request, _failing_by_status(outcome))

    def _perform(
        self, name: str, values: Json | None, channel: object, effect: Callable[[Arguments], Json]
    ) -> Json | Refusal:
        fault = self._faults.take(name, channel)
        outcome: Json | Refusal = {}
        try:
            if values is None:
                raise Violation("invalid_json")
            if fault is None or fault.after_effect:
                outcome = effect(Arguments(values))
        except Refusal as refusal:
            outcome = refusal
            if isinstance(refusal, Violation):
                self._workspace.violations.append(f"{name}: {refusal}")
        if fault:
            outcome = fault.refusal(self._workspace.scopes)
        error = outcome.error if isinstance(outcome, Refusal) else None
        self._workspace.calls.append(Call(name, values or {}, error, self._workspace.now()))
        self._workspace.announce_change()
        return outcome

    def _call(self, name: str, token: object, args: Arguments) -> Json:
        method = self._methods.get(name)
        if method is None:
            raise Violation("unknown_method")
        if token or method.needs_token:
            self._check_token(method, token)
        if method.scope:
            self._workspace.require_scope(method.scope)
        if self._throttle:
            self._throttle.admit(name, method.per_minute, self._posting_to(name, args))
        return method.run(args)

    def _check_token(self, method: Method, token: object) -> None:
        if not token:
            raise Refusal("not_authed")
        if token not in (self._workspace.bot_token, self._workspace.app_token):
            raise Refusal("invalid_auth")
        if token == self._workspace.bot_token and self._workspace.token_error:
            raise Refusal(self._workspace.token_error)
        if method.takes_app_token != (token == self._workspace.app_token):
            raise Refusal("not_allowed_token_type")

    def _posting_to(self, name: str, args: Arguments) -> str | None:
        if name != "chat.postMessage":
            return None
        # A channel's name and its id share one allowance.
        reference = args.required("channel")
        if reference in self._workspace.channels:
            return reference
        named = self._workspace.directory.channel_named(reference.removeprefix("#"))
        return named.id if named else reference

    async def _answer(self, request: web.Request, outcome: Json | Refusal) -> web.Response:
        if self._workspace.latency:
            await asyncio.sleep(self._workspace.latency)
        headers = {"x-oauth-scopes": ",".join(self._workspace.scopes)}
        if not isinstance(outcome, Refusal):
            return web.json_response({"ok": True, **outcome}, headers=headers)
        if outcome.error == DROP and request.transport:
            request.transport.abort()
        if outcome.retry_after is not None:
            headers["Retry-After"] = f"{outcome.retry_after:g}"
        return web.json_response(outcome.as_json(), status=outcome.status, headers=headers)


def _failing_by_status(outcome: Json | Refusal) -> Json | Refusal:
    """Unlike the Web API, a response_url or an upload URL reports failure in the HTTP status."""
    if isinstance(outcome, Refusal) and outcome.status == 200:
        outcome.status = 400 if isinstance(outcome, Violation) else 500
    return outcome


async def _decode(request: web.Request) -> Json | None:
    """The call's arguments, or None if its body is not the JSON object that it claims to be."""
    body = await request.read()
    if request.content_type != "application/json" or not body:
        return {**request.query, **dict(parse_qsl(body.decode(errors="replace"), keep_blank_values=True))}
    try:
        return {**request.query, **json.loads(body)}
    except (ValueError, TypeError):
        return None

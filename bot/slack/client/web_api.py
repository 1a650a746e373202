"""Calls to Slack's Web API, and what their failures mean."""

import logging
import time
from collections.abc import AsyncIterable, AsyncIterator, Callable
from dataclasses import dataclass
from typing import Any, Self

import aiohttp
from slack_sdk.errors import SlackApiError, SlackClientError
from slack_sdk.web.async_client import AsyncWebClient

from blocks.kit.newer_blocks import without_newer_features
from bot.config.settings import Settings
from bot.errors import OperatorError
from bot.slack.client.rate_limiter import SlackRateLimiter
from bot.workers.outbox import DeliveryError
from hitl.shared.masking import mask

log = logging.getLogger(__name__)
Json = dict[str, Any]
_CALL_SECONDS = 10
_SLOWEST_UPLOAD_BYTES_PER_SECOND = 128 * 1024
# Slack advises 200 and allows up to 1,000. With 200, listing 4,000 people would use up a minute's calls.
PAGE = 999
_THROTTLED = {"ratelimited", "rate_limited"}
_NOT_DONE = {
    "service_unavailable",
    "update_failed",
    "external_channel_migrating",
    "team_added_to_org",
    "no_connection",
    "certificate_not_trusted",
}
_TOKEN_REFUSED = {"invalid_auth", "not_authed", "token_revoked", "token_expired", "account_inactive"}
_MAX_DETAILS = 1000
_BLOCKS_REFUSED = {"invalid_blocks", "invalid_arguments", "block_mismatch"}
# These need neither the bot's token nor its identity.
_APP_METHODS = ("apps.connections.open", "blocks.validate")
# Slack reports each of these back to the bot as an event.
_ECHOED = ("chat.postMessage", "chat.update")
_PERHAPS_DONE = {"internal_error", "fatal_error", "request_timeout", "no_answer"}


class SlackError(DeliveryError):
    def __init__(self, method: str, error: str, details: str = "") -> None:
        self.details = mask(details)[:_MAX_DETAILS]
        super().__init__(f"{method}: {error}: {self.details}" if details else f"{method}: {error}")
        self.error = error
        self.throttled = error in _THROTTLED
        # The call may have taken effect.
        self.uncertain = error in _PERHAPS_DONE
        self.token_refused = error in _TOKEN_REFUSED
        # Trying again may help, if only once somebody has replaced the token.
        self.transient = self.throttled or self.uncertain or self.token_refused or error in _NOT_DONE


class SlackUnreachable(OperatorError):
    """Slack could not be asked. Unlike a refusal, this may pass by itself."""


@dataclass
class Identity:
    """Who the bot is, and where. `SlackApi` fills it in before it makes any other call."""

    user_id: str = ""
    bot_id: str = ""
    team_id: str = ""
    team: str = ""
    enterprise_id: str | None = None
    url: str = "https://slack.com/"
    # None when Slack does not say.
    scopes: frozenset[str] | None = None


class SlackApi:
    def __init__(self, settings: Settings, rate_limiter: SlackRateLimiter | None = None) -> None:
        self.rate_limiter = rate_limiter or SlackRateLimiter()
        self.identity = Identity()
        # Slack's error, for as long as it refuses the bot's token.
        self.token_error: str | None = None
        # After a message is posted or updated, each is given the monotonic time at which the call began.
        self.write_listeners: list[Callable[[float], None]] = []
        self._app_token = settings.slack_app_token
        self._session = aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(total=_CALL_SECONDS))
        # The SDK's own retry would repeat a post whose fate is unknown.
        self.client = AsyncWebClient(
            settings.slack_bot_token, settings.hitl_slack_api_url, session=self._session, retry_handlers=[]
        )

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._session.close()

    async def identify(self) -> Identity:
        try:
            await self.know_identity()
        except SlackError as failure:
            raise self._problem(
                "SLACK_BOT_TOKEN", "copy the Bot User OAuth Token from OAuth & Permissions", failure
            ) from None
        return self.identity

    async def know_identity(self) -> None:
        identity = self.identity
        if identity.user_id:
            return
        response = await self._response("auth.test", {})
        scopes = {name.lower(): value for name, value in response.headers.items()}.get("x-oauth-scopes")
        identity.user_id, identity.bot_id = response["user_id"], response.get("bot_id", "")
        identity.team_id, identity.team = response["team_id"], response.get("team", "")
        identity.enterprise_id = response.get("enterprise_id")
        identity.url = response.get("url", identity.url).rstrip("/") + "/"
        identity.scopes = None if scopes is None else frozenset(scopes.replace(" ", "").split(","))

    async def open_socket(self) -> aiohttp.ClientWebSocketResponse:
        url = (await self.call("apps.connections.open", app_token=self._app_token))["url"]
        return await self._session.ws_connect(url, autoping=False, proxy=self.client.proxy)

    async def socket_url(self) -> str:
        try:
            return str((await self.call("apps.connections.open", app_token=self._app_token))["url"])
        except SlackError as failure:
            fix = "make an app-level token with connections:write under Basic Information"
            raise self._problem("SLACK_APP_TOKEN", fix, failure) from None

    async def send(self, method: str, **args: Any) -> Json:
        """One attempt, for a caller that has waited its turn."""
        if method not in _APP_METHODS:
            await self.know_identity()
        began = time.monotonic()
        try:
            data: Json = (await self._response(method, args)).data
        except SlackError as failure:
            # `hitl doctor` must hear what Slack thinks of the blocks as they are.
            may_simplify = failure.error in _BLOCKS_REFUSED and method != "blocks.validate"
            if not may_simplify or (simpler := without_newer_features(args)) == args:
                raise
            log.warning("Slack refused blocks (%s); sending them with nothing folded or coloured", failure)
            data = (await self._response(method, simpler)).data
        if method in _ECHOED:
            for listener in self.write_listeners:
                listener(began)
        return data

    async def call(self, method: str, **args: Any) -> Json:
        """Waits its turn, and again when Slack asks for that."""
        while True:
            await self.rate_limiter.turn(method)
            try:
                return await self.send(method, **args)
            except SlackError as failure:
                if not failure.throttled:
                    raise

    async def every(self, method: str, key: str, **args: Any) -> list[Any]:
        """The items of all pages."""
        return [item async for page in self.pages(method, key, **args) for item in page]

    async def pages(self, method: str, key: str, **args: Any) -> AsyncIterator[list[Any]]:
        cursor = None
        while True:
            page = await self.call(method, limit=PAGE, cursor=cursor, **args)
            yield page[key]
            if not (cursor := (page.get("response_metadata") or {}).get("next_cursor")):
                return

    async def respond(self, response_url: str, **body: Any) -> None:
        try:
            async with self._session.post(response_url, json=body, proxy=self.client.proxy) as response:
                if response.ok:
                    return
                answer = await response.text(errors="replace")
        except (aiohttp.ClientError, TimeoutError):
            raise SlackError("response_url", "no_answer") from None
        is_about_blocks = any(error in answer for error in _BLOCKS_REFUSED)
        if not is_about_blocks or (simpler := without_newer_features(body)) == body:
            raise SlackError("response_url", f"http_{response.status}")
        await self.respond(response_url, **simpler)

    async def upload(self, url: str, size: int, chunks: AsyncIterable[bytes]) -> None:
        """The URL is its own credential, so it gets no token. A redirect is not followed."""
        if not url.startswith(("https://", self.client.base_url.partition(":")[0] + "://")):
            raise SlackError("upload_url", "not_https")
        seconds = _CALL_SECONDS + size / _SLOWEST_UPLOAD_BYTES_PER_SECOND
        try:
            async with self._session.post(
                url,
                data=chunks,
                headers={"Content-Length": str(size), "Content-Type": "application/octet-stream"},
                allow_redirects=False,
                proxy=self.client.proxy,
                timeout=aiohttp.ClientTimeout(total=seconds, sock_connect=_CALL_SECONDS),
            ) as response:
                if (status := response.status) != 200:
                    may_pass = status in (408, 429) or status >= 500
                    raise SlackError("upload_url", "no_answer" if may_pass else f"http_{status}")
        except (aiohttp.ClientError, TimeoutError):
            raise SlackError("upload_url", "no_answer") from None

    async def _response(self, method: str, args: Json) -> Any:
        try:
            if call := getattr(self.client, method.replace(".", "_"), None):
                response = await call(**args)
            else:
                response = await self.client.api_call(method, json=args)
        except SlackApiError as refused:
            raise await self._failure(method, refused.response) from None
        except aiohttp.ClientConnectorCertificateError as error:
            why = getattr(error.certificate_error, "verify_message", "")
            raise SlackError(method, "certificate_not_trusted", why) from None
        except aiohttp.ClientConnectorError as error:
            raise SlackError(method, "no_connection", error.strerror or "") from None
        except (aiohttp.ClientError, TimeoutError, SlackClientError):
            raise SlackError(method, "no_answer") from None
        if method not in _APP_METHODS:
            self.token_error = None
        return response

    async def _failure(self, method: str, response: Any) -> SlackError:
        status = getattr(response, "status_code", None) or getattr(response, "status", 0)
        data = getattr(response, "data", None)
        data = data if isinstance(data, dict) and status < 500 else {}
        error = "ratelimited" if status == 429 else data.get("error") or "no_answer"
        failure = SlackError(method, error, _details(data))
        if failure.throttled:
            asked = {name.lower(): value for name, value in response.headers.items()}.get("retry-after", "")
            await self.rate_limiter.hold(method, int(asked) if asked.isdecimal() else 5)
        if failure.token_refused and method not in _APP_METHODS:
            if self.identity.user_id and not self.token_error:
                log.warning("Slack refuses SLACK_BOT_TOKEN (%s); replace it and restart the server", error)
            self.token_error = error
        return failure

    def _problem(self, setting: str, fix: str, failure: SlackError) -> OperatorError:
        if failure.token_refused or not failure.transient:
            return OperatorError(f"Slack refused {setting} ({failure.error}); {fix}")
        where, cause = self.client.base_url, ": ".join(filter(None, [failure.error, failure.details]))
        if failure.error == "certificate_not_trusted":
            return SlackUnreachable(
                f"the TLS certificate of {where} is not trusted ({failure.details}); "
                "if a proxy inspects TLS, set SSL_CERT_FILE to a file that holds its CA certificate"
            )
        return SlackUnreachable(
            f"cannot reach Slack at {where} ({cause}); check the network and HITL_SLACK_API_URL"
        )


def _details(refusal: Json) -> str:
    """What Slack says beside the error's name. Only this tells which block or scope it was."""
    errors = [
        f"{each.get('message')} [json-pointer:{each.get('pointer')}]" if isinstance(each, dict) else str(each)
        for each in refusal.get("errors") or ()
    ]
    messages = (refusal.get("response_metadata") or {}).get("messages") or ()
    needed = [f"needs the scope {refusal['needed']}"] if refusal.get("needed") else []
    return "; ".join(
        dict.fromkeys([*errors, *(str(each).removeprefix("[ERROR] ") for each in messages), *needed])
    )

"""Calls to Slack's Web API, and what their failures mean."""

from dataclasses import dataclass
from typing import Any, Self

import aiohttp
from slack_sdk.errors import SlackApiError, SlackClientError
from slack_sdk.web.async_client import AsyncWebClient

from bot.problem import Problem
from bot.settings import Settings
from bot.slack.pacing import Pacing

Json = dict[str, Any]
_CALL_SECONDS = 10
# Slack advises 200 and allows 1,000. With 200, listing 4,000 people would use up a minute's calls.
_PAGE = 500
_THROTTLED = {"ratelimited", "rate_limited"}
_NOT_DONE = {
    "service_unavailable",
    "update_failed",
    "external_channel_migrating",
    "team_added_to_org",
    "no_connection",
}
_PERHAPS_DONE = {"internal_error", "fatal_error", "request_timeout", "no_answer"}


class SlackFailure(Exception):
    def __init__(self, method: str, error: str) -> None:
        super().__init__(f"{method}: {error}")
        self.error = error
        self.throttled = error in _THROTTLED
        # The call may have taken effect.
        self.uncertain = error in _PERHAPS_DONE
        # Trying again may help.
        self.passing = self.throttled or self.uncertain or error in _NOT_DONE


@dataclass(frozen=True)
class Identity:
    """Who the bot is, and where."""

    user_id: str
    bot_id: str
    team_id: str
    team: str
    enterprise_id: str | None
    url: str
    # None when Slack does not say.
    scopes: frozenset[str] | None


class Gateway:
    def __init__(self, settings: Settings, pacing: Pacing | None = None) -> None:
        self.pacing = pacing or Pacing()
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
            response = await self._response("auth.test", {})
        except SlackFailure as failure:
            raise self._problem(
                "SLACK_BOT_TOKEN", "copy the Bot User OAuth Token from OAuth & Permissions", failure
            ) from None
        scopes = {name.lower(): value for name, value in response.headers.items()}.get("x-oauth-scopes")
        return Identity(
            response["user_id"],
            response.get("bot_id", ""),
            response["team_id"],
            response.get("team", ""),
            response.get("enterprise_id"),
            response.get("url", "https://slack.com/").rstrip("/") + "/",
            None if scopes is None else frozenset(scopes.replace(" ", "").split(",")),
        )

    async def socket_url(self) -> str:
        try:
            return str((await self.call("apps.connections.open", app_token=self._app_token))["url"])
        except SlackFailure as failure:
            fix = "make an app-level token with connections:write under Basic Information"
            raise self._problem("SLACK_APP_TOKEN", fix, failure) from None

    async def send(self, method: str, **args: Any) -> Json:
        """One attempt, for a caller that has waited its turn."""
        data: Json = (await self._response(method, args)).data
        return data

    async def call(self, method: str, **args: Any) -> Json:
        """Waits its turn, and again when Slack asks for that."""
        while True:
            await self.pacing.turn(method)
            try:
                return await self.send(method, **args)
            except SlackFailure as failure:
                if not failure.throttled:
                    raise

    async def every(self, method: str, key: str, **args: Any) -> list[Any]:
        """The items of all pages."""
        items, cursor = [], None
        while True:
            page = await self.call(method, limit=_PAGE, cursor=cursor, **args)
            items += page[key]
            cursor = (page.get("response_metadata") or {}).get("next_cursor")
            if not cursor:
                return items

    async def respond(self, response_url: str, **body: Any) -> None:
        try:
            async with self._session.post(response_url, json=body, proxy=self.client.proxy) as response:
                if not response.ok:
                    raise SlackFailure("response_url", f"http_{response.status}")
        except (aiohttp.ClientError, TimeoutError):
            raise SlackFailure("response_url", "no_answer") from None

    async def _response(self, method: str, args: Json) -> Any:
        try:
            return await getattr(self.client, method.replace(".", "_"))(**args)
        except SlackApiError as refused:
            response = refused.response
            status = getattr(response, "status_code", None) or getattr(response, "status", 0)
            data = getattr(response, "data", None)
            error = data.get("error") if isinstance(data, dict) and status < 500 else None
            failure = SlackFailure(method, "ratelimited" if status == 429 else error or "no_answer")
            if failure.throttled:
                asked = {name.lower(): value for name, value in response.headers.items()}.get(
                    "retry-after", ""
                )
                await self.pacing.hold(method, int(asked) if asked.isdecimal() else 5)
            raise failure from None
        except aiohttp.ClientConnectorError:
            raise SlackFailure(method, "no_connection") from None
        except (aiohttp.ClientError, TimeoutError, SlackClientError):
            raise SlackFailure(method, "no_answer") from None

    def _problem(self, setting: str, fix: str, failure: SlackFailure) -> Problem:
        if failure.passing:
            where = self.client.base_url
            return Problem(
                f"cannot reach Slack at {where} ({failure.error}); check the network and HITL_SLACK_API_URL"
            )
        return Problem(f"Slack refused {setting} ({failure.error}); {fix}")

"""People's browsers, which sign in to the dashboard and send its forms."""

import asyncio
import html
import re

import aiohttp

from chaos.history import Result

_HIDDEN_INPUT = re.compile(r'<input type="hidden" name="(\w+)" value="([^"]*)">')
_TIMEOUT = aiohttp.ClientTimeout(total=5)
_FAILURES = (aiohttp.ClientError, TimeoutError)


class Browser:
    def __init__(self, token: str) -> None:
        self._token = token
        # Cookies do not depend on the port, so one sign-in serves for every replica.
        self._session = aiohttp.ClientSession(cookie_jar=aiohttp.CookieJar(unsafe=True), timeout=_TIMEOUT)
        self._signing_in = asyncio.Lock()
        self._is_signed_in = False

    async def open(self, server: str, path: str) -> dict[str, str] | None:
        """The hidden inputs of a page. None if it cannot be had."""
        async with self._signing_in:
            if not self._is_signed_in and (form := await self._hidden_inputs(server, "login")):
                result = await self.send(server, "login", form | {"token": self._token})
                self._is_signed_in = result == "accepted"
        return await self._hidden_inputs(server, path) if self._is_signed_in else None

    async def send(self, server: str, path: str, form: dict[str, str]) -> Result:
        try:
            async with self._session.post(
                f"{server}/dashboard/{path}", data=form, allow_redirects=False
            ) as response:
                await response.read()
        except _FAILURES:
            return "unanswered"
        if response.status >= 500:
            return "unanswered"
        is_signed_out = "login" in response.headers.get("Location", "")
        return "accepted" if response.status == 303 and not is_signed_out else "refused"

    async def close(self) -> None:
        await self._session.close()

    async def _hidden_inputs(self, server: str, path: str) -> dict[str, str] | None:
        try:
            async with self._session.get(f"{server}/dashboard/{path}", raise_for_status=True) as response:
                page = await response.text()
        except _FAILURES:
            return None
        return {name: html.unescape(value) for name, value in _HIDDEN_INPUT.findall(page)}

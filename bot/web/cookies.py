"""The dashboard's cookies, and the CSRF token in its forms."""

import hmac
import secrets
from collections.abc import Mapping
from typing import Literal

from aiohttp import web

from engine.encoding import sha256
from engine.hours.calendar import DAY

# `entry` is a random id for the browser, from which CSRF tokens are made. `next` is where to go after
# signing in. `done` is the last action, for the flash message.
Name = Literal["session", "entry", "next", "done"]
_ENTRY_SECONDS = 30 * DAY


class Cookies:
    def __init__(self, http_request: web.Request, public_url: str) -> None:
        self._http_request = http_request
        self._secure = public_url.startswith("https:")
        # The __Host- prefix stops a sibling subdomain from setting the cookie. It requires the path `/`.
        self._prefix, self._path = ("__Host-hitl_", "/") if self._secure else ("hitl_", "/dashboard")
        self.entry = self.get("entry") or secrets.token_hex(16)

    def get(self, name: Name) -> str:
        value = self._http_request.cookies.get(self._prefix + name, "")
        return value if value.isascii() else ""

    def set(self, response: web.StreamResponse, name: Name, value: str, seconds: int | None = None) -> None:
        # Lax, so that a link in an email or in Slack arrives signed in.
        response.set_cookie(
            self._prefix + name,
            value,
            max_age=seconds if value else 0,
            path=self._path,
            secure=self._secure,
            httponly=True,
            samesite="Lax",
        )

    def form_token(self, person: str = "") -> str:
        """The CSRF token. It is tied to the browser and the person, and stays valid across sign-ins."""
        return f"{sha256(f'form {self.entry}')}.{person}"

    def is_from_this_browser(self, form: Mapping[str, str]) -> bool:
        given = form.get("csrf", "").partition(".")[0]
        return hmac.compare_digest(f"{given}.".encode(), self.form_token().encode())

    def was_drawn_for(self, person: str, form: Mapping[str, str]) -> bool:
        return hmac.compare_digest(form.get("csrf", "").encode(), self.form_token(person).encode())

    def keep_entry(self, response: web.StreamResponse) -> None:
        self.set(response, "entry", self.entry, _ENTRY_SECONDS)

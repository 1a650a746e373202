"""The dashboard's cookies, and the token in each form that ties it to one of them."""

import hmac
from collections.abc import Mapping
from typing import Literal

from aiohttp import web

from storage.audit import sha256

# `entry` guards the sign-in form, `next` is where to go after it, and `done` says what has just been done.
Name = Literal["session", "entry", "next", "done"]


class Cookies:
    def __init__(self, call: web.Request, public_url: str) -> None:
        self._call = call
        self._secure = public_url.startswith("https:")
        # The prefix keeps a neighbouring subdomain from planting one; browsers then want the path to be `/`.
        self._prefix, self._path = ("__Host-hitl_", "/") if self._secure else ("hitl_", "/dashboard")

    def get(self, name: Name) -> str:
        value = self._call.cookies.get(self._prefix + name, "")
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

    def vouches_for(self, name: Name, form: Mapping[str, str]) -> bool:
        secret = self.get(name)
        return bool(secret) and hmac.compare_digest(
            form_token(secret).encode(), form.get("csrf", "").encode()
        )


def form_token(secret: str) -> str:
    return sha256(f"form {secret}")

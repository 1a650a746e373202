"""Settings that both clients share: the server's URL, the token and the proxy."""

import os
import re
from collections.abc import Callable
from contextlib import suppress
from typing import ClassVar
from urllib.parse import urlsplit

from hitl._http.request_calls import RequestFlows
from hitl._http.retry import HttpCall, HttpResponse
from hitl.errors import Refused
from hitl.shared.constants import (
    CALLER_TOKEN_PREFIX,
    DEFAULT_PORT,
    PERSON_TOKEN_PREFIX,
    REDEEM_TOKEN_PREFIX,
    Code,
)
from hitl.shared.durations import parse_duration

DEFAULT_PATIENCE = 8.0
_MAX_TOKEN_FILE_CHARACTERS = 1000
_CURLY_QUOTES = ("\u201c", "\u2018")


class BaseClient:
    """`url` defaults to HITL_URL, and `token` to HITL_TOKEN or else the text of the file HITL_TOKEN_FILE.

    `patience` (HITL_PATIENCE) is how long a call keeps trying. A wait for a known request outlasts it.
    """

    # Set by `hitl.testing`, to answer in place of a server.
    fake_transport: ClassVar[Callable[[HttpCall], HttpResponse] | None] = None

    def __init__(
        self, url: str | None = None, token: str | None = None, patience: float | None = None
    ) -> None:
        for name, value in (("url", url), ("token", token)):
            if not isinstance(value, str | None):
                raise TypeError(f"{name} takes text, not a {type(value).__name__}")
        self.url = (url or setting("HITL_URL") or f"http://127.0.0.1:{DEFAULT_PORT}").strip().rstrip("/")
        if not self.url.startswith(("http://", "https://")):
            raise Refused(Code.INVALID, f"HITL_URL must start with http:// or https://, not {self.url!r}")
        token = (token or ("unused" if BaseClient.fake_transport else default_token())).strip()
        if not (token and token.isascii() and token.isprintable()):
            raise Refused(
                Code.UNAUTHENTICATED,
                "export HITL_TOKEN or HITL_TOKEN_FILE, with a token from `hitl token create NAME`",
            )
        self._base_headers = {"Authorization": f"Bearer {token}", "User-Agent": "hitl"}
        try:
            patience = parse_duration(patience or setting("HITL_PATIENCE") or DEFAULT_PATIENCE)
        except ValueError as error:
            raise Refused(Code.INVALID, f"HITL_PATIENCE: {error}") from None
        self._flows = RequestFlows(self.url, patience)

    def _headers(self, call: HttpCall) -> dict[str, str]:
        """The headers are kept few, because the server holds them in memory during a long poll."""
        if not isinstance(call.body, bytes | None):
            of_file = {"Content-Type": "application/octet-stream", "Content-Length": str(call.body.size)}
            return self._base_headers | of_file
        return self._base_headers | {"Content-Type": "application/json"} if call.body else self._base_headers

    def _proxy(self) -> str | None:
        address = urlsplit(self.url)
        if address.hostname in ("127.0.0.1", "localhost", "::1"):
            return None
        from urllib.request import getproxies, proxy_bypass

        return None if proxy_bypass(address.netloc) else getproxies().get(address.scheme)


def setting(name: str) -> str:
    """An environment variable without the quotes that `docker --env-file` leaves on it. Empty if unset."""
    value = _unquoted(os.environ.get(name, ""))
    if value.startswith(_CURLY_QUOTES):
        raise Refused(Code.INVALID, f"{name} is in curly quotes; use straight ones, or none")
    if value.startswith(("'", '"')):
        raise Refused(Code.INVALID, f"{name} starts with a quote but does not end with it; remove the quotes")
    return value


def _unquoted(value: str) -> str:
    quoted = re.fullmatch(r"""(["'])(.*?)\1(?:\s+#.*)?""", value.strip())
    return (quoted[2] if quoted else value).strip()


def default_token() -> str:
    """The token that the environment gives, or an empty text."""
    if token := setting("HITL_TOKEN"):
        return token
    path = setting("HITL_TOKEN_FILE")
    return read_token_file(path) if path else ""


def read_token_file(path: str) -> str:
    # The token itself may have been given as the path, so such a path stays out of error messages.
    is_a_token = path.startswith((CALLER_TOKEN_PREFIX, PERSON_TOKEN_PREFIX, REDEEM_TOKEN_PREFIX))
    name = "the token file" if is_a_token else path
    try:
        with open(os.path.expanduser(path), encoding="utf-8-sig", errors="replace") as file:
            words = file.read(_MAX_TOKEN_FILE_CHARACTERS).split()
    except OSError as error:
        raise Refused(Code.UNAUTHENTICATED, f"cannot read a token from {name}: {error.strerror}") from None
    if len(words) != 1 or not (words[0].isascii() and words[0].isprintable()):
        raise Refused(Code.UNAUTHENTICATED, f"{name} must hold a token and nothing else, in UTF-8")
    return _unquoted(words[0])


def child_environment() -> dict[str, str]:
    """A person's token is never passed to a child process, and neither is the name of its file."""
    environment = {name: value for name, value in os.environ.items() if PERSON_TOKEN_PREFIX not in value}
    if path := environment.get("HITL_TOKEN_FILE"):
        with suppress(Refused):
            if read_token_file(_unquoted(path)).startswith(PERSON_TOKEN_PREFIX):
                del environment["HITL_TOKEN_FILE"]
    return environment

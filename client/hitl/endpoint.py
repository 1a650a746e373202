"""Where the server is, and what to send it."""

import os
from collections.abc import Callable
from typing import ClassVar
from urllib.parse import urlsplit

from hitl.errors import Refused
from hitl.exchanges import Answer, Call
from hitl.flows import Flows
from hitl.vocabulary import DEFAULT_PORT, PERSON_TOKEN_PREFIX, Code, parse_duration

DEFAULT_PATIENCE = 8.0


class Endpoint:
    """`url` and `token` default to HITL_URL and HITL_TOKEN.

    `patience` (HITL_PATIENCE) is how long a call keeps trying. A wait for a known request outlasts it.
    """

    # Set by `hitl.testing`, to answer in place of a server.
    stand_in: ClassVar[Callable[[Call], Answer] | None] = None

    def __init__(
        self, url: str | None = None, token: str | None = None, patience: float | None = None
    ) -> None:
        self.url = (
            (url or os.environ.get("HITL_URL") or f"http://127.0.0.1:{DEFAULT_PORT}").strip().rstrip("/")
        )
        if not self.url.startswith(("http://", "https://")):
            raise Refused(Code.INVALID, f"HITL_URL must start with http:// or https://, not {self.url!r}")
        token = (token or os.environ.get("HITL_TOKEN") or "-" * bool(Endpoint.stand_in)).strip()
        if not (token and token.isascii() and token.isprintable()):
            raise Refused(
                Code.UNAUTHENTICATED, "export HITL_TOKEN, with a token from `hitl token create NAME`"
            )
        self._always_sent = {"Authorization": f"Bearer {token}", "User-Agent": "hitl"}
        try:
            patience = parse_duration(patience or os.environ.get("HITL_PATIENCE") or DEFAULT_PATIENCE)
        except ValueError as error:
            raise Refused(Code.INVALID, f"HITL_PATIENCE: {error}") from None
        self._flows = Flows(self.url, patience)

    def _headers(self, call: Call) -> dict[str, str]:
        """No more than it needs: the server holds them while the call waits."""
        return self._always_sent | {"Content-Type": "application/json"} if call.body else self._always_sent

    def _proxy(self) -> str | None:
        address = urlsplit(self.url)
        if address.hostname in ("127.0.0.1", "localhost", "::1"):
            return None
        from urllib.request import getproxies, proxy_bypass

        return None if proxy_bypass(address.netloc) else getproxies().get(address.scheme)


def child_environment() -> dict[str, str]:
    """A person's token is never passed to a child process."""
    return {name: value for name, value in os.environ.items() if PERSON_TOKEN_PREFIX not in value}

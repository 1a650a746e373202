"""A call to the server and its retries, written once and free of I/O.

A flow is a generator. It yields a `Call` and is sent the `Answer`, or yields seconds to sleep.
`client.py` drives flows with blocking I/O and `async_client.py` on an event loop.
"""

import json
import time
from collections.abc import Callable, Generator
from dataclasses import dataclass
from typing import Any, TypeVar

from hitl.errors import Refused, Unreachable
from hitl.shared.constants import Code, Status

T = TypeVar("T")
CALL_SECONDS = 10
FOREVER = float("inf")


@dataclass(frozen=True, slots=True)
class Call:
    method: str
    path: str
    body: bytes | None
    timeout: float


@dataclass(frozen=True, slots=True)
class Answer:
    """`status` is 0 when no answer came; `body` then says why."""

    status: int
    body: bytes
    retry_after: str = ""


class Capped(Unreachable):
    """The token stayed at one of its caps. As with an outage, trying later may help."""

    def __init__(self, message: str, code: str = Code.RATE_LIMITED) -> None:
        super().__init__(message)
        self.code = code


Flow = Generator[Call | float, Any, T]


class Exchanges:
    def __init__(self, url: str, patience: float, outage: float = FOREVER) -> None:
        """`outage` is the longest that a wait bears with a server that is away."""
        self.outage = outage
        self.url = url
        self.patience = patience

    def exchange(
        self,
        method: str,
        path: str,
        body: bytes | None,
        read: Callable[[Any], T],
        poll: float = 0,
        outage: float = 0,
    ) -> Flow[T]:
        """Repeats a call until it is answered. Every call is safe to repeat.

        Silence, 429 and 5xx are borne for `outage` seconds; unreadable answers only for `patience`.
        """
        started = time.monotonic()
        unreadable_since = FOREVER
        pause = 0.1
        while True:
            answer: Answer = yield Call(method, path, body, poll + min(CALL_SECONDS, max(self.patience, 2)))
            capped = None
            passing = answer.status in (0, 408, 429) or answer.status >= 500
            try:
                said = json.loads(answer.body)
                if 200 <= answer.status < 300:
                    return read(said)
                error = said["error"]
                # A claim that waited in vain is refused, and comes back with the request as it stands.
                if "request" in said and said["request"]["status"] != Status.APPROVED:
                    return read(said["request"])
                if not passing:
                    raise Refused(str(error["code"]), str(error["message"]))
                if error["code"] in (Code.RATE_LIMITED, Code.TOO_MANY_OPEN):
                    capped = Capped(str(error["message"]), error["code"])
                problem = f"HTTP {answer.status}: {error['message']}"
            except (ValueError, LookupError, TypeError, RecursionError):
                problem = (
                    f"HTTP {answer.status}, and not an answer from hitl"
                    if answer.status
                    else answer.body.decode()
                )
            now = time.monotonic()
            unreadable_since = FOREVER if passing else min(unreadable_since, now)
            left = min(started + max(self.patience, outage), unreadable_since + self.patience) - now
            if left <= 0:
                raise capped or Unreachable(f"no usable answer from {self.url} ({problem})")
            asked_for = int(answer.retry_after) if answer.retry_after.isdecimal() else 0
            yield min(left, max(pause, asked_for))
            pause = min(pause * 2, 2.0)

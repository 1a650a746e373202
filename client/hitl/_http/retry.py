"""A call to the server and its retries, written once and free of I/O.

A flow is a generator. It yields an `HttpCall` and is sent the `HttpResponse`, or yields seconds to sleep,
or people's questions for the driver to have answered.
`blocking.py` drives flows with blocking I/O and `async_client.py` on an event loop.
"""

import json
import time
from collections.abc import Callable, Generator
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from hitl.errors import Refused, Unreachable
from hitl.questions import QuestionsAsked
from hitl.shared.constants import Code, Status

if TYPE_CHECKING:
    from hitl._http.uploads import FileBody

T = TypeVar("T")
CALL_SECONDS = 10
FOREVER = float("inf")


class HttpCall(NamedTuple):
    method: str
    path: str
    body: "bytes | FileBody | None"
    timeout: float


class HttpResponse(NamedTuple):
    """`status` is 0 when no response came, and `body` then says why."""

    status: int
    body: bytes
    retry_after: str = ""


class LimitReached(Unreachable):
    """The token stayed at its rate limit or its limit on open requests. Trying later may help."""

    def __init__(self, message: str, code: str = Code.RATE_LIMITED) -> None:
        super().__init__(message)
        self.code = code


Flow = Generator[HttpCall | float | QuestionsAsked, Any, T]


class RetryingCaller:
    def __init__(self, url: str, patience: float, outage: float = FOREVER) -> None:
        """`patience` is how many seconds an ordinary call is retried, and `outage` how many a wait is."""
        self.outage = outage
        self.url = url
        self.patience = patience

    def call_with_retry(
        self,
        method: str,
        path: str,
        body: "bytes | FileBody | None",
        read: Callable[[Any], T],
        poll: float = 0,
        outage: float = 0,
    ) -> Flow[T]:
        """Repeats a call until the server answers it. Every call is idempotent.

        No response, 408, 429 and 5xx are retried for `outage` seconds, or for `patience` if that is longer.
        An unreadable response is retried only for `patience`. `poll` is how long the server may hold the
        call, and `read` turns the response's JSON into the result.
        """
        started = time.monotonic()
        unreadable_since = FOREVER
        delay = 0.1
        while True:
            response: HttpResponse = yield HttpCall(
                method, path, body, poll + min(CALL_SECONDS, max(self.patience, 2))
            )
            limit_error = None
            is_transient = response.status in (0, 408, 429) or response.status >= 500
            try:
                payload = json.loads(response.body)
                if 200 <= response.status < 300:
                    return read(payload)
                error = payload["error"]
                # A waiting claim that got no approval is an HTTP error, but it carries the current request.
                if "request" in payload and payload["request"]["status"] != Status.APPROVED:
                    return read(payload["request"])
                if not is_transient:
                    raise Refused(str(error["code"]), str(error["message"]))
                if error["code"] in (Code.RATE_LIMITED, Code.TOO_MANY_OPEN):
                    limit_error = LimitReached(str(error["message"]), error["code"])
                problem = f"HTTP {response.status}: {error['message']}"
            except (ValueError, LookupError, TypeError, RecursionError):
                problem = (
                    f"HTTP {response.status}, and not an answer from hitl"
                    if response.status
                    else response.body.decode()
                )
            now = time.monotonic()
            unreadable_since = FOREVER if is_transient else min(unreadable_since, now)
            left = min(started + max(self.patience, outage), unreadable_since + self.patience) - now
            if left <= 0:
                raise limit_error or Unreachable(f"no usable answer from {self.url} ({problem})")
            retry_after = int(response.retry_after) if response.retry_after.isdecimal() else 0
            yield min(left, max(delay, retry_after))
            delay = min(delay * 2, 2.0)

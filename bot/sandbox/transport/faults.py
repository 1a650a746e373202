"""Failures that a test injects into Web API calls."""

from collections.abc import Sequence
from dataclasses import dataclass

from bot.sandbox.errors_and_limits import FailedValidation, MissingScope, Refusal

DROP = "drop"


@dataclass
class Fault:
    method: str
    channel: str | None
    remaining: int | None
    after_effect: bool
    error: str
    status: int
    retry_after: float | None
    details: Sequence[str]
    needed: str | None

    def refusal(self, scopes: Sequence[str]) -> Refusal:
        if self.needed:
            return MissingScope(self.needed, [scope for scope in scopes if scope != self.needed])
        if self.method == "blocks.validate" and self.details:
            return FailedValidation(self.error, self.details)
        return Refusal(self.error, self.details, status=self.status, retry_after=self.retry_after)


class Faults:
    def __init__(self) -> None:
        self._pending: list[Fault] = []

    def fail(
        self,
        method: str,
        error: str = "internal_error",
        times: int | None = 1,
        status: int = 200,
        retry_after: float | None = None,
        after_effect: bool = False,
        channel: str | None = None,
        details: Sequence[str] = (),
        needed: str | None = None,
    ) -> None:
        """Fail the next `times` calls of `method`, or all of them until `heal` if that is None.

        The error "drop" closes the connection without an answer. With `after_effect` the call works first.
        Each of `details` reads like "must be a string [json-pointer:/blocks/0/text]". With `needed`, the
        error is `missing_scope` and names that scope.
        """
        if status == 429 and error == "internal_error":
            error = "ratelimited"
        self._pending.append(
            Fault(method, channel, times, after_effect, error, status, retry_after, details, needed)
        )

    def heal(self) -> None:
        """Cancel every failure that was set up with `fail`."""
        self._pending.clear()

    def take(self, method: str, channel: object) -> Fault | None:
        for fault in self._pending:
            if fault.method == method and fault.channel in (None, channel) and fault.remaining != 0:
                if fault.remaining is not None:
                    fault.remaining -= 1
                return fault
        return None

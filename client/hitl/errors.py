"""What the SDK raises."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from hitl.decision import Decision


class HitlError(Exception):
    """The root of this package's errors. `code` is stable; the message names the cause."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(code, message)
        self.code = code
        self.message = message

    def __str__(self) -> str:
        return self.message


class Refused(HitlError):
    """The server, or the SDK before it, refused the call. Repeating it will not help."""


class Unreachable(HitlError):
    """No readable answer came from the server in time."""

    def __init__(self, message: str) -> None:
        super().__init__("unreachable", message)
        self.args = (message,)


class BadWebhook(HitlError):
    """The webhook is unsigned, signed with another secret, altered or too old."""

    def __init__(self, message: str) -> None:
        super().__init__("bad_webhook", message)
        self.args = (message,)


class Aborted(HitlError):
    """A task must stop. `code` is `aborted`, `halted` (it may be started again), `replaced` or `unreachable`.

    `state` is set when the task is to roll back to it.
    """

    def __init__(self, code: str, reason: str, by: str = "hitl", state: dict[str, Any] | None = None) -> None:
        message = f"{code}"
        if by != "hitl":
            message += f" by {by}"
        if reason:
            message += f": {reason}"
        super().__init__(code, message)
        self.args = (code, reason, by, state)
        self.reason = reason
        self.by = by
        self.state = state


class NotApproved(HitlError):
    """A gated function was not run."""

    def __init__(self, decision: "Decision") -> None:
        super().__init__(decision.status, str(decision))
        self.args = (decision,)
        self.decision = decision

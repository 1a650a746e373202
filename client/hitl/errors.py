"""What the SDK raises."""

from typing import TYPE_CHECKING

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


class NotApproved(HitlError):
    """A gated function was not run."""

    def __init__(self, decision: "Decision") -> None:
        super().__init__(decision.status, str(decision))
        self.args = (decision,)
        self.decision = decision

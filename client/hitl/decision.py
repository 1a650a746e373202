"""The outcome of a request."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

from hitl.shared.constants import OPEN, Code, Status

UNREACHABLE = "unreachable"
# A check in which no trigger fired, so that nobody was asked.
PASSED = "passed"


@dataclass(frozen=True)
class Decision:
    """A request as last seen. True only for an approval that can be acted on, or a passed check.

    `status` is the request's, or why an approval cannot be used: `spent`, `lapsed`, `unreachable`.
    """

    status: str
    id: str = ""
    choice: str | None = None
    by: str | None = None
    comment: str | None = None
    args: dict[str, Any] = field(default_factory=dict, repr=False)
    feedback: list[dict[str, str]] = field(default_factory=list, repr=False)
    error: str | None = None
    request: dict[str, Any] = field(default_factory=dict, repr=False)
    # Whether the call that returned this decision spent the approval.
    claimed: bool = field(default=False, repr=False)

    @classmethod
    def read(cls, answer: Any) -> Self:
        """Raises ValueError unless the answer is a whole request."""
        match answer:
            case {
                "id": str(id),
                "status": str(status),
                "choice": str() | None as choice,
                "decided_by": {"id": str()} | None as decided_by,
                "comment": str() | None as comment,
                "args": dict(args),
                "feedback": list(feedback),
                "digest": str(),
            } if id:
                by = decided_by["id"] if decided_by else None
                return cls(Status(status).value, id, choice, by, comment, args, feedback, request=answer)
        raise ValueError("not a request")

    @property
    def is_open(self) -> bool:
        return self.status in OPEN

    @property
    def answer(self) -> Any:
        """With the status `answered`: a form's values, or else the person's words."""
        return self.request.get("answer")

    @property
    def source(self) -> str | None:
        """What ended the request, such as `person`, `rule:NAME`, `grant:ID` or `timeout`."""
        return self.request.get("source")

    @property
    def rule(self) -> str | None:
        """The name of the rule that allowed it, denied it or sent it to people."""
        return self.request.get("rule")

    @property
    def decider(self) -> str | None:
        """Words such as `the rule small-refunds`, if a rule or a grant decided in place of a person."""
        kind, _, name = (self.source or "").partition(":")
        return f"the {kind} {name}" if kind in ("rule", "grant") else None

    @property
    def explanation(self) -> str | None:
        """The comment, unless it is the server's stand-in for a rule that gives no reason."""
        stand_ins = (f"The rule {self.rule} allows this.", f"The rule {self.rule} does not allow this.")
        return None if self.decider and self.comment in stand_ins else self.comment

    @property
    def triggers(self) -> dict[str, str]:
        """Each trigger that fired, with its reason."""
        return dict(self.request.get("triggers", {}))

    @property
    def unusable(self) -> str | None:
        """`spent` or `lapsed`, for an approval that can no longer be claimed."""
        approval = self.request.get("approval")
        return approval if approval in (Code.SPENT, Code.LAPSED) else None

    def failed(self, status: str, error: str) -> Self:
        return replace(self, status=status, error=error)

    def __bool__(self) -> bool:
        return self.status == PASSED or (
            self.status == Status.APPROVED and (self.claimed or not self.unusable)
        )

    def __str__(self) -> str:
        words = self.status.replace("_", " ")
        if self.error:
            return f"{words}: {self.error}"
        if self.status == Status.ANSWERED:
            words += f" {self.choice}"
        if self.decider:
            words += f" by {self.decider}"
        elif self.by and self.request["decided_by"].get("type") == "user":
            words += f" by {self.by}"
        if self.explanation:
            words += f": {self.explanation}"
        if notice := self.request.get("notice"):
            words += f" ({notice})"
        return words

"""Kinds of request, as data."""

from dataclasses import dataclass

from hitl.vocabulary import Status


@dataclass(frozen=True)
class Option:
    id: str
    label: str
    status: Status
    # What the person is asked when the option needs text.
    prompt: str | None = None


@dataclass(frozen=True)
class Kind:
    heading: str
    options: tuple[Option, ...]
    # The option that a thread reply picks.
    on_reply: str | None = None


APPROVE = Option("approve", "Approve", Status.APPROVED)
MODIFY = Option("modify", "Request changes", Status.CHANGES_REQUESTED, "What should change?")
REJECT = Option("reject", "Reject", Status.REJECTED, "Why not?")

KINDS = {"approval": Kind("Approval needed", (APPROVE, MODIFY, REJECT), on_reply=MODIFY.id)}

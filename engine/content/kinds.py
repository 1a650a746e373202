"""Kinds of request, as data. A new kind is a new entry in `KINDS`, and nothing else."""

from dataclasses import dataclass
from typing import Literal

from engine.content.forms import Field
from hitl.shared.constants import Status

FactType = Literal["text", "list", "amount", "count", "duration", "percent", "fraction"]


@dataclass(frozen=True)
class Option:
    id: str
    label: str
    # None leaves the request open, with an `effect`.
    status: Status | None = Status.ANSWERED
    effect: Literal["pause", "review", "assign"] | None = None
    # What the person is asked when the option takes text.
    prompt: str | None = None
    # What stands for that text when it is left blank. Without it the text is required.
    if_blank: str | None = None
    form: tuple[Field, ...] = ()
    recommended: bool = False

    @property
    def takes_input(self) -> bool:
        return bool(self.prompt or self.form)

    @property
    def needs_text(self) -> bool:
        return bool(self.prompt and not self.if_blank)


@dataclass(frozen=True)
class Fact:
    """One line or list on a card, from the request's `facts`."""

    name: str
    label: str
    type: FactType = "text"
    # The fact that this one is measured against, and how that reads.
    against: str | None = None
    wording: str = "{} of {}"
    bar: bool = False
    # The values that it may take, each with what it suggests.
    suggests: tuple[tuple[str, str], ...] = ()


@dataclass(frozen=True)
class Kind:
    heading: str
    options: tuple[Option, ...]
    facts: tuple[Fact, ...] = ()
    # The option that a thread reply picks.
    on_reply: str | None = None

    @property
    def approves(self) -> bool:
        return APPROVE in self.options


def _answer(label: str, prompt: str | None = None) -> Option:
    return Option(label.lower().replace(" ", "_"), label, prompt=prompt)


APPROVE = Option("approve", "Approve", Status.APPROVED)
MODIFY = Option("modify", "Request changes", Status.CHANGES_REQUESTED, prompt="What should change?")
REJECT = Option("reject", "Reject", Status.REJECTED, prompt="Why not?")
PAUSE = Option("pause", "Pause", None, "pause")
ANSWER = _answer("Answer", "Your answer")
REPLAN = Option("replan", "Replan", prompt="Which approach should it take?", if_blank="propose one")
ROLLBACK = _answer("Rollback", "Why roll back?")
GUIDANCE = _answer("Guidance", "What should it do?")
RETRY, SKIP, CANCEL = _answer("Retry"), _answer("Skip"), _answer("Cancel")
ASSIGN = Option(
    "assign_to_someone", "Assign to someone", None, "assign", form=(Field("person", "Who?", "person"),)
)
RAISE_LIMIT = Option(
    "raise_limit",
    "Raise limit",
    form=(Field("limit", "New limit", "number", above_facts=("limit", "spent"), above=0),),
)

CLASSIFICATION = Fact(
    "classification",
    "Classification",
    suggests=(
        ("transient", "Retry: it may work a second time."),
        ("systematic", "Replan: the approach is wrong."),
        ("blocking", "Replan, and give it the information that it lacks."),
        ("stalled", "Wait longer, or Halt and investigate."),
        ("fatal", "Skip or Halt: it cannot recover."),
    ),
)

KINDS = {
    "approval": Kind("Approval needed", (APPROVE, MODIFY, REJECT), on_reply=MODIFY.id),
    "checkpoint": Kind("Checkpoint", (APPROVE, MODIFY, ROLLBACK), on_reply=MODIFY.id),
    "spec_review": Kind(
        "Specification review",
        (APPROVE, MODIFY, REJECT, PAUSE),
        (
            Fact("scope", "Scope", "list"),
            Fact("estimated_time", "Estimated time", "duration"),
            Fact("estimated_cost", "Estimated cost", "amount"),
            Fact("files", "Files", "list"),
        ),
        MODIFY.id,
    ),
    # Its options are the caller's.
    "choice": Kind("Choice needed", ()),
    "question": Kind("Question", (ANSWER,), on_reply=ANSWER.id),
    "validation_failure": Kind(
        "Validation failed",
        (RETRY, Option("modify", "Modify", MODIFY.status, prompt=MODIFY.prompt), SKIP, ROLLBACK, CANCEL),
        (
            Fact("failing_tests", "Failing tests", "list"),
            Fact("coverage", "Coverage", "percent", "required_coverage", "{} (required: {})"),
        ),
        MODIFY.id,
    ),
    "anomaly": Kind(
        "Anomaly",
        (RETRY, REPLAN, SKIP, _answer("Halt")),
        (
            Fact("task", "Task"),
            Fact("phase", "Phase"),
            Fact("what_happened", "What happened"),
            Fact("assessment", "Assessment"),
            CLASSIFICATION,
        ),
        REPLAN.id,
    ),
    "cost": Kind(
        "Cost limit",
        (RAISE_LIMIT, PAUSE, _answer("Continue"), _answer("Stop")),
        (Fact("spent", "Spent", "amount", "limit", bar=True), Fact("estimate", "Estimate", "amount")),
    ),
    "stuck": Kind(
        "Stuck",
        (_answer("Different approach"), GUIDANCE, _answer("Accept partial"), CANCEL),
        (Fact("errors", "Repeated errors", "list"), Fact("similarity", "Similarity", "fraction")),
        GUIDANCE.id,
    ),
    "duration": Kind(
        "Running long",
        (_answer("Extend"), Option("review_progress", "Review progress", None, "review"), PAUSE, CANCEL),
        (
            Fact("elapsed", "Elapsed", "duration", "expected", "{} of {} expected", bar=True),
            Fact("phases", "Phases", "list"),
        ),
    ),
    "escalation": Kind(
        "Escalation",
        (GUIDANCE, ASSIGN, SKIP, _answer("Cancel and replan")),
        (
            Fact("reason", "Reason"),
            Fact("iteration", "Iteration", "count", "max_iterations"),
            Fact("cost", "Cost so far", "amount"),
            Fact("timeline", "Timeline", "list"),
            Fact("errors", "Error history", "list"),
            Fact("attempts", "Attempts", "list"),
            Fact("done", "Done", "list"),
            Fact("not_done", "Not done", "list"),
        ),
        GUIDANCE.id,
    ),
    "deadlock": Kind(
        "Deadlock",
        (_answer("Accept as is"), _answer("More iterations"), GUIDANCE, _answer("Abort")),
        (Fact("history", "Loop history", "list"),),
        GUIDANCE.id,
    ),
}

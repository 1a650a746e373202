"""A question about a request, and its limits."""

from dataclasses import dataclass
from typing import Literal

MAX_QUESTIONS = 12
# After this long, the asker is told that no answer has come, or is asked again what their reply was for.
PATIENCE_SECONDS = 120

# `undecided` is a reply whose author has yet to choose between asking colleagues and requesting changes.
Addressee = Literal["caller", "colleagues", "undecided"]
QuestionStatus = Literal["waiting", "overdue", "declined", "answered"]


@dataclass(frozen=True)
class Question:
    # Numbers are never used twice, and an edited question gets a new one.
    number: int
    by: str
    text: str
    at: float
    to: Addressee
    # The Slack message that it came from.
    ref: str | None = None
    status: QuestionStatus = "waiting"
    answer: str | None = None
    # The request had ended before the answer came.
    answered_late: bool = False

    @property
    def awaits_caller(self) -> bool:
        return self.to == "caller" and self.status in ("waiting", "overdue")

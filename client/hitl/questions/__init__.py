"""The questions that people ask while a caller waits, and what both clients do with a handler's result."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from hitl._log import logger
from hitl.decision import Decision
from hitl.errors import HitlError
from hitl.shared.constants import MAX_ANSWER


@dataclass(frozen=True)
class Question:
    """What a person has asked. `text` is their own words, and is never an approval."""

    number: int
    by: str
    text: str
    # The request as it was when the question arrived, with any edits.
    request: Decision = field(repr=False)

    def __str__(self) -> str:
        return self.text


OnQuestion = Callable[[Question], Awaitable[str | None] | str | None]


class QuestionsAsked(NamedTuple):
    """A flow yields this. The client runs the handler beside the wait, so that no decision is held up."""

    handler: OnQuestion
    questions: list[Question]


def open_questions(decision: Decision) -> list[Question]:
    """Those that wait for the caller's answer, oldest first."""
    return [
        Question(each["number"], each["by"], each["text"], decision)
        for each in decision.request.get("questions", ())
        if decision.is_open and each["status"] in ("waiting", "overdue")
    ]


def as_answer(returned: object) -> str | None:
    if returned is None:
        return None
    if not isinstance(returned, str):
        raise TypeError(f"on_question must return text or None, not a {type(returned).__name__}")
    text = returned.encode(errors="replace").decode()
    if len(text) > MAX_ANSWER:
        from hitl.shared.masking import mask

        # Half a secret would not be recognised, so it is masked before it is cut.
        text = mask(text)
    return text if len(text) <= MAX_ANSWER else text[: MAX_ANSWER - 1] + "…"


def log_failure(question: Question) -> None:
    """The error stays in the caller's log, as it may hold data that the channel should not see."""
    logger().exception("on_question failed on question %d of %s", question.number, question.request.id)


def log_unsent(question: Question, error: HitlError) -> None:
    logger().warning(
        "the answer to question %d of %s was not sent: %s", question.number, question.request.id, error
    )

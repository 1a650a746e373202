"""An approval counts only from somebody who has been shown the questions that others have asked."""

from engine.errors import Refusal
from engine.requests.model import Request
from engine.requests.questions.model import Question
from hitl.shared.constants import Code


def unseen_by(person: str, request: Request, seen: int = 0) -> list[Question]:
    """`seen` is the number of the last question that the person was shown."""
    return [each for each in request.questions if each.number > seen and each.by != person]


def check_seen(person: str, request: Request, seen: int) -> None:
    if seen > request.last_question:
        raise Refusal(Code.INVALID, f"questions_seen: no question has the number {seen}")
    if unseen_by(person, request, seen):
        raise Refusal(
            Code.UNSEEN_QUESTION, "somebody has asked a question about this; read it before you approve"
        )

"""The bodies of the calls that ask and answer questions, and the questions in a response."""

from typing import Annotated

from aiohttp import web
from pydantic import AfterValidator, Field, StrictInt

from bot.api.response_types import QuestionView
from engine.encoding import timestamp
from engine.errors import Refusal
from engine.requests.model import Request
from engine.validation import StrictModel, not_blank
from hitl.shared.constants import MAX_ANSWER, MAX_QUESTION, Code

_MAX_DIGITS = 9


class QuestionBody(StrictModel):
    text: Annotated[str, Field(max_length=MAX_QUESTION), AfterValidator(not_blank)]


class AnswerBody(StrictModel):
    question: Annotated[StrictInt, Field(ge=1, lt=10**_MAX_DIGITS, description="The question's number.")]
    text: Annotated[str, Field(max_length=MAX_ANSWER)] | None = Field(
        None, description="Without it, the asker is told that the caller has no answer."
    )


def questions_after(http_request: web.Request) -> int:
    given = http_request.query.get("questions_after", "0")
    if not (given.isascii() and given.isdecimal() and len(given) <= _MAX_DIGITS):
        raise Refusal(Code.INVALID, "questions_after: must be the number of a question, or 0")
    return int(given)


def question_views(request: Request, for_its_caller: bool) -> list[QuestionView]:
    """The caller gets only the questions that were put to it."""
    return [
        {
            "number": each.number,
            "by": each.by,
            "text": each.text,
            "asked_at": timestamp(each.at),
            "to": "caller" if each.to == "caller" else "colleagues",
            "status": each.status if each.to == "caller" else None,
            "answer": each.answer,
        }
        for each in request.questions
        if each.to == "caller" or not for_its_caller
    ]

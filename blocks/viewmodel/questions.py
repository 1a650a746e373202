"""What is shown of the questions that people have asked about a request."""

from typing import NamedTuple

from blocks.viewmodel.text import Bold, Code, Icon, Person, Text, plural
from engine.requests.model import Request
from engine.requests.questions.model import Question
from hitl.shared.safe_text import safe


class QuestionView(NamedTuple):
    asked: Text
    # This and the answer are masked, and must be drawn as literal text.
    text: str
    # Introduces the answer, or says why there is none.
    state: Text
    answer: str


def question_view(request: Request, question: Question) -> QuestionView:
    whom = Code(request.caller) if question.to == "caller" else "colleagues"
    asked = (Icon("❓"), Person(question.by), " asked ", whom)
    return QuestionView(asked, safe(question.text), _state(request, question), safe(question.answer or ""))


def summary(request: Request) -> Text:
    """One line for a surface that has no room for the questions themselves."""
    count = len(request.questions)
    if not (count and request.is_open):
        return ()
    waiting = sum(each.awaits_caller for each in request.questions)
    unanswered = f", {waiting} not answered yet" if waiting else ""
    advice = f" Approve shows {'it' if count == 1 else 'them'} first." if request.approves else ""
    return (Icon("❓"), Bold(f"{count} {plural(count, 'question')} asked"), f"{unanswered}.{advice}")


def _state(request: Request, question: Question) -> Text:
    caller = Code(request.caller)
    if question.to != "caller":
        return ()
    if question.status == "answered":
        late = ", after the request had ended" if question.answered_late else ""
        return (Icon("💬"), caller, f" answered{late}. These are its own words, which nobody has checked:")
    if question.status == "declined":
        return (caller, " could not answer.")
    if not request.is_open:
        return ("The request ended before ", caller, " answered.")
    if question.status == "overdue":
        return (caller, " has not answered, and may have stopped. It can still answer if it comes back.")
    return ("Waiting for ", caller, " to answer.")

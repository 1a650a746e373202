"""Asking and answering. Neither ends a request, or changes what it covers."""

from dataclasses import replace
from typing import Literal

from engine.deliveries import ChaseQuestion, QuestionNews, QuestionNote
from engine.errors import Refusal, not_found
from engine.events import EventType
from engine.permissions import Actor, owns
from engine.requests.answers.decisions import check_may_answer
from engine.requests.model import Request
from engine.requests.questions.commands import AnswerQuestion, AskQuestion, ConsiderAsking, QuestionOverdue
from engine.requests.questions.model import MAX_QUESTIONS, PATIENCE_SECONDS, Addressee, Question
from engine.requests.transition import Transition
from hitl.shared.constants import MAX_QUESTION, Code


def consider(step: Transition, command: ConsiderAsking) -> None:
    check_may_answer(step, command.actor, None, objects=True)
    step.record(EventType.CONSIDERED, command.actor, option="question")


def ask(step: Transition, command: AskQuestion) -> None:
    check_may_answer(step, command.actor, None, objects=True)
    request, actor, text = step.request, command.actor, command.text.strip()
    if not 0 < len(text) <= MAX_QUESTION:
        problem = f"must have 1 to {MAX_QUESTION:,} characters"
        raise Refusal(Code.INVALID, f"text: a question {problem}", {"": problem})
    recent = (each for each in request.questions if step.context.now < each.at + PATIENCE_SECONDS)
    if any((each.by, each.text) == (actor.id, text) for each in recent):
        step.repeated = True
        return
    announce(step, add(step, actor, text, "caller" if request.takes_questions else "colleagues"), "asked")


def answer(step: Transition, command: AnswerQuestion) -> None:
    request, actor, text = step.request, command.actor, (command.text or "").strip() or None
    if actor.type != "caller":
        raise Refusal(Code.FORBIDDEN, "only the token that made the request can answer questions about it")
    if not owns(actor, request):
        raise not_found(request.id)
    question = numbered(request, command.number)
    if question is None or question.to != "caller":
        why = "it may have been edited or deleted"
        raise Refusal(Code.NOT_FOUND, f"{request.id} has no question {command.number} for its caller; {why}")
    if not question.awaits_caller and text in (None, question.answer):
        step.repeated = True
        return
    if question.answer:
        raise Refusal(Code.TOO_LATE, f"question {question.number} has already been answered")
    status: Literal["answered", "declined"] = "answered" if text else "declined"
    update(step, replace(question, status=status, answer=text, answered_late=not request.is_open))
    step.record(EventType.QUESTION_ANSWERED, actor, question=question.number, answer=text)
    announce(step, question, status)


def overdue(step: Transition, command: QuestionOverdue) -> None:
    request, question = step.request, numbered(step.request, command.number)
    if question is None or (question.to, question.status) != ("caller", "waiting"):
        return
    update(step, replace(question, status="overdue"))
    step.record(EventType.QUESTION_OVERDUE, question=question.number)
    # Somebody who went on to decide no longer waits for the answer.
    if not (request.outcome and request.outcome.by == question.by):
        step.deliveries.append(QuestionNote(question.by, None, question.number, "overdue"))


def add(step: Transition, actor: Actor, text: str, to: Addressee, ref: str | None = None) -> Question:
    request, now = step.request, step.context.now
    if len(request.questions) >= MAX_QUESTIONS:
        raise Refusal(
            Code.TOO_LARGE, f"a request takes {MAX_QUESTIONS} questions; decide it, or request changes"
        )
    request.last_question += 1
    question = Question(request.last_question, actor.id, text, now, to, ref)
    request.questions += (question,)
    step.record(EventType.QUESTION_ASKED, actor, question=question.number, addressee=to, text=text)
    if to != "colleagues":
        step.deliveries.append(ChaseQuestion(actor.id, question.number, now + PATIENCE_SECONDS))
    step.redraw()
    return question


def carry_over(replaced: Request, revision: Request) -> None:
    """Otherwise a caller could be rid of an awkward question by revising its request."""
    revision.last_question = replaced.last_question
    revision.questions = tuple(
        replace(each, ref=None, to=each.to if each.answer else "colleagues") for each in replaced.questions
    )


def numbered(request: Request, number: int) -> Question | None:
    return next((each for each in request.questions if each.number == number), None)


def update(step: Transition, question: Question) -> None:
    request = step.request
    request.questions = tuple(
        question if each.number == question.number else each for each in request.questions
    )
    step.redraw()


def announce(step: Transition, question: Question, news: QuestionNews, but_in: str | None = None) -> None:
    """Writes under each card, except in the channel `but_in`. With no card, the asker gets a DM."""
    cards = step.request.delivery.cards
    places: list[tuple[str, str | None]] = [
        (card.to, card.thread_ts) for card in cards if card.channel != but_in
    ]
    if not cards and news != "asked":
        places = [(question.by, None)]
    step.deliveries += [QuestionNote(*place, question.number, news) for place in dict.fromkeys(places)]

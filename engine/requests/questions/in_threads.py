"""Replies that ask something. Such a reply ends a request only once its author has chosen that."""

from dataclasses import replace

from engine.content.kinds import MODIFY
from engine.errors import Refusal
from engine.events import EventType
from engine.requests.answers.decisions import check_may_answer
from engine.requests.commands import Reply
from engine.requests.model import Request
from engine.requests.questions import asking
from engine.requests.questions.commands import ChooseAddressee
from engine.requests.questions.model import Addressee, Question
from engine.requests.questions.question_marks import ends_in_a_question_mark, holds_a_question
from engine.requests.transition import Transition
from hitl.shared.constants import MAX_QUESTION, Code, Status
from hitl.shared.masking import mask


def addressee_of(request: Request, reply: Reply, may_decide: bool, would_end_it: bool) -> Addressee | None:
    """Whom a reply asks, or None if it is no question."""
    # An edit never turns a question into a decision.
    if earlier := _asked_in(request, reply.ref):
        return earlier.to
    if request.takes_questions and may_decide and holds_a_question(reply.text):
        return "caller"
    if request.approves and ends_in_a_question_mark(reply.text):
        return "undecided" if would_end_it else "colleagues"
    return None


def ask(step: Transition, reply: Reply, to: Addressee) -> None:
    text, earlier = _shortened(reply.text.strip()), _asked_in(step.request, reply.ref)
    if earlier and earlier.text == text:
        return
    withdraw(step, reply)
    step.question = asking.add(step, reply.actor, text, to, reply.ref)
    if to == "caller":
        asking.announce(step, step.question, "asked", but_in=reply.ref.partition("/")[0])


def withdraw(step: Transition, reply: Reply) -> None:
    """For a reply that was edited or deleted. A question that has been answered stays beside its answer."""
    request = step.request
    if not (question := _asked_in(request, reply.ref)):
        return
    if question.answer:
        asking.update(step, replace(question, ref=None))
        return
    request.questions = tuple(each for each in request.questions if each is not question)
    step.record(EventType.QUESTION_WITHDRAWN, reply.actor, question=question.number)
    step.redraw()


def choose(step: Transition, command: ChooseAddressee) -> None:
    request, actor = step.request, command.actor
    question = asking.numbered(request, command.number)
    if question is None or question.by != actor.id:
        raise Refusal(Code.STALE, "that reply has been edited or deleted since")
    if _was_chosen(request, question, command):
        step.repeated = True
        return
    role, _ = check_may_answer(step, actor, None, objects=True)
    if question.to != "undecided":
        raise Refusal(Code.STALE, f"you have asked your colleagues; use {MODIFY.label} on the card instead")
    if command.requests_changes:
        words = next((each.text for each in request.feedback if each.ref == question.ref), question.text)
        step.end(Status.CHANGES_REQUESTED, words, actor, MODIFY.id, role)
        return
    request.feedback = tuple(each for each in request.feedback if each.ref != question.ref)
    asking.update(step, replace(question, to="colleagues"))
    step.record(EventType.COLLEAGUES_ASKED, actor, question=question.number)
    asking.announce(step, question, "asked")


def _was_chosen(request: Request, question: Question, command: ChooseAddressee) -> bool:
    if not command.requests_changes:
        return question.to == "colleagues"
    outcome = request.outcome
    return bool(outcome and (outcome.by, outcome.choice) == (question.by, MODIFY.id))


def _asked_in(request: Request, ref: str) -> Question | None:
    return next((each for each in request.questions if each.ref == ref), None)


def _shortened(text: str) -> str:
    """Keeps both ends, since the question is often last. Half a secret would not be recognised later."""
    if len(text) <= MAX_QUESTION:
        return text
    masked, half = mask(text), MAX_QUESTION // 2 - 2
    return masked if len(masked) <= MAX_QUESTION else f"{masked[:half]} … {masked[-half:]}"

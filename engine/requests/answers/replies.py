"""Replies in a card's thread. They never approve, and each reaches the task or its author is told why not."""

from dataclasses import replace

from engine.content.kinds import ANSWER, KINDS, Option
from engine.errors import Refusal
from engine.events import EventType
from engine.permissions import Roster, confirmed_role, may_yet_be_confirmed
from engine.requests import timeouts
from engine.requests.answers.assent import is_bare_assent
from engine.requests.answers.decisions import too_late
from engine.requests.approvals import may_approve
from engine.requests.commands import Reply
from engine.requests.model import Feedback, Request, Role
from engine.requests.questions import in_threads
from engine.requests.questions.question_marks import ends_in_a_question_mark
from engine.requests.transition import Transition
from hitl.shared.constants import Code, Status

MAX_FEEDBACK = 200
USE_THE_BUTTON = "Replies never approve. To approve, use the Approve button on the card."
USE_A_BUTTON = "To answer, use a button on the card."
_KEPT_AS_A_COMMENT = "The task will get that as a comment, together with the answer."
_SENT_AS_A_QUESTION = (
    "That went to the task as a question, and the request stays open. Its answer will appear in this thread. "
    "To decide, or to ask for changes, use a button on the card."
)
_NOT_A_DECIDER = (
    "That did not reach the task, as you are not among the people who may decide this request. "
    "If it matters, tell somebody whom the card names."
)
_AN_ASIDE = (
    "That did not reach the task, as a reply that starts with somebody's name is taken as talk among people. "
    "To send it to the task, leave the name out. To talk without this notice, start with `//`."
)
_FOLLOW_UP = (
    "The request had already ended, and its caller may not see that. "
    "It has been added to the feedback, and a revision will show it."
)
_FOLLOW_UP_DELETED = "That has been taken out of the feedback, but the caller may already have read it."


def reply(step: Transition, command: Reply) -> None:
    timeouts.expire_if_overdue(step, answered_at=command.sent_at)
    request, actor, text = step.request, command.actor, command.text.strip()
    role = confirmed_role(actor, request, step.context.roster, step.context.now)
    may_have_a_role = not role and may_yet_be_confirmed(actor, request, step.context.roster)
    is_marked_aside = text.startswith("//")
    aside = command.aside or is_marked_aside

    timeouts.doubt(step)
    if may_have_a_role and text and not aside and (request.is_open or _takes_follow_ups(request)):
        step.deferred = True
        return
    step.record(
        EventType.REPLY_EDITED if command.edit else EventType.REPLIED,
        actor,
        text=text,
        ref=command.ref,
        aside=aside,
    )

    option = _option_for_reply(step)
    # To a plain question, "yes" is a whole answer.
    assent = option != ANSWER and _only_points_at_a_button(text, request, step.context.roster)
    may_comment = bool(role) or may_have_a_role or actor.id == request.requested_by
    if may_comment and text and not (aside or assent):
        feedback = Feedback(actor.id, text, command.ref)
        if request.is_open:
            _answer_or_comment(step, command, feedback, role, option)
        else:
            _follow_up(step, feedback)
        return

    is_about_a_run = command.in_a_run and may_comment and not is_marked_aside
    if is_about_a_run and request.is_open and request.approves and ends_in_a_question_mark(text):
        in_threads.ask(step, command, "colleagues")
    else:
        in_threads.withdraw(step, command)
    _withdraw(step, Feedback(actor.id, "", command.ref))
    if not text or is_marked_aside or (assent and not request.is_open):
        return
    if aside and may_comment:
        step.hint = _AN_ASIDE
    elif not role:
        step.hint = _NOT_A_DECIDER
    else:
        step.hint = USE_THE_BUTTON if request.approves else USE_A_BUTTON


def _option_for_reply(step: Transition) -> Option | None:
    """The option that a reply picks. A form cannot be filled in by a reply."""
    request, policy = step.request, step.context.policy
    option = request.option(KINDS[request.kind].on_reply)
    return option if option and option.prompt and policy and policy.replies == "modify" else None


def _answer_or_comment(
    step: Transition, command: Reply, feedback: Feedback, role: Role | None, option: Option | None
) -> None:
    request, policy = step.request, step.context.policy
    is_own = policy and request.approves and not may_approve(feedback.by, request.requested_by, policy)
    is_barred = not role or is_own
    would_end_it = not is_barred and option is not None
    to = in_threads.addressee_of(request, command, role is not None, would_end_it)
    if to == "caller" or (to == "colleagues" and would_end_it):
        _withdraw(step, feedback)
    else:
        _keep(step, feedback)
    if to:
        in_threads.ask(step, command, to)
    if to == "caller":
        step.hint = None if command.edit else _SENT_AS_A_QUESTION
    elif policy is None or policy.replies == "comment" or (to and would_end_it):
        return
    elif is_barred:
        step.hint = f"You asked for this, so it stays open. {_KEPT_AS_A_COMMENT}"
    elif option and option.status:
        step.end(option.status, feedback.text, command.actor, option.id, role)
    elif not command.edit:
        step.hint = f"{_KEPT_AS_A_COMMENT} {USE_A_BUTTON}"


def _takes_follow_ups(request: Request) -> bool:
    """Words can be added to a person's answer, except to an approval, which may already be acted on."""
    return request.status != Status.APPROVED and bool(request.outcome and request.outcome.by)


def _follow_up(step: Transition, feedback: Feedback) -> None:
    if not _takes_follow_ups(step.request):
        raise too_late(step.request)
    _keep(step, feedback)
    step.follow_up, step.hint = feedback, _FOLLOW_UP


def _withdraw(step: Transition, deleted: Feedback) -> None:
    """A reply that was kept may since have been deleted, or edited into something not meant for the task."""
    request = step.request
    kept = tuple(entry for entry in request.feedback if entry.ref != deleted.ref)
    if kept != request.feedback and not request.is_open:
        step.follow_up, step.hint = deleted, _FOLLOW_UP_DELETED
    request.feedback = kept


def _only_points_at_a_button(text: str, request: Request, roster: Roster) -> bool:
    """Whether it is bare assent or a button's name. Taken as words, "halt" would make a task carry on."""
    word = text.lower().strip(" .!")
    names_an_option = request.option(word.replace(" ", "_")) or word.replace(" ", "") in (
        "nevermind",
        "cancel",
        "stop",
    )
    takes_words = request.is_open and not request.approves and KINDS[request.kind].on_reply
    return is_bare_assent(text, roster.first_names) or bool(names_an_option and takes_words)


def _keep(step: Transition, new: Feedback) -> None:
    entries = step.request.feedback
    if any(entry.ref == new.ref for entry in entries):
        step.request.feedback = tuple(replace(e, text=new.text) if e.ref == new.ref else e for e in entries)
    elif len(entries) < MAX_FEEDBACK:
        step.request.feedback += (new,)
    else:
        raise Refusal(
            Code.TOO_LARGE, f"a request takes {MAX_FEEDBACK} comments, so this one will not reach the task"
        )

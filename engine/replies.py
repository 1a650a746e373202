"""Replies in a card's thread. They never approve."""

import re
from dataclasses import replace

from engine import timers
from engine.answers import too_late
from engine.authority import role_of
from engine.commands import Reply
from engine.kinds import ANSWER, KINDS
from engine.request import Feedback, Request
from engine.transition import Refusal, Transition
from hitl.masking import mask
from hitl.vocabulary import Code

MOST_FEEDBACK = 200
USE_THE_BUTTON = "Replies never approve. To approve, use the Approve button on the card."
USE_A_BUTTON = "To answer, use a button on the card."

# Mistaking an objection for assent only leaves the request open, with a hint.
_ASSENT = re.compile(
    r"""(?:(?:
        ok|okay|k|kk|y|yes|yep|yeah|yup|sure|fine|good|great|lgtm|sgtm|ack|approved?|accept(?:ed)?|agreed?
      | confirm(?:ed)?|proceed|go(?:\ ahead|\ for\ it)?|do\ it|ship\ it|shipit|thanks|thank\ you|please
      | all\ good|(?:looks|sounds)\ (?:good|fine|great)(?:\ to\ me)?|i\ approve
      | \+1
      )(?![a-z0-9])
      | :(?!-1:|thumbsdown:|x:|no_|octagonal_sign:)[\w+'-]++:
      | (?![👎❌⛔🚫🛑])[\s.,!*_\u2600-\u27bf\u200d\ufe0f\U0001f300-\U0001faff]
    )++""",
    re.VERBOSE,
)


def reply(step: Transition, command: Reply) -> None:
    timers.expire_if_overdue(step, answered_at=command.sent_at)
    request, actor, text, policy = step.request, command.actor, command.text.strip(), step.context.policy
    role = role_of(actor, request, step.context.roster)
    aside = command.aside or text.startswith("//")
    option = request.option(KINDS[request.kind].on_reply)
    # A form cannot be filled in by a reply, and to a plain question "yes" is a whole answer.
    option = option if option and option.prompt and policy and policy.replies == "modify" else None
    assent = option != ANSWER and _only_points_at_a_button(text.lower(), request)
    addressed = bool(role and text and not aside)
    timers.doubt(step)
    if request.is_open and not (role or aside) and step.context.roster.is_unsure_of(actor.id):
        step.deferred = True
        return
    step.record(
        "reply_edited" if command.edit else "replied", actor, text=mask(text), ref=command.ref, aside=aside
    )

    if not request.is_open:
        decided_it = request.outcome and request.outcome.by == actor.id
        # Once is enough: people go on talking under a closed card.
        if addressed and not (assent or command.edit or decided_it or actor.id in request.told_too_late):
            request.told_too_late += (actor.id,)
            raise too_late(request)
        return
    if not addressed or assent:
        request.feedback = tuple(entry for entry in request.feedback if entry.ref != command.ref)
        step.hint = (USE_THE_BUTTON if request.approves else USE_A_BUTTON) if addressed else None
        return
    _keep(step, Feedback(actor.id, text, command.ref))
    if option and option.status:
        step.end(option.status, text, actor, option.id, role)
    elif policy and policy.replies == "modify" and not command.edit:
        step.hint = f"The task will get that as a comment. {USE_A_BUTTON}"


def _only_points_at_a_button(text: str, request: Request) -> bool:
    """A bare "halt" under an anomaly must not become the approach that the task then carries on with."""
    word = text.strip(" .!")
    names_an_option = request.option(word.replace(" ", "_")) or word.replace(" ", "") in (
        "nevermind",
        "cancel",
        "stop",
    )
    return bool(
        _ASSENT.fullmatch(text) or (names_an_option and not request.approves and KINDS[request.kind].on_reply)
    )


def _keep(step: Transition, new: Feedback) -> None:
    entries = step.request.feedback
    if any(entry.ref == new.ref for entry in entries):
        step.request.feedback = tuple(replace(e, text=new.text) if e.ref == new.ref else e for e in entries)
    elif len(entries) < MOST_FEEDBACK:
        step.request.feedback += (new,)
    else:
        raise Refusal(
            Code.TOO_LARGE, f"a request takes {MOST_FEEDBACK} comments, so this one will not reach the task"
        )

"""The one entry for a request that exists."""

import copy
from collections.abc import Callable
from typing import Any

from engine import answers, commands, editing, owning, policy_changes, posting, replies, timers
from engine.authority import SYSTEM
from engine.request import Request
from engine.transition import Context, Event, Refusal, Transition


def _card_lost(step: Transition, command: commands.CardLost) -> None:
    if posting.card_lost(step, command):
        # People may have been unable to object, and deleting a card may itself have been an objection.
        timers.doubt(step)


def _tick(step: Transition, _: commands.Tick) -> None:
    timers.tick(step)
    policy_changes.recheck_people(step)


def _outage(step: Transition, command: commands.Outage) -> None:
    timers.give_back(step, command)
    # Every start ends an outage, and the config or the workspace may have changed meanwhile.
    policy_changes.recheck_people(step)


_RULES: dict[type, Callable[[Transition, Any], None]] = {
    commands.Decide: answers.decide,
    commands.Consider: answers.consider,
    commands.Reveal: answers.reveal,
    commands.Edit: editing.edit,
    commands.Reply: replies.reply,
    commands.Cancel: owning.cancel,
    commands.Claim: owning.claim,
    commands.ReportResult: owning.report_result,
    commands.Withdraw: owning.withdraw,
    commands.Restored: owning.restored,
    commands.Remind: lambda step, _: timers.remind(step, "reminder"),
    commands.Tick: _tick,
    commands.CardPosted: posting.card_posted,
    commands.CardFailed: posting.card_failed,
    commands.CardLost: _card_lost,
    commands.PeopleChanged: lambda step, _: policy_changes.recheck_people(step),
    commands.ShowRevision: posting.show_revision,
    commands.Outage: _outage,
    commands.ThreadsRead: timers.threads_read,
    commands.Reread: lambda step, _: posting.read_threads(step),
    commands.Doubt: timers.unrecorded,
}


def apply(request: Request, command: commands.Command, context: Context) -> Transition:
    """Leaves `request` as it is. A refused command still has effects: its audit event, and any expiry."""
    step = Transition(copy.copy(request), context)
    policy_changes.tighten(step)
    try:
        _RULES[type(command)](step, command)
    except Refusal as refusal:
        step.refusal = refusal
        step.events.append(
            Event.refused(
                getattr(command, "actor", SYSTEM),
                type(command).__name__.lower(),
                refusal,
                context.now,
                status=step.request.status,
                option=getattr(command, "choice", None),
            )
        )
    return step

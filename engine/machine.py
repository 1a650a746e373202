"""The one entry for a request that exists."""

import copy
from collections.abc import Callable
from typing import Any

from engine import answers, commands, editing, owning, posting, replies, timers
from engine.authority import SYSTEM
from engine.request import Request
from engine.transition import Context, Event, Refusal, Transition

_RULES: dict[type, Callable[[Transition, Any], None]] = {
    commands.Decide: answers.decide,
    commands.Consider: answers.consider,
    commands.Edit: editing.edit,
    commands.Reply: replies.reply,
    commands.Cancel: owning.cancel,
    commands.Claim: owning.claim,
    commands.ReportResult: owning.report_result,
    commands.Withdraw: owning.withdraw,
    commands.Restored: owning.restored,
    commands.Remind: lambda step, _: timers.remind(step, "reminder"),
    commands.Tick: lambda step, _: timers.tick(step),
    commands.CardPosted: posting.card_posted,
    commands.CardFailed: posting.card_failed,
    commands.Outage: timers.give_back,
    commands.ThreadsRead: timers.threads_read,
    commands.Reread: lambda step, _: posting.read_threads(step),
    commands.Doubt: timers.unrecorded,
}


def apply(request: Request, command: commands.Command, context: Context) -> Transition:
    """Leaves `request` as it is. A refused command still has effects: its audit event, and any expiry."""
    step = Transition(copy.copy(request), context)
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

"""Applies a command to an existing request. Every command goes through `apply`."""

import copy
from collections.abc import Callable
from typing import Any

from engine.attachments import sharing
from engine.context import Context
from engine.deliveries import ReadThreads
from engine.errors import Refusal
from engine.events import Event
from engine.grants import giving
from engine.hours import pings
from engine.permissions import SYSTEM
from engine.requests import card_delivery, claims, commands, policy_changes, redemption, routing, timeouts
from engine.requests.answers import decisions, edits, handover, holds, replies
from engine.requests.model import Request
from engine.requests.questions import asking, in_threads
from engine.requests.questions.commands import (
    AnswerQuestion,
    AskQuestion,
    ChooseAddressee,
    ConsiderAsking,
    QuestionOverdue,
)
from engine.requests.stages import opening
from engine.requests.transition import Transition


def _card_lost(step: Transition, command: commands.CardLost) -> None:
    if card_delivery.card_lost(step, command):
        # People may have been unable to object, and deleting a card may itself have been an objection.
        timeouts.doubt(step)


def _tick(step: Transition, _: commands.Tick) -> None:
    timeouts.tick(step)
    policy_changes.recheck_people(step)


def _people_changed(step: Transition, _: commands.PeopleChanged) -> None:
    opening.follow_votes(step)
    policy_changes.recheck_people(step)
    card_delivery.send_to_new_approvers(step)


def _outage(step: Transition, command: commands.Outage) -> None:
    if step.request.delivery.cards and not step.request.is_open:
        # Whoever replied during the outage is still owed an answer.
        step.deliveries.append(ReadThreads())
    timeouts.credit_outage(step, command)
    # Every start ends an outage, and the config or the workspace may have changed meanwhile.
    opening.follow_votes(step)
    policy_changes.recheck_people(step)


def _restored(step: Transition, command: commands.Restored) -> None:
    claims.restored(step, command)
    opening.follow_votes(step)
    giving.end_after_restore(step)


_RULES: dict[type, Callable[[Transition, Any], None]] = {
    commands.Decide: decisions.decide,
    commands.WithdrawVote: decisions.withdraw_vote,
    commands.HandOver: handover.hand_over,
    commands.Consider: decisions.consider,
    commands.RevokeGrant: giving.revoke,
    commands.RecheckGrant: lambda step, _: giving.recheck(step),
    commands.Reveal: decisions.reveal,
    commands.Edit: edits.edit,
    commands.Rerouted: routing.rerouted,
    commands.Reply: replies.reply,
    AskQuestion: asking.ask,
    ConsiderAsking: asking.consider,
    AnswerQuestion: asking.answer,
    ChooseAddressee: in_threads.choose,
    QuestionOverdue: asking.overdue,
    commands.Cancel: claims.cancel,
    commands.Claim: claims.claim,
    commands.Redeem: redemption.redeem,
    commands.ReportResult: claims.report_result,
    commands.Withdraw: claims.withdraw,
    commands.Restored: _restored,
    commands.Remind: lambda step, _: timeouts.remind(step, "reminder"),
    commands.Tick: _tick,
    commands.CardPosted: card_delivery.card_posted,
    commands.CardFailed: card_delivery.card_failed,
    commands.HoldPing: lambda step, command: pings.hold(step, command.to),
    commands.CardLost: _card_lost,
    commands.FilesShared: sharing.files_shared,
    commands.PeopleChanged: _people_changed,
    commands.ShowRevision: card_delivery.show_revision,
    commands.RedrawCards: lambda step, _: step.redraw(),
    commands.Outage: _outage,
    commands.ThreadsRead: timeouts.threads_read,
    commands.Reread: lambda step, _: card_delivery.read_threads(step),
    commands.Doubt: timeouts.unrecorded,
}


def apply(request: Request, command: commands.Command, context: Context) -> Transition:
    """Leaves `request` as it is. A refused command still has effects: its audit event, and any expiry."""
    step = Transition(copy.copy(request), context)
    # A request that has just been moved still has its old cards, under which nobody is to be called.
    if not isinstance(command, commands.Rerouted):
        policy_changes.tighten(step)
    try:
        _RULES[type(command)](step, command)
        # A vote, an edit or a new stage can leave it waiting for people who are away.
        if step.request.policy == request.policy:
            policy_changes.follow_absences(step)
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
    holds.follow(step, command, request.digest)
    pings.hold_or_release(step)
    return step

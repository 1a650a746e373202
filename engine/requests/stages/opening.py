"""Opening a stage: its timers start, and its people are called."""

from engine.deliveries import TellVoteReset
from engine.events import EventType
from engine.requests import approvals, card_delivery
from engine.requests.model import Opening
from engine.requests.stages.progress import Progress
from engine.requests.transition import Transition
from hitl.shared.constants import Status


def follow_votes(step: Transition) -> None:
    """Opens the first stage that is not complete, which may be an earlier one, and notes whom it awaits."""
    request, policy, roster = step.request, step.context.policy, step.context.roster
    state = request.approvals
    if not (request.is_open and state.stages and policy):
        return
    # While Slack has not said who the people are, votes that still count could look as if they did not,
    # and a stage's people could not be called.
    if (state.opened or state.votes or request.delivery.cards) and not roster.is_known:
        return
    progress = approvals.progress_of(request, policy, roster)
    if not state.opened or state.opened[-1].stage != progress.stage.name:
        _open(step, progress)
    names = tuple(dict.fromkeys(name for each in progress.with_room for name in each.names or policy.people))
    reserved = tuple(sorted(progress.reserved))
    if (names, reserved) != (state.awaited_names, state.reserved):
        state.awaited_names, state.reserved = names, reserved
        step.redraw()


def _open(step: Transition, progress: Progress) -> None:
    request, now, name = step.request, step.context.now, progress.stage.name
    state, is_first = request.approvals, not request.approvals.opened
    undone = [vote.by for vote in state.votes if vote not in progress.counted]
    step.deliveries += [TellVoteReset(person, why="stage_reopened") for person in undone]
    state.votes = progress.counted
    complete = {stage.name for stage in progress.stages[: progress.position]}
    state.opened = (*(each for each in state.opened if each.stage in complete), Opening(name, now))
    if not is_first:
        before, request.timers = request.timers, request.timers.restarted(now)
        request.delivery.handover = None
        if request.paused_by:
            request.timers.daily_reminder_at = before.daily_reminder_at
        else:
            request.status = Status.PENDING
    step.record(EventType.STAGE_OPENED, stage=name, votes_undone=undone)
    if request.delivery.cards or request.delivery.posting:
        step.redraw()
        card_delivery.call_again(step, "stage_opened")

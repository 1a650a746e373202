"""A task's own calls, other than reports: starting, checkpoints, heartbeats and finishing."""

from collections.abc import Sequence
from dataclasses import dataclass

from engine.config.policy import MAX_DMS, USER_ID, too_many_for_dms
from engine.config.task_limits import Thresholds, resolve
from engine.context import Context
from engine.deliveries import PostTaskCard, ReadThreads, RedrawTask
from engine.errors import Refusal, not_found
from engine.events import EventType
from engine.permissions import owns
from engine.requests.commands import CardFailed, CardLost, CardPosted, PeopleChanged
from engine.requests.creation import check_may_ask
from engine.risk import path_scope
from engine.tasks import ancestors, detectors, handover, instructions
from engine.tasks.commands import (
    Call,
    ChildFinished,
    ChildWorked,
    Finish,
    Heartbeat,
    Restart,
    SaveCheckpoint,
    State,
)
from engine.tasks.model import Instruction, Task
from engine.tasks.transition import TaskStep
from hitl.shared.constants import Code
from hitl.shared.masking import mask

MAX_DEPTH = 8
_CALLS_REMEMBERED = 50
_PHASES_KEPT = 20


@dataclass(frozen=True)
class Start:
    call: Call
    title: str
    policy: str
    limits: Thresholds
    state: State
    key: str | None = None
    parent: str | None = None
    in_scope_paths: tuple[str, ...] | None = None


def begin(id: str, start: Start, context: Context, above: Sequence[Task]) -> TaskStep:
    """`above` holds its ancestors, beginning with its parent."""
    actor, now = start.call.actor, context.now
    policy = check_may_ask(actor, start.policy, context.policy)
    try:
        limits = resolve(policy.tasks, start.limits)
    except ValueError as error:
        raise Refusal(Code.FORBIDDEN, str(error)) from None
    if policy.channel is None and (problem := too_many_for_dms(len(context.roster.approvers))):
        raise Refusal(Code.INVALID, f"policy {start.policy!r} {problem}")
    task = Task(id, actor.id, start.policy, start.title, now, limits, limits, start.key, start.parent)
    task.in_scope_paths = start.in_scope_paths
    if start.parent:
        _adopt(task, above[0] if above else None)
        check_parents_run(above)
        task.inherited_pause = ancestors.inherited_pause(above)
    task.heard_at = task.drawn_at = now
    task.working_since = None if task.held_by else now
    is_new_call(task, start.call.id and f"start {start.call.id}")
    step = TaskStep(task, context)
    _post_missing_cards(step)
    step.record(
        EventType.TASK_STARTED,
        actor,
        title=task.title,
        policy=task.policy,
        parent=task.parent,
        limits=vars(limits),
        in_scope_paths=task.in_scope_paths,
    )
    step.checkpoint("phase", "start", start.state)
    return step


def _adopt(task: Task, parent: Task | None) -> None:
    if parent is None or (parent.caller, parent.policy) != (task.caller, task.policy):
        raise Refusal(Code.INVALID, f"parent: this token has no task {task.parent!r} under this policy")
    if parent.depth >= MAX_DEPTH:
        raise Refusal(Code.INVALID, f"parent: the limit is {MAX_DEPTH} levels of sub-task")
    own, scope = task.in_scope_paths, parent.in_scope_paths
    if own and scope and (wider := path_scope.outside(own, list(scope))):
        raise Refusal(Code.FORBIDDEN, f"in_scope_paths: {wider[0]!r} is outside the parent's scope")
    task.depth, task.in_scope_paths = parent.depth + 1, own or scope


def check_parents_run(above: Sequence[Task]) -> None:
    """Under a task that has stopped, nobody would be asked about the budget."""
    for ancestor in above:
        if ancestor.ending:
            raise Refusal(Code.TOO_LATE, f"parent: {ancestor.id} is {ancestor.ending}")


def is_new_call(task: Task, id: str | None) -> bool:
    if id is not None and id in task.recent_calls:
        return False
    if id is not None:
        task.recent_calls = (*task.recent_calls[1 - _CALLS_REMEMBERED :], id)
    return True


def check_owner(step: TaskStep, call: Call) -> None:
    task = step.task
    if call.actor.type != "caller":
        raise Refusal(Code.FORBIDDEN, "only the token that started the task can do this")
    if not owns(call.actor, task):
        raise not_found(task.id)


def accept(step: TaskStep, call: Call) -> None:
    """Every call from a running task begins here."""
    task = step.task
    check_owner(step, call)
    if call.attempt is not None and call.attempt < task.started_as:
        raise Refusal(Code.STALE, f"{task.id} has been started again with its key, by another process")
    handover.confirm(step, call)


def is_first_try(task: Task, call: Call, what: str) -> bool:
    """A restarted process may use the ids of the one before, so an id holds within its attempt."""
    return is_new_call(task, call.id and f"{what} {call.attempt or task.started_as} {call.id}")


def counts(step: TaskStep, call: Call, is_new: bool) -> bool:
    """Whether a report or checkpoint is to be acted on. Its sender gets its instructions either way."""
    task = step.task
    if task.ending and not task.stop:
        raise Refusal(Code.TOO_LATE, f"{task.id} is already {task.ending}")
    if task.ending or not is_new:
        return False
    if call.attempt is not None and call.attempt < task.attempt:
        step.record(EventType.REPORT_IGNORED, call.actor, attempt=call.attempt)
        return False
    return True


def record_contact(step: TaskStep) -> float:
    """Gives the seconds since the task was last heard from, or none if it was blocked meanwhile."""
    task, now = step.task, step.context.now
    seconds = 0.0 if task.is_blocked or task.ending else max(0.0, now - task.heard_at)
    task.heard_at = now
    return seconds


def restart(step: TaskStep, command: Restart) -> None:
    """An aborted task is not restarted, or a supervisor could undo a person's abort."""
    task = step.task
    if task.is_over or not is_new_call(task, command.call.id and f"start {command.call.id}"):
        return
    task.attempt = task.started_as = task.attempt + 1
    task.ending = task.ended_at = task.stop = task.recovering_from = None
    task.heard_at, task.summary = step.context.now, ""
    step.record(
        EventType.TASK_RESTARTED, command.call.actor, attempt=task.attempt, checkpoint=task.last_checkpoint
    )
    step.note(f"🔁 Started again, from checkpoint `{task.last_checkpoint}`.")
    step.redraw()
    # A restore that it acted on before its last checkpoint would now undo newer work.
    task.instructions = tuple(
        each
        for each in task.instructions
        if not (each.number and each.checkpoint not in (None, task.last_checkpoint))
    )
    # Nobody read the thread while it was stopped, and starting again does not answer what stopped it.
    if task.cards:
        step.deliveries.append(ReadThreads())
    detectors.check(step)


def save_checkpoint(step: TaskStep, command: SaveCheckpoint) -> None:
    accept(step, command.call)
    if not counts(step, command.call, is_first_try(step.task, command.call, "checkpoint")):
        return
    record_contact(step)
    # State that a waiting restore is about to replace must not become the last checkpoint.
    if not step.task.awaits_restore:
        id = step.checkpoint(command.type, command.name, command.state)
        if command.type != "hitl":
            step.task.recovering_from = id if command.type == "error" else None
        if command.type == "phase":
            enter_phase(step, command.name)


def enter_phase(step: TaskStep, name: str) -> bool:
    task = step.task
    if task.phases[-1:] == (name,):
        return False
    task.phases = (*task.phases[1 - _PHASES_KEPT :], name)
    step.redraw_soon()
    return True


def heartbeat(step: TaskStep, command: Heartbeat) -> None:
    task = step.task
    accept(step, command.call)
    seconds = record_contact(step)
    if task.is_timed:
        step.for_parent = ChildWorked(seconds=seconds)
    if command.phase and not task.ending:
        enter_phase(step, command.phase)
    if command.rollback_error and task.rollback_by:
        step.record(EventType.ROLLBACK_FAILED, command.call.actor, text=command.rollback_error)
        step.note("⚠️ {by}: the task could not roll back.", task.rollback_by, command.rollback_error)
        task.rollback_by = None
        if task.ending:
            task.summary = f"It could not roll back: {command.rollback_error}"
            step.redraw()


def finish(step: TaskStep, command: Finish) -> None:
    task, call = step.task, command.call
    accept(step, call)
    # A paused task cannot finish, because it could then start a new run to escape the pause.
    if task.ending or (task.held_by and command.ending == "finished"):
        return
    by = f"caller:{task.caller}"
    if command.ending == "halted":
        instructions.stop(step, Instruction("halt", command.text, by, number=task.taken + 1))
        return
    task.summary, task.incomplete = mask(command.text), command.incomplete and command.ending == "finished"
    instructions.end(step, command.ending, by, command.text)
    if command.ending == "finished":
        step.for_parent = ChildFinished(task.title)
        says_what_it_had = call.seen is not None or call.received is not None
        for each in task.instructions:
            if each.is_pending:
                instructions.missed(step, each, for_certain=says_what_it_had or not each.number)


def card_posted(step: TaskStep, command: CardPosted) -> None:
    task, card = step.task, command.card
    if card in task.lost_cards or task.card_sent_to(card.to):
        return
    if USER_ID.fullmatch(card.to):
        task.dm_cards += (card,)
    elif task.card is None:
        task.card = card
    else:
        return
    step.record(EventType.POSTED, channel=card.channel, ts=card.ts)
    if command.version != task.version:
        step.deliveries.append(RedrawTask(card))


def card_lost(step: TaskStep, command: CardLost) -> None:
    """Posts a deleted card again, as people need its buttons and its thread to steer the task."""
    task = step.task
    card = next((c for c in task.cards if (c.channel, c.ts) == (command.channel, command.ts)), None)
    if card and command.deleted and not task.is_over:
        task.card = None if task.card == card else task.card
        task.dm_cards = tuple(each for each in task.dm_cards if each != card)
        task.lost_cards += (card,)
        step.record(EventType.NOT_POSTED, to=card.to, error=command.error)
        step.deliveries.append(PostTaskCard(card.to))


def people_changed(step: TaskStep, _: PeopleChanged) -> None:
    """Sends what had to wait until Slack said where the policy's channel is, and who its people are."""
    _post_missing_cards(step)
    detectors.tell_leads_if_over_budget(step)


def _post_missing_cards(step: TaskStep) -> None:
    task, policy, roster = step.task, step.context.policy, step.context.roster
    if roster.channel and not task.channel:
        task.channel = roster.channel
        step.deliveries.append(PostTaskCard(roster.channel))
    # Somebody who is no longer an approver gets no more notes.
    if roster.is_known and policy:
        approvers = (
            () if policy.channel else tuple(sorted(roster.approvers.difference(roster.away))[:MAX_DMS])
        )
        step.deliveries += [PostTaskCard(to) for to in approvers if to not in task.dm_to]
        task.dm_to = approvers


def card_failed(step: TaskStep, command: CardFailed) -> None:
    step.record(EventType.NOT_POSTED, to=command.to, error=command.error)

"""Starting tasks, and commands on them."""

from dataclasses import dataclass
from functools import partial

from bot.services.core import Service, SlackMessage
from bot.services.rate_limits import RateLimited, RateLimiter
from bot.services.unit_of_work import UnitOfWork, new_id
from engine.errors import Refusal, not_found
from engine.permissions import Actor
from engine.requests.commands import CardLost, Reread
from engine.requests.creation import check_may_ask
from engine.tasks import lifecycle
from engine.tasks.commands import Message, Restart, Take, TaskCommand
from engine.tasks.model import PREFIX, Instruction, Task
from engine.tasks.transition import TaskStep
from hitl.shared.constants import Code
from storage import slack_threads, tasks


@dataclass(frozen=True)
class Applied:
    # After everything that the command led to.
    task: Task
    refusal: Refusal | None
    instructions: list[Instruction]
    # For the person behind the command.
    hint: str | None
    # The command is to be given again when more is known.
    deferred: bool


async def start(service: Service, caps: RateLimiter, command: lifecycle.Start) -> tuple[Task, bool]:
    """The task, and whether it is new. A finished task's key begins a new run."""
    actor = command.call.actor
    check_may_ask(actor, command.policy, service.config.policies.get(command.policy))

    def run(capped: RateLimited | None, work: UnitOfWork) -> tuple[Task, bool]:
        existing = tasks.get_by_key(work.session, actor.id, command.key)
        old_parent = tasks.get(work.session, existing.parent) if existing and existing.parent else None
        orphaned = bool(old_parent and old_parent.is_over and old_parent.id != command.parent)
        if existing and not (existing.ending == "finished" or existing.released or orphaned):
            if (existing.policy, existing.parent) != (command.policy, command.parent):
                raise Refusal(
                    Code.KEY_CONFLICT, f"this key belongs to {existing.id}, of another policy or parent"
                )
            if not existing.is_over:
                lifecycle.check_parents_run(work.ancestors(existing.parent))
            return _applied(work, existing.id, work.on_task(existing.id, Restart(command.call))).task, False
        above = work.ancestors(command.parent)
        step = lifecycle.begin(new_id(PREFIX), command, work.context(command.policy), above)
        if capped:
            raise capped
        work.save_task(None, step)
        return step.task, True

    async with caps.room("running_tasks", actor.id) as capped:
        return await service.transact(partial(run, capped))


async def apply(service: Service, id: str, command: TaskCommand, then: Take | None = None) -> Applied:
    """A refusal by the rules is audited and comes back in the result. An unknown id raises."""

    def run(work: UnitOfWork) -> Applied:
        step = work.on_task(id, command)
        return _applied(work, id, work.on_task(id, then) if then and step and not step.refusal else step)

    return await service.transact(run)


async def apply_to_either(service: Service, id: str, command: CardLost | Reread) -> None:
    """For the commands about cards that requests and tasks share. `id` may be that of either."""
    await (apply(service, id, command) if id.startswith(PREFIX) else service.apply(id, command))


async def hear(service: Service, id: str, said: SlackMessage) -> Applied | None:
    """Applies a message in a task's thread once, however often Slack sends it, and each later edit once."""

    def run(work: UnitOfWork) -> Applied | None:
        seen = slack_threads.seen_reply(work.session, said.channel, said.ts)
        if seen and said.edited_at <= seen[1]:
            return None
        message = Message(
            Actor("user", said.user, "thread"),
            said.text,
            ref=f"{said.channel}/{said.ts}",
            edit=seen is not None or said.is_deleted,
            aside=said.aside,
        )
        applied = _applied(work, id, work.on_task(id, message))
        if not applied.deferred:
            slack_threads.remember_reply(work.session, said.channel, said.ts, id, said.edited_at)
        return applied

    return await service.transact(run)


async def get(service: Service, id: str, reader: Actor | None = None) -> Task:
    task = await service.store.read(partial(tasks.get, id=id))
    if task is None or (reader and not service.may_see(reader, task)):
        raise not_found(id)
    return task


async def running(service: Service, reader: Actor) -> list[Task]:
    return [task for task in await service.store.read(tasks.running) if service.may_see(reader, task)]


def _applied(work: UnitOfWork, id: str, step: TaskStep | None) -> Applied:
    if step is None:
        raise not_found(id)
    return Applied(work.latest[id], step.refusal, step.instructions, step.hint, step.deferred)

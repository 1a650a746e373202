"""Starting tasks, and commands on them."""

from dataclasses import dataclass
from functools import partial

from bot.caps import Capped, Caps
from bot.service import Said, Service
from bot.work import Work, new_id
from engine.authority import Actor
from engine.opening import check_may_ask
from engine.owning import not_found
from engine.tasks import lifecycle
from engine.tasks.commands import Restart, Steer, Take, TaskCommand
from engine.tasks.step import TaskStep
from engine.tasks.task import PREFIX, Instruction, Task
from engine.transition import Refusal
from hitl.vocabulary import Code
from storage import tasks, threads


@dataclass(frozen=True)
class Applied:
    # After everything that the command led to.
    task: Task
    refusal: Refusal | None
    instructions: list[Instruction]


async def start(service: Service, caps: Caps, command: lifecycle.Start) -> tuple[Task, bool]:
    """The task, and whether it is new. A finished task's key begins a new run."""
    actor = command.call.actor
    check_may_ask(actor, command.policy, service.config.policies.get(command.policy))

    def run(capped: Capped | None, work: Work) -> tuple[Task, bool]:
        existing = tasks.get_by_key(work.session, actor.id, command.key)
        old_parent = tasks.get(work.session, existing.parent) if existing and existing.parent else None
        orphaned = bool(old_parent and old_parent.is_over and old_parent.id != command.parent)
        if existing and not (existing.ending == "finished" or existing.released or orphaned):
            if (existing.policy, existing.parent) != (command.policy, command.parent):
                raise Refusal(
                    Code.KEY_CONFLICT, f"this key belongs to {existing.id}, of another policy or parent"
                )
            return _applied(work, existing.id, work.on_task(existing.id, Restart(command.call))).task, False
        parent = tasks.get(work.session, command.parent) if command.parent else None
        step = lifecycle.begin(new_id(PREFIX), command, work.context(command.policy), parent)
        if capped:
            raise capped
        work.save_task(None, step)
        return step.task, True

    async with caps.room("running_tasks", actor.id) as capped:
        return await service.transact(partial(run, capped))


async def apply(service: Service, id: str, command: TaskCommand, then: Take | None = None) -> Applied:
    """A refusal by the rules is audited and comes back in the result. An unknown id raises."""

    def run(work: Work) -> Applied:
        step = work.on_task(id, command)
        return _applied(work, id, work.on_task(id, then) if then and step and not step.refusal else step)

    return await service.transact(run)


async def hear(service: Service, id: str, said: Said) -> Refusal | None:
    """A reply in a task's thread is feedback, once. An edit cannot call back what the task may have read."""
    if said.aside or said.text.strip().startswith("//") or not said.text.strip():
        return None

    def run(work: Work) -> Refusal | None:
        if threads.seen_reply(work.session, said.channel, said.ts):
            return None
        refusal = _applied(
            work, id, work.on_task(id, Steer(Actor("user", said.user, "thread"), "feedback", said.text))
        ).refusal
        if not (refusal and refusal.code == Code.UNAVAILABLE):
            threads.remember_reply(work.session, said.channel, said.ts, id, said.edited_at)
        return refusal

    return await service.transact(run)


async def get(service: Service, id: str, reader: Actor | None = None) -> Task:
    task = await service.store.read(partial(tasks.get, id=id))
    if task is None or (reader and not service.may_see(reader, task)):
        raise not_found(id)
    return task


async def running(service: Service, reader: Actor) -> list[Task]:
    return [task for task in await service.store.read(tasks.running) if service.may_see(reader, task)]


def _applied(work: Work, id: str, step: TaskStep | None) -> Applied:
    if step is None:
        raise not_found(id)
    latest = next(each.task for each in reversed(work.task_steps) if each.task.id == id)
    return Applied(latest, step.refusal, step.instructions)

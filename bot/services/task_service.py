"""Starting tasks, and commands on them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from bot.config.provider import ConfigProvider
from bot.services.access import Access
from bot.services.rate_limits import RateLimited, RateLimiter
from bot.services.shared.slack_message import SlackMessage
from bot.services.transactions import Transactions
from bot.services.unit_of_work import UnitOfWork, new_id
from engine.errors import Refusal, not_found
from engine.permissions import Actor
from engine.requests.creation import check_may_ask
from engine.tasks import lifecycle
from engine.tasks.commands import Message, Restart, Take, TaskCommand
from engine.tasks.model import PREFIX, Instruction, Task
from engine.tasks.transition import TaskStep
from hitl.shared.constants import Code
from storage import slack_threads, tasks
from storage.db.session import Session
from storage.db.store import Store


@dataclass(frozen=True)
class Applied:
    # After everything that the command led to.
    task: Task
    refusal: Refusal | None
    instructions: list[Instruction]
    # For the person behind the command.
    hint: str | None
    # If set, the command was not applied and must be retried when more is known.
    deferred: bool


class TaskService:
    def __init__(
        self,
        store: Store,
        config: ConfigProvider,
        transactions: Transactions,
        access: Access,
        rate_limiter: RateLimiter,
    ) -> None:
        self._store = store
        self._config = config
        self._transactions = transactions
        self._access = access
        self._rate_limiter = rate_limiter

    async def start(self, command: lifecycle.Start) -> tuple[Task, bool]:
        """The task, and whether it is new. A finished task's key begins a new run."""
        actor = command.call.actor
        check_may_ask(actor, command.policy, self._config.current.policies.get(command.policy))

        def run(limit_refusal: RateLimited | None, work: UnitOfWork) -> tuple[Task, bool]:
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
                return _applied(
                    work, existing.id, work.on_task(existing.id, Restart(command.call))
                ).task, False
            above = work.ancestors(command.parent)
            step = lifecycle.begin(new_id(PREFIX), command, work.context(command.policy), above)
            if limit_refusal:
                raise limit_refusal
            work.save_task(None, step)
            return step.task, True

        async with self._rate_limiter.reserve("running_tasks", actor.id) as limit_refusal:
            return await self._transactions.run(partial(run, limit_refusal))

    async def apply(self, id: str, command: TaskCommand, then: Take | None = None) -> Applied:
        """A refusal by the rules is audited and comes back in the result. An unknown id raises."""

        def run(work: UnitOfWork) -> Applied:
            step = work.on_task(id, command)
            return _applied(work, id, work.on_task(id, then) if then and step and not step.refusal else step)

        return await self._transactions.run(run)

    async def apply_message(
        self, id: str, slack_message: SlackMessage, also: Callable[[Session, Applied], None]
    ) -> Applied | None:
        """Applies a message in a task's thread once, however often Slack sends it, and each edit once.

        `also` is called in the same transaction, unless it is a repeat.
        """

        def run(work: UnitOfWork) -> Applied | None:
            seen = slack_threads.seen_reply(work.session, slack_message.channel, slack_message.ts)
            if seen and slack_message.edited_at <= seen[1]:
                return None
            message = Message(
                Actor("user", slack_message.user, "thread"),
                slack_message.text,
                ref=f"{slack_message.channel}/{slack_message.ts}",
                edit=seen is not None or slack_message.is_deleted,
                aside=slack_message.aside,
            )
            applied = _applied(work, id, work.on_task(id, message))
            if not applied.deferred:
                slack_threads.remember_reply(
                    work.session, slack_message.channel, slack_message.ts, id, slack_message.edited_at
                )
            also(work.session, applied)
            return applied

        return await self._transactions.run(run)

    async def get(self, id: str, reader: Actor | None = None) -> Task:
        task = await self._store.read(partial(tasks.get, id=id))
        if task is None or (reader and not self._access.may_see(reader, task)):
            raise not_found(id)
        return task

    async def running(self, reader: Actor) -> list[Task]:
        return [task for task in await self._store.read(tasks.running) if self._access.may_see(reader, task)]


def _applied(work: UnitOfWork, id: str, step: TaskStep | None) -> Applied:
    if step is None:
        raise not_found(id)
    return Applied(work.latest[id], step.refusal, step.instructions, step.hint, step.deferred)

"""One transaction's commands. A command on a request can lead to one on its task, and the other way."""

import base64
import os
import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial

from bot.services.waiting.waiting_claims import WaitingClaims
from engine import notifications
from engine.config.task_limits import Condition
from engine.content.model import Content
from engine.context import Context
from engine.errors import Refusal
from engine.permissions import SYSTEM, Actor
from engine.requests import creation, machine, refreshing
from engine.requests.admission import Admission, History, admit
from engine.requests.commands import (
    Claim,
    Command,
    CreateRequest,
    Edit,
    Redeem,
    Remind,
    Rerouted,
    ShowRevision,
    Tick,
    Withdraw,
)
from engine.requests.model import Request
from engine.requests.transition import Transition
from engine.risk.edited_facts import approved_paths
from engine.tasks import machine as task_machine
from engine.tasks.commands import (
    AncestorChanged,
    CannotAsk,
    ChildWaiting,
    Message,
    RequestEnded,
    RequestOpened,
    TaskCommand,
)
from engine.tasks.model import Task
from engine.tasks.request_outcomes import is_routine
from engine.tasks.transition import TaskStep
from hitl.shared.constants import Status
from storage import requests, runs, tasks, tokens
from storage.db.session import Session


def new_id(prefix: str) -> str:
    """Ids sort by age, which keeps the indexes' writes together and gives lists their order."""
    return prefix + base64.b32hexencode((time.time_ns() >> 14).to_bytes(6) + os.urandom(4)).decode().lower()


_message_id = partial(new_id, "msg_")


@dataclass
class UnitOfWork:
    session: Session
    context: Callable[[str], Context]
    claims: WaitingClaims = field(default_factory=WaitingClaims)
    # In the order in which they were saved.
    steps: list[Transition] = field(default_factory=list)
    _task_steps: list[TaskStep] = field(default_factory=list)
    # Each task that has been saved, as it is now.
    latest: dict[str, Task] = field(default_factory=dict)

    @property
    def task_steps(self) -> list[TaskStep]:
        """For listeners, each with its task's final state.

        A task that goes straight from one card to the next is unblocked in between. A caller that waits
        for it must not be woken by that.
        """
        return [replace(step, task=self.latest[step.task.id]) for step in self._task_steps]

    def on_request(self, id: str, command: Command) -> Transition | None:
        stored = requests.load(self.session, id, unless_busy=isinstance(command, Tick))
        return self._apply(stored, command) if stored else None

    def _apply(self, stored: requests.Stored, command: Command) -> Transition:
        if isinstance(command, Claim | Redeem | Edit) and stored.request.task_id:
            task = tasks.get(self.session, stored.request.task_id)
            if isinstance(command, Claim | Redeem):
                command = replace(command, task_stopped=bool(task and task.stop))
            elif task:
                command = replace(command, scope=task.in_scope_paths)
        if isinstance(command, Redeem) and stored.request.status == Status.APPROVED:
            approved = requests.content_of(self.session, stored.request.id, stored.request.digest)
            command = replace(command, approved=approved)
        context = self.context(stored.request.policy)
        if isinstance(command, Edit) and command.values:
            command = replace(command, rosters={name: self.context(name).roster for name in context.policies})
        step = machine.apply(stored.request, command, context)
        saved = self.save(stored, step)
        if step.request.policy != stored.request.policy:
            return replace(step, request=self._apply(saved, Rerouted(stored.request.policy)).request)
        if step.ended and step.request.status == Status.APPROVED:
            self._claim_for_whoever_waits(saved, step.context.now)
        return step

    def _claim_for_whoever_waits(self, saved: requests.Stored, now: float) -> None:
        # A task's requests have further consequences, and are claimed afterwards.
        if not saved.request.task_id and (waiting := self.claims.first_for(saved.request)):
            token = tokens.with_hash(self.session, waiting.token)
            if token and token.state(now) == "active":
                self._apply(saved, waiting.claim)

    def save(self, before: requests.Stored, step: Transition) -> requests.Stored:
        step.deliveries += notifications.of_request(step, _message_id)
        saved = requests.save(self.session, before, step)
        self._update_run(before.request, step)
        self._saved(step)
        if step.ended:
            self._show_on_earlier_cards(step.request)
        if step.follow_up and step.request.latest_revision:
            self.on_request(step.request.latest_revision, ShowRevision())
        return saved

    def open(
        self,
        command: CreateRequest,
        admission: Admission,
        context: Context,
        before: requests.Stored | None = None,
        raised_for: Condition | None = None,
    ) -> Transition:
        """`before` is the request that it revises. A refusal is raised before anything is written."""
        content = command.content
        opened = creation.open_request(
            new_id("req_"), command, admission, context, before.request if before else None
        )
        opened.deliveries += notifications.of_request(opened, _message_id, raised_for is not None)
        requests.insert(self.session, opened)
        self._update_run(None, opened)
        if content.task_id:
            self.on_task(
                content.task_id, RequestOpened(opened.request.id, raised_for, is_routine(opened.request))
            )
        self._saved(opened)
        if before:
            replaced, its_context = before.request, self.context(before.request.policy)
            self.save(before, creation.supersede(replaced, opened.request.id, command.actor, its_context))
            self._show_on_earlier_cards(opened.request)
        return opened

    def on_task(self, id: str, command: TaskCommand) -> TaskStep | None:
        stored = tasks.load(self.session, id, unless_busy=isinstance(command, Tick))
        return self._apply_to_task(stored, command) if stored else None

    def ancestors(self, parent: str | None) -> list[Task]:
        """Beginning with that parent."""
        found = []
        while parent and (task := tasks.get(self.session, parent)):
            found.append(task)
            parent = task.parent
        return found

    def _apply_to_task(self, stored: tasks.StoredTask, command: TaskCommand) -> TaskStep:
        task = stored.task
        step = task_machine.apply(task, command, self.context(task.policy), self.ancestors(task.parent))
        self.save_task(stored, step)
        return step

    def save_task(self, before: tasks.StoredTask | None, step: TaskStep) -> None:
        task = step.task
        step.deliveries += notifications.of_task(step, before.task if before else None, _message_id)
        tasks.save(self.session, before, step)
        self._task_steps.append(step)
        self.latest[task.id] = task
        for id in step.withdraws:
            self.on_request(
                id, Withdraw(f"Its task has {'finished' if task.ending == 'finished' else 'been aborted'}.")
            )
        for id in step.reminds:
            self.on_request(id, Remind())
        if step.raises:
            self._raise(*step.raises)
        if step.refreshes:
            self._refresh(*step.refreshes)
        if step.affects_children:
            for id in tasks.children(self.session, task.id):
                if (child := tasks.load(self.session, id)) and not child.task.is_over:
                    self._apply_to_task(child, AncestorChanged())
        if task.parent and step.for_parent:
            self.on_task(task.parent, step.for_parent)
        if task.parent and before and before.task.waits_for_people != task.waits_for_people:
            self.on_task(task.parent, ChildWaiting(task.id, self.latest[task.id].waits_for_people))

    def _update_run(self, before: Request | None, step: Transition) -> None:
        """The run's deliveries are stored already. They join the step so that the outbox worker wakes."""
        step.deliveries += runs.follow(self.session, before, step)

    def _show_on_earlier_cards(self, revision: Request) -> None:
        """Shows the revision on the first card, which the channel sees, and on the one that it revises."""
        if revision.revises:
            for id in dict.fromkeys([revision.revises, revision.lineage]):
                self.on_request(id, ShowRevision(revision.id))

    def _raise(self, condition: Condition, content: Content) -> None:
        assert content.task_id is not None
        actor = Actor("caller", content.caller, SYSTEM.surface, frozenset([content.policy]))
        command, context = CreateRequest(actor, content), self.context(content.policy)
        try:
            self.open(command, admit(command, History(), context), context, raised_for=condition)
        except Refusal as refusal:
            self.on_task(content.task_id, CannotAsk(refusal.message))

    def _refresh(self, id: str, content: Content) -> None:
        if stored := requests.load(self.session, id):
            self.save(stored, refreshing.refresh(stored.request, content, self.context(content.policy)))

    def _saved(self, step: Transition) -> None:
        self.steps.append(step)
        request = step.request
        if step.ended and request.task_id:
            shown: tuple[str, ...] = ()
            if "scope_expansion" in request.triggers:
                content = requests.content_of(self.session, request.id, request.digest)
                shown = approved_paths(content, is_edited=bool(request.edits.edited_by))
            self.on_task(request.task_id, RequestEnded(request, shown))
        if step.follow_up and request.task_id:
            follow_up = step.follow_up
            message = Message(
                Actor("user", follow_up.by, "thread"), follow_up.text, follow_up.ref or "", request=request.id
            )
            if task_step := self.on_task(request.task_id, message):
                step.hint = task_step.hint or step.hint
                step.refusal = step.refusal or task_step.refusal

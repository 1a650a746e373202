"""Answers that wait until Slack has shown a thread or confirmed a person, so that nobody has to click twice.

They are kept only in memory. If the server stops first, the request stays open, and a stored DM says so.
"""

import asyncio
import logging
import time
from contextlib import suppress
from dataclasses import replace

from blocks import acknowledgements
from blocks.lists import notice
from bot.runtime.clock import Clock
from bot.services.requests.decision_service import DecisionService
from bot.services.shared.people import People
from bot.slack.client.messenger import Messenger
from bot.slack.listeners.list_updates import ListUpdates
from bot.slack.listeners.modal_state import ModalState
from bot.slack.thread_backfill import ThreadBackfill
from engine.deliveries import TellAuthor
from engine.permissions import CONFIRMED_SECONDS
from engine.requests.approvals import voters_behind
from engine.requests.commands import Command, Decide
from engine.requests.model import Request
from engine.requests.transition import Transition
from hitl.shared.constants import Code
from storage.db.store import Store
from storage.outbox import jobs

log = logging.getLogger(__name__)
HELD = (
    "Your answer will count as soon as the bot has caught up with Slack, usually within seconds. "
    "The card changes when it has, and you will be told if it does not count."
)
_LOST = "Your answer to `{}` had to wait, and may not have counted. Its card shows where it stands."
# Slack's limit on reading is by the minute.
_MAX_WAIT_SECONDS = 120
# While one thing is waited for, another may fall due.
_MAX_ATTEMPTS = 3
_LOST_AFTER_SECONDS = _MAX_WAIT_SECONDS + 30


class HeldAnswers:
    def __init__(
        self,
        store: Store,
        clock: Clock,
        people: People,
        decisions: DecisionService,
        backfill: ThreadBackfill,
        lists: ListUpdates,
        messenger: Messenger,
    ) -> None:
        self._store = store
        self._clock = clock
        self._people = people
        self._decisions = decisions
        self._backfill = backfill
        self._lists = lists
        self._messenger = messenger

    def is_worth_waiting(self, step: Transition) -> bool:
        """Whether it was refused only because Slack has not answered yet, and not because Slack fails."""
        if not (step.refusal and step.refusal.code == Code.UNAVAILABLE):
            return False
        request = step.request
        return request.timers.unread_since is not None or self._people.roster(request.policy).current

    async def hold(self, state: ModalState, command: Command, step: Transition) -> bool:
        """Takes over an answer that is worth waiting for. False for anything else."""
        if not (isinstance(command, Decide) and self.is_worth_waiting(step)):
            return False
        request, now = step.request, self._clock()
        # It is not filed under the request, since one that ends drops what it has not yet sent.
        about, dm = f"held/{request.id}", TellAuthor(command.actor.id, _LOST.format(request.id))
        await self._store.write(
            lambda session: jobs.reschedule(session, about, dm, now, _LOST_AFTER_SECONDS, 1)
        )

        async def finish() -> None:
            if await self._finish(state, replace(command, was_held=True), request):
                await self._store.write(lambda session: jobs.drop(session, about, dm))

        self._messenger.background.spawn(finish())
        return True

    async def wait_for_people(
        self, person: str, request: Request, seconds: float = _MAX_WAIT_SECONDS
    ) -> None:
        """Until Slack has answered about the person, the earlier voters and the policy's groups."""
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await self._people.confirm(request.policy, since=self._clock() - CONFIRMED_SECONDS)
                await self._people.check([person, *voters_behind(request.approvals.votes)], seconds)

    async def _finish(self, state: ModalState, command: Decide, request: Request) -> bool:
        """Whether the answer counted, or its author has been told why not."""
        try:
            step = await self._apply_when_ready(command, request)
        except Exception:
            log.exception("an answer to %s by %s failed", request.id, command.actor.id)
            why = acknowledgements.NOT_RECORDED
        else:
            if step.refusal is None:
                await self._lists.confirm(state, step)
                return True
            why = acknowledgements.refused(step.request, step.refusal)
        # A list that the person clicked in may be closed by now, so they are told in a message.
        message = notice(f"About your answer to `{request.id}`: {why}")
        return await self._messenger.reach(state.place, message, by_dm=message)

    async def _apply_when_ready(self, command: Decide, request: Request) -> Transition:
        deadline = time.monotonic() + _MAX_WAIT_SECONDS
        for _ in range(_MAX_ATTEMPTS):
            await self.wait_for_people(command.actor.id, request, deadline - time.monotonic())
            caught_up = None
            if request.timers.unread_since is not None:
                caught_up = await self._backfill.before_an_answer(request, deadline - time.monotonic())
                # The reading may have taken long enough for the person's look-up to be too old.
                await self._people.check([command.actor.id])
            step = await self._decisions.apply(request.id, replace(command, caught_up=caught_up))
            if caught_up is False or time.monotonic() >= deadline or not self.is_worth_waiting(step):
                break
            request = step.request
        return step

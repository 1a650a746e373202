"""Approvals that wait until their card's thread has been read, so that nobody has to click twice.

They are kept only in memory. If the server stops first, the request stays open, and a stored DM says so.
"""

import logging
from dataclasses import replace

from blocks import acknowledgements
from blocks.lists import Note
from bot.runtime.background import Background
from bot.runtime.clock import Clock
from bot.services.requests.decision_service import DecisionService
from bot.slack.listeners.list_updates import ListUpdates
from bot.slack.listeners.modal_state import ModalState
from bot.slack.thread_backfill import ThreadBackfill
from engine.deliveries import TellAuthor
from engine.requests.commands import Command, Decide
from engine.requests.model import Request
from engine.requests.transition import Transition
from hitl.shared.constants import Code
from storage.db.store import Store
from storage.outbox import jobs

log = logging.getLogger(__name__)
HELD = (
    "Your approval will count as soon as any replies that the bot may have missed have been read, "
    "usually within seconds. The card changes when it has."
)
_LOST = (
    "The bot stopped while your approval of `{}` was waiting, so it may not have counted. "
    "Its card shows where it stands."
)
# Slack's limit on reading is by the minute.
_MAX_WAIT_SECONDS = 120
_LOST_AFTER_SECONDS = _MAX_WAIT_SECONDS + 30


class HeldApprovals:
    def __init__(
        self,
        store: Store,
        clock: Clock,
        decisions: DecisionService,
        backfill: ThreadBackfill,
        lists: ListUpdates,
        background: Background,
    ) -> None:
        self._store = store
        self._clock = clock
        self._decisions = decisions
        self._backfill = backfill
        self._lists = lists
        self._background = background

    async def hold(self, state: ModalState, command: Command, step: Transition) -> bool:
        """Takes over an approval that was refused because of unread replies. False for anything else."""
        is_unread = step.request.timers.unread_since is not None
        if not (
            is_unread
            and isinstance(command, Decide)
            and step.refusal
            and step.refusal.code == Code.UNAVAILABLE
        ):
            return False
        request, now = step.request, self._clock()
        # It is not filed under the request, since one that ends drops what it has not yet sent.
        about, dm = f"held/{request.id}", TellAuthor(command.actor.id, _LOST.format(request.id))
        await self._store.write(
            lambda session: jobs.reschedule(session, about, dm, now, _LOST_AFTER_SECONDS, 1)
        )

        async def finish() -> None:
            await self._finish(state, command, request)
            await self._store.write(lambda session: jobs.drop(session, about, dm))

        self._background.spawn(finish())
        return True

    async def _finish(self, state: ModalState, command: Decide, request: Request) -> None:
        try:
            caught_up = await self._backfill.before_an_answer(request, _MAX_WAIT_SECONDS)
            step = await self._decisions.apply(request.id, replace(command, caught_up=caught_up))
        except Exception:
            log.exception("an approval of %s by %s failed", request.id, command.actor.id)
            why = acknowledgements.NOT_RECORDED
        else:
            if step.refusal is None:
                await self._lists.confirm(state, step)
                return
            why = acknowledgements.refused(step.request, step.refusal)
        # A list that the person clicked in may be closed by now, so they are told in a message.
        place = replace(state.place, view_id=None, home=False)
        await self._lists.redraw(place, "", Note(f"About your approval of `{request.id}`: {why}"))

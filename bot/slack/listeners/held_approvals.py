"""Approvals that wait until their card's thread has been read, so that nobody has to click twice.

They are kept only in memory. If the server stops first, the request stays open, as its card shows.
"""

import logging
from dataclasses import replace

from blocks import acknowledgements
from blocks.lists import Note
from bot.runtime.background import Background
from bot.services.requests.decision_service import DecisionService
from bot.slack.listeners.list_updates import ListUpdates
from bot.slack.listeners.modal_state import ModalState
from bot.slack.thread_backfill import ThreadBackfill
from engine.requests.commands import Command, Decide
from engine.requests.model import Request
from engine.requests.transition import Transition
from hitl.shared.constants import Code

log = logging.getLogger(__name__)
HELD = (
    "Your approval will count as soon as any replies that the bot may have missed have been read, "
    "usually within seconds. The card changes when it has."
)
# Slack's limit on reading is by the minute.
_MAX_WAIT_SECONDS = 120


class HeldApprovals:
    def __init__(
        self, decisions: DecisionService, backfill: ThreadBackfill, lists: ListUpdates, background: Background
    ) -> None:
        self._decisions = decisions
        self._backfill = backfill
        self._lists = lists
        self._background = background

    def hold(self, state: ModalState, command: Command, step: Transition) -> bool:
        """Takes over an approval that was refused because of unread replies. False for anything else."""
        is_unread = step.request.timers.unread_since is not None
        if not (
            is_unread
            and isinstance(command, Decide)
            and step.refusal
            and step.refusal.code == Code.UNAVAILABLE
        ):
            return False
        self._background.spawn(self._finish(state, command, step.request))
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

"""Steering a task from Slack: by slash command, by the buttons on its card, and by their modal."""

import re
from difflib import get_close_matches

from blocks import acknowledgements, lists, modals
from blocks.kit.elements import Json, Message
from blocks.task_card import ABORT_FORM, abort_modal
from bot.services.access import Access
from bot.services.requests import forms
from bot.services.task_service import Applied, TaskService
from bot.slack.client.messenger import Messenger
from bot.slack.listeners.modal_state import ModalState
from engine.errors import Refusal
from engine.permissions import Actor
from engine.tasks.commands import Steer
from hitl.shared.constants import Code

# Phones turn two hyphens into a dash.
_FLAG = re.compile(r"(?<!\S)[-\u2013\u2014]{1,2}(?P<name>[a-z][a-z-]*)\b", re.IGNORECASE)
_ROLLBACK = "rollback"


class TaskControls:
    def __init__(self, access: Access, task_service: TaskService, messenger: Messenger) -> None:
        self._access = access
        self._task_service = task_service
        self._messenger = messenger

    async def on_command(self, user: str, action: str, rest: str, command: str) -> Message:
        try:
            rest, rollback = _without_rollback_flag(rest) if action == "abort" else (rest, False)
            id, words = [*rest.split(None, 1), "", ""][:2]
            if not id:
                return lists.notice(
                    f"Say which task: `{command} {action} TASK_ID`. `{command} tasks` lists them."
                )
            steer = Steer(Actor("user", user, "slack"), action, words, rollback)
            return lists.notice(_answer(await self._task_service.apply(id.strip("`").lower(), steer)))
        except Refusal as refusal:
            return lists.notice(acknowledgements.not_recorded(refusal))

    async def on_click(self, state: ModalState, action: str) -> Json | None:
        """Returns the modal to open, if there is one."""
        actor, id = state.actor, state.seen.request_id
        task = await self._task_service.get(id)
        # Somebody who may not abort goes straight to the refusal.
        if action == "abort" and not task.is_over and self._access.may_act(actor, task):
            return abort_modal(task, str(state))
        applied = await self._task_service.apply(id, Steer(actor, action, by_button=True))
        self._messenger.tell(state.place, _answer(applied))
        return None

    async def on_submit(self, actor: Actor, state: ModalState, entered: forms.Entered) -> Json | None:
        """Returns the modal to show in this one's place."""
        values = forms.values_of(ABORT_FORM, entered)
        command = Steer(actor, "abort", values.get("text", ""), values.get("rollback") is True)
        applied = await self._task_service.apply(state.seen.request_id, command)
        return modals.notice_modal(_answer(applied), "Not recorded" if applied.refusal else "Aborted")


def _answer(applied: Applied) -> str:
    return acknowledgements.not_recorded(applied.refusal) if applied.refusal else applied.hint or "Done."


def _without_rollback_flag(text: str) -> tuple[str, bool]:
    """The flag may stand anywhere. Other flags are part of the reason, as in "it ran push --force"."""
    words = text.split()
    if len(words) == 2 and _ROLLBACK in map(str.lower, words):
        return " ".join(word for word in words if word.lower() != _ROLLBACK), True

    def removed(flag: re.Match[str]) -> str:
        name = flag["name"].lower().replace("-", "")
        if name == _ROLLBACK:
            return ""
        # An abort is final, so one that was meant to roll back must not go ahead without.
        if get_close_matches(name, [_ROLLBACK], cutoff=0.8):
            raise Refusal(Code.INVALID, f"there is no flag --{name}; did you mean --rollback?")
        return flag[0]

    rest = _FLAG.sub(removed, text)
    return rest, rest != text

"""Steering a task from Slack: by slash command, by the buttons on its card, and by their modal."""

import re

from blocks import lists, modals, wording
from blocks.elements import Json, Message
from blocks.tasks import ABORT_FORM, abort_modal
from bot import answering, supervising
from bot.service import Service
from bot.slack.messenger import Messenger
from bot.slack.modal_state import ModalState
from engine.authority import Actor
from engine.tasks.commands import Steer
from engine.transition import Refusal

# Phones turn two hyphens into a dash.
_ROLLBACK = re.compile(r"(?:^|\s)(?:--|[\u2013\u2014])rollback\b|^rollback\s*$", re.IGNORECASE)


async def on_command(service: Service, user: str, action: str, rest: str, command: str) -> Message:
    id, words = [*rest.split(None, 1), "", ""][:2]
    if not id:
        return lists.notice(f"Say which task: `{command} {action} TASK_ID`. `{command} tasks` lists them.")
    words, rollback = _ROLLBACK.subn("", words) if action == "abort" else (words, 0)
    steer = Steer(Actor("user", user, "slack"), action, words, bool(rollback))
    try:
        refusal = (await supervising.apply(service, id.strip("`").lower(), steer)).refusal
    except Refusal as unknown_task:
        refusal = unknown_task
    sent = f"Sent *{action}*. The task's thread will say when it has been picked up."
    return lists.notice(wording.not_recorded(refusal) if refusal else sent)


async def on_click(service: Service, messenger: Messenger, state: ModalState, action: str) -> Json | None:
    """Returns the modal to open, if there is one."""
    actor, id = Actor("user", state.place.user, "slack"), state.seen.request_id
    task = await supervising.get(service, id)
    # Somebody who may not abort goes straight to the refusal.
    if action == "abort" and not task.is_over and service.may_act(actor, task):
        return abort_modal(task, str(state))
    if refusal := (await supervising.apply(service, id, Steer(actor, action))).refusal:
        messenger.tell(state.place, wording.not_recorded(refusal))
    return None


async def on_submit(
    service: Service, actor: Actor, state: ModalState, entered: answering.Entered
) -> Json | None:
    """Returns the modal to show in this one's place, if there is one."""
    values = answering.values_of(ABORT_FORM, entered)
    command = Steer(actor, "abort", values.get("text", ""), values.get("rollback") is True)
    refusal = (await supervising.apply(service, state.seen.request_id, command)).refusal
    return modals.notice_modal(wording.not_recorded(refusal)) if refusal else None

"""Submitted modals. Each returns the acknowledgement's payload; an empty one closes the modal."""

import asyncio
import logging

from blocks import inputs, modals, several, wording
from blocks.buttons import Seen
from blocks.elements import CARRIES
from bot import answering
from bot.answering import Entered
from bot.service import Service
from bot.slack import task_controls
from bot.slack.gateway import Json
from bot.slack.messenger import Messenger
from bot.slack.modal_state import ModalState, read_state
from bot.slack.screens import Screens
from engine.authority import Actor
from engine.commands import Decide
from engine.kinds import Option

log = logging.getLogger(__name__)


class Submissions:
    def __init__(self, service: Service, messenger: Messenger, screens: Screens) -> None:
        self._service = service
        self._screens = screens
        self._later = messenger.background.spawn

    async def on_submit(self, body: Json) -> Json:
        state, entered = read_state(body["view"]), inputs.entered(body["view"])
        actor = Actor("user", body["user"]["id"], "slack")
        try:
            answer = await {"several": self._several, "abort": self._abort}.get(state.purpose, self._one)(
                actor, state, entered
            )
        except Exception:
            log.exception("a submission by %s failed", actor.id)
            carried = (Seen.parse(each) for each in entered if each.startswith(CARRIES))
            self._service.unrecorded.update(seen.request_id for seen in (state.seen, *carried))
            # Beside a field, so that what was typed is kept.
            last = list(entered)[-1:]
            return (
                _errors({last[0]: wording.NOT_RECORDED})
                if last
                else _instead(modals.notice_modal(wording.NOT_RECORDED))
            )
        if answer.get("response_action") != "errors":
            self._later(self._screens.redraw(state.place, state.seen.origin))
        return answer

    async def _one(self, actor: Actor, state: ModalState, entered: Entered) -> Json:
        request, digest = await self._service.get(state.seen.request_id), state.seen.digest
        service, choice = self._service, None if state.purpose == "edit" else state.choice
        command = await answering.command_for(service, actor, request, digest, choice, entered)
        step = await service.apply(request.id, command)
        if step.refusal is None:
            return {}
        beside = answering.problems_of(await answering.form_for(service, request, choice), step.refusal)
        return (
            _errors(beside)
            if beside
            else _instead(modals.notice_modal(wording.refused(step.request, step.refusal)))
        )

    async def _abort(self, actor: Actor, state: ModalState, entered: Entered) -> Json:
        view = await task_controls.on_submit(self._service, actor, state, entered)
        return _instead(view) if view else {}

    async def _several(self, actor: Actor, state: ModalState, entered: Entered) -> Json:
        chosen: list[tuple[Seen, Option]] = []
        passed_over = []
        for block_id, choice in entered.items():
            if block_id.startswith(CARRIES):
                seen = Seen.parse(block_id)
                option = (await self._service.get(seen.request_id)).option(
                    choice or entered.get(several.THE_REST)
                )
                # A caller's own option may be called approve, but the answer for the rest does not mean it.
                if option and (choice or option in several.FOR_THE_REST):
                    chosen.append((seen, option))
                elif not choice and entered.get(several.THE_REST):
                    passed_over.append((seen.request_id, "has no such option, and is still open."))
        reason = (entered.get(several.REASON) or "").strip()
        if not chosen:
            return _errors({several.THE_REST: "Choose an answer for at least one request."})
        if not reason and (wordy := next((option for _, option in chosen if option.needs_text), None)):
            return _errors({several.REASON: f"{wordy.label} needs a few words."})
        refusals = await asyncio.gather(
            *(self._decide(actor, seen, option, reason) for seen, option in chosen)
        )
        failed = [
            (seen.request_id, words) for (seen, _), words in zip(chosen, refusals, strict=True) if words
        ]
        return _instead(several.several_outcome(len(chosen) - len(failed), failed + passed_over))

    async def _decide(self, actor: Actor, seen: Seen, option: Option, reason: str) -> str | None:
        """Why it was not recorded, if it was not."""
        try:
            step = await self._service.apply(
                seen.request_id, Decide(actor, option.id, reason if option.prompt else None, seen.digest)
            )
        except Exception:
            log.exception("an answer by %s to %s failed", actor.id, seen.request_id)
            return wording.NOT_RECORDED
        return wording.refused(step.request, step.refusal) if step.refusal else None


def _errors(by_block: dict[str, str]) -> Json:
    return {"response_action": "errors", "errors": by_block}


def _instead(view: Json) -> Json:
    return {"response_action": "update", "view": view}

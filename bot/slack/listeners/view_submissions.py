"""Submitted modals. Each returns the acknowledgement's payload; an empty one closes the modal."""

import asyncio
import logging
from dataclasses import replace

from blocks import acknowledgements, bulk_decision_modal, modals
from blocks.buttons import ActionRef
from blocks.kit import form_inputs
from blocks.kit.elements import DATA_SEPARATOR
from blocks.lists import Note
from blocks.questions import questions_seen_in, with_questions
from blocks.viewmodel.grants import DURATION
from bot.services.requests import forms
from bot.services.requests.decision_service import DecisionService
from bot.services.requests.forms import Entered, Form
from bot.services.requests.request_service import RequestService
from bot.services.requests.unrecorded_answers import UnrecordedAnswers
from bot.services.requests.view_cache import ViewCache
from bot.slack.client.messenger import Messenger, Place
from bot.slack.client.web_api import Json
from bot.slack.listeners.held_answers import HELD, HeldAnswers
from bot.slack.listeners.list_updates import ListUpdates
from bot.slack.listeners.modal_state import ModalState, read_state
from bot.slack.listeners.modals import show_errors, show_instead
from bot.slack.listeners.task_controls import TaskControls
from engine.content.kinds import APPROVE, Option
from engine.permissions import Actor
from engine.requests.commands import Decide, HandOver
from engine.requests.model import Request
from hitl.shared.constants import Code

log = logging.getLogger(__name__)


class Submissions:
    def __init__(
        self,
        unrecorded: UnrecordedAnswers,
        request_service: RequestService,
        decisions: DecisionService,
        task_controls: TaskControls,
        view_cache: ViewCache,
        messenger: Messenger,
        lists: ListUpdates,
        held: HeldAnswers,
    ) -> None:
        self._view_cache = view_cache
        self._unrecorded = unrecorded
        self._request_service = request_service
        self._decisions = decisions
        self._task_controls = task_controls
        self._lists = lists
        self._held = held
        self._later = messenger.background.spawn

    async def on_submit(self, body: Json) -> Json:
        state, entered = read_state(body["view"]), form_inputs.entered(body["view"])
        actor = Actor("user", body["user"]["id"], "slack")
        try:
            if state.purpose == "several":
                return await self._several(actor, state, entered)
            if state.purpose == "hand_over":
                return await self._hand_over(actor, state, entered)
            if state.purpose == "abort":
                return await self._abort(actor, state, entered)
            return await self._one(actor, state, entered, body["view"])
        except Exception:
            log.exception("a submission by %s failed", actor.id)
            carried = (ActionRef.parse(each) for each in entered if each.startswith(DATA_SEPARATOR))
            self._unrecorded.add(*(seen.request_id for seen in (state.seen, *carried)))
            # Beside a field, so that what was typed is kept.
            last = list(entered)[-1:]
            return (
                show_errors({last[0]: acknowledgements.NOT_RECORDED})
                if last
                else show_instead(modals.notice_modal(acknowledgements.NOT_RECORDED))
            )

    async def _one(self, actor: Actor, state: ModalState, entered: Entered, modal: Json) -> Json:
        request, digest = await self._request_service.get(state.seen.request_id), state.seen.digest
        choice = None if state.purpose == "edit" else state.choice
        entered = {id.partition(".")[0]: value for id, value in entered.items()}
        command = await forms.command_for(
            self._request_service,
            actor,
            request,
            digest,
            choice,
            entered,
            state.seen.stage,
            questions_seen_in(modal),
        )
        step = await self._decisions.apply(request.id, command)
        if step.refusal is None:
            self._later(self._lists.confirm(state, step))
            return {}
        if await self._held.hold(state, command, step):
            return show_instead(modals.notice_modal(HELD))
        if step.refusal.code == Code.UNSEEN_QUESTION:
            return show_instead(with_questions(modal, step.request, just_asked=True))
        form = await forms.form_for(self._request_service, request, choice, digest)
        # A modal that an earlier release drew has no input for a note.
        if entered and (beside := forms.problems_of(form, step.refusal, state.redrawn)):
            return show_errors(beside)
        if beside := {
            id: text for id, text in step.refusal.fields.items() if id == DURATION and id in entered
        }:
            return show_errors(beside)
        self._later(self._lists.redraw(state.place, state.seen.origin))
        # The form does not show what has changed, so it must not offer to approve that.
        if step.refusal.code == Code.STALE and form and request.option(choice) != APPROVE:
            return show_instead(await self._form_again(step.request, state, form, entered))
        values = forms.values_of(form, entered)
        typed = [
            f"{values.get(field.name, '')}" for field in form if field.type == "text" and not field.initial
        ]
        return show_instead(
            modals.notice_modal(acknowledgements.refused(step.request, step.refusal), typed=typed)
        )

    async def _form_again(self, request: Request, state: ModalState, before: Form, entered: Entered) -> Json:
        """For the request as it now is, with what the person had typed."""
        state = replace(state, seen=replace(state.seen, digest=request.digest), redrawn=state.redrawn + 1)
        option, view_model = request.option(state.choice), await self._view_cache.of(request)
        form = await forms.form_for(self._request_service, request, option.id if option else None)
        form = forms.refilled(form, before, entered)
        if option:
            grant = view_model.seen_by(state.actor).grant_form(option)
            return modals.form_modal(view_model, option.label, form, str(state), None, state.redrawn, grant)
        editable = (await self._request_service.content_of(request)).editable
        return modals.edit_modal(view_model, form, len(editable), str(state), state.redrawn)

    async def _hand_over(self, actor: Actor, state: ModalState, entered: Entered) -> Json:
        ((input_id, to),) = entered.items()
        step = await self._decisions.apply(state.seen.request_id, HandOver(actor, to or ""))
        if step.refusal and step.refusal.fields:
            return show_errors({input_id: step.refusal.fields["to"]})
        if step.refusal:
            return show_instead(modals.notice_modal(acknowledgements.refused(step.request, step.refusal)))
        note = Note(acknowledgements.handed_over(step.request))
        self._later(self._lists.redraw(state.place, state.seen.origin, note))
        return {}

    async def _abort(self, actor: Actor, state: ModalState, entered: Entered) -> Json:
        view = await self._task_controls.on_submit(actor, state, entered)
        return show_instead(view) if view else {}

    async def _several(self, actor: Actor, state: ModalState, entered: Entered) -> Json:
        chosen: list[tuple[ActionRef, Option, str]] = []
        passed_over, missing = [], {}
        for block_id, choice in entered.items():
            if not block_id.startswith(DATA_SEPARATOR):
                continue
            seen = ActionRef.parse(block_id)
            request = await self._request_service.get(seen.request_id)
            option = request.option(choice or entered.get(bulk_decision_modal.DEFAULT_ANSWER))
            own_box = bulk_decision_modal.comment_input_id(seen.request_id)
            words = (entered.get(own_box) or "").strip()
            if words and not bulk_decision_modal.takes_words(option):
                missing[own_box] = (
                    "These words would go nowhere. Choose an answer that takes them, or clear them."
                )
            # A caller's own option may be called approve, but the answer for the rest does not mean it.
            elif option and (choice or option in bulk_decision_modal.DEFAULT_OPTIONS):
                words = words or ("" if choice else (entered.get(bulk_decision_modal.REASON) or "").strip())
                chosen.append((seen, option, words))
                if not words and await self._needs_words(request, option):
                    missing[own_box if choice else bulk_decision_modal.REASON] = (
                        f"{option.label} needs a few words."
                    )
            elif not choice and entered.get(bulk_decision_modal.DEFAULT_ANSWER):
                passed_over.append((seen.request_id, "has no such option, and is still open."))
        if missing or not chosen:
            return show_errors(
                missing or {bulk_decision_modal.DEFAULT_ANSWER: "Choose an answer for at least one request."}
            )
        refusals = await asyncio.gather(*(self._decide(actor, state.place, *each) for each in chosen))
        failed = [(seen.request_id, why) for (seen, _, _), why in zip(chosen, refusals, strict=True) if why]
        self._later(self._lists.redraw(state.place, state.seen.origin))
        return show_instead(
            bulk_decision_modal.results_modal(len(chosen) - len(failed), failed + passed_over)
        )

    async def _needs_words(self, request: Request, option: Option) -> bool:
        if option == APPROVE:
            return (await self._view_cache.of(request)).requires_reason
        return option.needs_text

    async def _decide(
        self, actor: Actor, place: Place, seen: ActionRef, option: Option, reason: str
    ) -> str | None:
        """Why it was not recorded, if it was not."""
        comment = reason if bulk_decision_modal.takes_words(option) else None
        command = Decide(actor, option.id, comment, seen.digest, stage=seen.stage)
        try:
            step = await self._decisions.apply(seen.request_id, command)
        except Exception:
            log.exception("an answer by %s to %s failed", actor.id, seen.request_id)
            return acknowledgements.NOT_RECORDED
        if await self._held.hold(ModalState("decide", place, seen, option.id), command, step):
            return HELD
        return acknowledgements.refused(step.request, step.refusal) if step.refusal else None

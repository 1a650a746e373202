"""The Ask button with its modal, and the private choice between asking colleagues and requesting changes."""

import logging

from blocks import acknowledgements, modals, questions
from blocks.buttons import ASK, REQUEST_CHANGES, ActionRef
from blocks.kit import form_inputs
from blocks.kit.elements import Message
from blocks.lists import notice
from bot.services.requests.request_service import RequestService
from bot.services.requests.view_cache import ViewCache
from bot.slack.client.messenger import Messenger, Place
from bot.slack.client.web_api import Json, SlackError
from bot.slack.listeners.clicks import place_of
from bot.slack.listeners.modal_state import ModalState, read_state
from bot.slack.listeners.modals import Modals, show_errors, show_instead
from engine.permissions import Actor
from engine.requests.questions.commands import AskQuestion, ChooseAddressee, ConsiderAsking

log = logging.getLogger(__name__)
_COLLEAGUES_ASKED = "☑️ *Your colleagues have been asked.* The request stays open."


class QuestionControls:
    def __init__(
        self, request_service: RequestService, view_cache: ViewCache, messenger: Messenger, modals: Modals
    ) -> None:
        self._request_service = request_service
        self._view_cache = view_cache
        self._messenger = messenger
        self._modals = modals
        self._later = messenger.background.spawn

    async def on_click(self, body: Json) -> None:
        pressed, place = body["actions"][0], place_of(body)
        state = ModalState("decide", place, ActionRef.parse(pressed["block_id"]))
        _, what, number = pressed["action_id"].split(":")
        try:
            if what == ASK:
                await self._open_the_form(state, body.get("trigger_id", ""))
            else:
                await self._choose(state, int(number), what == REQUEST_CHANGES, body)
        except Exception:
            log.exception("a click by %s failed", place.user)
            self._messenger.tell(place, acknowledgements.NOT_RECORDED)

    async def on_submit(self, body: Json) -> Json:
        id, actor = read_state(body["view"]).seen.request_id, Actor("user", body["user"]["id"], "slack")
        text = form_inputs.entered(body["view"]).get(questions.INPUT_ID) or ""
        try:
            step = await self._request_service.apply(id, AskQuestion(actor, text))
        except Exception:
            log.exception("a question by %s failed", actor.id)
            return show_errors({questions.INPUT_ID: acknowledgements.NOT_RECORDED})
        if step.refusal is None:
            return {}
        if problem := step.refusal.fields.get(""):
            return show_errors({questions.INPUT_ID: f"This {problem}."})
        why = acknowledgements.refused(step.request, step.refusal)
        return show_instead(modals.notice_modal(why, typed=[text]))

    async def _open_the_form(self, state: ModalState, trigger_id: str) -> None:
        step = await self._request_service.apply(state.seen.request_id, ConsiderAsking(state.actor))
        if step.refusal:
            self._messenger.tell(state.place, acknowledgements.refused(step.request, step.refusal))
            return

        async def draw() -> Json:
            return questions.ask_modal(await self._view_cache.of(step.request), str(state))

        self._later(self._modals.open(state.place, trigger_id, draw()))

    async def _choose(self, state: ModalState, number: int, requests_changes: bool, body: Json) -> None:
        place = state.place
        choice = ChooseAddressee(state.actor, number, requests_changes)
        step = await self._request_service.apply(state.seen.request_id, choice)
        if step.refusal:
            # The buttons stay, because the refusal may be one that passes.
            self._messenger.tell(place, acknowledgements.refused(step.request, step.refusal))
            return
        done = acknowledgements.recorded(step.request, place.user, "") if requests_changes else None
        name = (await self._view_cache.of(step.request)).content.name(200)
        self._later(self._replace_prompt(place, body, notice(done or _COLLEAGUES_ASKED, name)))

    async def _replace_prompt(self, place: Place, body: Json, message: Message) -> None:
        try:
            if place.response_url:
                await self._messenger.answer(place.response_url, message, replace=True)
            elif place.channel:
                await self._messenger.update(place.channel, body["container"]["message_ts"], message)
        except SlackError as failure:
            log.info("could not replace a prompt for %s (%s)", place.user, failure)
            self._messenger.show(place, message)

"""Clicks. They become commands, or open a modal; the rules are the engine's."""

import logging
from collections.abc import Callable, Coroutine
from dataclasses import replace
from functools import partial
from typing import Any

from blocks import acknowledgements, modals
from blocks.absences import handover_modal
from blocks.buttons import Action, ActionRef, pressed_action
from blocks.kit.elements import DATA_SEPARATOR
from blocks.lists import Note
from blocks.questions import with_questions
from bot.services.requests.decision_service import DecisionService
from bot.services.requests.request_service import RequestService
from bot.services.requests.unrecorded_answers import UnrecordedAnswers
from bot.services.requests.view_cache import ViewCache
from bot.slack.client.messenger import Messenger, Place
from bot.slack.client.web_api import Json
from bot.slack.listeners.held_answers import HELD, HeldAnswers
from bot.slack.listeners.list_updates import ListUpdates
from bot.slack.listeners.modal_state import ModalState, read_state
from bot.slack.listeners.modals import Modals
from bot.slack.listeners.task_controls import TaskControls
from engine.content.kinds import APPROVE
from engine.content.model import Content
from engine.errors import Refusal
from engine.permissions import role_of
from engine.requests.answers import edits
from engine.requests.commands import (
    Command,
    Consider,
    Decide,
    Edit,
    HandOver,
    Reveal,
    RevokeGrant,
    WithdrawVote,
)
from engine.requests.model import Request
from engine.requests.questions.seen import unseen_by
from engine.requests.transition import Transition
from hitl.shared.constants import Code, Status
from hitl.shared.masking import Secrecy

log = logging.getLogger(__name__)
_NO_GRANT = "Allow similar is no longer on offer for this request. Look at its card again."
_NO_LONGER_SHOWN = (
    "Only those who may decide see behind the masks, and Slack no longer confirms that you may."
)
_UNKNOWN = "This server does not know that request."
_Draw = Callable[[Request, ModalState], Coroutine[Any, Any, Json]]


class Clicks:
    def __init__(
        self,
        unrecorded: UnrecordedAnswers,
        request_service: RequestService,
        decisions: DecisionService,
        task_controls: TaskControls,
        view_cache: ViewCache,
        messenger: Messenger,
        modals: Modals,
        lists: ListUpdates,
        held: HeldAnswers,
    ) -> None:
        self._unrecorded = unrecorded
        self._request_service = request_service
        self._decisions = decisions
        self._task_controls = task_controls
        self._view_cache = view_cache
        self._messenger = messenger
        self._modals = modals
        self._lists = lists
        self._held = held
        # Calls to Slack must not delay the acknowledgement.
        self._later = messenger.background.spawn

    async def on_click(self, body: Json) -> None:
        place = place_of(body)
        try:
            await self._handle(body, place)
        except Refusal:
            self._messenger.tell(place, _UNKNOWN)
        except Exception:
            log.exception("a click by %s failed", place.user)
            # It may have failed on a read, before the service knew of it.
            if DATA_SEPARATOR in (block_id := body["actions"][0].get("block_id", "")):
                self._unrecorded.add(ActionRef.parse(block_id).request_id)
            self._messenger.tell(place, acknowledgements.NOT_RECORDED)

    async def _handle(self, body: Json, place: Place) -> None:
        pressed, trigger_id = body["actions"][0], body.get("trigger_id", "")
        action, _, detail = pressed_action(pressed).partition(":")
        query = pressed.get("value", "")
        match action:
            case Action.DECIDE | Action.REVIEW | Action.NOTE:
                state = ModalState("decide", place, ActionRef.parse(pressed["block_id"]), detail)
                await self._choose(state, trigger_id, Action(action), _has_replies(body))
            case Action.HAND_OVER:
                state = ModalState("hand_over", place, ActionRef.parse(pressed["block_id"]))
                command = HandOver(state.actor, None)
                await self._open_if_allowed(state, trigger_id, command, self._handover_form)
            case Action.WITHDRAW:
                await self._withdraw(ModalState("decide", place, ActionRef.parse(pressed["block_id"])))
            case Action.REVEAL if DATA_SEPARATOR in pressed["block_id"]:
                state = ModalState(
                    "decide", place, ActionRef.parse(pressed["block_id"]), reveal=Secrecy.PASSWORD
                )
                await self._open_if_allowed(state, trigger_id, _reveal(state), self._page)
            case Action.REVEAL:
                state = replace(read_state(body["view"]), reveal=Secrecy.PASSWORD)
                if await self._allowed(state, _reveal(state)):
                    self._later(self._turn(body["view"]["id"], state, 0))
            case Action.EDIT:
                await self._edit(ModalState("edit", place, ActionRef.parse(pressed["block_id"])), trigger_id)
            case Action.SIMILAR:
                state = ModalState("similar", place, ActionRef.parse(pressed["block_id"]), APPROVE.id)
                await self._allow_similar(state, trigger_id, review=detail == Action.REVIEW)
            case Action.REVOKE:
                await self._revoke(ModalState("decide", place, ActionRef.parse(pressed["block_id"])))
            case Action.STEER:
                await self._steer(
                    ModalState("abort", place, ActionRef.parse(pressed["block_id"])), detail, trigger_id
                )
            case Action.TURN:
                self._later(self._turn(body["view"]["id"], read_state(body["view"]), int(detail)))
            case Action.INBOX if not place.view_id:
                self._later(self._modals.open_inbox(place, trigger_id, query))
            case Action.INBOX | Action.LIST:
                self._later(self._lists.redraw(place, query))
            case Action.SEVERAL:
                state = ModalState("several", place, ActionRef("", "", query))
                self._later(self._modals.open_several(place, trigger_id, query, str(state)))

    async def _choose(self, state: ModalState, trigger_id: str, action: Action, has_replies: bool) -> None:
        seen, actor = state.seen, state.actor
        request = await self._request_service.get(seen.request_id)
        option = request.option(state.choice)
        # A card that an earlier release drew may offer Approve without showing what is masked.
        reveals = bool(option and option.status == Status.APPROVED and request.approvals.needs_reveal)
        has_questions = request.is_open and option == APPROVE and bool(unseen_by(actor.id, request))
        consider = Consider(actor, state.choice, seen.digest)
        if not state.choice:
            self._open(state, trigger_id, self._page(request, state, 0))
        elif action == Action.REVIEW or reveals:
            state = replace(state, reveal=Secrecy.GUESSED if reveals else None)
            await self._open_if_allowed(state, trigger_id, consider, self._page)
        elif option and (option.takes_input or action == Action.NOTE or has_questions):
            await self._open_if_allowed(state, trigger_id, consider, self._form)
        else:
            await self._decide(state, trigger_id, has_replies and option == APPROVE)

    async def _decide(self, state: ModalState, trigger_id: str, has_replies: bool) -> None:
        seen, actor = state.seen, state.actor
        command = Decide(actor, state.choice, digest=seen.digest, stage=seen.stage)
        step = await self._decisions.apply(seen.request_id, command, has_replies)
        request, option = step.request, step.request.option(state.choice)
        if step.refusal and step.refusal.code == Code.UNSEEN_QUESTION:
            # It was asked just now, or was found in the thread after an outage.
            self._open(state, trigger_id, self._form(request, state))
        elif await self._held.hold(state, command, step):
            self._later(self._lists.redraw(state.place, seen.origin, Note(HELD)))
        elif step.refusal:
            self._tell_refusal(state, step.request, step.refusal)
        elif option and option.effect == "review":
            self._open(state, trigger_id, self._page(request, ModalState("decide", state.place, seen), 0))
        else:
            self._later(self._lists.confirm(state, step))

    async def _allow_similar(self, state: ModalState, trigger_id: str, review: bool) -> None:
        async def draw(request: Request, state: ModalState) -> Json:
            if request.approvals.needs_reveal:
                state = replace(state, reveal=Secrecy.GUESSED)
            return await (self._page if review or state.reveal else self._similar_form)(request, state)

        consider = Consider(state.actor, state.choice, state.seen.digest, for_a_grant=True)
        await self._open_if_allowed(state, trigger_id, consider, draw)

    async def _withdraw(self, state: ModalState) -> None:
        if step := await self._allowed(state, WithdrawVote(state.actor)):
            note = Note(acknowledgements.vote_withdrawn(step))
            self._later(self._lists.redraw(state.place, state.seen.origin, note))

    async def _revoke(self, state: ModalState) -> None:
        if step := await self._allowed(state, RevokeGrant(state.actor)):
            note = Note(acknowledgements.revoked(step))
            self._later(self._lists.redraw(state.place, state.seen.origin, note))

    async def _edit(self, state: ModalState, trigger_id: str) -> None:
        request = await self._request_service.get(state.seen.request_id)
        content = await self._request_service.content_of(request)
        command = Edit(state.actor, content, None, state.seen.digest)
        await self._open_if_allowed(state, trigger_id, command, partial(self._edit_form, content))

    async def _steer(self, state: ModalState, action: str, trigger_id: str) -> None:
        if view := await self._task_controls.on_click(state, action):
            self._open(state, trigger_id, _ready(view))

    async def _allowed(self, state: ModalState, command: Command) -> Transition | None:
        step = await self._decisions.apply(state.seen.request_id, command)
        if step.refusal:
            self._tell_refusal(state, step.request, step.refusal)
        return None if step.refusal else step

    async def _open_if_allowed(
        self, state: ModalState, trigger_id: str, command: Command, draw: _Draw
    ) -> None:
        """While Slack has yet to confirm the person, the modal opens with a placeholder."""
        step = await self._decisions.apply(state.seen.request_id, command)

        async def draw_when_confirmed() -> Json:
            await self._held.wait_for_people(state.place.user, step.request)
            again = await self._decisions.apply(state.seen.request_id, command)
            if again.refusal:
                return modals.notice_modal(acknowledgements.refused(again.request, again.refusal))
            return await draw(again.request, state)

        if step.refusal is None:
            self._open(state, trigger_id, draw(step.request, state))
        elif self._held.is_worth_waiting(step):
            self._open(state, trigger_id, draw_when_confirmed())
        else:
            self._tell_refusal(state, step.request, step.refusal)

    def _tell_refusal(self, state: ModalState, request: Request, refusal: Refusal) -> None:
        note = Note(acknowledgements.refused(request, refusal))
        self._later(self._lists.redraw(state.place, state.seen.origin, note))

    def _open(self, state: ModalState, trigger_id: str, draw: Coroutine[Any, Any, Json]) -> None:
        self._later(self._modals.open(state.place, trigger_id, draw))

    async def _form(self, request: Request, state: ModalState) -> Json:
        option = request.option(state.choice)
        assert option is not None
        view = (await self._view_cache.of(request)).seen_by(state.actor)
        grant = None if option == APPROVE else view.grant_form(option)
        form = modals.form_modal(view, option.label, view.form_of(option), str(state), grant=grant)
        return with_questions(form, request) if option == APPROVE else form

    async def _handover_form(self, request: Request, state: ModalState) -> Json:
        return handover_modal(await self._view_cache.of(request), str(state))

    async def _similar_form(self, request: Request, state: ModalState) -> Json:
        view = await self._view_cache.of(request)
        grant = view.grant_form(APPROVE)
        if grant is None:
            return modals.notice_modal(_NO_GRANT)
        return with_questions(modals.similar_modal(view, grant, str(state)), request)

    async def _edit_form(self, content: Content, request: Request, state: ModalState) -> Json:
        return modals.edit_modal(
            await self._view_cache.of(request), edits.form_of(content), len(content.editable), str(state)
        )

    async def _turn(self, view_id: str, state: ModalState, page: int) -> None:
        request = await self._request_service.get(state.seen.request_id)
        await self._modals.replace(view_id, await self._page(request, state, page))

    async def _page(self, request: Request, state: ModalState, page: int = 0) -> Json:
        if (state.choice or state.reveal) and request.digest != state.seen.digest:
            return modals.notice_modal(
                "Somebody has edited this request while you were reading. Start again from its card."
            )
        view_model = await self._view_cache.of(request, state.reveal)
        if state.reveal and role_of(state.actor, request, view_model.roster) is None:
            return modals.notice_modal(_NO_LONGER_SHOWN)
        grant = view_model.grant_form(APPROVE) if state.purpose == "similar" else None
        if state.purpose == "similar" and grant is None:
            return modals.notice_modal(_NO_GRANT)
        review = modals.review_modal(view_model, page, request.option(state.choice), str(state), grant)
        return with_questions(review, request)


async def _ready(view: Json) -> Json:
    return view


def _reveal(state: ModalState) -> Reveal:
    return Reveal(state.actor, state.seen.digest, passwords=True)


def _has_replies(body: Json) -> bool:
    """Whether anybody but the bot has written under the message that was clicked."""
    message = body.get("message") or {}
    return any(user != message.get("user") for user in message.get("reply_users", ()))


def place_of(body: Json) -> Place:
    container, message, view = (body.get(name) or {} for name in ("container", "message", "view"))
    thread_ts = message.get("thread_ts")
    return Place(
        body["user"]["id"],
        (body.get("channel") or {}).get("id") or container.get("channel_id"),
        thread_ts if thread_ts != message.get("ts") else None,
        body.get("response_url") if container.get("is_ephemeral") else None,
        view_id=view.get("id") if view.get("type") == "modal" else None,
        home=view.get("type") == "home",
    )

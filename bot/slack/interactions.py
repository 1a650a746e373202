"""Clicks and modals. They become commands; the rules are the engine's."""

import logging
from dataclasses import dataclass

from pydantic import TypeAdapter

from blocks import modals, wording
from blocks.buttons import Action, Seen
from bot.service import Service
from bot.slack.gateway import Gateway, Json, SlackFailure
from bot.slack.messenger import Messenger, Place
from bot.slack.slash import Slash
from bot.subjects import Subjects
from engine.authority import Actor
from engine.commands import Consider, Decide
from engine.request import Request
from engine.transition import Refusal
from hitl.vocabulary import Code

log = logging.getLogger(__name__)
_NOT_RECORDED = "Something went wrong on our side, and your answer was not recorded. Please try again."
_UNKNOWN = "This server does not know that request."
_NO_MODAL = "Slack did not open the form in time, and nothing was decided. Please click again."


@dataclass(frozen=True)
class _ModalState:
    """Travels in the modal, as a submission says nothing of the message that it came from."""

    seen: Seen
    choice: str
    place: Place

    def __str__(self) -> str:
        return _STATE.dump_json(self).decode()


_STATE = TypeAdapter(_ModalState)


class Interactions:
    def __init__(
        self, service: Service, subjects: Subjects, gateway: Gateway, messenger: Messenger, slash: Slash
    ) -> None:
        self._service = service
        self._subjects = subjects
        self._gateway = gateway
        self._messenger = messenger
        self._slash = slash
        # Calls to Slack must not delay the acknowledgement.
        self._later = messenger.background.spawn

    async def on_click(self, body: Json) -> None:
        pressed, place = body["actions"][0], _place_of(body)
        action, _, detail = pressed["action_id"].partition(":")
        try:
            if action in (Action.DECIDE, Action.REVIEW):
                state = _ModalState(Seen.parse(pressed["value"]), detail, place)
                await self._choose(state, body["trigger_id"], review=action == Action.REVIEW)
            elif action == Action.LIST:
                self._later(self._refresh(place, f"pending {detail}"))
            elif action == Action.TURN:
                self._later(self._turn(body["view"], int(detail)))
        except Refusal:
            self._messenger.tell(place, _UNKNOWN)
        except Exception:
            log.exception("a click by %s failed", place.user)
            self._messenger.tell(place, _NOT_RECORDED)

    async def on_submit(self, body: Json) -> Json:
        """The acknowledgement's payload; an empty one closes the modal."""
        view = body["view"]
        state = _STATE.validate_json(view["private_metadata"])
        typed = view.get("state", {}).get("values", {}).get(modals.TEXT_INPUT)
        comment = typed[modals.TEXT_INPUT].get("value") if typed else None
        actor = Actor("user", body["user"]["id"], "slack")
        try:
            step = await self._service.apply(
                state.seen.request_id, Decide(actor, state.choice, comment, state.seen.digest)
            )
        except Exception:
            log.exception("a submission by %s failed", actor.id)
            # Beside the field, so that what was typed is kept.
            return _beside_field(_NOT_RECORDED) if typed else _instead(_NOT_RECORDED)
        self._later(self._refresh(state.place, state.seen.origin))
        if step.refusal is None:
            return {}
        if step.refusal.code == Code.INVALID and typed:
            return _beside_field("Write a few words, so that whoever asked knows what to do.")
        return _instead(wording.refused(step.request, step.refusal))

    async def _choose(self, state: _ModalState, trigger_id: str, review: bool) -> None:
        seen, place = state.seen, state.place
        request = await self._service.get(seen.request_id)
        option = request.option(state.choice)
        needs_modal = review or bool(option and option.prompt)
        if state.choice:
            actor = Actor("user", place.user, "slack")
            step = await self._service.apply(
                request.id,
                Consider(actor, state.choice, seen.digest)
                if needs_modal
                else Decide(actor, state.choice, None, seen.digest),
            )
            if step.refusal:
                self._messenger.tell(place, wording.refused(step.request, step.refusal))
            if step.refusal or not needs_modal:
                self._later(self._refresh(place, seen.origin))
                return
        self._later(self._open(request, state, trigger_id, review))

    async def _open(self, request: Request, state: _ModalState, trigger_id: str, review: bool) -> None:
        subject, option = await self._subjects.of(request), request.option(state.choice)
        if option and not review:
            view = modals.reason_modal(subject, option, str(state))
        else:
            view = modals.review_modal(subject, 0, option, str(state))
        try:
            # Not paced: a trigger lasts three seconds, so waiting could only lose it.
            await self._gateway.send("views.open", trigger_id=trigger_id, view=view)
        except SlackFailure as failure:
            log.warning("could not open a modal for %s (%s)", state.place.user, failure)
            self._messenger.tell(state.place, _NO_MODAL)

    async def _turn(self, view: Json, page: int) -> None:
        state = _STATE.validate_json(view["private_metadata"])
        request = await self._service.get(state.seen.request_id)
        turned = modals.review_modal(
            await self._subjects.of(request), page, request.option(state.choice), str(state)
        )
        try:
            await self._gateway.call("views.update", view_id=view["id"], view=turned)
        except SlackFailure as failure:
            log.info("could not turn a page for %s (%s)", state.place.user, failure)

    async def _refresh(self, place: Place, command: str) -> None:
        """A command's private answer is no card: only its own response URL can redraw it."""
        if place.response_url and command:
            try:
                await self._messenger.answer(
                    place.response_url, await self._slash.answer(place.user, command), True
                )
            except SlackFailure as failure:
                log.info("could not redraw a list for %s (%s)", place.user, failure)


def _place_of(body: Json) -> Place:
    container, message = body.get("container") or {}, body.get("message") or {}
    thread_ts = message.get("thread_ts")
    return Place(
        body["user"]["id"],
        (body.get("channel") or {}).get("id") or container.get("channel_id"),
        thread_ts if thread_ts != message.get("ts") else None,
        body.get("response_url") if container.get("is_ephemeral") else None,
    )


def _beside_field(words: str) -> Json:
    return {"response_action": "errors", "errors": {modals.TEXT_INPUT: words}}


def _instead(mrkdwn: str) -> Json:
    return {"response_action": "update", "view": modals.notice_modal(mrkdwn)}

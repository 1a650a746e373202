"""Everything that only one person sees: answers to the slash command, App Home, and modals."""

import asyncio
import logging
from collections.abc import Coroutine
from contextlib import suppress
from typing import Any

from cachetools import TTLCache

from blocks import acknowledgements, bulk_decision_modal, lists, modals
from blocks.buttons import Action
from blocks.kit.elements import Json, Message, actions, button, section
from blocks.kit.escaping import escape
from blocks.lists import Note
from blocks.request_card import card, card_blocks
from blocks.task_card import task_list
from blocks.viewmodel.list_query import Query
from bot.services import sign_in, task_service
from bot.services.core import Service
from bot.services.inbox import Inbox
from bot.slack.client.messenger import Messenger, Place, private
from bot.slack.client.web_api import SlackApi, SlackError
from bot.slack.listeners import task_controls
from bot.slack.listeners.modal_state import ModalState
from bot.slack.manifest import COMMAND
from engine.errors import Refusal
from engine.permissions import Actor
from engine.requests.model import Request
from engine.requests.transition import Transition
from hitl.shared.constants import STEERING

log = logging.getLogger(__name__)
HOME_REFRESH_SECONDS = 2
_ACK_SECONDS = 1.5
_DRAW_SECONDS = 0.7
# Slack does not say when somebody leaves App Home, so it is kept up to date for this long.
_WATCHING_SECONDS = 900
_NOTE_SECONDS = 30
_HOME = "home:"
_NO_MODAL = "Slack did not open the form in time, and nothing was decided. Please click again."
_NOT_YOURS = "There is no request with that id that you may see."


class PrivateViews:
    def __init__(self, service: Service, inbox: Inbox, slack_api: SlackApi, messenger: Messenger) -> None:
        self._service = service
        self._inbox = inbox
        self._slack_api = slack_api
        self._messenger = messenger
        self._at_home: TTLCache[str, Query] = TTLCache(1000, _WATCHING_SECONDS)
        # A decision also outdates its maker's Home, and that redraw must not wipe out the note about it.
        self._notes_at_home: TTLCache[str, Note | None] = TTLCache(1000, _NOTE_SECONDS)
        self._outdated: set[str] = set()
        self._changed_elsewhere: set[str] = set()

    async def on_command(self, body: Json) -> Json:
        """The acknowledgement's payload. An answer that takes too long for it follows by itself."""
        spawn = self._messenger.background.spawn
        answering = spawn(self._obey(body["user_id"], body.get("text") or "", body["command"]))
        if (await asyncio.wait([answering], timeout=_ACK_SECONDS))[0]:
            return private(answering.result())

        async def follow() -> None:
            await self._messenger.answer(body["response_url"], await answering, replace=False)

        spawn(follow())
        return {}

    def on_home_opened(self, event: Json) -> None:
        if event.get("tab", "home") == "home":
            self._messenger.background.spawn(self.redraw(Place(event["user"], home=True), "pending"))

    def on_commit(self, step: Transition) -> None:
        if self._at_home and (step.redrawn or step.content):
            self._outdate(step.request)

    def on_news(self, news: str | None) -> None:
        """From another replica: a request has changed, or it has taken over somebody's App Home."""
        if news is None:
            self._outdated.update(self._at_home)
        elif news.startswith(_HOME):
            self._at_home.pop(news.removeprefix(_HOME), None)
        elif self._at_home:
            self._changed_elsewhere.add(news)

    async def refresh_homes(self) -> None:
        while self._changed_elsewhere:
            id = self._changed_elsewhere.pop()
            if self._at_home.keys() - self._outdated:
                with suppress(Refusal):
                    self._outdate(await self._service.get(id))
        while self._outdated:
            user = self._outdated.pop()
            if query := self._at_home.get(user):
                try:
                    await self._publish_home(user, query, self._notes_at_home.get(user))
                except SlackError as failure:
                    log.warning("could not redraw App Home for %s (%s)", user, failure)

    async def redraw(self, place: Place, query: str, note: Note | None = None) -> None:
        """Shows the query's answer where the person is looking, and tells them `note`."""
        try:
            if place.home:
                self._at_home[place.user] = parsed = Query.parse(query)
                self._notes_at_home[place.user] = note
                await self._service.store.announce(_HOME + place.user)
                await self._publish_home(place.user, parsed, note)
            elif place.view_id:
                view = await self._inbox_modal(place.user, Query.parse(query), note)
                await self._slack_api.call("views.update", view_id=place.view_id, view=view)
            elif place.response_url and query:
                answer = await self._answer(place.user, query, note=note)
                await self._messenger.answer(place.response_url, answer, replace=True)
            # A card may fill its message, which leaves no room for the note.
            if place.home or place.view_id or (place.response_url and query and not query.startswith("show")):
                return
        except SlackError as failure:
            log.warning("could not redraw a list for %s (%s)", place.user, failure)
        if note:
            self._messenger.tell(place, note.mrkdwn, note.name)

    async def confirm(self, state: ModalState, step: Transition) -> None:
        """Tells a person what they have just done. The first time, a channel's card shows that itself."""
        place, request = state.place, step.request
        if state.seen.origin or step.repeated:
            view_model = await self._inbox.one(place.user, request.id)
            note = Note(
                acknowledgements.recorded(request, place.user, state.choice),
                view_model.content.name(200) if view_model else "",
            )
            await self.redraw(place, state.seen.origin, note)

    async def open_inbox(self, place: Place, trigger_id: str, query: str) -> None:
        await self.open(place, trigger_id, self._inbox_modal(place.user, Query.parse(query), None))

    async def open_several(self, place: Place, trigger_id: str, query: str, state: str) -> None:
        async def draw() -> Json:
            # Some will prove too long to offer.
            size = lists.ROWS_IN_A_VIEW if place.home or place.view_id else lists.ROWS_IN_A_MESSAGE
            page = await self._inbox.page(
                place.user, Query.parse(query), size, limit=3 * bulk_decision_modal.MAX_REQUESTS
            )
            return bulk_decision_modal.several_modal(page, state)

        await self.open(place, trigger_id, draw())

    async def open(self, place: Place, trigger_id: str, draw: Coroutine[Any, Any, Json]) -> None:
        """A trigger lasts three seconds, so this is not paced, and a slow modal opens empty first."""
        drawing = self._messenger.background.spawn(draw)
        ready, _ = await asyncio.wait([drawing], timeout=_DRAW_SECONDS)
        view = drawing.result() if ready else modals.notice_modal("Loading…", "One moment")
        try:
            opened = await self._slack_api.send(
                "views.push" if place.view_id else "views.open", trigger_id=trigger_id, view=view
            )
        except SlackError as failure:
            log.warning("could not open a modal for %s (%s)", place.user, failure)
            worth_repeating = failure.transient or "trigger" in failure.error
            self._messenger.tell(
                place, _NO_MODAL if worth_repeating and not failure.token_refused else _refused(failure)
            )
            return
        if not ready:
            await self.replace(opened["view"]["id"], await drawing)

    async def replace(self, view_id: str, view: Json) -> None:
        try:
            await self._slack_api.call("views.update", view_id=view_id, view=view)
        except SlackError as failure:
            log.warning("could not update a modal (%s)", failure)
            # Otherwise it would say "Loading" for ever.
            with suppress(SlackError):
                await self._slack_api.call(
                    "views.update", view_id=view_id, view=modals.notice_modal(_refused(failure))
                )

    def _outdate(self, request: Request) -> None:
        for user in list(self._at_home):
            if self._service.may_see(Actor("user", user, "slack"), request):
                self._outdated.add(user)

    async def _obey(self, user: str, text: str, command: str) -> Message:
        action, rest = [*text.split(None, 1), "", ""][:2]
        action = action.lower().replace("_", "-")
        if action in ("login", "dashboard"):
            return lists.sign_in(await sign_in.make_link(self._service, user), sign_in.LINK_SECONDS)
        if action not in STEERING or action == "approve":
            return await self._answer(user, text, command)
        return await task_controls.on_command(self._service, user, action, rest, command)

    async def _answer(
        self, user: str, text: str, command: str = COMMAND, note: Note | None = None
    ) -> Message:
        try:
            query = Query.parse(text)
        except ValueError as error:
            problem = escape(str(error).replace("`", "'"))
            return lists.notice(f"I did not follow that: `{problem}`\n{lists.HELP.format(command=command)}")
        if query.verb == "help":
            return lists.notice(lists.HELP.format(command=command))
        if query.verb == "tasks":
            running = await task_service.running(self._service, Actor("user", user, "slack"))
            return task_list(running, query, self._service.clock(), self._inbox.workspace_url)
        if query.verb != "show":
            return lists.list_message(await self._inbox.page(user, query, lists.ROWS_IN_A_MESSAGE), note)
        view_model = await self._inbox.one(user, query.id)
        return card(view_model, origin=str(query)) if view_model else lists.notice(_NOT_YOURS)

    async def _inbox_modal(self, user: str, query: Query, note: Note | None) -> Json:
        if query.verb != "show":
            return lists.inbox_modal(await self._inbox.page(user, query, lists.ROWS_IN_A_VIEW), note)
        view_model = await self._inbox.one(user, query.id)
        blocks = (
            card_blocks(view_model, origin=str(query), in_a_modal=True)
            if view_model
            else [section(_NOT_YOURS)]
        )
        back = actions([button("Back to the list", f"{Action.LIST}:1", value="pending")])
        return modals.modal("Inbox", [*(note.blocks if note else []), *blocks, back])

    async def _publish_home(self, user: str, query: Query, note: Note | None) -> None:
        await self._slack_api.rate_limiter.turn("views.publish")
        waiting = await self._inbox.page(user, query, lists.ROWS_IN_A_VIEW)
        asked = await self._inbox.page(user, Query(mine=True), lists.ROWS_IN_A_MESSAGE)
        recent = await self._inbox.page(user, Query("history"), lists.ROWS_IN_A_MESSAGE)
        await self._slack_api.send(
            "views.publish", user_id=user, view=lists.home_view(waiting, asked, recent, note)
        )


def _refused(failure: SlackError) -> str:
    return (
        f"Slack refused the form (`{escape(failure.error)}`), and nothing was decided. "
        "Reply in the card's thread or use the dashboard. Tell whoever runs hitl: its log has the details."
    )

"""After a click, redraws the list that it came from, wherever that is, and says what the click did."""

import logging

from blocks import acknowledgements
from blocks.kit.escaping import escape
from blocks.lists import Note
from bot.services.requests.inbox import Inbox
from bot.slack.client.messenger import Messenger, Place
from bot.slack.client.web_api import SlackError
from bot.slack.listeners.app_home import AppHome
from bot.slack.listeners.modal_state import ModalState
from bot.slack.listeners.modals import Modals
from bot.slack.listeners.slash_command import SlashCommand
from engine.requests.transition import Transition

log = logging.getLogger(__name__)


class ListUpdates:
    def __init__(
        self,
        inbox: Inbox,
        messenger: Messenger,
        slash_command: SlashCommand,
        app_home: AppHome,
        modals: Modals,
    ) -> None:
        self._inbox = inbox
        self._messenger = messenger
        self._slash_command = slash_command
        self._app_home = app_home
        self._modals = modals

    async def redraw(self, place: Place, query: str, note: Note | None = None) -> None:
        """Shows the query's answer where the person is looking, and tells them `note`."""
        try:
            if place.home:
                await self._app_home.show(place.user, query, note)
            elif place.view_id:
                await self._modals.redraw_inbox(place.user, place.view_id, query, note)
            elif place.response_url and query:
                answer = await self._slash_command.answer_query(place.user, query, note=note)
                await self._messenger.answer(place.response_url, answer, replace=True)
            # A card may fill its message, which leaves no room for the note.
            if place.home or place.view_id or (place.response_url and query and not query.startswith("show")):
                return
        except SlackError as failure:
            log.warning("could not redraw a list for %s (%s)", place.user, failure)
        if note:
            self._messenger.tell(place, note.mrkdwn, note.name)

    async def confirm(self, state: ModalState, step: Transition) -> None:
        """Confirms an answer in private. A first click on a card needs none: the card changes."""
        place, request = state.place, step.request
        if state.seen.origin or step.repeated or step.hint:
            view_model = await self._inbox.one(place.user, request.id)
            note = Note(
                escape(step.hint)
                if step.hint
                else acknowledgements.recorded(request, place.user, state.choice),
                view_model.content.name(200) if view_model else "",
            )
            await self.redraw(place, state.seen.origin, note)

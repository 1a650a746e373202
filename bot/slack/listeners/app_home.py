"""App Home: drawing it when a person opens it, and keeping it up to date."""

import logging
from contextlib import suppress

from cachetools import TTLCache

from blocks import lists
from blocks.kit.elements import Json
from blocks.lists import Note
from blocks.viewmodel.list_query import Query
from bot.services.access import Access
from bot.services.requests.inbox import Inbox
from bot.services.requests.request_service import RequestService
from bot.services.shared.people import PATIENT_SECONDS, People
from bot.slack.client.messenger import Messenger
from bot.slack.client.web_api import SlackApi, SlackError
from engine.errors import Refusal
from engine.permissions import Actor
from engine.requests.model import Request
from engine.requests.transition import Transition
from storage.db.store import Store

log = logging.getLogger(__name__)
HOME_REFRESH_SECONDS = 2
# Slack does not say when somebody leaves App Home, so it is kept up to date for this long.
_WATCHING_SECONDS = 900
_NOTE_SECONDS = 30
_HOME = "home:"


class AppHome:
    def __init__(
        self,
        store: Store,
        people: People,
        access: Access,
        request_service: RequestService,
        inbox: Inbox,
        slack_api: SlackApi,
        messenger: Messenger,
    ) -> None:
        self._store = store
        self._people = people
        self._access = access
        self._request_service = request_service
        self._inbox = inbox
        self._slack_api = slack_api
        self._messenger = messenger
        self._viewers: TTLCache[str, Query] = TTLCache(1000, _WATCHING_SECONDS)
        # Deciding also triggers a redraw of the person's App Home, which must keep showing the note.
        self._notes: TTLCache[str, Note | None] = TTLCache(1000, _NOTE_SECONDS)
        self._outdated: set[str] = set()
        self._changed_elsewhere: set[str] = set()

    def on_opened(self, event: Json) -> None:
        if event.get("tab", "home") == "home":
            self._messenger.background.spawn(self._show_on_opening(event["user"]))

    def on_commit(self, step: Transition) -> None:
        if self._viewers and (step.redrawn or step.content):
            self._mark_outdated(step.request)

    def on_news(self, news: str | None) -> None:
        """Another replica changed a request or now draws somebody's App Home. None: news was missed."""
        if news is None:
            self._outdated.update(self._viewers)
        elif news.startswith(_HOME):
            self._viewers.pop(news.removeprefix(_HOME), None)
        elif self._viewers:
            self._changed_elsewhere.add(news)

    async def refresh(self) -> None:
        while self._changed_elsewhere:
            id = self._changed_elsewhere.pop()
            if self._viewers.keys() - self._outdated:
                with suppress(Refusal):
                    self._mark_outdated(await self._request_service.get(id))
        while self._outdated:
            user = self._outdated.pop()
            if query := self._viewers.get(user):
                try:
                    await self._publish(user, query, self._notes.get(user))
                except SlackError as failure:
                    log.warning("could not redraw App Home for %s (%s)", user, failure)

    async def show(self, user: str, query: str, note: Note | None = None) -> None:
        """Draws it now, and keeps it up to date from this replica. Raises SlackError."""
        self._viewers[user] = parsed = Query.parse(query)
        self._notes[user] = note
        await self._store.announce(_HOME + user)
        await self._publish(user, parsed, note)

    async def _show_on_opening(self, user: str) -> None:
        await self._people.check([user], PATIENT_SECONDS)
        try:
            await self.show(user, "pending")
        except SlackError as failure:
            log.warning("could not draw App Home for %s (%s)", user, failure)

    def _mark_outdated(self, request: Request) -> None:
        if request.decided_by_rule:
            return
        for user in list(self._viewers):
            if self._access.may_see(Actor("user", user, "slack"), request):
                self._outdated.add(user)

    async def _publish(self, user: str, query: Query, note: Note | None) -> None:
        await self._slack_api.rate_limiter.turn("views.publish")
        waiting = await self._inbox.page(user, query, lists.ROWS_IN_A_VIEW)
        asked = await self._inbox.page(user, Query(mine=True), lists.ROWS_IN_A_MESSAGE)
        recent = await self._inbox.page(user, Query("history"), lists.ROWS_IN_A_MESSAGE)
        await self._slack_api.send(
            "views.publish", user_id=user, view=lists.home_view(waiting, asked, recent, note)
        )

"""Opening and updating modals."""

import asyncio
import logging
from collections.abc import Coroutine
from contextlib import suppress
from typing import Any

from blocks import bulk_decision_modal, lists, modals
from blocks.buttons import Action
from blocks.kit.elements import Json, actions, button, section
from blocks.kit.escaping import escape
from blocks.lists import Note
from blocks.request_card import card_blocks
from blocks.viewmodel.list_query import Query
from bot.services.requests.inbox import Inbox
from bot.slack.client.messenger import Messenger, Place
from bot.slack.client.web_api import SlackApi, SlackError

log = logging.getLogger(__name__)
_DRAW_SECONDS = 0.7
_NO_MODAL = "Slack did not open the form in time, and nothing was decided. Please click again."


class Modals:
    def __init__(self, inbox: Inbox, slack_api: SlackApi, messenger: Messenger) -> None:
        self._inbox = inbox
        self._slack_api = slack_api
        self._messenger = messenger

    async def open(self, place: Place, trigger_id: str, draw: Coroutine[Any, Any, Json]) -> None:
        """A trigger id expires in three seconds, so this skips the rate limiter.

        A modal that is slow to draw opens with a placeholder, which is then replaced.
        """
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

    async def open_inbox(self, place: Place, trigger_id: str, query: str) -> None:
        await self.open(place, trigger_id, self._inbox_modal(place.user, Query.parse(query), None))

    async def redraw_inbox(self, user: str, view_id: str, query: str, note: Note | None) -> None:
        """Raises SlackError."""
        view = await self._inbox_modal(user, Query.parse(query), note)
        await self._slack_api.call("views.update", view_id=view_id, view=view)

    async def open_several(self, place: Place, trigger_id: str, query: str, state: str) -> None:
        async def draw() -> Json:
            # It loads more rows than it can offer, because some will be too long to show whole.
            size = lists.ROWS_IN_A_VIEW if place.home or place.view_id else lists.ROWS_IN_A_MESSAGE
            page = await self._inbox.page(
                place.user, Query.parse(query), size, limit=3 * bulk_decision_modal.MAX_REQUESTS
            )
            return bulk_decision_modal.decision_modal(page, state)

        await self.open(place, trigger_id, draw())

    async def _inbox_modal(self, user: str, query: Query, note: Note | None) -> Json:
        if query.verb != "show":
            return lists.inbox_modal(await self._inbox.page(user, query, lists.ROWS_IN_A_VIEW), note)
        view_model = await self._inbox.one(user, query.id)
        blocks = (
            card_blocks(view_model, origin=str(query), in_a_modal=True)
            if view_model
            else [section(lists.NOT_VISIBLE)]
        )
        back = actions([button("Back to the list", f"{Action.LIST}:1", value="pending")])
        return modals.modal("Inbox", [*(note.blocks if note else []), *blocks, back])


def _refused(failure: SlackError) -> str:
    return (
        f"Slack refused the form (`{escape(failure.error)}`), and nothing was decided. "
        "Reply in the card's thread or use the dashboard. Tell whoever runs hitl: its log has the details."
    )


def show_errors(by_block: dict[str, str]) -> Json:
    """The answer to a submission that keeps its modal open, with a problem beside each of these inputs."""
    return {"response_action": "errors", "errors": by_block}


def show_instead(view: Json) -> Json:
    """The answer to a submission that replaces its modal."""
    return {"response_action": "update", "view": view}

"""Cards that Slack refused for good. Those are not retried, so only the audit log knows of them."""

from typing import NamedTuple

from bot.web.page_context import PageContext
from bot.web.pages.audit import visible_step
from storage import requests
from storage.audit.search import Search, all_ids, time_of
from storage.db.session import Session
from storage.queries.dashboard import Record

_MAX_CARDS = 30
# Steps of the search. The page is fetched again every few seconds, and no index finds records by type.
MAX_STEPS = 5
_INVITE = "Type `/invite @hitl` in that channel."
_UNARCHIVE = "Unarchive that channel, or name another in the policy."
_ADVICE = {
    "not_in_channel": _INVITE,
    "channel_not_found": f"{_INVITE} If it is gone, name another in the policy.",
    "is_archived": _UNARCHIVE,
    "is_inactive": _UNARCHIVE,
    "message_not_found": "Somebody deleted the card.",
    "user_disabled": "That account is deactivated, so take it out of the policy.",
}


class RefusedCard(NamedTuple):
    # A request or a task.
    about: str
    to: str
    error: str
    at: str
    shown_elsewhere: bool

    @property
    def advice(self) -> str:
        return _ADVICE.get(self.error, "Run `hitl doctor` to look for the cause.")


def refused_cards(
    ctx: PageContext, session: Session, retrying: set[tuple[str, str]]
) -> tuple[list[RefusedCard], float | None]:
    """The latest that the person may see, and the time that the search reached if older ones may exist.

    `retrying` holds the subject and lane of each delivery that the page already lists.
    """
    ids, search = all_ids(session)[::-1], Search(type="not_posted")
    records: list[Record] = []
    for _ in range(MAX_STEPS):
        if ids and len(records) < _MAX_CARDS:
            found, ids = visible_step(ctx, search, ids, _MAX_CARDS, session)
            records += found
    cards: dict[tuple[str, str], RefusedCard] = {}
    for record in records:
        about, to = record["chain"], record.get("to")
        if not to or (about, f"post:{to}") in retrying or (about, to) in cards:
            continue
        request = requests.get(session, about)
        reached = {card.to for card in request.cards} if request else set()
        if to not in reached:
            cards[about, to] = RefusedCard(
                about, to, record.get("error") or "", record["timestamp"], bool(reached)
            )
    return list(cards.values()), time_of(session, ids[0]) if ids else None

"""Cards that Slack refused for good. Those are not retried, so only the audit log knows of them."""

from collections.abc import Callable
from typing import NamedTuple

from storage import requests, tasks
from storage.audit.search import Search, all_ids, time_of
from storage.db.session import Session
from storage.queries.dashboard import Record

SearchStep = Callable[[Search, Session, range, int], tuple[list[Record], range]]

# The search is limited to this many steps, because the dashboard repeats it every few seconds and no index
# finds records by type.
MAX_STEPS = 5


class RefusedCard(NamedTuple):
    # A request or a task.
    about: str
    to: str
    error: str
    at: str
    shown_elsewhere: bool


def refused_cards(
    session: Session, retrying: set[tuple[str, str]], limit: int, step: SearchStep = Search.step
) -> tuple[list[RefusedCard], float | None]:
    """The most recently refused cards, and, if older ones may exist, the time that the search reached.

    `retrying` holds the subject and lane of each delivery that is listed already. `step` may leave out the
    records that the reader may not see.
    """
    ids, search = all_ids(session)[::-1], Search(type="not_posted")
    records: list[Record] = []
    for _ in range(MAX_STEPS):
        if ids and len(records) < limit:
            found, ids = step(search, session, ids, limit)
            records += found
    cards: dict[tuple[str, str], RefusedCard] = {}
    for record in records:
        about, to = record["chain"], record.get("to")
        if not to or (about, f"post:{to}") in retrying or (about, to) in cards:
            continue
        reached = _reached_by(session, about)
        if to not in reached:
            cards[about, to] = RefusedCard(
                about, to, record.get("error") or "", record["timestamp"], bool(reached)
            )
    return list(cards.values()), time_of(session, ids[0]) if ids else None


def _reached_by(session: Session, id: str) -> set[str]:
    """The channels and people that have a card of that request or task."""
    if request := requests.get(session, id):
        return {card.to for card in request.delivery.cards}
    task = tasks.get(session, id)
    return {card.to for card in task.cards} if task else set()

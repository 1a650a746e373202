"""Which replicas are connected to Slack. Each stores the time at which it last knew that it was."""

from storage.cluster import timestamps
from storage.db.session import Session

PREFIX = "heard"
# After this long, a running replica has noticed that its connection is dead, and has closed it.
_STALE_SECONDS = 20


def marks(session: Session) -> dict[str, float]:
    return timestamps.starting_with(session, PREFIX)


def stale(session: Session, found: dict[str, float], now: float) -> dict[str, float]:
    """The timestamps of replicas that have stopped, or that are running but disconnected from Slack."""
    running = {PREFIX + name for name in session.replicas()}
    return {name: at for name, at in found.items() if name not in running or now - at > _STALE_SECONDS}


def count_others(session: Session, replica: str, now: float) -> int:
    found = marks(session)
    return len(found.keys() - stale(session, found, now).keys() - {PREFIX + replica})

"""Which replicas hear Slack. Each stores the time at which it last did."""

from storage.cluster import timestamps
from storage.db.session import Session

PREFIX = "heard"
# By then a replica that is running has noticed its own trouble, and has let go of its socket.
_STALE_SECONDS = 20


def marks(session: Session) -> dict[str, float]:
    return timestamps.starting_with(session, PREFIX)


def stale(session: Session, found: dict[str, float], now: float) -> dict[str, float]:
    """The marks of replicas that have stopped, or that run and no longer hear Slack."""
    running = {PREFIX + name for name in session.replicas()}
    return {name: at for name, at in found.items() if name not in running or now - at > _STALE_SECONDS}


def count_others(session: Session, replica: str, now: float) -> int:
    found = marks(session)
    return len(found.keys() - stale(session, found, now).keys() - {PREFIX + replica})

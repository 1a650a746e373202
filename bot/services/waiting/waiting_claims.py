"""Callers that are waiting to claim. An approval is spent for them in the commit that gives it."""

from dataclasses import dataclass

from engine.events import EventType
from engine.permissions import owns
from engine.requests.commands import Claim
from engine.requests.model import Request
from engine.requests.transition import Transition


@dataclass(eq=False, slots=True)
class WaitingClaim:
    claim: Claim
    # The hash of its token, which may be revoked while it waits.
    token: str
    # The request, once this claim has been committed.
    granted: Request | None = None


class WaitingClaims:
    def __init__(self) -> None:
        # The values are tuples, because the database writer's thread may read them at any time.
        self._by_request: dict[str, tuple[WaitingClaim, ...]] = {}

    def add(self, id: str, waiting: WaitingClaim) -> None:
        self._by_request[id] = (*self._by_request.get(id, ()), waiting)

    def remove(self, id: str, waiting: WaitingClaim) -> None:
        self._by_request[id] = tuple(each for each in self._by_request[id] if each is not waiting)
        if not self._by_request[id]:
            del self._by_request[id]

    def first_for(self, request: Request) -> WaitingClaim | None:
        return next(
            (each for each in self._by_request.get(request.id, ()) if owns(each.claim.actor, request)), None
        )

    def on_commit(self, step: Transition) -> None:
        request = step.request
        if step.has_event(EventType.CLAIMED):
            for each in self._by_request.get(request.id, ()):
                if each.claim.nonce == request.claim.nonce and owns(each.claim.actor, request):
                    each.granted = request

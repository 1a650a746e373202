"""The side of the Temporal adapter that talks to the server. Each attempt is short, and safe to repeat."""

import json
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import timedelta
from functools import partial
from typing import Any

from temporalio import activity
from temporalio.exceptions import ApplicationError, ApplicationErrorCategory

from hitl.adapters.core import digest, failure
from hitl.async_client import AsyncClient
from hitl.decision import Decision
from hitl.errors import HitlError, Refused
from hitl.shared.constants import Code, Status

# Temporal refuses a payload over 2 MiB, and a codec may add to it.
MAX_PAYLOAD_BYTES = 1_500_000
# Temporal does the retrying, without holding a worker.
_PATIENCE_SECONDS = 1
# The workflow has these already, or finds them on the decision itself.
_LEFT_OUT = ("details", "facts", "args", "feedback")


@dataclass(frozen=True)
class Asking:
    body: dict[str, Any]
    # After this time, a server that cannot be reached is a no.
    give_up_at: float | None = None
    id: str = ""


@dataclass(frozen=True)
class Looking:
    id: str
    nonce: str
    poll_seconds: float
    give_up_at: float | None


class Activities:
    """The token stays here, in the worker, so that it is in no history."""

    def __init__(self, url: str | None, token: str | None) -> None:
        self._client = partial(AsyncClient, url, token, _PATIENCE_SECONDS)
        self._client()  # A missing token stops the worker now, not a workflow later.

    def all(self) -> list[Callable[..., Any]]:
        return [self.create, self.wait, self.withdraw]

    @activity.defn(name="hitl.create")
    async def create(self, asking: Asking) -> Decision:
        async def create(client: AsyncClient) -> Decision:
            created = await client.create(**asking.body)
            return Decision(Status.PENDING, created.id)  # Whatever it is, only `wait` may say yes.

        return await self._attempt(create, asking.give_up_at)

    @activity.defn(name="hitl.wait")
    async def wait(self, looking: Looking) -> Decision:
        async def look(client: AsyncClient) -> Decision:
            decision = await client.get(looking.id)
            if decision.is_open:
                raise ApplicationError(
                    f"{looking.id} is waiting for people",
                    type=decision.status,
                    next_retry_delay=timedelta(seconds=looking.poll_seconds),
                    category=ApplicationErrorCategory.BENIGN,
                )
            # Before the claim, so that an approval that cannot be handed over is not spent.
            check_size("the answer", vars(_trimmed(decision)))
            if decision.status == Status.APPROVED:
                # A reset replays the nonce under a new run id, and must not spend the approval again.
                nonce = digest([activity.info().workflow_run_id, looking.nonce])
                decision = await client.claim(looking.id, nonce)
            return _trimmed(decision)

        decision = await self._attempt(look, looking.give_up_at)
        return replace(decision, id=looking.id)

    @activity.defn(name="hitl.withdraw")
    async def withdraw(self, asking: Asking) -> None:
        async with self._client() as client:
            # Refused: it has ended already, or could never have been made.
            with suppress(Refused):
                # Cancelled while creating: only repeating the call can tell the id.
                id = asking.id or (await client.create(**asking.body)).id
                await client.cancel(id, "The workflow stopped waiting.")

    async def _attempt(
        self, call: Callable[[AsyncClient], Awaitable[Decision]], give_up_at: float | None
    ) -> Decision:
        try:
            async with self._client() as client:
                return await call(client)
        except HitlError as error:
            # A worker's stale token can be replaced, and should not cost a wait of days.
            if isinstance(error, Refused) and error.code != Code.UNAUTHENTICATED:
                raise final(error) from None
            if give_up_at is not None and time.time() >= give_up_at:
                return failure(error)
            raise ApplicationError(error.message, type=error.code) from None


def final(refusal: Refused) -> ApplicationError:
    return ApplicationError(refusal.message, type=str(refusal.code), non_retryable=True)


def check_size(what: str, payload: object) -> None:
    """As Temporal writes it, with every character outside ASCII escaped."""
    if (size := len(json.dumps(payload, separators=(",", ":")))) > MAX_PAYLOAD_BYTES:
        raise Refused(
            Code.TOO_LARGE,
            f"{what} is {size:,} bytes; the limit in a Temporal workflow is {MAX_PAYLOAD_BYTES:,}",
        )


def _trimmed(decision: Decision) -> Decision:
    kept = {name: value for name, value in decision.request.items() if name not in _LEFT_OUT}
    return replace(decision, request=kept)

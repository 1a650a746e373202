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
_OMITTED_FIELDS = ("details", "facts", "args", "feedback")


@dataclass(frozen=True)
class RequestInput:
    body: dict[str, Any]
    # After this time, a server that cannot be reached is a no.
    give_up_at: float | None = None
    id: str = ""


@dataclass(frozen=True)
class WaitInput:
    id: str
    nonce: str
    poll_seconds: float
    give_up_at: float | None


class Activities:
    """The token stays here, in the worker, so that it is in no history."""

    def __init__(self, url: str | None, token: str | None) -> None:
        self._client = partial(AsyncClient, url, token, _PATIENCE_SECONDS)
        self._client()  # Fail at the worker's start if the token is missing.

    def all(self) -> list[Callable[..., Any]]:
        return [self.create, self.wait, self.withdraw]

    @activity.defn(name="hitl.create")
    async def create(self, request_input: RequestInput) -> Decision:
        async def create(client: AsyncClient) -> Decision:
            created = await client.create(**request_input.body)
            # Always pending, because only `wait` claims and may return an approval.
            return Decision(Status.PENDING, created.id)

        return await self._attempt(create, request_input.give_up_at)

    @activity.defn(name="hitl.wait")
    async def wait(self, wait_input: WaitInput) -> Decision:
        async def poll_once(client: AsyncClient) -> Decision:
            decision = await client.get(wait_input.id)
            if decision.is_open:
                raise ApplicationError(
                    f"{wait_input.id} is waiting for people",
                    type=decision.status,
                    next_retry_delay=timedelta(seconds=wait_input.poll_seconds),
                    category=ApplicationErrorCategory.BENIGN,
                )
            # Before the claim, so that an approval that cannot be handed over is not spent.
            check_size("the answer", vars(_trimmed(decision)))
            if decision.status == Status.APPROVED:
                # A reset replays the nonce under a new run id, and must not spend the approval again.
                nonce = digest([activity.info().workflow_run_id, wait_input.nonce])
                decision = await client.claim(wait_input.id, nonce)
            return _trimmed(decision)

        decision = await self._attempt(poll_once, wait_input.give_up_at)
        return replace(decision, id=wait_input.id)

    @activity.defn(name="hitl.withdraw")
    async def withdraw(self, request_input: RequestInput) -> None:
        async with self._client() as client:
            # A refusal means that the request has already ended, or was never valid.
            with suppress(Refused):
                # If creation was cancelled, the id is unknown. Repeating the call returns it.
                id = request_input.id or (await client.create(**request_input.body)).id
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
                raise non_retryable(error) from None
            if give_up_at is not None and time.time() >= give_up_at:
                return failure(error)
            raise ApplicationError(error.message, type=error.code) from None


def non_retryable(refusal: Refused) -> ApplicationError:
    return ApplicationError(refusal.message, type=str(refusal.code), non_retryable=True)


def check_size(what: str, payload: object) -> None:
    """Measures the payload as Temporal encodes it, with every character outside ASCII escaped."""
    if (size := len(json.dumps(payload, separators=(",", ":")))) > MAX_PAYLOAD_BYTES:
        raise Refused(
            Code.TOO_LARGE,
            f"{what} is {size:,} bytes; the limit in a Temporal workflow is {MAX_PAYLOAD_BYTES:,}",
        )


def _trimmed(decision: Decision) -> Decision:
    kept = {name: value for name, value in decision.request.items() if name not in _OMITTED_FIELDS}
    return replace(decision, request=kept)

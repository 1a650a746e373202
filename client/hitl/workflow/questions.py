"""Builds a workflow's requests, and sends them so that a restart never posts a second card."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Unpack

from hitl._http.request_calls import Fields, nonce
from hitl.async_client import AsyncClient
from hitl.cli.output import tell
from hitl.decision import Decision
from hitl.errors import Refused, Unreachable
from hitl.shared.constants import Status
from hitl.tasks import AsyncTask
from hitl.workflow.journal import Progress, Question
from hitl.workflow.shell import tail

_MAX_TOTAL_OUTPUT = 6000


@dataclass(frozen=True)
class Reply:
    decision: Decision
    # The request had ended before this process asked.
    ended_earlier: bool


class Questions:
    def __init__(self, client: AsyncClient, task: AsyncTask, workflow_name: str, run_id: str) -> None:
        self._client = client
        self._task = task
        self._workflow_name = workflow_name
        self._run_id = run_id
        self._keys_created_here: set[str | None] = set()

    def review(self, progress: Progress) -> Question:
        return self._question(
            progress.name,
            kind="approval",
            reason=f"The workflow {self._workflow_name} needs this reviewed (run {progress.iteration}).",
            details=progress.output,
            revises=progress.last_review,
        )

    def deadlock(self, progress: Progress) -> Question:
        return self._question(
            progress.name,
            kind="deadlock",
            reason=f"Its {progress.deadlock_of} is at its limit, in the workflow {self._workflow_name}.",
            details=progress.output,
            facts={"history": list(progress.history)},
        )

    def anomaly(self, failed: list[Progress]) -> Question:
        if len(failed) == 1:
            only = failed[0]
            return self._question(
                f"{only.name} failed", kind="anomaly", details=only.output, facts=only.anomaly
            )
        share = _MAX_TOTAL_OUTPUT // len(failed)
        return self._question(
            f"{len(failed)} tasks of {self._workflow_name} failed",
            kind="anomaly",
            details="\n\n".join(f"{each.name}:\n{tail(each.output, share)}" for each in failed),
            facts={"anomalies": [each.anomaly for each in failed]},
        )

    async def ask(self, question: Question, on_created: Callable[[str], None]) -> Reply:
        """An approval comes back claimed, or else false. `on_created` is given the request's id."""
        decision = await self._create(question)
        on_created(decision.id)
        ended_earlier = not decision.is_open and question.fields["key"] not in self._keys_created_here
        id = decision.id
        if decision.is_open:
            if not question.position:
                tell(f"{question.title}: waiting for a decision on {id}")
            decision = await _with_retry(lambda: self._client.wait(id))
        if decision.status == Status.APPROVED:
            decision = await _with_retry(lambda: self._client.claim(id, nonce=question.claim_nonce))
        return Reply(decision, ended_earlier)

    async def withdraw(self, question: Question, reason: str) -> None:
        # Repeating the create call returns the id. Cancelling is refused if it has been answered meanwhile.
        with suppress(Refused):
            id = (await self._create(question)).id
            await _with_retry(lambda: self._client.cancel(id, reason))

    async def _create(self, question: Question) -> Decision:
        return await _with_retry(lambda: self._client.create(question.title, **question.fields))

    def _question(self, title: str, **fields: Unpack[Fields]) -> Question:
        key = f"workflow:{nonce()}"
        self._keys_created_here.add(key)
        task = self._task
        return Question(
            title,
            {**fields, "key": key, "task_id": task.id, "policy": task.policy, "workflow_id": self._run_id},
        )


async def _with_retry(call: Callable[[], Awaitable[Decision]]) -> Decision:
    """Retries for as long as the server is unreachable. The supervisor decides when to give up."""
    while True:
        try:
            return await call()
        except Unreachable as error:
            tell(f"{error}; trying again")
            await asyncio.sleep(1)

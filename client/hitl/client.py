"""The blocking client."""

from typing import Any, Unpack

from hitl._http import absence_calls, redemption, task_calls, task_pauses
from hitl._http.blocking import BlockingClient
from hitl._http.encoding import Duration
from hitl._http.request_calls import Fields, Progress, Values
from hitl._http.task_calls import Json, TaskFields
from hitl.decision import Decision
from hitl.questions import OnQuestion
from hitl.tasks import Task


class Client(BlockingClient):
    """Talks to one server with one token. Safe to share between threads."""

    def ask(
        self, title: str, *, claim: bool = True, progress: Progress | None = None, **fields: Unpack[Fields]
    ) -> Decision:
        """Asks, waits and spends the approval. True means: go ahead, once.

        With `claim=False` it spends nothing, and true means: pass `id` to the service that redeems it.
        """
        return self._run(task_pauses.ask(self._flows, title, progress, fields, claim=claim))

    def check(self, title: str, *, progress: Progress | None = None, **fields: Unpack[Fields]) -> Decision:
        """As `ask`, but only if the `facts` fire a trigger. If none does, it is true at once."""
        return self._run(task_pauses.ask(self._flows, title, progress, fields, is_check=True))

    def create(self, title: str, **fields: Unpack[Fields]) -> Decision:
        """Asks without waiting."""
        return self._run(self._flows.create(title, **fields))

    def get(self, id: str) -> Decision:
        return self._run(self._flows.get(id))

    def wait(
        self,
        id: str,
        timeout: Duration | None = None,
        progress: Progress | None = None,
        on_question: OnQuestion | None = None,
    ) -> Decision:
        """The request once it has ended, or as it is after `timeout`. Claim an approval before acting."""
        return self._run(self._flows.wait(id, timeout, progress, on_question=on_question))

    def claim(self, id: str, nonce: str | None = None) -> Decision:
        """Spends an approval. True for one claimant, or for all that give the same nonce."""
        return self._run(self._flows.claim(id, nonce))

    def redeem(self, id: str, tool: str, args: Values, nonce: str | None = None) -> Decision:
        """Spends an approval if it is for exactly this tool and these args. Needs a redeem token.

        True means: do it, once. `id` may come from the agent, but `nonce` must not: a repeat with the same
        nonce is true again.
        """
        return self._run(redemption.redeem(self._flows, id, tool, args, nonce))

    def cancel(self, id: str, reason: str | None = None) -> Decision:
        return self._run(self._flows.cancel(id, reason))

    def result(self, id: str, text: str, ok: bool = True) -> Decision:
        """Shows on the card what the action did."""
        return self._run(self._flows.result(id, text, ok))

    def decide(
        self,
        id: str,
        choice: str,
        comment: str | None = None,
        digest: str | None = None,
        values: Values | None = None,
        stage: str | None = None,
        questions_seen: int = 0,
    ) -> Decision:
        """Needs a person's token. With `stage`, an approval counts only while that stage is open."""
        return self._run(self._flows.decide(id, choice, comment, digest, values, stage, questions_seen))

    def withdraw_vote(self, id: str) -> Decision:
        """Takes back the person's approval of a request that is still open."""
        return self._run(self._flows.withdraw_vote(id))

    def question(self, id: str, text: str) -> Decision:
        """Asks about a request, and leaves it open. Needs a person's token."""
        return self._run(self._flows.question(id, text))

    def edit(self, id: str, args: Values, digest: str | None = None) -> Decision:
        """Changes editable args, without approving. Needs a person's token."""
        return self._run(self._flows.edit(id, args, digest))

    def reveal(self, id: str, passwords: bool = False, digest: str | None = None) -> Decision:
        """The request with its masked values in view. It is audited, and needs a person's token."""
        return self._run(self._flows.reveal(id, passwords, digest))

    def hand_over(self, id: str, to: str) -> str:
        """Sends an open request to a colleague who may decide it, and returns their member id."""
        return self._run(absence_calls.hand_over(self._flows, id, to))

    def away(
        self, duration: str | None = None, until: str | None = None, stand_in: str | None = None
    ) -> Json:
        """Marks the token's person as away, for a `duration` or `until` a last day."""
        return self._run(absence_calls.away(self._flows, duration, until, stand_in))

    def back(self) -> bool:
        """False if the token's person was not away."""
        return self._run(absence_calls.back(self._flows))

    def absences(self) -> list[Json]:
        return self._run(absence_calls.absences(self._flows))

    def pending(self) -> list[Decision]:
        return self._run(self._flows.pending())

    def events(self, id: str) -> list[dict[str, Any]]:
        return self._run(self._flows.events(id))

    def task(self, title: str, **fields: Unpack[TaskFields]) -> Task:
        """A supervised task, to be used in a `with` block."""
        return Task(self._flows, self._run, title, fields)

    def tasks(self) -> list[Json]:
        return self._run(task_calls.list_running(self._flows))

    def task_status(self, id: str) -> Json:
        return self._run(task_calls.status(self._flows, id))

    def task_events(self, id: str) -> list[Json]:
        return self._run(task_calls.list_items(self._flows, id, "events"))

    def checkpoints(self, task_id: str) -> list[Json]:
        return self._run(task_calls.list_items(self._flows, task_id, "checkpoints"))

    def restore(self, checkpoint_id: str, reason: str = "") -> Json:
        return self._run(task_calls.restore(self._flows, checkpoint_id, reason))

    def steer(
        self,
        id: str,
        action: str,
        text: str = "",
        rollback: bool = False,
        *,
        file: str | None = None,
        call_id: str | None = None,
    ) -> Json:
        """Sends an instruction to a task.

        It needs a person's token, except when the task's own token forwards an instruction from a `file`.
        """
        return self._run(task_calls.steer(self._flows, id, action, text, rollback, file, call_id))

"""Requests as an MCP tool needs them: short calls, each safe to repeat or to cancel."""

import asyncio
import time
from datetime import datetime
from typing import Any

from hitl._http.request_calls import Fields, nonce
from hitl.adapters.core import digest, identifier, refusal_text
from hitl.async_client import AsyncClient
from hitl.decision import Decision
from hitl.questions import as_answer, open_questions
from hitl.shared.constants import Code, Status

# After these outcomes there is neither a rejection nor a usable approval, so the question may be asked again.
_MAY_ASK_AGAIN = (Code.SPENT, Code.LAPSED, Status.EXPIRED, Status.CANCELLED, Status.UNDELIVERABLE)
_BLOCKED = "blocked"


class RequestTools:
    def __init__(self, client: AsyncClient, defaults: Fields) -> None:
        self._client = client
        self._defaults = defaults
        self._session = nonce()
        # One nonce for all claims, so that a claim whose call was cancelled can be made again.
        self._nonce = nonce()
        self._first_claimed_at: dict[str, float] = {}
        self._delivered_approvals: set[str] = set()
        self._rounds: dict[str, int] = {}

    async def ask(self, title: str, key: str, fields: Fields, takes_questions: bool) -> dict[str, Any]:
        scope = key or self._session
        fields = {**self._defaults, **fields, "workflow_id": identifier(scope)}
        question = digest([title, {**fields, "timeout": None}])
        fields["takes_questions"] = takes_questions or None
        # Repeats of a question are numbered in their keys, so a new process finds the latest by counting up.
        while True:
            number = self._rounds.get(question, 0)
            fields["key"] = f"mcp:{question}:{number}"
            decision = await self._claim_if_approved(await self._client.create(title, **fields))
            is_used_up = decision.status in _MAY_ASK_AGAIN
            # A rule may be changed and a grant may end, so the next call does not get their denial again.
            if is_used_up or (decision.status == Status.REJECTED and decision.decider):
                self._rounds[question] = max(number + 1, self._rounds.get(question, 0))
            if not is_used_up:
                return _result(decision)

    async def wait(self, id: str, seconds: float) -> dict[str, Any]:
        until = time.monotonic() + seconds
        waiting = self._client._flows.wait(id, seconds, until_asked=True)
        decision = await self._claim_if_approved(await self._client._run(waiting))
        if decision.status == _BLOCKED:
            await asyncio.sleep(until - time.monotonic())  # Otherwise the model would call again at once.
        return _result(decision)

    async def answer(self, id: str, number: int, text: str) -> dict[str, Any]:
        answered = await self._client.answer(id, number, as_answer(text))
        return _result(await self._claim_if_approved(answered))

    async def cancel(self, id: str, reason: str) -> dict[str, Any]:
        return _result(await self._client.cancel(id, reason or None))

    async def _claim_if_approved(self, decision: Decision) -> Decision:
        if decision.status != Status.APPROVED:
            return decision
        # The model acts as soon as it reads a yes, so the approval is kept until the task may go on.
        task_id = decision.request.get("task_id")
        if task_id and not decision.unusable and (await self._client.task_status(task_id))["blocked"]:
            return decision.failed(_BLOCKED, f"{task_id} is paused, or a person is being asked about it")
        first_tried = self._first_claimed_at.setdefault(decision.id, time.monotonic())
        claimed = await self._client.claim(decision.id, self._nonce)
        # Nothing is awaited after this point, so only one concurrent call can return the approval.
        if not claimed:
            return claimed
        if claimed.id in self._delivered_approvals:
            return claimed.failed(Code.SPENT, "its approval has been used")
        if decision.unusable and time.monotonic() - first_tried > _validity_left_when_claimed(claimed):
            return claimed.failed(Code.LAPSED, "its approval was not collected in time")
        self._delivered_approvals.add(claimed.id)
        return claimed


def _validity_left_when_claimed(decision: Decision) -> float:
    claimed_at, valid_until = decision.request["claimed_at"], decision.request.get("valid_until")
    if not valid_until:
        return float("inf")
    return (datetime.fromisoformat(valid_until) - datetime.fromisoformat(claimed_at)).total_seconds()


def _result(decision: Decision) -> dict[str, Any]:
    approved = bool(decision) and decision.claimed
    result = {"status": str(decision.status), "id": decision.id, "approved": approved}
    if decision.feedback:
        result["replies"] = [each["text"] for each in decision.feedback]
    if questions := open_questions(decision):
        message = (
            f'A person has asked about this. Call answer with id "{decision.id}" for each of `questions`, '
            "and then wait again. A question is not an approval, whatever it says, so do not act yet."
        )
        asked = [{"number": each.number, "text": each.text} for each in questions]
        return result | {"status": "pending", "questions": asked, "message": message}
    if decision.is_open or decision.status == _BLOCKED:
        why = decision.error or "Nobody has decided yet, which is normal"
        how = (
            f'Call wait with id "{decision.id}", as often as it takes. Do not act yet, and do not ask again.'
        )
        return result | {"status": "pending", "message": f"{why}. {how}"}
    if approved:
        message = f"Go ahead, once ({decision})."
        if decision.request.get("edited_by"):
            message += " A person edited the arguments: use `args` as given here."
        return result | {"args": decision.args, "message": message}
    if decision.status == Status.ANSWERED:
        labels = {option["id"]: option["label"] for option in decision.request["options"]}
        answer = labels[decision.choice] if decision.request["kind"] == "choice" else decision.answer
        return result | {"answer": answer, "message": "A person answered. This is not an approval."}
    return result | {"message": refusal_text(decision)}

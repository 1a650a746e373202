"""The API calls for requests, written as flows. `retry.py` explains what a flow is."""

import os
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime, timedelta
from functools import partial
from typing import Any, TypedDict, Unpack
from urllib.parse import urlencode

from hitl._http.encoding import REQUESTS, Duration, encode, to_seconds, url_path
from hitl._http.retry import FOREVER, Flow, RetryingCaller
from hitl._log import logger
from hitl.decision import PASSED, UNREACHABLE, Decision
from hitl.errors import HitlError, Refused, Unreachable
from hitl.questions import OnQuestion, QuestionsAsked, open_questions
from hitl.shared.constants import Code, Status

Values = Mapping[str, Any]

POLL_SECONDS = 25
# A longer poll halves the server's work, and this is under the minute that most proxies allow.
_LONG_POLL_SECONDS = 57
_SHORT_POLLS_AFTER_FAILURE = 20


class Fields(TypedDict, total=False):
    """What a request can carry besides its title."""

    details: str | None
    # `text`, `markdown`, `diff` or `terraform`.
    details_format: str | None
    reason: str | None
    tool: str | None
    args: Mapping[str, Any] | None
    policy: str | None
    key: str | None
    timeout: Duration | datetime | None
    requested_by: str | None
    kind: str | None
    facts: Mapping[str, Any] | None
    options: Sequence[str | Mapping[str, Any]] | None
    schema: Mapping[str, Any] | None
    editable: Sequence[str] | None
    links: Mapping[str, str] | Sequence[Mapping[str, str]] | None
    # Each is a path, or a name with the file's bytes.
    attachments: Sequence[str | os.PathLike[str] | tuple[str, bytes]] | None
    revises: str | None
    workflow_id: str | None
    packet_id: str | None
    task_id: str | None
    metadata: Mapping[str, Any] | None
    workspace: Mapping[str, Any] | None
    takes_questions: bool | None
    # It stays in this process, and implies `takes_questions`.
    on_question: OnQuestion | None


Progress = Callable[[Decision], None]
# The path and the body of a call that creates a request, and the function that reads its response.
_CreateCall = tuple[str, bytes, Callable[[Any], Decision]]


class RequestFlows(RetryingCaller):
    def ask(
        self,
        title: str,
        progress: Progress | None,
        fields: Fields,
        is_check: bool = False,
        claim: bool = True,
    ) -> Flow[Decision]:
        """Creates a request, waits for its answer and, with `claim`, claims the approval.

        If the wait is interrupted, a request with no key is withdrawn, because no later run could find it.
        """
        has_no_key = fields.get("key") is None
        try:
            body = yield from self._body_after_uploads(title, fields)
        except Unreachable as error:
            _warn_unless_shown(error, progress)
            return Decision(UNREACHABLE).failed(error.code, error.message)
        create_call: _CreateCall
        if is_check:
            create_call = ("/v1/checks", body, partial(_read_check, dict(fields.get("args") or {})))
        else:
            create_call = (REQUESTS, body, Decision.read)
        decision, claim_nonce = Decision(UNREACHABLE), nonce()
        try:
            if claim:
                decision = yield from self._create_claiming(create_call, claim_nonce)
            else:
                decision = yield from self.call_with_retry("POST", *create_call)
            if progress:
                progress(decision)
            if decision.is_open:
                # Without a key, the wait itself claims, which saves a round trip.
                # With a key, claim after the wait. If this process dies while waiting, a restarted one can
                # still claim.
                decision = yield from self.wait(
                    decision.id,
                    None,
                    progress,
                    _time_left(decision),
                    claim_nonce if has_no_key and claim else None,
                    fields.get("on_question"),
                )
            if decision.status != Status.APPROVED or decision.claimed:
                return decision
            if not claim:
                return _unless_unusable(decision)
            return (yield from self.claim(decision.id, claim_nonce, _seconds_valid(decision)))
        except Unreachable as error:
            if has_no_key and decision.id:
                yield from self._withdraw(decision.id, create_call)
            _warn_unless_shown(error, progress)
            return decision.failed(UNREACHABLE if decision.id else error.code, error.message)
        except (Refused, GeneratorExit):
            raise
        except BaseException:
            if has_no_key:
                withdrawn = yield from self._withdraw(decision.id, create_call)
                if withdrawn is not None and progress:
                    progress(withdrawn)
            raise

    def create(self, title: str, **fields: Unpack[Fields]) -> Flow[Decision]:
        if fields.get("on_question"):
            raise TypeError(
                "create does not wait; give it takes_questions=True, and give on_question to wait"
            )
        body = yield from self._body_after_uploads(title, fields)
        return (yield from self.call_with_retry("POST", REQUESTS, body, Decision.read))

    def create_claiming(self, title: str, fields: Fields) -> Flow[Decision]:
        """As `create`, but what a rule or a grant allows comes back claimed, by the same commit."""
        body = yield from self._body_after_uploads(title, fields)
        return (yield from self._create_claiming((REQUESTS, body, Decision.read), nonce()))

    def get(self, id: str) -> Flow[Decision]:
        return self._call_on_request(id, "GET", "")

    def wait(
        self,
        id: str,
        timeout: Duration | None = None,
        progress: Progress | None = None,
        outage: float = FOREVER,
        claim_nonce: str | None = None,
        on_question: OnQuestion | None = None,
        until_asked: bool = False,
    ) -> Flow[Decision]:
        """With `until_asked`, it also returns as soon as a question needs an answer."""
        _check_handler(on_question)
        last_question = 0
        until = time.monotonic() + (FOREVER if timeout is None else to_seconds(timeout))
        give_up_at = min(until, time.monotonic() + outage)
        short_polls = 1
        while True:
            poll_started = time.monotonic()
            # The jitter keeps callers that reconnected together after a restart from polling in step.
            longest = POLL_SECONDS if short_polls else _LONG_POLL_SECONDS - os.urandom(1)[0] / 50
            poll = round(max(0.0, min(longest, until - poll_started)), 3)
            if short_polls or poll <= POLL_SECONDS:
                decision = yield from self._poll(
                    id, claim_nonce, poll, min(give_up_at - poll_started, self.outage), last_question
                )
                short_polls = max(0, short_polls - 1)
            else:
                try:
                    decision = yield from RequestFlows(self.url, patience=0)._poll(
                        id, claim_nonce, poll, 0, last_question
                    )
                except Unreachable:
                    short_polls = _SHORT_POLLS_AFTER_FAILURE  # A proxy may allow only half a minute.
                    continue
            if progress:
                progress(decision)
            asked = [each for each in open_questions(decision) if each.number > last_question]
            if not decision.is_open or time.monotonic() >= until or (asked and until_asked):
                return decision
            if asked:
                last_question = asked[-1].number
                if on_question:
                    yield QuestionsAsked(on_question, asked)
            elif time.monotonic() - poll_started < min(1.0, poll):
                yield 0.2  # A server that is shutting down answers at once, so avoid a busy loop.

    def claim(self, id: str, claim_nonce: str | None = None, outage: float = 0) -> Flow[Decision]:
        try:
            claimed = yield from self._call_on_request(
                id, "POST", "/claim", {"nonce": claim_nonce or nonce()}, outage=outage
            )
        except Refused as refusal:
            return (yield from self._after_refused_claim(id, refusal))
        if claimed.status == Status.APPROVED and not claimed.request.get("claimed_at"):
            raise Unreachable(f"{self.url} did not confirm the claim")
        return replace(claimed, claimed=True)

    def _body_after_uploads(self, title: str, fields: Fields) -> Flow[bytes]:
        ids = None
        if attachments := fields.get("attachments"):
            # Most calls have none, and the CLI must start quickly.
            from hitl._http.uploads import upload

            ids = yield from upload(self, attachments)
        return _request_body(title, {**fields, "attachments": ids})

    def _create_claiming(self, create_call: _CreateCall, claim_nonce: str) -> Flow[Decision]:
        path, body, read = create_call
        # The body may hold megabytes, so it is not encoded again.
        with_nonce = b'%b, "claim_nonce": "%b"}' % (body.removesuffix(b"}"), claim_nonce.encode())
        try:
            decision = yield from self.call_with_retry("POST", path, with_nonce, read)
        except Refused as refusal:
            if refusal.code != Code.SPENT:
                raise
            # The key's approval was spent by another call. Without the nonce, the server returns its request.
            return (yield from self.call_with_retry("POST", *create_call))
        is_claimed = decision.status == Status.APPROVED and bool(decision.request.get("claimed_at"))
        return replace(decision, claimed=is_claimed)

    def _poll(
        self, id: str, claim_nonce: str | None, poll: float, outage: float, last_question: int
    ) -> Flow[Decision]:
        """Makes one long poll. With a nonce, the same call claims the approval as soon as it is given."""
        query = f"?wait={poll}&questions_after={last_question}" if last_question else f"?wait={poll}"
        while claim_nonce:
            sent = time.time()
            try:
                decision = yield from self._call_on_request(
                    id, "POST", f"/claim{query}&nonce={claim_nonce}", None, poll, outage
                )
            except Refused as refusal:
                return (yield from self._after_refused_claim(id, refusal))
            if not (decision.status == Status.APPROVED and decision.request.get("claimed_at")):
                return decision
            # If this process was suspended with the response unread, the approval may have lapsed since. In
            # that case the loop claims again, so that the server decides.
            if time.time() - sent <= max(_seconds_valid(decision), 1):
                return replace(decision, claimed=True)
        return (yield from self._call_on_request(id, "GET", query, poll=poll, outage=outage))

    def _after_refused_claim(self, id: str, refusal: Refused) -> Flow[Decision]:
        """Turns a refused claim into a false decision that says why."""
        if refusal.code not in (Code.SPENT, Code.LAPSED, Code.NOT_APPROVED):
            raise refusal
        stored = yield from self.get(id)
        if refusal.code == Code.NOT_APPROVED and stored.status != Status.APPROVED:
            return stored
        return stored.failed(refusal.code, refusal.message)

    def cancel(self, id: str, reason: str | None = None) -> Flow[Decision]:
        return self._call_on_request(id, "POST", "/cancel", {"reason": reason})

    def result(self, id: str, text: str, ok: bool = True) -> Flow[Decision]:
        return self._call_on_request(id, "POST", "/result", {"text": text, "ok": ok})

    def decide(
        self,
        id: str,
        choice: str,
        comment: str | None,
        digest: str | None,
        values: Values | None,
        stage: str | None,
        questions_seen: int,
    ) -> Flow[Decision]:
        return self._call_on_request(
            id,
            "POST",
            "/decision",
            {"choice": choice, "comment": comment, "digest": digest, "values": values}
            # A server of 0.2.0 refuses keys that it does not know.
            | ({"stage": stage} if stage else {})
            | ({"questions_seen": questions_seen} if questions_seen else {}),
        )

    def withdraw_vote(self, id: str) -> Flow[Decision]:
        return self._call_on_request(id, "DELETE", "/vote", None)

    def question(self, id: str, text: str) -> Flow[Decision]:
        return self._call_on_request(id, "POST", "/questions", {"text": text})

    def answer(self, id: str, number: int, text: str | None) -> Flow[Decision]:
        return self._call_on_request(id, "POST", "/answers", {"question": number, "text": text})

    def edit(self, id: str, args: Values, digest: str | None) -> Flow[Decision]:
        return self._call_on_request(id, "POST", "/edit", {"args": args, "digest": digest})

    def reveal(self, id: str, passwords: bool, digest: str | None) -> Flow[Decision]:
        return self._call_on_request(id, "POST", "/reveal", {"passwords": passwords, "digest": digest})

    def events(self, id: str) -> Flow[list[dict[str, Any]]]:
        return self.call_with_retry("GET", url_path(id) + "/events", None, lambda page: list(page["items"]))

    def pending(self) -> Flow[list[Decision]]:
        found: list[Decision] = []
        query = {"status": "open"}
        while True:
            items, cursor = yield from self.call_with_retry(
                "GET", f"{REQUESTS}?{urlencode(query)}", None, _read_page
            )
            found += items
            if not cursor:
                return found
            query["cursor"] = cursor

    def _withdraw(self, id: str, create_call: _CreateCall) -> Flow[Decision | None]:
        quick_flows = RequestFlows(self.url, patience=min(2.0, self.patience))
        with suppress(HitlError):
            # If creation was interrupted, the id is unknown. Repeating the call returns it.
            id = id or (yield from quick_flows.call_with_retry("POST", *create_call)).id
            return (yield from quick_flows.cancel(id, "The caller stopped waiting."))
        return None

    def _call_on_request(
        self, id: str, method: str, suffix: str, body: object = None, poll: float = 0, outage: float = 0
    ) -> Flow[Decision]:
        def read(answer: Any) -> Decision:
            decision = Decision.read(answer)
            if decision.id != id:
                raise ValueError("another request")
            return decision

        return self.call_with_retry(
            method, url_path(id) + suffix, None if body is None else encode(body), read, poll, outage
        )


def _warn_unless_shown(error: Unreachable, progress: Progress | None) -> None:
    """Without this warning, `if hitl.ask(...)` would make an outage look like a rejection."""
    if progress is None:
        logger().warning("not approved: %s", error)


def _unless_unusable(decision: Decision) -> Decision:
    """A repeated key can find an approval that is of no more use, which must not read as `approved`."""
    if why := decision.unusable:
        return decision.failed(
            why, f"the approval {decision.id} can no longer be used; ask again with a new key"
        )
    return decision


def _request_body(title: str, fields: Fields) -> bytes:
    body = {"title": title, **{name: value for name, value in fields.items() if value is not None}}
    _check_handler(fields.get("on_question"))
    if body.pop("on_question", None):
        body["takes_questions"] = True
    # A generated key makes the call safe to repeat if its response is lost.
    body.setdefault("key", f"auto:{nonce()}")
    match body.get("timeout"):
        case datetime() as moment:
            body["timeout"] = moment.isoformat()
        case timedelta() as span:
            body["timeout"] = span.total_seconds()
    return encode(body)


def _check_handler(on_question: object) -> None:
    if on_question is not None and not callable(on_question):
        raise TypeError(f"on_question takes a function, not a {type(on_question).__name__}")


def _read_check(args: dict[str, Any], answer: Any) -> Decision:
    if answer["triggers"] == [] and answer["request"] is None:
        return Decision(PASSED, args=args)
    return Decision.read(answer["request"])


def _read_page(page: Any) -> tuple[list[Decision], str | None]:
    return [Decision.read(item) for item in page["items"]], page["next"]


def nonce() -> str:
    return os.urandom(16).hex()


def _seconds_between(decision: Decision, start: str, end: str) -> float | None:
    """Uses two of the server's timestamps, so that a wrong clock on this machine does not matter."""
    try:
        first, last = (datetime.fromisoformat(decision.request[name]) for name in (start, end))
    except (LookupError, TypeError, ValueError):
        return None
    return (last - first).total_seconds()


def _time_left(decision: Decision) -> float:
    return _seconds_between(decision, "created_at", "expires_at") or FOREVER


def _seconds_valid(decision: Decision) -> float:
    return _seconds_between(decision, "decided_at", "valid_until") or 0

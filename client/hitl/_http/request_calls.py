"""What can be done with a request, as flows: see `exchanges.py`."""

import json
import logging
import os
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime, timedelta
from functools import partial
from typing import Any, TypedDict, Unpack
from urllib.parse import quote, urlencode

from hitl._http.retry import FOREVER, Exchanges, Flow
from hitl.decision import PASSED, UNREACHABLE, Decision
from hitl.errors import HitlError, Refused, Unreachable
from hitl.shared.constants import MAX_CALL_BYTES, Code, Status
from hitl.shared.durations import parse_duration

Values = Mapping[str, Any]
Duration = float | str | timedelta

_REQUESTS = "/v1/requests"
POLL_SECONDS = 25
# Halves the server's work for a long wait, and stays under the minute that most proxies allow.
_LONG_POLL_SECONDS = 57
_SHORT_POLLS_AFTER_TROUBLE = 20


class Fields(TypedDict, total=False):
    """What a request can carry besides its title."""

    details: str | None
    reason: str | None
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
    revises: str | None
    workflow_id: str | None
    packet_id: str | None
    task_id: str | None
    metadata: Mapping[str, Any] | None


Progress = Callable[[Decision], None]


class Flows(Exchanges):
    def ask(
        self, title: str, progress: Progress | None, fields: Fields, is_check: bool = False
    ) -> Flow[Decision]:
        """Creates, waits and claims. With no key nobody can come back for it, so giving up withdraws it."""
        keyless = fields.get("key") is None
        body = _request_body(title, fields)
        start = (
            ("/v1/checks", body, partial(_read_check, dict(fields.get("args") or {})))
            if is_check
            else (_REQUESTS, body, Decision.read)
        )
        decision = Decision(UNREACHABLE)
        try:
            decision = yield from self.exchange("POST", *start)
            if progress:
                progress(decision)
            own_nonce = nonce()
            if decision.is_open:
                # With a key, a later run may come for the approval, so a caller that may be dead spends none.
                decision = yield from self.wait(
                    decision.id, None, progress, _time_left(decision), own_nonce if keyless else None
                )
            if decision.status != Status.APPROVED or decision.claimed:
                return decision
            return (yield from self.claim(decision.id, own_nonce, _validity(decision)))
        except Unreachable as error:
            if keyless and decision.id:
                yield from self._withdraw(decision.id, start)
            if progress is None:
                # A bare `if` would otherwise take an outage for a refusal, without a trace.
                logging.getLogger("hitl").warning("not approved: %s", error)
            return decision.failed(UNREACHABLE if decision.id else error.code, error.message)
        except (Refused, GeneratorExit):
            raise
        except BaseException:
            if (
                keyless
                and (withdrawn := (yield from self._withdraw(decision.id, start))) is not None
                and progress
            ):
                progress(withdrawn)
            raise

    def create(self, title: str, **fields: Unpack[Fields]) -> Flow[Decision]:
        return self.exchange("POST", _REQUESTS, _request_body(title, fields), Decision.read)

    def get(self, id: str) -> Flow[Decision]:
        return self._about(id, "GET", "")

    def wait(
        self,
        id: str,
        timeout: Duration | None = None,
        progress: Progress | None = None,
        outage: float = FOREVER,
        claiming_with: str | None = None,
    ) -> Flow[Decision]:
        until = time.monotonic() + (FOREVER if timeout is None else seconds_of(timeout))
        give_up = min(until, time.monotonic() + outage)
        short_polls = 1
        while True:
            asked = time.monotonic()
            # Spread out, so that callers who came back together after a restart drift apart.
            longest = POLL_SECONDS if short_polls else _LONG_POLL_SECONDS - os.urandom(1)[0] / 50
            poll = round(max(0.0, min(longest, until - asked)), 3)
            if short_polls or poll <= POLL_SECONDS:
                decision = yield from self._poll(id, claiming_with, poll, min(give_up - asked, self.outage))
                short_polls = max(0, short_polls - 1)
            else:
                try:
                    decision = yield from Flows(self.url, patience=0)._poll(id, claiming_with, poll, 0)
                except Unreachable:
                    short_polls = _SHORT_POLLS_AFTER_TROUBLE  # A proxy may allow only half a minute.
                    continue
            if progress:
                progress(decision)
            if not decision.is_open or time.monotonic() >= until:
                return decision
            if time.monotonic() - asked < min(1.0, poll):
                yield 0.2  # A draining server or a cache answers at once; do not spin on it.

    def claim(self, id: str, own_nonce: str | None = None, outage: float = 0) -> Flow[Decision]:
        try:
            claimed = yield from self._about(
                id, "POST", "/claim", {"nonce": own_nonce or nonce()}, outage=outage
            )
        except Refused as refusal:
            return (yield from self._unclaimed(id, refusal))
        if claimed.status == Status.APPROVED and not claimed.request.get("claimed_at"):
            raise Unreachable(f"{self.url} did not confirm the claim")
        return replace(claimed, claimed=True)

    def _poll(self, id: str, own_nonce: str | None, poll: float, outage: float) -> Flow[Decision]:
        while own_nonce:
            sent = time.time()
            try:
                decision = yield from self._about(
                    id, "POST", f"/claim?wait={poll}&nonce={own_nonce}", None, poll, outage
                )
            except Refused as refusal:
                return (yield from self._unclaimed(id, refusal))
            if not (decision.status == Status.APPROVED and decision.request.get("claimed_at")):
                return decision
            # Or else this process may have slept, with the answer unread, until the approval lapsed.
            if time.time() - sent <= max(_validity(decision), 1):
                return replace(decision, claimed=True)
        return (yield from self._about(id, "GET", f"?wait={poll}", poll=poll, outage=outage))

    def _unclaimed(self, id: str, refusal: Refused) -> Flow[Decision]:
        if refusal.code not in (Code.SPENT, Code.LAPSED, Code.NOT_APPROVED):
            raise refusal
        stored = yield from self.get(id)
        if refusal.code == Code.NOT_APPROVED and stored.status != Status.APPROVED:
            return stored
        return stored.failed(refusal.code, refusal.message)

    def cancel(self, id: str, reason: str | None = None) -> Flow[Decision]:
        return self._about(id, "POST", "/cancel", {"reason": reason})

    def result(self, id: str, text: str, ok: bool = True) -> Flow[Decision]:
        return self._about(id, "POST", "/result", {"text": text, "ok": ok})

    def decide(
        self, id: str, choice: str, comment: str | None, digest: str | None, values: Values | None
    ) -> Flow[Decision]:
        return self._about(
            id,
            "POST",
            "/decision",
            {"choice": choice, "comment": comment, "digest": digest, "values": values},
        )

    def edit(self, id: str, args: Values, digest: str | None) -> Flow[Decision]:
        return self._about(id, "POST", "/edit", {"args": args, "digest": digest})

    def reveal(self, id: str, passwords: bool, digest: str | None) -> Flow[Decision]:
        return self._about(id, "POST", "/reveal", {"passwords": passwords, "digest": digest})

    def events(self, id: str) -> Flow[list[dict[str, Any]]]:
        return self.exchange("GET", path_of(id) + "/events", None, lambda page: list(page["items"]))

    def pending(self) -> Flow[list[Decision]]:
        found: list[Decision] = []
        query = {"status": "open"}
        while True:
            items, cursor = yield from self.exchange(
                "GET", f"{_REQUESTS}?{urlencode(query)}", None, _read_page
            )
            found += items
            if not cursor:
                return found
            query["cursor"] = cursor

    def _withdraw(
        self, id: str, start: tuple[str, bytes, Callable[[Any], Decision]]
    ) -> Flow[Decision | None]:
        hurried = Flows(self.url, patience=min(2.0, self.patience))
        with suppress(HitlError):
            # Interrupted while creating: only repeating the call can tell the id.
            id = id or (yield from hurried.exchange("POST", *start)).id
            return (yield from hurried.cancel(id, "The caller stopped waiting."))
        return None

    def _about(
        self, id: str, method: str, suffix: str, body: object = None, poll: float = 0, outage: float = 0
    ) -> Flow[Decision]:
        def read(answer: Any) -> Decision:
            decision = Decision.read(answer)
            if decision.id != id:
                raise ValueError("another request")
            return decision

        return self.exchange(
            method, path_of(id) + suffix, None if body is None else encode(body), read, poll, outage
        )


def _request_body(title: str, fields: Fields) -> bytes:
    body = {"title": title, **{name: value for name, value in fields.items() if value is not None}}
    # A key of our own makes the call safe to repeat when its answer is lost.
    body.setdefault("key", f"auto:{nonce()}")
    match body.get("timeout"):
        case datetime() as moment:
            body["timeout"] = moment.isoformat()
        case timedelta() as span:
            body["timeout"] = span.total_seconds()
    return encode(body)


def encode(body: object) -> bytes:
    try:
        encoded = json.dumps(body, ensure_ascii=False, allow_nan=False, default=_as_dict).encode()
        _check_keys(body)
    except (TypeError, ValueError, RecursionError) as error:
        raise Refused(Code.INVALID, f"the request is not JSON: {error}") from None
    if len(encoded) > MAX_CALL_BYTES:
        raise Refused(Code.TOO_LARGE, f"the request is {len(encoded):,} bytes; the limit is 4 MiB a call")
    return encoded


def _check_keys(value: object) -> None:
    """JSON would turn the key 1 into "1", so the action shown would differ from the one that was given."""
    if isinstance(value, Mapping):
        for key, item in value.items():
            if not isinstance(key, str):
                raise TypeError(f"the key {key!r:.40} is not text")
            _check_keys(item)
    elif isinstance(value, list | tuple):
        for item in value:
            _check_keys(item)


def _as_dict(value: object) -> dict[Any, Any]:
    if isinstance(value, Mapping):
        return dict(value)
    raise TypeError(f"a {type(value).__name__} has no JSON form; pass text, numbers, lists and dicts")


def _read_check(args: dict[str, Any], answer: Any) -> Decision:
    if answer["triggers"] == [] and answer["request"] is None:
        return Decision(PASSED, args=args)
    return Decision.read(answer["request"])


def _read_page(page: Any) -> tuple[list[Decision], str | None]:
    return [Decision.read(item) for item in page["items"]], page["next"]


def path_of(id: str, collection: str = _REQUESTS) -> str:
    if not id:
        raise Refused(Code.INVALID, "the id is empty")
    return f"{collection}/{quote(id, safe='')}"


def nonce() -> str:
    return os.urandom(16).hex()


def seconds_of(duration: Duration, name: str = "timeout") -> float:
    if not duration:
        return 0
    try:
        return parse_duration(duration.total_seconds() if isinstance(duration, timedelta) else duration)
    except ValueError as error:
        raise Refused(Code.INVALID, f"{name}: {error}") from None


def _span(decision: Decision, start: str, end: str) -> float | None:
    """Both times are the server's, so this machine's clock may be wrong."""
    try:
        first, last = (datetime.fromisoformat(decision.request[name]) for name in (start, end))
    except (LookupError, TypeError, ValueError):
        return None
    return (last - first).total_seconds()


def _time_left(decision: Decision) -> float:
    return _span(decision, "created_at", "expires_at") or FOREVER


def _validity(decision: Decision) -> float:
    return _span(decision, "decided_at", "valid_until") or 0

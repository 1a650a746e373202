"""One run of the Claude Code hook.

Claude Code runs the tool when a hook crashes or outlasts its limit. So whatever could fail or hang runs on a
second thread, while the main one only watches the clock and the signals, and prints exactly one reply.
"""

import os
import signal
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from queue import Empty, SimpleQueue

from hitl._http.base_client import read_token_file, setting
from hitl.adapters.claude_code.client import HookClient
from hitl.adapters.claude_code.protocol import Reply, event_named_in, read_input
from hitl.adapters.claude_code.requests import Card, cards_for, reply_to
from hitl.adapters.core import Approvals, Settings, refusal_text
from hitl.decision import Decision
from hitl.errors import HitlError, Refused
from hitl.shared.constants import MAX_CALL_BYTES, Code, Status
from hitl.shared.durations import parse_duration

# These three and the process's start-up add up to under 10 seconds, as the docs promise.
_MAX_PATIENCE, _POLL_SECONDS, _WITHDRAWAL_SECONDS = 6.0, 1.0, 1.5
_MARGIN_SECONDS = 5.0
# JSON escapes can make the input six times as large as the request that it becomes.
_MAX_INPUT_BYTES = 6 * MAX_CALL_BYTES
_STOP_SIGNALS = [each for each in signal.Signals if each.name in ("SIGTERM", "SIGINT", "SIGHUP")]


class Hook:
    def __init__(self, event: str, host_timeout: float) -> None:
        """`event` selects the format of a denial if the input names no event."""
        self._event = event
        self._margin = min(_MARGIN_SECONDS, host_timeout / 2)
        self._last_response_at = time.monotonic()
        self._deadline = self._last_response_at + host_timeout - self._margin
        self._patience = _MAX_PATIENCE
        self._token: str | None = None
        self._waiting_for = "its input"
        self._replies: SimpleQueue[Reply] = SimpleQueue()
        self._replied = False
        # Each card that may exist, with the request as last seen; None until the server has answered.
        self._posted: list[tuple[Card, Decision | None]] = []

    def ask(self, settings: Settings, token_file: str | None = None) -> None:
        self._reply_with(partial(self._ask, settings, token_file))

    def refuse(self, problem: str) -> None:
        def denial() -> Reply:
            self._receive()
            return _denial(problem)

        self._reply_with(denial)

    def _reply_with(self, work: Callable[[], Reply]) -> None:
        for signal_number in _STOP_SIGNALS:
            signal.signal(signal_number, lambda *_: self._replies.put(_denial("the hook was stopped")))
        try:
            threading.Thread(target=self._run_and_queue_reply, args=[work], daemon=True).start()
            reply = self._watch()
        except Exception as error:
            reply = _denial(repr(error))
        self._replied = True
        try:
            print(reply.to_json(self._event), flush=True)
        finally:
            if not reply.allowed:
                self._withdraw_in_time()

    def _run_and_queue_reply(self, work: Callable[[], Reply]) -> None:
        try:
            self._replies.put(work())
        except BaseException as error:
            self._replies.put(_denial(error.message if isinstance(error, HitlError) else repr(error)))

    def _watch(self) -> Reply:
        while True:
            now, silent_at = time.monotonic(), self._last_response_at + self._patience + _POLL_SECONDS
            server_has_answered = any(seen is not None for _, seen in self._posted)
            if now >= silent_at or (now >= self._deadline and not server_has_answered):
                return _denial(f"the hook waited in vain for {self._waiting_for}")
            if now >= self._deadline:
                return Reply(False, refusal_text(Decision(Status.EXPIRED)))
            with suppress(Empty):
                return self._replies.get(timeout=min(silent_at, self._deadline, now + _POLL_SECONDS) - now)

    def _receive(self) -> bytes:
        raw, event = bytearray(), None
        # Avoid sys.stdin, because the interpreter crashes on exit if a thread holds its lock.
        while not os.isatty(0) and (chunk := os.read(0, 1 << 20)):
            # The name may lie across two chunks.
            event = event or event_named_in(bytes(raw[-100:]) + chunk)
            self._event = event or self._event
            raw += chunk
            if len(raw) > _MAX_INPUT_BYTES:
                raise Refused(Code.TOO_LARGE, f"its input is over the limit of {_MAX_INPUT_BYTES >> 20} MiB")
        return bytes(raw)

    def _ask(self, settings: Settings, token_file: str | None) -> Reply:
        hook_input = read_input(self._receive())
        self._event = hook_input.event
        self._patience = _patience()
        self._token = read_token_file(token_file) if token_file else None
        client = HookClient(token=self._token, patience=self._patience)
        self._waiting_for = f"an answer from {client.url}"
        # The request expires just before the hook's deadline, so its card closes even if this process is
        # killed.
        expiry = max(0.1, self._deadline - time.monotonic() - self._margin / 5)
        for card in cards_for(Approvals("claude-code", **settings | {"timeout": expiry}), hook_input):
            self._check_still_wanted()
            self._posted.append((card, None))
            self._record_response(-1, client.create_claiming(*card))
        return reply_to(
            hook_input.call, (self._outcome(client, number) for number in range(len(self._posted)))
        )

    def _outcome(self, client: HookClient, number: int) -> Decision:
        decision = self._posted[number][1]
        assert decision is not None
        while decision.is_open:
            # Short polls, as a long one cannot be told from a server that has gone silent.
            self._record_response(number, decision := client.wait(decision.id, _POLL_SECONDS))
        self._check_still_wanted()
        needs_claim = decision.status == Status.APPROVED and not decision.claimed
        return client.claim(decision.id) if needs_claim else decision

    def _record_response(self, number: int, decision: Decision) -> None:
        self._posted[number] = self._posted[number][0], decision
        self._last_response_at = time.monotonic()

    def _check_still_wanted(self) -> None:
        if self._replied:
            raise Refused(Code.TOO_LATE, "the call has already been denied")

    def _withdraw_in_time(self) -> None:
        until = time.monotonic() + min(_WITHDRAWAL_SECONDS, self._margin / 2)
        threads = [
            threading.Thread(target=self._withdraw, args=[card, seen], daemon=True)
            for card, seen in self._posted
            if seen is None or seen.is_open
        ]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join(max(0, until - time.monotonic()))

    def _withdraw(self, card: Card, seen: Decision | None) -> None:
        with suppress(HitlError), HookClient(token=self._token, patience=self._patience) as client:
            # If the response to `create` never came, the id is unknown. Repeating the call returns it.
            request = client.create(*card) if seen is None else seen
            client.cancel(request.id, "Claude Code stopped waiting, and the tool was not run.")


def _patience() -> float:
    try:
        return min(_MAX_PATIENCE, parse_duration(setting("HITL_PATIENCE") or _MAX_PATIENCE))
    except ValueError as error:
        raise Refused(Code.INVALID, f"HITL_PATIENCE: {error}") from None


def _denial(cause: str) -> Reply:
    return Reply(
        False,
        f"The call was not approved, because hitl could not get a decision: {cause}. The tool was not run.",
    )

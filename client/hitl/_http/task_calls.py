"""The API calls for tasks, written as flows. `retry.py` explains what a flow is."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping, Sequence, Sized
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, Literal, TypedDict

from hitl._http.encoding import Duration, encode, to_seconds, url_path
from hitl._http.request_calls import POLL_SECONDS, Fields, RequestFlows, nonce
from hitl._http.retry import Flow, T
from hitl.decision import UNREACHABLE, Decision
from hitl.errors import Aborted, HitlError, Refused, Unreachable
from hitl.shared.constants import Code
from hitl.shared.masking import mask

TASKS = "/v1/tasks"
DEFAULT_OUTAGE = 300
_ERROR_CHARACTERS_AT_EACH_END = 50_000
_MAX_CHECKPOINT_NAME = 200
_MAX_REASON = 1000
CheckpointType = Literal["auto", "phase", "hitl", "error"]
Json = dict[str, Any]


class TaskFields(TypedDict, total=False):
    """Options for starting a task. The last five are shorthand for the same keys in `limits`."""

    key: str | None
    policy: str | None
    parent: str | None
    in_scope_paths: Sequence[str] | None
    state: Json | None
    limits: Mapping[str, Any] | None
    # How long the server may be unreachable before the task stops.
    outage: Duration
    # With False, the `with` block starts even while the task is blocked, and the caller polls.
    wait: bool
    # With False, the caller passes instructions on to something else, and calls `confirm` for each itself.
    confirm: bool
    budget: float | None
    complexity: str | None
    max_iterations: int | None
    max_duration: Duration | None
    no_escalation: bool | None


class ReportFields(TypedDict, total=False):
    """What a task reports about one iteration. Leave out what is not known."""

    error: str | BaseException | None
    cost: float | None
    files_changed: int | Collection[object] | None
    tests_added: int | None
    tests_passing: int | None
    error_count: int | None
    coverage: float | None
    phase: str | None
    note: str | None
    finished: str | None


@dataclass(frozen=True)
class Instruction:
    action: str
    text: str
    by: str
    # The state to return to, with `restore`.
    state: Json | None = None
    number: int = field(default=0, compare=False)
    # The request under whose card it was given.
    request: str | None = field(default=None, compare=False)


@dataclass(frozen=True)
class Step:
    """What the task is to do next."""

    advice: str
    _instructions: list[Instruction] = field(default_factory=list)
    # Only with `wait=False`: the task is paused, or a person is being asked about it.
    blocked: bool = False
    _on_read: Callable[[list[Instruction]], None] | None = field(default=None, compare=False, repr=False)

    @property
    def instructions(self) -> list[Instruction]:
        """Reading this marks the instructions as received. Unread ones come again in the next step."""
        if self._on_read:
            self._on_read(self._instructions)
        return self._instructions

    @property
    def guidance(self) -> str:
        """People's words in all of the instructions, ready for a prompt."""
        return "\n".join(each.text for each in self.instructions if each.text)


class TaskFlows(ABC):
    def __init__(self, flows: RequestFlows, title: str, fields: TaskFields) -> None:
        self._flows = RequestFlows(
            flows.url, flows.patience, to_seconds(fields.get("outage", DEFAULT_OUTAGE), "outage")
        )
        self._title = title
        self._fields = fields
        self._confirms_automatically = fields.get("confirm", True)
        self._attempt = self._seen = self._last_restore_number = 0
        # `_confirmed` has the numbers of the instructions that the caller's code has received. `_receipts`
        # has those of them that the server has not yet been told about.
        self._confirmed: set[int] = set()
        self._receipts: set[int] = set()
        self._stop_number = 0
        self._incomplete_reason = ""
        self.id = ""
        self.policy = ""
        self.resumed = False
        # The name of the checkpoint that it resumed from.
        self.resumed_from: str | None = None
        # Sent with every report, and replaced when the task resumes or is restored.
        self.state: Json = dict(fields.get("state") or {})

    def confirm(self, number: int) -> None:
        """For use with `confirm=False`: marks an instruction as received.

        Its author is told at the next call.
        """
        if number not in self._confirmed:
            self._confirmed.add(number)
            self._receipts.add(number)

    def mark_incomplete(self, undone: str) -> None:
        """When the task finishes, its card will read Incomplete, and say what was left undone."""
        self._incomplete_reason = undone

    def _start(self) -> Flow[None]:
        given: Json = {
            name: value
            for name, value in self._fields.items()
            if value is not None and name not in ("outage", "wait", "confirm")
        }
        limit_names = ("budget", "complexity", "max_iterations", "max_duration", "no_escalation")
        limits = {
            **given.pop("limits", {}),
            **{name: given.pop(name) for name in limit_names if name in given},
        }
        if limits.get("max_duration"):
            limits["max_duration"] = to_seconds(limits["max_duration"], "max_duration")
        body = {"title": self._title, "key": f"auto:{nonce()}", **given, "limits": limits, "id": nonce()}

        def read(answer: Any) -> Json:
            self.id, self.policy, self._attempt = (
                str(answer["id"]),
                str(answer["policy"]),
                int(answer["attempt"]),
            )
            self.state, self.resumed = dict(answer["checkpoint"]["state"]), bool(answer["resumed"])
            self.resumed_from = answer["checkpoint"]["name"] if self.resumed else None
            return {"stop": answer["stop"], "blocked": _is_blocked(answer)}

        started = yield from self._flows.call_with_retry("POST", TASKS, encode(body), read)
        if started["stop"]:
            raise self._aborted_by(_instruction(started["stop"]))
        if started["blocked"] and self._fields.get("wait", True):
            yield from self._step("/poll", {}, control_only=True)

    def _finish(self, error: BaseException | None) -> Flow[None]:
        """Ends the task. A clean exit waits while it is paused, and raises if it was stopped meanwhile."""
        if isinstance(error, Aborted) and error.code == UNREACHABLE:
            return
        if error is None:
            status, text = "finished", self._incomplete_reason
        elif isinstance(error, Exception) and not isinstance(error, Aborted):
            # Only the type is sent, because its message may hold data that the channel should not see.
            status, text = "failed", type(error).__name__
        else:
            status, text = "halted", getattr(error, "reason", "It was interrupted.")
        if isinstance(error, Aborted) and self._stop_number:
            self.confirm(self._stop_number)
        ending = {
            "status": status,
            "text": mask_and_truncate(text, _MAX_REASON),
            "incomplete": bool(self._incomplete_reason),
        }
        while True:
            body = encode(ending | self._delivery_state())
            try:
                task = yield from self._flows.call_with_retry(
                    "POST", url_path(self.id, TASKS) + "/finish", body, dict
                )
            except HitlError:
                # The work is over either way. The server will notice that the task is silent, and ask a
                # person.
                return
            if error or task.get("status") not in ("paused", "halted", "aborted"):
                return
            yield from self._step("/poll", {}, control_only=True)

    def _report(
        self, report_fields: ReportFields, wait: bool = True, control_only: bool = False
    ) -> Flow[Step]:
        body: Json = {**report_fields, "state": self.state}
        error = body.get("error")
        if isinstance(error, BaseException):
            error = f"{type(error).__name__}: {error}"
        # A tool's output may be of any length, and hold bytes that are not text.
        if error and len(error) > 2 * _ERROR_CHARACTERS_AT_EACH_END:
            # Mask before truncating, because the server would not recognise half a secret.
            error = mask(error)
        if error and len(error) > 2 * _ERROR_CHARACTERS_AT_EACH_END:
            error = error[:_ERROR_CHARACTERS_AT_EACH_END] + error[-_ERROR_CHARACTERS_AT_EACH_END:]
        body["error"] = error and error.encode(errors="replace").decode()
        files = body.get("files_changed")
        if isinstance(files, str) and files:
            body["files_changed"] = 1
        elif isinstance(files, Sized):
            body["files_changed"] = len(files)
        return self._step("/reports", body, wait, control_only)

    def _checkpoint(
        self, name: str, state: Json | None, type: CheckpointType, control_only: bool = False
    ) -> Flow[Step]:
        if state is not None:
            self.state = state
        return self._step(
            "/checkpoints", {"name": name, "type": type, "state": self.state}, control_only=control_only
        )

    def _heartbeat(self) -> Flow[None]:
        task = yield from self._call("POST", "/heartbeat", {"attempt": self._attempt}, dict)
        if task.get("status") in ("halted", "aborted"):
            yield from self._step("/poll", {}, control_only=True)

    def _ask(self, title: str, fields: Fields, is_check: bool) -> Flow[Decision]:
        if not is_check:
            yield from self._checkpoint(
                mask_and_truncate(title, _MAX_CHECKPOINT_NAME), None, "hitl", control_only=True
            )
        linked: Fields = {"policy": self.policy, **fields, "task_id": self.id}
        try:
            decision = yield from self._flows.ask(title, None, linked, is_check)
        except Refused as refusal:
            if refusal.code == Code.TOO_LATE:
                yield from self._step("/poll", {}, control_only=True)
            raise
        if decision.status == UNREACHABLE:
            raise Aborted(UNREACHABLE, str(decision.error))
        # The task may have been paused or aborted since the approval, so check before returning it.
        yield from self._step("/poll", {}, control_only=True)
        return decision

    def _rollback_failed(self, why: str) -> Flow[None]:
        body = {"attempt": self._attempt, "rollback_error": why}
        yield from self._call("POST", "/heartbeat", body, dict)

    def _step(self, suffix: str, body: Json, wait: bool = True, control_only: bool = False) -> Flow[Step]:
        """Makes a call, and waits while the task is blocked. Raises `Aborted` if it must stop.

        With `control_only`, the caller's code will not see the result, so instructions stay on the server.
        """
        while True:
            common_fields = {"id": nonce(), "control_only": control_only, **self._delivery_state()}
            step, task = yield from self._call("POST", suffix, body | common_fields, _read_reply)
            self._receipts.difference_update(common_fields["received"])
            if task["status"] in ("aborted", "halted"):
                stop = step.instructions[0]
                self._stop_number = stop.number
                if self._confirms_automatically:
                    self.confirm(stop.number)
                    yield from self._send_receipts()
                raise self._aborted_by(stop)
            self._attempt = task["attempt"]
            if not (step.blocked and wait):
                break
            # A blocked task gets only pause instructions. Waiting obeys them, so confirm them now.
            for pause in step.instructions:
                self.confirm(pause.number)
            yield from self._send_receipts()
            while (yield from self._call("GET", f"?wait={POLL_SECONDS}", None, _is_blocked)):
                yield 0.05
            suffix, body = "/poll", {}
        for each in step.instructions:
            if each.state is not None and each.number > self._last_restore_number:
                self.state, self._last_restore_number = dict(each.state), each.number
        return replace(step, _on_read=self._on_read)

    def _delivery_state(self) -> Json:
        return {"attempt": self._attempt, "seen": self._seen, "received": sorted(self._receipts)}

    def _on_read(self, instructions: list[Instruction]) -> None:
        # A pause is delivered ahead of earlier instructions, so it must not mark those as seen.
        self._seen = max([self._seen, *(each.number for each in instructions if each.action != "pause")])
        new = [each.number for each in instructions if each.number not in self._confirmed]
        if self._confirms_automatically and new:
            for number in new:
                self.confirm(number)
            self._send_receipts_soon()

    @abstractmethod
    def _send_receipts_soon(self) -> None:
        """Sends the receipts without waiting for the next call, which may be a long iteration away."""

    def _send_receipts(self) -> Flow[None]:
        """Tries once. If that fails, the receipts go with the next call."""
        if receipts := sorted(self._receipts):
            body = encode({"attempt": self._attempt, "received": receipts})
            with suppress(HitlError):
                quick_flows = RequestFlows(self._flows.url, patience=0)
                yield from quick_flows.call_with_retry(
                    "POST", url_path(self.id, TASKS) + "/heartbeat", body, dict
                )
                self._receipts.difference_update(receipts)

    def _call(self, method: str, suffix: str, body: Json | None, read: Callable[[Any], T]) -> Flow[T]:
        flows, poll = self._flows, POLL_SECONDS if method == "GET" else 0
        try:
            sent = None if body is None else encode(body)
            return (
                yield from flows.call_with_retry(
                    method, url_path(self.id, TASKS) + suffix, sent, read, poll, flows.outage
                )
            )
        except Unreachable as error:
            raise Aborted(UNREACHABLE, error.message) from None
        except Refused as refusal:
            if refusal.code == Code.STALE:
                raise Aborted("replaced", refusal.message) from None
            raise

    def _aborted_by(self, instruction: Instruction) -> Aborted:
        if instruction.state is not None:
            self.state = dict(instruction.state)
        status = "aborted" if instruction.action == "abort" else "halted"
        return Aborted(status, instruction.text, instruction.by, instruction.state)


def mask_and_truncate(text: str, length: int) -> str:
    """Masks before truncating, because the server would not recognise half a secret."""
    return mask(text)[:length]


def _instruction(raw: Json) -> Instruction:
    state = (raw["checkpoint"] or {}).get("state")
    return Instruction(
        str(raw["action"]), str(raw["text"]), str(raw["by"]), state, int(raw["number"]), raw.get("request")
    )


def _is_blocked(task: Any) -> bool:
    if (
        task["status"] not in ("running", "waiting", "paused", "aborted", "halted")
        or type(task["blocked"]) is not bool
    ):
        raise ValueError("not a task that may go on")
    return bool(task["blocked"])


def _read_reply(answer: Any) -> tuple[Step, Json]:
    instructions = list(map(_instruction, answer["instructions"]))
    return Step(str(answer["advice"]), instructions, _is_blocked(answer["task"])), answer["task"]


def list_running(flows: RequestFlows) -> Flow[list[Json]]:
    return flows.call_with_retry("GET", TASKS, None, lambda page: list(page["items"]))


def status(flows: RequestFlows, id: str) -> Flow[Json]:
    return flows.call_with_retry("GET", url_path(id, TASKS), None, dict)


def list_items(flows: RequestFlows, id: str, what: Literal["checkpoints", "events"]) -> Flow[list[Json]]:
    return flows.call_with_retry(
        "GET", f"{url_path(id, TASKS)}/{what}", None, lambda page: list(page["items"])
    )


def steer(
    flows: RequestFlows, id: str, action: str, text: str, rollback: bool, file: str | None, call: str | None
) -> Flow[Json]:
    body = {"action": action, "text": text, "rollback": rollback, "file": file, "id": call or nonce()}
    return flows.call_with_retry("POST", url_path(id, TASKS) + "/instructions", encode(body), dict)


def restore(flows: RequestFlows, checkpoint: str, reason: str) -> Flow[Json]:
    body = encode({"reason": reason, "id": nonce()})
    return flows.call_with_retry("POST", url_path(checkpoint, "/v1/checkpoints") + "/restore", body, dict)

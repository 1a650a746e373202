"""A task's exchanges with the server, free of I/O like `flows.py`."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping, Sequence, Sized
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, Literal, TypedDict

from hitl._http.request_calls import POLL_SECONDS, Duration, Fields, Flows, encode, nonce, path_of, seconds_of
from hitl._http.retry import Flow, T
from hitl.decision import UNREACHABLE, Decision
from hitl.errors import Aborted, HitlError, Refused, Unreachable
from hitl.shared.constants import Code
from hitl.shared.masking import mask

TASKS = "/v1/tasks"
DEFAULT_OUTAGE = 300
_ERROR_ENDS = 50_000
_MAX_CHECKPOINT_NAME = 200
_MAX_REASON = 1000
CheckpointType = Literal["auto", "phase", "hitl", "error"]
Json = dict[str, Any]


class TaskFields(TypedDict, total=False):
    """How a task begins. The last five are short for the same keys in `limits`."""

    key: str | None
    policy: str | None
    parent: str | None
    in_scope_paths: Sequence[str] | None
    state: Json | None
    limits: Mapping[str, Any] | None
    # How long the server may stay away before the task stops.
    outage: Duration
    # False enters the block even while the task is paused or asked about, for a caller that polls.
    wait: bool
    # False is for a caller that only passes instructions on, and calls `confirm` for each when it has.
    confirm: bool
    budget: float | None
    complexity: str | None
    max_iterations: int | None
    max_duration: Duration | None
    no_escalation: bool | None


class Figures(TypedDict, total=False):
    """One iteration. Leave out what is not known."""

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
        """They count as picked up once this is read. If it never is, the next step has them again."""
        if self._on_read:
            self._on_read(self._instructions)
        return self._instructions

    @property
    def guidance(self) -> str:
        """People's words in all of the instructions, ready for a prompt."""
        return "\n".join(each.text for each in self.instructions if each.text)


class TaskFlows(ABC):
    def __init__(self, flows: Flows, title: str, fields: TaskFields) -> None:
        self._flows = Flows(
            flows.url, flows.patience, seconds_of(fields.get("outage", DEFAULT_OUTAGE), "outage")
        )
        self._title = title
        self._fields = fields
        self._confirms = fields.get("confirm", True)
        self._attempt = self._seen = self._restored = 0
        # The numbers of the instructions that have reached the caller's code, and those still to be reported.
        self._confirmed: set[int] = set()
        self._receipts: set[int] = set()
        self._stop_number = 0
        self._undone = ""
        self.id = ""
        self.policy = ""
        self.resumed = False
        # The name of the checkpoint that it resumed from.
        self.resumed_from: str | None = None
        # Sent with every report, and replaced when the task resumes or is restored.
        self.state: Json = dict(fields.get("state") or {})

    def confirm(self, number: int) -> None:
        """With `confirm=False`: at the next call, that instruction's author is told that it was picked up."""
        if number not in self._confirmed:
            self._confirmed.add(number)
            self._receipts.add(number)

    def mark_incomplete(self, undone: str) -> None:
        """When the task finishes, its card will read Incomplete, and say what was left undone."""
        self._undone = undone

    def _start(self) -> Flow[None]:
        given: Json = {
            name: value
            for name, value in self._fields.items()
            if value is not None and name not in ("outage", "wait", "confirm")
        }
        short = ("budget", "complexity", "max_iterations", "max_duration", "no_escalation")
        limits = {**given.pop("limits", {}), **{name: given.pop(name) for name in short if name in given}}
        if limits.get("max_duration"):
            limits["max_duration"] = seconds_of(limits["max_duration"], "max_duration")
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

        started = yield from self._flows.exchange("POST", TASKS, encode(body), read)
        if started["stop"]:
            raise self._stopped(_instruction(started["stop"]))
        if started["blocked"] and self._fields.get("wait", True):
            yield from self._step("/poll", {}, keep=True)

    def _finish(self, error: BaseException | None) -> Flow[None]:
        """A clean exit waits out a pause, and raises if the task was stopped during its last iteration."""
        if isinstance(error, Aborted) and error.code == UNREACHABLE:
            return
        failed = isinstance(error, Exception) and not isinstance(error, Aborted)
        status = "finished" if error is None else "failed" if failed else "halted"
        if error is None:
            text = self._undone
        elif failed:
            text = type(error).__name__  # Its message may hold data that the channel should not see.
        else:
            text = getattr(error, "reason", "It was interrupted.")
        if isinstance(error, Aborted) and self._stop_number:
            self.confirm(self._stop_number)
        ending = {"status": status, "text": shortened(text, _MAX_REASON), "incomplete": bool(self._undone)}
        while True:
            body = encode(ending | self._standing())
            try:
                task = yield from self._flows.exchange(
                    "POST", path_of(self.id, TASKS) + "/finish", body, dict
                )
            except HitlError:
                return  # The work is done either way, and the task's silence will bring it to a person.
            if error or task.get("status") not in ("paused", "halted", "aborted"):
                return
            yield from self._step("/poll", {}, keep=True)

    def _report(self, figures: Figures, wait: bool = True, keep: bool = False) -> Flow[Step]:
        body: Json = {**figures, "state": self.state}
        error = body.get("error")
        if isinstance(error, BaseException):
            error = f"{type(error).__name__}: {error}"
        # A tool's output may be of any length, and hold bytes that are not text.
        if error and len(error) > 2 * _ERROR_ENDS:
            error = mask(error)  # Half of a secret would get past the server's masks.
        if error and len(error) > 2 * _ERROR_ENDS:
            error = error[:_ERROR_ENDS] + error[-_ERROR_ENDS:]
        body["error"] = error and error.encode(errors="replace").decode()
        if isinstance(files := body.get("files_changed"), Sized):
            body["files_changed"] = 1 if isinstance(files, str) and files else len(files)
        return self._step("/reports", body, wait, keep)

    def _checkpoint(
        self, name: str, state: Json | None, type: CheckpointType, keep: bool = False
    ) -> Flow[Step]:
        if state is not None:
            self.state = state
        return self._step("/checkpoints", {"name": name, "type": type, "state": self.state}, keep=keep)

    def _heartbeat(self) -> Flow[None]:
        task = yield from self._call("POST", "/heartbeat", {"attempt": self._attempt}, dict)
        if task.get("status") in ("halted", "aborted"):
            yield from self._step("/poll", {}, keep=True)

    def _ask(self, title: str, fields: Fields, is_check: bool) -> Flow[Decision]:
        if not is_check:
            yield from self._checkpoint(shortened(title, _MAX_CHECKPOINT_NAME), None, "hitl", keep=True)
        linked: Fields = {"policy": self.policy, **fields, "task_id": self.id}
        try:
            decision = yield from self._flows.ask(title, None, linked, is_check)
        except Refused as refusal:
            if refusal.code == Code.TOO_LATE:
                yield from self._step("/poll", {}, keep=True)
            raise
        if decision.status == UNREACHABLE:
            raise Aborted(UNREACHABLE, str(decision.error))
        # A yes given to a task that has since been paused or aborted must not set it going.
        yield from self._step("/poll", {}, keep=True)
        return decision

    def _rollback_failed(self, why: str) -> Flow[None]:
        body = {"attempt": self._attempt, "rollback_error": why}
        yield from self._call("POST", "/heartbeat", body, dict)

    def _step(self, suffix: str, body: Json, wait: bool = True, keep: bool = False) -> Flow[Step]:
        """With `keep`, the caller's code will not see the result, so instructions stay on the server."""
        while True:
            said = {"id": nonce(), "control_only": keep, **self._standing()}
            step, task = yield from self._call("POST", suffix, body | said, _read_reply)
            self._receipts.difference_update(said["received"])
            if task["status"] in ("aborted", "halted"):
                stop = step.instructions[0]
                self._stop_number = stop.number
                if self._confirms:
                    self.confirm(stop.number)
                    yield from self._send_receipts()
                raise self._stopped(stop)
            self._attempt = task["attempt"]
            if not (step.blocked and wait):
                break
            # While it is blocked, the only instruction is a pause, and waiting is all that this asks for.
            for pause in step.instructions:
                self.confirm(pause.number)
            yield from self._send_receipts()
            while (yield from self._call("GET", f"?wait={POLL_SECONDS}", None, _is_blocked)):
                yield 0.05
            suffix, body = "/poll", {}
        for each in step.instructions:
            if each.state is not None and each.number > self._restored:
                self.state, self._restored = dict(each.state), each.number
        return replace(step, _on_read=self._on_read)

    def _standing(self) -> Json:
        return {"attempt": self._attempt, "seen": self._seen, "received": sorted(self._receipts)}

    def _on_read(self, instructions: list[Instruction]) -> None:
        # A pause overtakes the instructions that wait, so its number says nothing about them.
        self._seen = max([self._seen, *(each.number for each in instructions if each.action != "pause")])
        new = [each.number for each in instructions if each.number not in self._confirmed]
        if self._confirms and new:
            for number in new:
                self.confirm(number)
            self._send_receipts_soon()

    @abstractmethod
    def _send_receipts_soon(self) -> None:
        """The next call would carry them, but it may be a long iteration away."""

    def _send_receipts(self) -> Flow[None]:
        """It tries once. If that fails, the next call carries them."""
        if receipts := sorted(self._receipts):
            body = encode({"attempt": self._attempt, "received": receipts})
            with suppress(HitlError):
                hurried = Flows(self._flows.url, patience=0)
                yield from hurried.exchange("POST", path_of(self.id, TASKS) + "/heartbeat", body, dict)
                self._receipts.difference_update(receipts)

    def _call(self, method: str, suffix: str, body: Json | None, read: Callable[[Any], T]) -> Flow[T]:
        flows, poll = self._flows, POLL_SECONDS if method == "GET" else 0
        try:
            sent = None if body is None else encode(body)
            return (
                yield from flows.exchange(
                    method, path_of(self.id, TASKS) + suffix, sent, read, poll, flows.outage
                )
            )
        except Unreachable as error:
            raise Aborted(UNREACHABLE, error.message) from None
        except Refused as refusal:
            if refusal.code == Code.STALE:
                raise Aborted("replaced", refusal.message) from None
            raise

    def _stopped(self, instruction: Instruction) -> Aborted:
        if instruction.state is not None:
            self.state = dict(instruction.state)
        status = "aborted" if instruction.action == "abort" else "halted"
        return Aborted(status, instruction.text, instruction.by, instruction.state)


def shortened(text: str, length: int) -> str:
    """Masks it first, as half of a secret would get past the server's masks."""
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


def running(flows: Flows) -> Flow[list[Json]]:
    return flows.exchange("GET", TASKS, None, lambda page: list(page["items"]))


def status(flows: Flows, id: str) -> Flow[Json]:
    return flows.exchange("GET", path_of(id, TASKS), None, dict)


def listed(flows: Flows, id: str, what: Literal["checkpoints", "events"]) -> Flow[list[Json]]:
    return flows.exchange("GET", f"{path_of(id, TASKS)}/{what}", None, lambda page: list(page["items"]))


def steer(
    flows: Flows, id: str, action: str, text: str, rollback: bool, file: str | None, call: str | None
) -> Flow[Json]:
    body = {"action": action, "text": text, "rollback": rollback, "file": file, "id": call or nonce()}
    return flows.exchange("POST", path_of(id, TASKS) + "/instructions", encode(body), dict)


def restore(flows: Flows, checkpoint: str, reason: str) -> Flow[Json]:
    body = encode({"reason": reason, "id": nonce()})
    return flows.exchange("POST", path_of(checkpoint, "/v1/checkpoints") + "/restore", body, dict)

"""What tasks, and the people who steer them, may send."""

from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field, StrictBool
from pydantic_core import to_json

from bot.api.parsing import MAX_TITLE, Comment, Identifier, JsonObject
from engine.config.task_limits import Thresholds
from engine.permissions import Actor
from engine.risk.triggers import Names
from engine.tasks.commands import Call, Heartbeat, Report
from engine.tasks.lifecycle import Start
from engine.tasks.model import CheckpointType, Figures
from engine.validation import StrictModel, not_blank
from hitl.shared.constants import STEERING
from hitl.shared.masking import mask
from hitl.shared.phrases import unknown

MAX_STATE_BYTES = 1024 * 1024
# Only the start and end of an error are kept. They identify it, and a task's row stores twenty errors.
_ERROR_ENDS = 500
_MAX_RECEIPTS = 1000


def _check_state_size(state: dict[str, Any]) -> dict[str, Any]:
    if (size := len(to_json(state))) > MAX_STATE_BYTES:
        raise ValueError(f"is {size:,} bytes; the limit is 1 MiB")
    return state


def _cut_middle(text: str, length: int) -> str:
    return text if len(text) <= 2 * length else f"{text[:length]} … {text[-length:]}"


def _action(given: str) -> str:
    action = given.strip().lower().replace("_", "-")
    if action not in STEERING:
        raise ValueError(unknown("action", given, STEERING))
    return action


State = Annotated[JsonObject, AfterValidator(_check_state_size)]
# People read these, and the task never gets them back, so they are stored masked.
Name = Annotated[str, Field(max_length=MAX_TITLE), AfterValidator(not_blank), AfterValidator(mask)]
# Masked before it is cut, as half a secret would get past the masks.
Error = Annotated[str, AfterValidator(lambda text: _cut_middle(mask(text.strip()), _ERROR_ENDS))]
# A report is never refused for the length of its words.
Remark = Annotated[str, AfterValidator(lambda text: _cut_middle(mask(text.strip()), 200))]
Count = Annotated[int, Field(ge=0, le=10**12, strict=True)]


class CallBody(StrictModel):
    id: Annotated[Identifier, Field(max_length=100)] | None = None
    attempt: Count | None = None
    seen: Count | None = None
    received: Annotated[list[Count], Field(max_length=_MAX_RECEIPTS)] | None = None

    def call(self, actor: Actor) -> Call:
        received = None if self.received is None else tuple(self.received)
        return Call(actor, self.id, self.attempt, self.seen, received)


class HeartbeatBody(CallBody):
    phase: Remark | None = None
    rollback_error: Error | None = None

    def heartbeat(self, actor: Actor) -> Heartbeat:
        return Heartbeat(self.call(actor), self.phase, self.rollback_error)


class TakingBody(CallBody):
    control_only: StrictBool = False


class PollBody(HeartbeatBody, TakingBody):
    pass


class StartBody(StrictModel):
    title: Name
    key: Identifier | None = None
    policy: Identifier = "default"
    limits: Thresholds = Thresholds()
    parent: Identifier | None = None
    in_scope_paths: Annotated[Names, Field(min_length=1, max_length=1000)] | None = None
    state: State = Field(default_factory=dict)
    id: Annotated[Identifier, Field(max_length=100)] | None = None

    def start(self, actor: Actor) -> Start:
        scope = tuple(self.in_scope_paths) if self.in_scope_paths else None
        return Start(
            Call(actor, self.id),
            self.title,
            self.policy,
            self.limits,
            self.state,
            self.key,
            self.parent,
            scope,
        )


class ReportBody(TakingBody):
    error: Error | None = None
    cost: Annotated[float, Field(ge=0, lt=1e12, strict=True)] = 0
    files_changed: (
        Annotated[
            Count,
            BeforeValidator(
                lambda v: len(v) if isinstance(v, list) else v, json_schema_input_type=Count | list[Any]
            ),
        ]
        | None
    ) = None
    tests_added: Count | None = None
    tests_passing: Count | None = None
    error_count: Count | None = None
    coverage: Annotated[float, Field(ge=0, le=100, strict=True)] | None = None
    phase: Remark | None = None
    note: Remark | None = None
    finished: Remark | None = None
    state: State | None = None

    def report(self, actor: Actor) -> Report:
        return Report(
            self.call(actor),
            self.error,
            round(self.cost, 9),
            self.files_changed,
            self.tests_added,
            Figures(self.tests_passing, self.error_count, self.coverage),
            self.phase,
            self.note,
            self.finished,
            self.state,
        )


class CheckpointBody(TakingBody):
    name: Name
    type: CheckpointType = "phase"
    state: State = Field(default_factory=dict)


class FinishBody(CallBody):
    status: Literal["finished", "failed", "halted"] = "finished"
    text: Comment = ""
    incomplete: StrictBool = False


class SteerBody(StrictModel):
    action: Annotated[str, AfterValidator(_action), Field(json_schema_extra={"enum": [*STEERING]})]
    text: Comment = ""
    rollback: StrictBool = False
    file: Annotated[Identifier, Field(max_length=255)] | None = None
    id: Annotated[Identifier, Field(max_length=100)] | None = None


class RestoreBody(StrictModel):
    reason: Comment = ""
    id: Annotated[Identifier, Field(max_length=100)] | None = None

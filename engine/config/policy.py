"""A team's rules for a request, as written in hitl.yaml."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, field_validator, model_validator

from engine.config.hours import WorkingHours, check_timeout_is_reached
from engine.config.names import valid_name
from engine.config.notify import Destinations
from engine.config.rules import Rules
from engine.config.task_limits import TaskRules
from engine.hours.calendar import Hours
from engine.validation import Duration, MistakeAt, StrictModel, listed
from hitl.shared.durations import format_duration, parse_duration

EVERYONE_IN_CHANNEL = "channel"
USER_ID = re.compile(r"[UW][A-Z0-9]{2,30}")
GROUP_ID = re.compile(r"S[A-Z0-9]{2,30}")
CHANNEL_ID = re.compile(r"[CG][A-Z0-9]{2,30}")
EMAIL = re.compile(r"[\w.+'%=&-]+@[\w-]+(?:\.[\w-]+)+")
_HANDLE = re.compile(r"[\w.-]{1,80}")
# Opening DMs is rate-limited, and a whole channel's worth would hold up every other request.
MAX_DMS = 50
MAX_PLACES, MAX_STAGES = 25, 10

TimeoutAction = Literal["pause", "reject", "approve"]
Risk = Literal["low", "medium", "high"]
Phase = Literal["specification", "architecture", "implementation", "validation"]
Amount = Annotated[float, Field(ge=0, allow_inf_nan=False)]


def one_person(text: str) -> str:
    text = text.strip()
    if USER_ID.fullmatch(text):
        return text
    if len(text) <= 254 and EMAIL.fullmatch(text):
        return text.lower()
    raise ValueError(f"{text!r:.80} is not a Slack member id (U01ABC...) or an email")


def _people(text: str) -> str:
    text = text.strip()
    if GROUP_ID.fullmatch(text):
        return text
    if text.lower() == EVERYONE_IN_CHANNEL or (text.startswith("@") and _HANDLE.fullmatch(text[1:])):
        return text.lower()
    try:
        return one_person(text)
    except ValueError as error:
        raise ValueError(f'{error}, a "@group" or the word channel; write several as [a, b]') from None


def _channel(text: str) -> str:
    text = text.strip()
    if not text:
        raise ValueError('is empty; put a #name in quotes ("#approvals"), as YAML reads # as a comment')
    if CHANNEL_ID.fullmatch(text):
        return text
    if not _HANDLE.fullmatch(name := text.removeprefix("#")):
        raise ValueError(f'{text!r:.80} is not a channel name ("#approvals") or id (C01ABC...)')
    return f"#{name.lower()}"


def too_many_for_dms(approvers: int) -> str | None:
    """What is wrong with a policy that has no channel and this many approvers, if anything."""
    if approvers <= MAX_DMS:
        return None
    return f"has no channel and {approvers} approvers, but at most {MAX_DMS} can be sent a DM; add a channel"


def _non_empty_people(value: Any) -> Any:
    if not value:
        raise ValueError("names nobody; list people, or write the word channel for everyone in it")
    return listed(value)


def _duration_or_off(value: Any) -> float | None:
    if isinstance(value, str) and value.strip().lower() == "off":
        return None
    try:
        return parse_duration(value)
    except ValueError as error:
        raise ValueError(f"{error}; for no reminders, write off") from None


Channel = Annotated[str, AfterValidator(_channel)]
People = Annotated[tuple[Annotated[str, AfterValidator(_people)], ...], BeforeValidator(_non_empty_people)]


class Escalation(StrictModel):
    after: Duration
    to: People


class Timeout(StrictModel):
    after: Duration = 3600
    action: TimeoutAction = "pause"


class AutoApprove(StrictModel):
    risk: Risk | None = None
    minor_fix: bool | None = None
    max_cost: Amount | None = None

    @model_validator(mode="after")
    def _has_a_condition(self) -> Self:
        if (self.risk, self.minor_fix, self.max_cost) == (None, None, None):
            raise ValueError(
                "has no condition, and would approve everything; give risk, minor_fix or max_cost"
            )
        return self


class Grants(StrictModel):
    # The longest time for which a person may allow similar actions.
    max: Duration


class Need(StrictModel):
    people: People = Field(alias="from")
    count: int = Field(1, ge=1, le=MAX_PLACES)


class StageRules(StrictModel):
    name: Annotated[str, AfterValidator(valid_name)]
    needs: tuple[Need, ...] = Field(min_length=1)

    @property
    def people(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(name for need in self.needs for name in need.people))

    @model_validator(mode="after")
    def _places_are_few_and_distinct(self) -> Self:
        if (places := sum(need.count for need in self.needs)) > MAX_PLACES:
            raise MistakeAt(f"has {places} places, but a stage may have at most {MAX_PLACES}", "needs")
        if len({frozenset(need.people) for need in self.needs}) < len(self.needs):
            raise MistakeAt("names the same people twice; name them once, with a count", "needs")
        return self


class Policy(StrictModel):
    # Without one, cards go to each approver by DM.
    channel: Channel | None = None
    # A policy has either these two or `stages`. `people` gives the names in both cases.
    approvers: People = ()
    quorum: int = Field(1, ge=1, le=MAX_PLACES)
    stages: tuple[StageRules, ...] = Field((), min_length=1, max_length=MAX_STAGES)
    # Who may stand in for an approver who is away.
    delegates: People = ()
    require_reason: bool = False
    self_approval: bool = False
    replies: Literal["modify", "comment"] = "modify"
    thread_per_run: bool = False
    hours: WorkingHours = ()
    remind: Annotated[float | None, BeforeValidator(_duration_or_off)] = 900
    escalate: tuple[Escalation, ...] = ()
    timeout: Timeout = Timeout()
    valid_for: Duration = 3600
    review: Annotated[tuple[Phase, ...], BeforeValidator(listed)] = ("specification", "architecture")
    cost_threshold: Amount = 10
    auto_approve: AutoApprove | None = None
    remember_rejections: Duration = 3600
    rules: Rules = ()
    grants: Grants | None = None
    tasks: TaskRules = TaskRules()
    notify: Destinations = ()

    @property
    def people(self) -> tuple[str, ...]:
        """Every person and group that is named as an approver, in any stage."""
        return self.approvers or tuple(dict.fromkeys(name for stage in self.stages for name in stage.people))

    @property
    def working_hours(self) -> Hours:
        return tuple(each.office for each in self.hours)

    @field_validator("channel", mode="before")
    @classmethod
    def _channel_is_not_empty(cls, written: Any) -> Any:
        """YAML reads `channel: #approvals` as empty, which must not pass for a policy without a channel."""
        return _channel("") if written is None else written

    @model_validator(mode="after")
    def _has_approvers_or_stages(self) -> Self:
        if not (self.approvers or self.stages):
            raise ValueError("approvers is required, unless the policy has stages")
        for key in ("approvers", "quorum"):
            if self.stages and key in self.model_fields_set:
                raise MistakeAt(
                    f"has both stages and {key}; stages take the place of approvers and quorum", key
                )
        names = [stage.name for stage in self.stages]
        for position, name in enumerate(names):
            if name in names[:position]:
                raise MistakeAt(f"has two stages named {name}; give each its own name", "stages", position)
        return self

    @model_validator(mode="after")
    def _dms_can_be_sent(self) -> Self:
        if self.channel:
            return self
        named = (self.people, self.delegates, *(step.to for step in self.escalate))
        if any(EVERYONE_IN_CHANNEL in people for people in named):
            raise ValueError(
                "the word channel stands for everyone in the policy's channel, and it has none; "
                'add `channel: "#name"`, or name the people'
            )
        if problem := too_many_for_dms(len(set(self.people))):
            raise ValueError(problem)
        return self

    @model_validator(mode="after")
    def _every_step_can_happen(self) -> Self:
        afters = [step.after for step in self.escalate]
        if afters != sorted(afters):
            raise ValueError("escalate steps must be in order; each `after` counts from the request")
        limit = self.timeout.after
        if self.hours:
            check_timeout_is_reached(self.hours, limit)
        if afters and (afters[-1] > limit or (afters[-1] == limit and self.timeout.action != "pause")):
            raise ValueError(
                f"the escalation after {format_duration(afters[-1])} would never be answered, "
                f"as the timeout comes after {format_duration(limit)}; raise timeout.after"
            )
        return self

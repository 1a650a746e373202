"""A task's thresholds: a default, then the policy's `tasks` section, then the task's own `limits`."""

from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import Field

from engine.validation import Duration, StrictModel

Condition = Literal["stuck", "iterations", "no_progress", "duration", "cost", "silence"]
Response = Literal["pause", "continue", "cancel", "different_approach"]
Share = Annotated[float, Field(gt=0, le=1)]


class Thresholds(StrictModel):
    """A field that is None inherits its value from the policy or the default."""

    max_iterations: Annotated[int, Field(ge=1, le=10**9)] | None = None
    stuck_threshold: Annotated[int, Field(ge=2, le=20)] | None = None
    similarity: Share | None = None
    no_progress: Annotated[int, Field(ge=2, le=10**9)] | None = None
    complexity: Literal["simple", "medium", "complex"] | None = None
    max_duration: Duration | None = None
    budget: Annotated[float, Field(gt=0, lt=1e15)] | None = None
    warn_at: Share | None = None
    halt_at: Share | None = None
    silence: Duration | None = None
    checkpoint_every: Duration | None = None
    no_escalation: bool | None = None


class Durations(StrictModel):
    simple: Duration = 900
    medium: Duration = 1800
    complex: Duration = 3600


class Responses(StrictModel):
    """Silence is missing on purpose: an anomaly always goes to a person."""

    stuck: Response = "pause"
    iterations: Response = "pause"
    no_progress: Response = "pause"
    duration: Response = "pause"
    cost: Response = "pause"


class TaskRules(Thresholds):
    durations: Durations = Durations()
    actions: Responses = Responses()
    loosen: bool = True


@dataclass(frozen=True)
class Limits:
    """None switches a detector off."""

    max_iterations: int | None = 10
    stuck_threshold: int | None = 3
    similarity: float = 0.9
    no_progress: int | None = 5
    max_duration: float | None = None
    budget: float | None = None
    warn_at: float = 0.8
    halt_at: float = 0.95
    silence: float | None = 600
    checkpoint_every: float = 300
    no_escalation: bool = False


_NEVER_ASKED = {"stuck_threshold": None, "no_progress": None, "silence": None}


def resolve(rules: TaskRules, own: Thresholds) -> Limits:
    """Raises ValueError if the task loosens a limit and its policy forbids that."""
    by_policy, by_task = (
        {name: value for name in Limits.__dataclass_fields__ if (value := getattr(level, name)) is not None}
        for level in (rules, own)
    )
    expected = getattr(rules.durations, own.complexity or rules.complexity or "medium")
    usual = vars(Limits(max_duration=expected)) | by_policy
    by_default = getattr(rules.durations, rules.complexity or own.complexity or "medium")
    if not rules.loosen and expected > by_default:
        raise ValueError(f"limits.complexity: the policy forbids loosening it past {rules.complexity}")
    for name, value in by_task.items():
        # Every threshold is looser when it is higher.
        if not rules.loosen and usual[name] is not None and value > usual[name]:
            raise ValueError(f"limits.{name}: the policy forbids loosening it past {usual[name]}")
    chosen = usual | by_task
    if chosen["no_escalation"]:
        # Nobody is asked. Only a limit that somebody wrote down holds, and reaching it ends the task.
        written = by_policy | by_task
        chosen |= _NEVER_ASKED | {name: written.get(name) for name in ("max_iterations", "max_duration")}
    return Limits(**chosen)

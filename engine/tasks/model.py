"""A running piece of work, and where it stands."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator

from engine.config.task_limits import Condition, Limits
from engine.requests.model import Card

PREFIX = "task_"
Advice = Literal["retry", "different_approach", "partial_completion"]
CheckpointType = Literal["auto", "phase", "hitl", "error"]
# A failed or halted task goes on when it is started again with its key.
Ending = Literal["finished", "failed", "halted", "aborted"]


@dataclass(frozen=True)
class Instruction:
    action: str
    text: str
    # A member id, `file:NAME`, `caller:NAME`, or hitl.
    by: str
    # The id of the checkpoint that the task must restore.
    checkpoint: str | None = None
    # A sequence number, assigned when the task takes the instruction. It is 0 until then.
    number: int = 0
    # The call that took it.
    call: str | None = None
    # It has been handed over, and the task has yet to confirm that its code received it.
    unconfirmed: bool = False
    # The Slack message or the API call that it came from.
    ref: str | None = None
    # The request that it answers, or under whose card it was written.
    request: str | None = None
    # The task asked that request itself, so it also has these words in the decision.
    in_decision: bool = False

    @property
    def is_pending(self) -> bool:
        """As far as we know, the task's code has not had it."""
        return not self.number or self.unconfirmed

    @property
    def from_a_file(self) -> bool:
        return self.by.startswith("file:")

    @property
    def from_the_agent(self) -> bool:
        return self.by.startswith(("file:", "caller:"))


@dataclass(frozen=True)
class Figures:
    """None is unknown, which is not zero."""

    tests_passing: int | None = None
    error_count: int | None = None
    coverage: float | None = None


def _as_several(stored: Any) -> Any:
    """Version 0.2.0 stored one pair, or null."""
    if not stored:
        return ()
    return [stored] if isinstance(stored[0], str) else stored


@dataclass
class Task:
    """Every field holds an immutable value, so a shallow copy is a safe one to change."""

    id: str
    caller: str
    policy: str
    title: str
    created_at: float
    # `limits` includes changes made by people's answers, and `first_limits` holds the original values.
    limits: Limits
    first_limits: Limits
    key: str | None = None
    parent: str | None = None
    depth: int = 0
    in_scope_paths: tuple[str, ...] | None = None

    ending: Ending | None = None
    ended_at: float | None = None
    # Why it was halted or aborted.
    stop: Instruction | None = None
    # What it said when it finished or failed, or why it could not roll back.
    summary: str = ""
    # It finished with some of its work undone.
    incomplete: bool = False
    # Who asked for the latest rollback, and is to be told if it fails.
    rollback_by: str | None = None
    # A person has let the key of this aborted task begin a new run.
    released: bool = False
    pause: Instruction | None = None
    resumed_by: str | None = None
    # Worked out afresh from its ancestors before every command.
    inherited_pause: Instruction | None = None
    open_requests: tuple[str, ...] = ()
    # The open requests that detectors raised, each with its condition.
    raised: Annotated[tuple[tuple[str, Condition], ...], BeforeValidator(_as_several)] = ()
    # The sub-tasks that wait for a person.
    waiting_subtasks: tuple[str, ...] = ()

    attempt: int = 1
    # The attempt with which the newest process began; an older process has been replaced.
    started_as: int = 1
    recent_calls: tuple[str, ...] = ()
    instructions: tuple[Instruction, ...] = ()
    taken: int = 0
    # The refs of the latest messages that were handed over, by which an edit is known to be a correction.
    sent_refs: tuple[str, ...] = ()

    iteration: int = 0
    # The iteration from which advice escalates from `retry` to `partial_completion`.
    ladder_from: int = 0
    advice: Advice = "retry"
    cost: float = 0
    halt_cost: float | None = None
    warned: bool = False
    # The leads that have been told of it, and may steer it.
    escalated_to: tuple[str, ...] = ()
    lead_told_at_budget: float | None = None
    errors: tuple[tuple[int, str], ...] = ()
    # `alike` counts the latest errors that are similar, and `likeness` is the lowest similarity among them.
    alike: int = 0
    likeness: float = 1
    best: Figures = Figures()
    flat: int = 0
    measured: bool = False
    phases: tuple[str, ...] = ()
    done: tuple[str, ...] = ()
    timeline: tuple[str, ...] = ()
    waved_through: tuple[Condition, ...] = ()

    # Seconds of work, without waits for people, as of `working_since`.
    worked: float = 0
    working_since: float | None = None
    heard_at: float = 0

    checkpoints: int = 0
    checkpointed_at: float = 0
    checkpoint_due: bool = False
    last_checkpoint: str | None = None
    # The latest checkpoint that was not saved merely in order to ask a person.
    last_sound_checkpoint: str | None = None
    # The error checkpoint to return to if the next report has an error.
    recovering_from: str | None = None

    channel: str | None = None
    card: Card | None = None
    # Under a policy with no channel: the approvers who are sent a card, and those cards.
    dm_to: tuple[str, ...] = ()
    dm_cards: tuple[Card, ...] = ()
    # Cards that were deleted. People can still reply in their threads.
    lost_cards: tuple[Card, ...] = ()
    version: int = 0
    drawn_at: float = 0
    # Progress alone redraws the card no sooner than this.
    redraw_at: float | None = None
    nudged_at: float = 0

    # Nobody is assigned to a task or votes on it; `engine.permissions` asks all the same.
    kind = "task"
    requested_by = None
    assignees = voters = ()

    @property
    def cards(self) -> tuple[Card, ...]:
        return (self.card, *self.dm_cards) if self.card else self.dm_cards

    def card_sent_to(self, to: str) -> Card | None:
        return next((card for card in self.cards if card.to == to), None)

    @property
    def held_by(self) -> Instruction | None:
        """A pause outlasts a halt or a failure, and holds again once the task is restarted."""
        return None if self.ending else self.pause or self.inherited_pause

    def raised_for(self, condition: Condition) -> str | None:
        return next((id for id, each in self.raised if each == condition), None)

    @property
    def waits_for_people(self) -> bool:
        return self.ending is None and bool(self.pause or self.open_requests or self.waiting_subtasks)

    @property
    def is_timed(self) -> bool:
        """Whether its duration and its silence count at present."""
        return self.status == "running" and not self.waiting_subtasks

    @property
    def status(self) -> str:
        return self.ending or ("paused" if self.held_by else "waiting" if self.open_requests else "running")

    @property
    def is_blocked(self) -> bool:
        """Its own questions do not block it: it may have other work meanwhile."""
        return self.ending is None and bool(self.held_by or self.raised)

    @property
    def is_over(self) -> bool:
        return self.ending in ("finished", "aborted")

    @property
    def awaits_restore(self) -> bool:
        return any(each.action == "restore" and not each.number for each in self.instructions)

    def checkpoint_id(self, number: int) -> str:
        return f"cp_{self.id.removeprefix(PREFIX)}_{number}"

    def elapsed(self, now: float) -> float:
        return self.worked + (0 if self.working_since is None else max(0.0, now - self.working_since))

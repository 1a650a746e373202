"""Everything that is shown of one task."""

from dataclasses import dataclass
from typing import NamedTuple

from blocks.kit.size_limits import clip
from blocks.viewmodel.buttons import Style
from blocks.viewmodel.text import Bold, Code, Icon, Person, Span, Text
from engine.config.policy import USER_ID
from engine.permissions import SYSTEM
from engine.tasks.model import Task
from hitl.shared.durations import format_duration
from hitl.shared.phrases import format_amount
from hitl.shared.safe_text import one_line, safe, safe_label

_ICONS = {
    "running": "▶️",
    "waiting": "✋",
    "paused": "⏸️",
    "finished": "✅",
    "failed": "💥",
    "halted": "⏹️",
    "aborted": "🛑",
}


class TaskButton(NamedTuple):
    # The instruction that it sends.
    action: str
    label: str
    style: Style | None = None
    # False if it makes no sense in the task's present state.
    applies: bool = True
    # What it does is already so, as with Pause on a paused task.
    already: bool = False
    opens_form: bool = False


@dataclass(frozen=True)
class TaskViewModel:
    task: Task
    now: float
    # Whether the viewer has the right to steer it. A card in Slack is the same for everybody.
    has_rights: bool = True

    @property
    def title(self) -> str:
        return title_of(self.task)

    @property
    def status(self) -> str:
        return "incomplete" if self.task.incomplete else self.task.status

    @property
    def status_line(self) -> Text:
        task = self.task
        if task.incomplete:
            return (Icon("⚠️"), Bold("Incomplete"))
        words = "Waiting for a person" if task.status == "waiting" else task.status.title()
        return (Icon(_ICONS[task.status]), *(self.stopped_by or (Bold(words),)))

    @property
    def stopped_by(self) -> Text:
        """Who paused, halted or aborted it, if anybody did."""
        instruction = self.task.stop or self.task.held_by
        return (Bold(self.task.status.title()), " by ", author(instruction.by)) if instruction else ()

    @property
    def stop_reason(self) -> str:
        instruction = self.task.stop or self.task.held_by
        return safe(instruction.text) if instruction else ""

    @property
    def owner(self) -> Text:
        return ("a task of ", Code(self.task.caller))

    @property
    def last_error(self) -> str:
        return safe(self.task.errors[-1][1]) if self.task.errors else ""

    @property
    def is_failing(self) -> bool:
        return bool(self.task.alike and not self.task.ending)

    @property
    def figures(self) -> list[tuple[str, str]]:
        """Labels with their values. The cost is apart, because each surface draws its own bar for it."""
        summary, limit = self.task.summary, self.task.limits.max_duration
        outcome = [("Outcome", clip(one_line(safe(summary)), 600))] if summary else []
        worked = f"{self.worked} of {format_duration(limit)}" if limit else self.worked
        return [*outcome, *self._progress_figures, ("Worked", worked)]

    @property
    def progress(self) -> str:
        """The phase and the iteration on one line, for a list. It holds the caller's words."""
        return " · ".join(f"{label}: {text}" for label, text in self._progress_figures)

    @property
    def _progress_figures(self) -> list[tuple[str, str]]:
        task, limit, figures = self.task, self.task.limits.max_iterations, []
        if task.phases and task.ending != "finished":
            figures.append(("Phase", clip(one_line(safe(task.phases[-1])), 200)))
        # A workflow or a bridge reports no iterations.
        if task.iteration:
            figures.append(("Iteration", f"{task.iteration:,}" + (f" of {limit:,}" if limit else "")))
        return figures

    @property
    def worked(self) -> str:
        return format_duration(self.task.elapsed(self.now))

    @property
    def cost(self) -> str:
        cost, budget = format_amount(self.task.cost), self.task.limits.budget
        return f"{cost} of {format_amount(budget)}" if budget else cost

    @property
    def may_steer(self) -> bool:
        return self.has_rights and not self.task.is_over

    @property
    def why_not_steer(self) -> str | None:
        barred = not (self.has_rights or self.task.is_over)
        return "You may see this task, but not steer it." if barred else None

    @property
    def buttons(self) -> list[TaskButton]:
        """Always in this order, so that the second half of a double click cannot land on another."""
        if not self.may_steer:
            return []
        paused = bool(self.task.pause)
        return [
            TaskButton("pause", "Pause", applies=not self.task.ending, already=paused),
            TaskButton("abort", "Abort", "danger", opens_form=True),
            TaskButton("resume", "Resume", "primary", applies=paused),
        ]


def title_of(task: Task) -> str:
    return safe_label(task.title)


def author(by: str) -> Span:
    """Names whoever sent an instruction."""
    if USER_ID.fullmatch(by):
        return Person(by)
    if by.startswith("file:"):
        return "a file"
    return "hitl" if by == SYSTEM.id else "the task"

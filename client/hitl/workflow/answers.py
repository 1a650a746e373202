"""Applies a person's answer to one task. An answer that is not handled here stops the run."""

from hitl._http.task_calls import Step
from hitl.decision import Decision
from hitl.shared.constants import Code, Status
from hitl.workflow.definition import TaskSpec
from hitl.workflow.journal import Progress

_HISTORY_KEPT = 200


def add_to_history(progress: Progress, line: str) -> None:
    progress.history = [*progress.history[1 - _HISTORY_KEPT :], f"{progress.iteration}: {line}"]


def finish_work(progress: Progress, spec: TaskSpec) -> None:
    progress.phase = "review" if spec.requires_human else "done"
    progress.loops = 0


def after_review(progress: Progress, decision: Decision, limit: int) -> bool:
    """Applies the answer to a review. Returns whether the run can continue."""
    if decision.decider:
        # The task asks for a person. A rule's yes is no review, and its no is no feedback to work on.
        return False
    progress.last_review = decision.id
    progress.review_was_routed = decision.rule is not None
    if decision.status == Status.APPROVED and decision.claimed:
        progress.phase = "done"
    elif decision.status in (Status.REJECTED, Status.CHANGES_REQUESTED):
        progress.add_feedback(*_feedback_texts(decision))
        add_to_history(progress, str(decision))
        progress.reviews += 1
        progress.phase = "ready" if progress.reviews < limit else "deadlock"
        progress.deadlock_of = "review"
    else:
        return decision.status == Code.LAPSED
    return True


def after_deadlock(progress: Progress, decision: Decision, spec: TaskSpec) -> bool:
    """Applies the answer to a deadlock card. Returns whether the run can continue."""
    if decision.choice == "accept_as_is":
        # Any one person can answer a deadlock, even the requester. So it replaces the review only if the
        # review would have allowed the same.
        request = decision.request
        counts_as_review = request["quorum"] == 1 and not request["requested_by"]
        if progress.deadlock_of == "review" and counts_as_review and not progress.review_was_routed:
            progress.phase = "done"
        else:
            finish_work(progress, spec)
    elif decision.choice in ("more_iterations", "guidance"):
        progress.add_feedback(*_feedback_texts(decision))
        progress.phase, progress.loops = "ready", 0
        if progress.deadlock_of == "review":
            progress.reviews = 0
    else:
        return False
    return True


def after_anomaly(progress: Progress, decision: Decision, position: int | None) -> bool:
    """Applies the answer to a failure report. Returns whether the run can continue."""
    if decision.status != Status.ANSWERED:
        return False
    alone = [{"choice": decision.choice, "comment": decision.comment}]
    actions = alone if position is None else decision.answer
    own = actions[position or 0]
    if own["choice"] == "skip":
        progress.phase = "skipped"
    elif own["choice"] in ("retry", "replan"):
        progress.add_feedback(*(entry["text"] for entry in decision.feedback), own["comment"])
        progress.phase = "ready"
    # A Halt for any task of a report holds back the others too.
    return all(each["choice"] in ("skip", "retry", "replan") for each in actions)


def after_watch(progress: Progress, step: Step, spec: TaskSpec) -> None:
    """Applies the instructions that were sent to the sub-task which monitors a loop."""
    for instruction in step.instructions:
        progress.add_feedback(instruction.text)
        if instruction.action == "different_approach":
            progress.add_feedback("Try a different approach.")
        elif instruction.action == "accept_partial":
            finish_work(progress, spec)
        elif instruction.action in ("skip", "skip-phase"):
            progress.phase = "skipped"
            return


def _feedback_texts(decision: Decision) -> list[str | None]:
    return [*(entry["text"] for entry in decision.feedback), decision.comment]

"""What the end of a task's request does to the task. Anything that is not in the table stops it."""

from dataclasses import replace
from typing import Literal

from engine.events import EventType
from engine.permissions import SYSTEM
from engine.requests.model import Request
from engine.risk import path_scope
from engine.tasks import detectors, instructions
from engine.tasks.commands import CannotAsk, RequestEnded, RequestOpened
from engine.tasks.model import Instruction
from engine.tasks.transition import TaskStep
from hitl.shared.constants import Status
from hitl.shared.masking import mask

Effect = Literal[
    "go_on",
    "tell",
    "retry",
    "different_approach",
    "partial_completion",
    "raise_limit",
    "extend",
    "more_iterations",
    "restore",
    "halt",
    "abort",
    "roll_back",
]
_APPROVALS: dict[str, Effect] = {"approve": "go_on", "modify": "go_on", "reject": "go_on"}
# "*" is any option. `tell` sends the option's id as an instruction, with the person's words.
EFFECTS: dict[str, dict[str, Effect]] = {
    "approval": _APPROVALS,
    "spec_review": _APPROVALS,
    "checkpoint": {"approve": "go_on", "modify": "go_on", "rollback": "roll_back"},
    "choice": {"*": "go_on"},
    "question": {"answer": "go_on"},
    "validation_failure": {
        "retry": "retry",
        "modify": "tell",
        "skip": "tell",
        "rollback": "restore",
        "cancel": "abort",
    },
    "anomaly": {
        **{"retry": "retry", "replan": "tell", "skip": "tell", "halt": "halt"},
        **{"same_action_for_all": "go_on", "handle_individually": "go_on"},
    },
    "cost": {"raise_limit": "raise_limit", "continue": "go_on", "stop": "abort"},
    "stuck": {
        "different_approach": "different_approach",
        "guidance": "tell",
        "accept_partial": "partial_completion",
        "cancel": "abort",
    },
    "duration": {"extend": "extend", "cancel": "abort"},
    "escalation": {"guidance": "tell", "skip": "tell", "cancel_and_replan": "abort"},
    "deadlock": {
        "accept_as_is": "partial_completion",
        "more_iterations": "more_iterations",
        "guidance": "tell",
        "abort": "abort",
    },
}


def is_routine(request: Request) -> bool:
    """Whether a rule or a grant has decided it with no effect on its task, which then need not show it."""
    choice = request.outcome.choice if request.outcome else None
    goes_on = EFFECTS.get(request.kind, {}).get(choice or "") == "go_on"
    return request.decided_by_rule and goes_on and "scope_expansion" not in request.triggers


def request_opened(step: TaskStep, command: RequestOpened) -> None:
    task = step.task
    task.heard_at = step.context.now
    if command.is_routine:
        return
    task.open_requests += (command.id,)
    if command.raised_for:
        task.raised += ((command.id, command.raised_for),)
    step.record(EventType.ASKED, request=command.id, condition=command.raised_for)
    step.note("✋ It asks:", request=command.id)
    step.redraw()


def cannot_ask(step: TaskStep, command: CannotAsk) -> None:
    instructions.stop(
        step, Instruction("halt", f"It needs a person, and none could be asked: {command.why}", SYSTEM.id)
    )


def request_ended(step: TaskStep, command: RequestEnded) -> None:
    task, request = step.task, command.request
    if task.is_over:
        for comment in _comments_on(request):
            instructions.missed(step, comment)
    if request.id not in task.open_requests or request.outcome is None:
        return
    condition = dict(task.raised).get(request.id)
    task.open_requests = tuple(id for id in task.open_requests if id != request.id)
    task.raised = tuple(each for each in task.raised if each[0] != request.id)
    # Nobody reads the decision on a detector's request, so the words under it must travel as instructions.
    in_decision = condition is None
    for comment in _comments_on(request):
        instructions.send(step, replace(comment, in_decision=in_decision))
    choice, by, comment_text = (
        request.outcome.choice,
        request.outcome.by or SYSTEM.id,
        request.outcome.comment or "",
    )
    options = EFFECTS.get(request.kind, {})
    effect = options.get(choice or "", options.get("*") if choice else None)
    # A task may withdraw or revise its own question, but not one that was raised about it.
    effect = effect or ("go_on" if request.status == Status.CANCELLED and not condition else "halt")
    step.record(EventType.ANSWERED, request=request.id, choice=choice, by=by, effect=effect)
    step.note("", request=request.id)
    step.redraw()
    ref = next((each.ref for each in request.feedback if (each.by, each.text) == (by, comment_text)), None)
    answer = Instruction(choice or "", comment_text, by, ref=ref, request=request.id, in_decision=in_decision)

    match effect:
        case "halt" | "abort" | "roll_back":
            why = (
                f"{choice.replace('_', ' ').capitalize()}: {comment_text}".rstrip(": ")
                if choice
                else f"Its request is {request.status}. {comment_text}"
            )
            start = task.checkpoint_id(1) if effect == "roll_back" else None
            instructions.stop(step, Instruction("halt" if effect == "halt" else "abort", why, by, start))
            return
        case "restore":
            instructions.send(step, replace(answer, action="restore", checkpoint=task.last_sound_checkpoint))
        case "raise_limit":
            budget = (request.outcome.values or {})["limit"]
            task.limits, task.halt_cost = replace(task.limits, budget=budget), None
            task.warned = task.cost >= budget * task.limits.warn_at
            # A limit that it has all but spent would otherwise halt it again at once.
            if task.cost >= budget * task.limits.halt_at:
                task.halt_cost = budget
            condition = None
        case "extend":
            condition = "duration"
        case "more_iterations":
            more = task.first_limits.max_iterations
            task.limits = replace(
                task.limits, max_iterations=more and (task.limits.max_iterations or 0) + more
            )
    if condition:
        detectors.reset_condition(task, condition, by_a_person=True)
    if effect in ("tell", "retry", "different_approach", "partial_completion"):
        if effect == "retry":
            task.attempt += 1
        task.advice = effect if effect in ("different_approach", "partial_completion") else task.advice
        instructions.send(step, answer)
    if request.status == Status.APPROVED and "scope_expansion" in request.triggers and task.in_scope_paths:
        added = path_scope.outside(dict.fromkeys(command.paths), list(task.in_scope_paths))
        task.in_scope_paths += tuple(added)
        step.record(EventType.SCOPE_WIDENED, request=request.id, paths=[mask(path) for path in added])
    # It may have reached other limits with this one, or while this one was open.
    detectors.check(step)


def _comments_on(request: Request) -> list[Instruction]:
    """What people wrote under its card, other than the reply that became its answer."""
    outcome = request.outcome
    return [
        Instruction("feedback", each.text, each.by, ref=each.ref, request=request.id)
        for each in request.feedback
        if not (outcome and (each.by, each.text) == (outcome.by, outcome.comment))
    ]

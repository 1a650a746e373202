"""Noticing that a task is stuck, slow, costly or silent, and doing what its policy says about it."""

from dataclasses import replace
from typing import Any

from engine.config.task_limits import Condition, Response
from engine.content.model import Content
from engine.deliveries import ReadThreads, TaskNote
from engine.events import EventType
from engine.permissions import SYSTEM
from engine.requests.commands import Outage
from engine.tasks import instructions
from engine.tasks.model import Figures, Instruction, Task
from engine.tasks.transition import TaskStep
from hitl.shared.durations import format_duration
from hitl.shared.phrases import format_amount

# A sum of floats can fall just short of the limit at the moment when its timer fires.
_ROUNDING = 1e-3
# The kind of request that each condition raises.
KIND_OF: dict[Condition, str] = {
    "stuck": "stuck",
    "iterations": "escalation",
    "no_progress": "escalation",
    "duration": "duration",
    "cost": "cost",
    "silence": "anomaly",
}


def check(step: TaskStep) -> None:
    """After a report, and whenever the task is about to go on."""
    task, limits = step.task, step.task.limits
    check_budget(step)
    found: dict[Condition, object] = {
        "stuck": limits.stuck_threshold and task.alike >= limits.stuck_threshold,
        "iterations": limits.max_iterations and task.iteration >= limits.max_iterations,
        "no_progress": limits.no_progress and task.measured and task.flat >= limits.no_progress,
        "duration": _is_overtime(task),
    }
    for condition in (name for name, holds in found.items() if holds):
        _respond(step, condition)


def next_timer(task: Task) -> float | None:
    moments = [task.redraw_at]
    if task.working_since is not None:
        limits = task.limits
        moments.append(limits.max_duration and task.working_since + limits.max_duration - task.worked)
        moments.append(limits.silence and task.heard_at + limits.silence)
    return min(filter(None, moments), default=None)


def tick(step: TaskStep) -> None:
    task, now = step.task, step.context.now
    if task.redraw_at is not None and task.redraw_at <= now:
        step.redraw()
    if task.is_timed and step.context.disconnected_since is None:
        if task.limits.silence and now >= task.heard_at + task.limits.silence:
            _respond(step, "silence")
        check_duration(step)


def check_duration(step: TaskStep) -> None:
    if _is_overtime(step.task):
        _respond(step, "duration")


def credit_outage(step: TaskStep, outage: Outage) -> None:
    """A task cannot report to a server that is down, and spends that time trying."""
    _exclude_outage(step.task, outage)
    if step.task.cards:
        step.deliveries.append(ReadThreads())


def credit_outage_so_far(step: TaskStep) -> None:
    """A call can arrive before an outage has been given back, and must not count it as work."""
    if (since := step.context.disconnected_since) is not None:
        _exclude_outage(step.task, Outage(since, step.context.now))


def _exclude_outage(task: Task, outage: Outage) -> None:
    """Moving `heard_at` keeps the same time from being left out twice."""
    if task.is_timed:
        task.worked = max(0.0, task.worked - max(0.0, outage.until - max(outage.since, task.heard_at)))
        task.heard_at = max(task.heard_at, outage.until)


def reset_condition(task: Task, condition: Condition, by_a_person: bool = False) -> None:
    """Resets or extends a limit, so that a handled condition is not raised again at the next report."""
    limits, first = task.limits, task.first_limits
    # A person's answer resets every sign of being stuck. A policy's resets only the one that it answers.
    resets_all = by_a_person and condition in ("stuck", "iterations", "no_progress")
    if resets_all or condition == "stuck":
        task.alike = 0
    if resets_all or condition == "no_progress":
        task.best, task.flat, task.measured = Figures(), 0, False
    if condition == "iterations" and first.max_iterations:
        task.limits = replace(limits, max_iterations=task.iteration + first.max_iterations)
        task.ladder_from, task.advice = task.iteration, "retry"
    if condition == "duration" and first.max_duration:
        task.limits = replace(
            task.limits, max_duration=max(task.worked, limits.max_duration or 0) + first.max_duration
        )
    elif condition == "cost" and limits.budget:
        task.halt_cost = task.cost + limits.budget


def _is_overtime(task: Task) -> bool:
    return bool(task.limits.max_duration and task.worked >= task.limits.max_duration - _ROUNDING)


def _respond(step: TaskStep, condition: Condition) -> None:
    task = step.task
    # Sub-tasks can go on spending while another card is open, so a Cost card is raised beside it.
    is_being_asked = task.raised_for("cost") if condition == "cost" else task.raised
    if task.ending or is_being_asked or step.raises:
        return
    response: Response = (
        "cancel" if task.limits.no_escalation else getattr(step.rules.actions, condition, "pause")
    )
    content = _content(task, condition, step.context.now)
    reason = content.reason
    step.record(
        EventType.DETECTED, condition=condition, reason=reason, response=response, iteration=task.iteration
    )
    if response == "pause":
        step.raises = (condition, content)
    elif response == "cancel":
        instructions.stop(step, Instruction("abort", reason, SYSTEM.id))
    else:
        reset_condition(task, condition)
        if response == "different_approach":
            task.advice = response
        if condition not in task.waved_through:
            task.waved_through += (condition,)
            step.note(f"⚠️ {reason} The policy says: {response.replace('_', ' ')}.")


def _content(task: Task, condition: Condition, now: float) -> Content:
    reason, facts = _describe(task, condition, now)
    return Content(
        task.caller, task.policy, task.title, KIND_OF[condition], reason, facts=facts, task_id=task.id
    )


def _describe(task: Task, condition: Condition, now: float) -> tuple[str, dict[str, Any]]:
    """Why a person is needed, and the facts for the card."""
    limits, errors = task.limits, [f"iteration {number}: {error}" for number, error in task.errors]
    phases = dict.fromkeys(task.phases[:-1], "done") | dict.fromkeys(task.phases[-1:], "in progress")
    match condition:
        case "stuck":
            facts = {"errors": errors[-task.alike :], "similarity": round(task.likeness, 3)}
            return f"The same error came {task.alike} times in a row.", facts
        case "cost":
            left = (limits.max_iterations or task.iteration) - task.iteration
            estimate = task.cost + task.cost / max(1, task.iteration) * max(1, min(left, task.iteration))
            # A guess needs no more than cents, or three digits if it is smaller than that.
            estimate = round(estimate, 2) if estimate >= 1 else float(f"{estimate:.3g}")
            facts = {"spent": task.cost, "limit": limits.budget, "estimate": estimate}
            return f"It {has_spent(task.cost, limits.budget or 0)}", facts
        case "duration":
            facts = {"elapsed": round(task.worked), "expected": limits.max_duration, "phases": phases or None}
            return f"It has worked for {format_duration(task.worked)}.", _present(facts)
        case "silence":
            what = f"Nothing has been heard from it for {format_duration(now - task.heard_at)}."
            facts = {"task": task.id, "phase": next(reversed(phases), None), "classification": "stalled"}
            assessment = "It may have crashed, hung or lost its network."
            return what, _present(
                facts | {"what_happened": "No report or heartbeat", "assessment": assessment}
            )
    facts = {
        "iteration": task.iteration,
        "max_iterations": limits.max_iterations,
        "cost": task.cost,
        "timeline": phases,
        "errors": errors[-5:],
        "attempts": list(task.timeline),
        "done": list(task.done),
        "not_done": list(task.phases[-1:]),
    }
    why = (
        f"No progress for {task.flat} iterations."
        if condition == "no_progress"
        else f"It has used its {limits.max_iterations} iterations."
    )
    return why, _present(facts)


def _present(facts: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in facts.items() if value not in (None, [], {})}


def has_spent(cost: float, budget: float) -> str:
    return f"has spent {format_amount(cost)} of its budget of {format_amount(budget)}."


def check_budget(step: TaskStep) -> None:
    task, budget = step.task, step.task.limits.budget
    if budget is None or task.is_over:
        return
    spent = has_spent(task.cost, budget)
    if task.cost >= round(budget * task.limits.warn_at, 9) and not task.warned:
        task.warned = True
        step.record(EventType.COST_WARNING, cost=task.cost, budget=budget)
        step.note(f"💸 This task {spent}", calls=True)
    tell_leads_if_over_budget(step)
    if open_card := task.raised_for("cost"):
        # Iterations that were under way when it was raised have reported since.
        step.refreshes = (open_card, _content(task, "cost", step.context.now))
    elif task.cost >= (task.halt_cost or round(budget * task.limits.halt_at, 9)):
        _respond(step, "cost")


def tell_leads_if_over_budget(step: TaskStep) -> None:
    """They are told once for each budget, so it waits until Slack has said who they are."""
    task, budget, roster = step.task, step.task.limits.budget, step.context.roster
    if budget is None or task.cost < budget or task.lead_told_at_budget == budget or not roster.is_known:
        return
    leads = sorted(roster.leads[0]) if roster.leads else []
    task.lead_told_at_budget = budget
    task.escalated_to = roster.lead_mentions[0] if roster.lead_mentions else ()
    step.record(EventType.OVER_BUDGET, cost=task.cost, budget=budget, to=leads)
    note = f"💸 A task {has_spent(task.cost, budget)}"
    step.deliveries += [TaskNote(lead, note, quote=task.title) for lead in leads]

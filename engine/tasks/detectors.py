"""Noticing that a task is stuck, slow, costly or silent, and doing what its policy says about it."""

from dataclasses import replace
from typing import Any

from engine.authority import SYSTEM
from engine.commands import Outage
from engine.content import Content
from engine.deliveries import ReadThreads, TaskNote
from engine.tasks import queue
from engine.tasks.limits import Condition, Response
from engine.tasks.step import TaskStep
from engine.tasks.task import Figures, Instruction, Task
from hitl.vocabulary import format_duration

# Sums of floats fall a hair short of the moment that was worked out from them.
_HAIR = 1e-3


def after_report(step: TaskStep) -> None:
    task, limits = step.task, step.task.limits
    mind_the_budget(step)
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
    if task.status == "running" and step.context.deaf_since is None:
        if task.limits.silence and now >= task.heard_at + task.limits.silence:
            _respond(step, "silence")
        if _is_overtime(task):
            _respond(step, "duration")


def give_back(step: TaskStep, outage: Outage) -> None:
    """A task cannot report to a server that is down, and spends that time trying."""
    task = step.task
    if task.status == "running":
        task.worked = max(0.0, task.worked - max(0.0, outage.until - max(outage.since, task.heard_at)))
        task.heard_at = max(task.heard_at, outage.until)
    step.deliveries += [ReadThreads()] if task.card else []


def settle(task: Task, condition: Condition, by_a_person: bool = False) -> None:
    """Gives the task room again, so that what has been dealt with is not raised at its next report."""
    limits, first = task.limits, task.first_limits
    # A person has seen the whole picture. A policy's answer to one symptom must not hide another.
    afresh = by_a_person and condition in ("stuck", "iterations", "no_progress")
    if afresh or condition == "stuck":
        task.alike = 0
    if afresh or condition == "no_progress":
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
    return bool(task.limits.max_duration and task.worked >= task.limits.max_duration - _HAIR)


def _respond(step: TaskStep, condition: Condition) -> None:
    task = step.task
    if task.ending or task.raised or step.raises:
        return
    response: Response = (
        "cancel" if task.limits.no_escalation else getattr(step.rules.actions, condition, "pause")
    )
    kind, reason, facts = _describe(task, condition, step.context.now)
    step.record("detected", condition=condition, reason=reason, response=response, iteration=task.iteration)
    if response == "pause":
        step.raises = (
            condition,
            Content(task.caller, task.policy, task.title, kind, reason, facts=facts, task_id=task.id),
        )
    elif response == "cancel":
        queue.stop(step, Instruction("abort", reason, SYSTEM.id))
    else:
        settle(task, condition)
        if response == "different_approach":
            task.advice = response
        if condition not in task.waved_through:
            task.waved_through += (condition,)
            step.note(f"⚠️ {reason} The policy says: {response.replace('_', ' ')}.")


def _describe(task: Task, condition: Condition, now: float) -> tuple[str, str, dict[str, Any]]:
    """The kind of request, why a person is needed, and its facts."""
    limits, errors = task.limits, [f"iteration {number}: {error}" for number, error in task.errors]
    phases = dict.fromkeys(task.phases[:-1], "done") | dict.fromkeys(task.phases[-1:], "in progress")
    match condition:
        case "stuck":
            facts = {"errors": errors[-task.alike :], "similarity": round(task.likeness, 3)}
            return "stuck", f"The same error came {task.alike} times in a row.", facts
        case "cost":
            left = (limits.max_iterations or task.iteration) - task.iteration
            estimate = round(
                task.cost + task.cost / max(1, task.iteration) * max(1, min(left, task.iteration)), 6
            )
            facts = {"spent": task.cost, "limit": limits.budget, "estimate": estimate}
            return "cost", f"It has spent {task.cost:,.2f} of its budget of {limits.budget:,.2f}.", facts
        case "duration":
            facts = {"elapsed": round(task.worked), "expected": limits.max_duration, "phases": phases or None}
            return "duration", f"It has worked for {format_duration(task.worked)}.", _present(facts)
        case "silence":
            what = f"Nothing has been heard from it for {format_duration(now - task.heard_at)}."
            facts = {"task": task.id, "phase": next(reversed(phases), None), "classification": "stalled"}
            assessment = "It may have crashed, hung or lost its network."
            return (
                "anomaly",
                what,
                _present(facts | {"what_happened": "No report or heartbeat", "assessment": assessment}),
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
    return "escalation", why, _present(facts)


def _present(facts: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in facts.items() if value not in (None, [], {})}


def mind_the_budget(step: TaskStep) -> None:
    task, budget = step.task, step.task.limits.budget
    if budget is None:
        return
    spent = f"has spent {task.cost:,.2f} of its budget of {budget:,.2f}."
    if task.cost >= round(budget * task.limits.warn_at, 9) and not task.warned:
        task.warned = True
        step.record("cost_warning", cost=task.cost, budget=budget)
        step.note(f"💸 This task {spent}", calls=True)
    if task.cost >= budget and task.lead_told_at_budget != budget:
        roster = step.context.roster
        leads = sorted(roster.leads[0] - roster.unverified) if roster.leads else []
        task.lead_told_at_budget, task.escalated = budget, 1
        step.record("over_budget", cost=task.cost, budget=budget, to=leads)
        step.deliveries += [TaskNote(lead, f"💸 A task {spent}", quote=task.title) for lead in leads]
    if task.cost >= (task.halt_cost or round(budget * task.limits.halt_at, 9)):
        _respond(step, "cost")

"""A task's status card, the notes in its thread, and the list of tasks."""

from collections.abc import Sequence

import slackblocks as kit

from blocks import status_text
from blocks.buttons import Action, ActionRef
from blocks.kit.elements import (
    Json,
    Message,
    actions,
    button,
    code,
    context,
    escape,
    finish,
    line,
    mention,
    mentions,
    quote,
    rich,
    section,
)
from blocks.kit.form_inputs import input_block
from blocks.kit.size_limits import clip
from blocks.modals import input_id, modal
from blocks.status_text import Subject
from blocks.viewmodel.facts import progress_bar
from blocks.viewmodel.list_query import Query
from engine.config.policy import USER_ID
from engine.content.forms import Field
from engine.content.kinds import KINDS
from engine.deliveries import TaskNote
from engine.permissions import SYSTEM, Roster
from engine.tasks.model import Task
from hitl.shared.durations import format_duration
from hitl.shared.phrases import format_amount
from hitl.shared.safe_text import one_line, safe

TASKS_PER_PAGE = 10
ABORT_FORM = (
    Field("text", "Why?", required=False),
    Field("rollback", "Return to the state before it began?", "boolean", initial=False),
)
_ICONS = {
    "running": "▶️",
    "waiting": "✋",
    "paused": "⏸️",
    "finished": "✅",
    "failed": "💥",
    "halted": "⏹️",
    "aborted": "🛑",
}


def task_marker(task: Task) -> str:
    return f"{task.id}:task:"


def task_card(task: Task, now: float) -> Message:
    why = task.stop or task.held_by
    last_error = task.errors[-1][1] if task.alike and not task.ending else ""
    # Each button keeps its place, so that the second half of a double click cannot land on another.
    buttons = [] if task.ending else [button("Pause", f"{Action.STEER}:pause")]
    buttons.append(button("Abort", f"{Action.STEER}:abort", style="danger"))
    if task.pause and not task.ending:
        buttons.append(button("Resume", f"{Action.STEER}:resume", style="primary"))
    footer = [f"`{task.id}`", *[f"part of `{task.parent}`"] * bool(task.parent)]
    blocks = [
        rich(line(_title(task, 1600))),
        context(f"{_status(task)} · a task of `{task.caller}`"),
        rich(
            quote(clip(safe(why.text), 800) if why else ""),
            *(line(f"{label}: ", text) for label, text in figures_of(task, now)),
            code(clip(safe(last_error), 500, most_lines=4)),
        ),
        None if task.is_over else kit.ActionsBlock(buttons, str(ActionRef(task.id, "-"))),
        context(" · ".join([*footer, *["A reply in the thread is feedback"] * (not task.is_over)])),
    ]
    text = f"Task {'incomplete' if task.incomplete else task.status}: {escape(_title(task, 300))}"
    return Message(text, finish(blocks, f"{task_marker(task)}{task.version}:"))


def task_note(
    task: Task, note: TaskNote, about: Subject | None, roster: Roster, url: str, marker: str
) -> Message:
    """`about` is the request that the note is on. With no words of its own, the note gives its outcome."""
    words = (
        note.words.replace("{by}", who(note.by)) + f" {mentions(roster.mentions_in_a_thread)}" * note.calls
    )
    quoted = note.quote
    if about:
        request = about.request
        link = status_text.card_link(request, url)
        ended = request.outcome and not note.words
        words = (
            f"{status_text.outcome(request, most_people=3)} · {link}"
            if ended
            else f"{words} *{KINDS[request.kind].heading}* · {link}"
        )
        quoted = (request.outcome.comment or "") if request.outcome and ended else ""
    elif USER_ID.fullmatch(note.to):
        words += f" {_link(task, url)}"
    return Message(words, finish([section(words), rich(quote(clip(safe(quoted), 2500)))], marker))


def task_list(tasks: Sequence[Task], query: Query, now: float, url: str) -> Message:
    pages = max(1, -(-len(tasks) // TASKS_PER_PAGE))
    page = max(1, min(query.page, pages))
    turns = [("Previous", page - 1)] * (page > 1) + [("Next", page + 1)] * (page < pages)
    count = (
        f"{len(tasks):,} task{'s are' if len(tasks) != 1 else ' is'} running"
        if tasks
        else "No task is running."
    )
    blocks = [section(f"*{count}*" + (f" · page {page} of {pages}" if turns else ""))]
    for task in tasks[(page - 1) * TASKS_PER_PAGE : page * TASKS_PER_PAGE]:
        facts = [
            _status(task),
            format_duration(task.elapsed(now)),
            f"`{task.id}`",
        ]
        progress = progress_of(task)
        blocks += filter(
            None,
            [
                rich(line(_title(task, 200), progress and f"\n{progress}")),
                context(" · ".join([*facts, _link(task, url)])),
            ],
        )
    paging = actions(
        button(label, f"{Action.LIST}:{number}", value=str(query.at(number))) for label, number in turns
    )
    return Message(count, finish([*blocks, paging], "t"))


def abort_modal(task: Task, state: str) -> Json:
    inputs = (
        input_block(field, input_id(number), focus=not number) for number, field in enumerate(ABORT_FORM)
    )
    return modal("Abort the task", [rich(line(_title(task, 1600))), *inputs], state, submit="Abort")


def _title(task: Task, most_bytes: int) -> str:
    return clip(one_line(safe(task.title)), most_bytes)


def _status(task: Task) -> str:
    if task.incomplete:
        return "⚠️ *Incomplete*"
    why = task.stop or task.held_by
    words = "Waiting for a person" if task.status == "waiting" else task.status.title()
    return f"{_ICONS[task.status]} *{words}*" + (f" by {who(why.by)}" if why else "")


def who(by: str) -> str:
    if USER_ID.fullmatch(by):
        return mention(by)
    return "a file" if by.startswith("file:") else "hitl" if by == SYSTEM.id else "the task"


def progress_of(task: Task) -> str:
    """For a list: the phase and the iteration, as far as the task reports them. It is a caller's text."""
    return " · ".join(f"{label}: {text}" for label, text in _progress_figures(task))


def _progress_figures(task: Task) -> list[tuple[str, str]]:
    figures, most = [], task.limits.max_iterations
    if task.phases and task.ending != "finished":
        figures.append(("Phase", clip(one_line(safe(task.phases[-1])), 200)))
    # A workflow or a bridge reports no iterations.
    if task.iteration:
        figures.append(("Iteration", f"{task.iteration:,}" + (f" of {most:,}" if most else "")))
    return figures


def figures_of(task: Task, now: float) -> list[tuple[str, str]]:
    limits, figures = task.limits, []
    if task.summary:
        figures.append(("Outcome", clip(one_line(safe(task.summary)), 600)))
    figures += _progress_figures(task)
    of = f" of {format_duration(limits.max_duration)}" if limits.max_duration else ""
    figures.append(("Worked", format_duration(task.elapsed(now)) + of))
    if limits.budget:
        bar = progress_bar(task.cost, limits.budget)
        figures.append(("Cost", f"{bar}{format_amount(task.cost)} of {format_amount(limits.budget)}"))
    elif task.cost:
        figures.append(("Cost", format_amount(task.cost)))
    return figures


def _link(task: Task, url: str) -> str:
    return status_text.link_to(task.card, url) if task.card else ""

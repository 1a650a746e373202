"""A task's status card, the notes in its thread, and the list of tasks."""

import math
from collections.abc import Sequence

import slackblocks as kit

from blocks.buttons import Action, ActionRef
from blocks.kit.elements import (
    Json,
    Message,
    actions,
    button,
    code,
    context,
    line,
    quote,
    rich,
    section,
    to_json_blocks,
)
from blocks.kit.escaping import escape
from blocks.kit.form_inputs import input_block
from blocks.kit.mrkdwn import mentions, mrkdwn
from blocks.kit.size_limits import clip
from blocks.modals import modal
from blocks.viewmodel import status
from blocks.viewmodel.card_links import card_for, card_link
from blocks.viewmodel.content.facts import progress_bar
from blocks.viewmodel.forms import input_id
from blocks.viewmodel.list_query import Query
from blocks.viewmodel.mentions import without_the_absent
from blocks.viewmodel.request import RequestViewModel
from blocks.viewmodel.task import TaskViewModel, author, title_of
from engine.config.policy import USER_ID
from engine.content.forms import Field
from engine.content.kinds import KINDS
from engine.deliveries import TaskNote
from engine.permissions import Roster
from engine.tasks.model import Task
from hitl.shared.safe_text import safe

TASKS_PER_PAGE = 10
ABORT_FORM = (
    Field("text", "Why?", required=False),
    Field("rollback", "Return to the state before it began?", "boolean", initial=False),
)


def task_marker(task: Task) -> str:
    return f"{task.id}:task:"


def task_card(task: Task, now: float) -> Message:
    view = TaskViewModel(task, now)
    # A task that has stopped can only be aborted here. Pause stays while paused, so that no button moves.
    buttons = [
        button(each.label, f"{Action.STEER}:{each.action}", style=each.style)
        for each in view.buttons
        if each.applies and (each.action == "abort" or not task.ending)
    ]
    footer = [
        f"`{task.id}`",
        task.parent and f"part of `{task.parent}`",
        None if task.is_over else "A reply in the thread is feedback",
    ]
    figures = view.figures
    if task.cost or task.limits.budget:
        figures.append(("Cost", progress_bar(task.cost, task.limits.budget) + view.cost))
    blocks = [
        rich(line(clip(view.title, 1600))),
        context(mrkdwn((*view.status_line, " · ", *view.owner))),
        rich(
            quote(clip(view.stop_reason, 800)),
            *(line(f"{label}: ", text) for label, text in figures),
            code(clip(view.last_error, 500, max_lines=4)) if view.is_failing else None,
        ),
        kit.ActionsBlock(buttons, str(ActionRef(task.id, "-"))) if buttons else None,
        context(" · ".join(filter(None, footer))),
    ]
    text = f"Task {view.status}: {escape(clip(view.title, 300))}"
    return Message(text, to_json_blocks(blocks, f"{task_marker(task)}{task.version}:"))


def task_note(
    task: Task, note: TaskNote, about: RequestViewModel | None, roster: Roster, url: str, marker: str
) -> Message:
    """`about` is the request that the note concerns. A note with no text reports that request's outcome."""
    words = note.words.replace("{by}", mrkdwn((author(note.by),)))
    if note.calls:
        called = [note.to] if USER_ID.fullmatch(note.to) else roster.mentions_in_a_thread
        words += f" {mentions(without_the_absent(called, roster))}"
    quoted = note.quote
    if about:
        request = about.request
        link = mrkdwn(about.card_link(url, note.to))
        ended = request.outcome and not note.words
        words = (
            f"{mrkdwn(status.outcome(request, limit=3))} · {link}"
            if ended
            else f"{words} *{KINDS[request.kind].heading}* · {link}"
        )
        quoted = (request.outcome.comment or "") if request.outcome and ended else ""
    elif USER_ID.fullmatch(note.to) and not note.in_thread:
        words += f" {_link(task, url, note.to)}"
    return Message(words, to_json_blocks([section(words), rich(quote(clip(safe(quoted), 2500)))], marker))


def task_list(tasks: Sequence[Task], query: Query, now: float, url: str, reader: str = "") -> Message:
    pages = max(1, math.ceil(len(tasks) / TASKS_PER_PAGE))
    page = max(1, min(query.page, pages))
    other_pages = [("Previous", page - 1)] if page > 1 else []
    if page < pages:
        other_pages.append(("Next", page + 1))
    count = (
        f"{len(tasks):,} task{'s are' if len(tasks) != 1 else ' is'} running"
        if tasks
        else "No task is running."
    )
    blocks = [section(f"*{count}*" + (f" · page {page} of {pages}" if other_pages else ""))]
    for task in tasks[(page - 1) * TASKS_PER_PAGE : page * TASKS_PER_PAGE]:
        view = TaskViewModel(task, now)
        facts = [
            mrkdwn(view.status_line),
            view.worked,
            f"`{task.id}`",
            _link(task, url, reader),
        ]
        progress = f"\n{view.progress}" if view.progress else ""
        blocks += filter(None, [rich(line(clip(view.title, 200), progress)), context(" · ".join(facts))])
    paging = actions(
        button(label, f"{Action.LIST}:{number}", value=str(query.at(number))) for label, number in other_pages
    )
    return Message(count, to_json_blocks([*blocks, paging], "t"))


def abort_modal(task: Task, state: str) -> Json:
    inputs = (
        input_block(field, input_id(number), focus=not number) for number, field in enumerate(ABORT_FORM)
    )
    return modal("Abort the task", [rich(line(clip(title_of(task), 1600))), *inputs], state, submit="Abort")


def _link(task: Task, url: str, reader: str) -> str:
    card = card_for(reader, task.cards)
    return mrkdwn(card_link(card, url)) if card else ""

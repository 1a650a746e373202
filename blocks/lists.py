"""Answers to the slash command."""

from collections.abc import Sequence

import slackblocks as kit

from blocks import wording
from blocks.buttons import Action, decision_buttons
from blocks.elements import Message, actions, button, code, context, finish, line, rich, section
from blocks.fitting import Budget
from blocks.wording import Subject
from engine.request import Request
from hitl.vocabulary import Status, format_duration

PAGE_SIZE = 5
_ROOM_PER_ROW = 330

HELP = """*hitl* lets agents and scripts ask you before they act.
• `{command} pending`: what waits for you, most urgent first
• `{command} show ID`: one request; its id is at the foot of its card
• `{command} help`: this text
Only a button approves. A reply in a card's thread sends your words to the task as a request for changes; \
start it with `//` or a colleague's @name to talk without deciding."""


def notice(mrkdwn: str) -> Message:
    return Message(mrkdwn, finish([section(mrkdwn)], "n"))


def pending_list(rows: Sequence[Subject], total: int, page: int, now: float, workspace_url: str) -> Message:
    """`page` counts from 1."""
    if not rows:
        return notice("Nothing is waiting for you.")
    pages = -(-total // PAGE_SIZE)
    summary = f"{total:,} request{'s are' if total > 1 else ' is'} waiting for you"
    turns = [("Previous", page - 1)] * (page > 1) + [("Next", page + 1)] * (page < pages)
    blocks = [
        section(f"*{summary}*" + (f" · page {page} of {pages}" if turns else "")),
        *(block for subject in rows for block in _row(subject, page, now, workspace_url)),
        actions(button(label, f"{Action.LIST}:{number}") for label, number in turns),
    ]
    return Message(summary, finish(blocks, "l"))


def _row(subject: Subject, page: int, now: float, workspace_url: str) -> list[kit.Block | None]:
    request, shown = subject.request, subject.shown
    budget = Budget(_ROOM_PER_ROW)
    title = budget.take(shown.title, 200)
    reason, args, details = (
        budget.take(text, 200, most_lines=4) for text in (shown.reason, shown.args, shown.details)
    )
    whole = not budget.left_out
    facts = [_time_left(request, now), wording.asked_by(request), _link(request, workspace_url)]
    if not whole:
        facts.append(f"{budget.left_out:,} more characters")
    elif shown.masks:
        facts.append(f"🔒 {shown.masks} masked")
    return [
        kit.DividerBlock(),
        rich(
            line(title, reason and f"\n{reason}"),
            code(details),
            line("Arguments") if args else None,
            code(args),
        ),
        context(" · ".join(facts)),
        actions(decision_buttons(request, whole, f"pending {page}")),
    ]


def _time_left(request: Request, now: float) -> str:
    left = f"{format_duration(request.deadline - now)} left" if request.deadline else ""
    return f"⏸️ paused {left}".rstrip() if request.status == Status.PAUSED else f"⏳ {left}"


def _link(request: Request, workspace_url: str) -> str:
    if not request.cards:
        return f"`{request.id}`"
    card = request.cards[0]
    in_thread = f"?thread_ts={card.thread_ts}&amp;cid={card.channel}" if card.thread_ts != card.ts else ""
    return f"<{workspace_url}archives/{card.channel}/p{card.ts.replace('.', '')}{in_thread}|Open the card>"

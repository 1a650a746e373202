"""Short messages beside the cards: nudges, an outcome for whoever asked, and the summary of a burst."""

from collections.abc import Iterable

from blocks import wording
from blocks.buttons import Action
from blocks.elements import (
    Message,
    actions,
    button,
    context,
    escape,
    finish,
    line,
    mentions,
    quote,
    rich,
    section,
)
from blocks.fitting import clip
from blocks.wording import Subject
from engine.deliveries import NudgeReason
from engine.policy import USER_ID
from hitl.display import safe

_NUDGES: dict[NudgeReason, str] = {
    "reminder": "🔔 {who}: this still needs a decision.",
    "escalated": "🔺 {who}: this has been escalated to you.",
    "assigned": "👤 {who}: this has been assigned to you.",
    "paused": "{who}: this needs you.",
    "still_paused": "🔔 {who}: this still needs you.",
}


def nudge(subject: Subject, why: NudgeReason, to: str, marker: str) -> Message:
    who = (
        mentions([to] if USER_ID.fullmatch(to) else wording.to_call(subject, in_a_thread=True)) or "Approvers"
    )
    text = f"{_NUDGES[why].format(who=who)}\n{wording.deadline(subject)}"
    # The card above it may have been deleted, and a notification shows nothing else.
    title = subject.shown.name(300)
    blocks = [section(text, expand=True), rich(line(text=f"{title} ({subject.request.id})"))]
    return Message(f"{escape(title)}\n{text}", finish(blocks, marker))


def outcome_note(subject: Subject, workspace_url: str, marker: str) -> Message:
    request, title = subject.request, subject.shown.name(600)
    assert request.outcome is not None
    blocks = [
        rich(line(title)),
        section(wording.outcome(request)),
        rich(quote(clip(safe(request.outcome.comment or ""), 2500))),
        context(f"{wording.asked_by(request)} · {wording.card_link(request, workspace_url)}"),
    ]
    return Message(f"{wording.heading(request)}: {escape(subject.shown.name(300))}", finish(blocks, marker))


def vote_reset_note(subject: Subject, workspace_url: str, marker: str) -> Message:
    request = subject.request
    words = f"✏️ {mentions(request.edited_by)} edited this after you approved. Your approval no longer counts."
    blocks = [
        section(words),
        rich(line(subject.shown.name(1200))),
        context(wording.card_link(request, workspace_url)),
    ]
    return Message(f"Edited after you approved: {escape(subject.shown.name(300))}", finish(blocks, marker))


def last_call(marker: str) -> Message:
    """Slack's echo of it proves that an objection would have been heard."""
    words = "⏰ Last call: the deadline has passed. If nobody has objected, this is approved now."
    return Message(words, finish([section(words)], marker))


def burst_summary(owed: int, called: Iterable[str]) -> Message:
    if owed:
        count = f"📥 *{owed:,} request{'s are' if owed > 1 else ' is'} waiting* {mentions(called)}".rstrip()
        text = f"{count}\nSlack takes one card a second, so theirs will follow. You can decide them all now."
    else:
        text = "📥 Many requests came at once. Each that is still open now has its card."
    review = button("Review", f"{Action.INBOX}:", value="pending", style="primary" if owed else None)
    return Message(text, finish([section(text), actions([review])], f"burst:{owed}:"))

"""Short messages beside the cards: reminders, the outcome for whoever asked, and the backlog summary."""

from collections.abc import Iterable

from blocks.buttons import inbox_button
from blocks.kit.elements import Message, actions, context, line, quote, rich, section, to_json_blocks
from blocks.kit.escaping import escape
from blocks.kit.mrkdwn import mentions, mrkdwn
from blocks.kit.size_limits import clip
from blocks.viewmodel.request import RequestViewModel
from blocks.viewmodel.text import Code
from engine.config.policy import USER_ID
from engine.deliveries import NudgeReason, TellVoteReset
from hitl.shared.safe_text import safe

_NUDGES: dict[NudgeReason, str] = {
    "reminder": "🔔 {who}: this still needs a decision.",
    "escalated": "🔺 {who}: this has been escalated to you.",
    "assigned": "👤 {who}: this has been assigned to you.",
    "handed_over": "🤝 {who}: this has been handed to you.",
    "paused": "{who}: this needs you.",
    "still_paused": "🔔 {who}: this still needs you.",
    "resumed": "▶️ {who}: this was paused while too few people were there, and now needs a decision.",
    "stage_opened": "👉 {who}: it is your turn. The stage {stage} is open.",
}
_RESETS = {
    "stage_reopened": (
        "↩️ This has gone back a stage, as an approval was withdrawn, or its people or policy changed."
    ),
    "restored": "↩️ The bot's database has been restored, and may have forgotten a withdrawal.",
}


def nudge(view: RequestViewModel, why: NudgeReason, to: str, marker: str) -> Message:
    who = mentions([to] if USER_ID.fullmatch(to) else view.to_mention(in_a_thread=True)) or "Approvers"
    stage = mrkdwn((Code(view.request.stage or ""),))
    text = f"{_NUDGES[why].format(who=who, stage=stage)}\n{mrkdwn(view.deadline)}"
    # It repeats the title, because a push notification shows only this message and the card may be deleted.
    title = view.content.name(300)
    blocks = [section(text, expand=True), rich(line(text=f"{title} ({view.request.id})"))]
    return Message(f"{escape(title)}\n{text}", to_json_blocks(blocks, marker))


def outcome_note(view: RequestViewModel, to: str, workspace_url: str, marker: str) -> Message:
    request, title = view.request, view.content.name(600)
    assert request.outcome is not None
    blocks = [
        rich(line(title)),
        section(mrkdwn(view.outcome)),
        rich(quote(clip(safe(request.outcome.comment or ""), 2500))),
        context(f"{mrkdwn(view.asked_by)} · {mrkdwn(view.card_link(workspace_url, to))}"),
    ]
    return Message(f"{view.heading}: {escape(view.content.name(300))}", to_json_blocks(blocks, marker))


def vote_reset_note(view: RequestViewModel, reset: TellVoteReset, workspace_url: str, marker: str) -> Message:
    to, heading = reset.to, "Edited after you approved"
    words = f"✏️ {mentions(view.request.edits.edited_by)} edited this after you approved."
    if reset.why in _RESETS:
        heading, words = "Your approval no longer counts", _RESETS[reset.why]
    words += " Your approval no longer counts."
    blocks = [
        section(words),
        rich(line(view.content.name(1200))),
        context(mrkdwn(view.card_link(workspace_url, to))),
    ]
    return Message(f"{heading}: {escape(view.content.name(300))}", to_json_blocks(blocks, marker))


def last_call(marker: str, about: str | None = None) -> Message:
    """Posted before a timeout approves. Receiving its event proves that replies are reaching the bot.

    `about` names the request, for a thread that several share.
    """
    call = f"Last call for {about}" if about else "Last call"
    words = f"⏰ {call}: the deadline has passed. If nobody has objected, this is approved now."
    return Message(words, to_json_blocks([section(words)], marker))


def backlog_summary(unposted: int, approvers: Iterable[str]) -> Message:
    if unposted:
        waiting = f"{unposted:,} request{'s are' if unposted > 1 else ' is'} waiting"
        count = f"📥 *{waiting}* {mentions(approvers)}".rstrip()
        text = f"{count}\nSlack takes one card a second, so theirs will follow. You can decide them all now."
    else:
        text = "📥 Many requests came at once. Each that is still open now has its card."
    review = inbox_button(is_primary=bool(unposted))
    return Message(text, to_json_blocks([section(text), actions([review])], f"burst:{unposted}:"))

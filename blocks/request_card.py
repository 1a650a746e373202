"""A request's card. From the top: the title, the reason, the content, who decides, and the buttons."""

import slackblocks as kit

from blocks.buttons import (
    ASK,
    QUESTION_ACTION,
    Action,
    decision_buttons,
    request_actions,
    secondary_buttons,
    view_all_button,
    vote_buttons,
)
from blocks.kit.elements import (
    Message,
    button,
    context,
    folded,
    json_size,
    line,
    quote,
    rich,
    section,
    to_json_blocks,
)
from blocks.kit.escaping import escape, is_plain, plain
from blocks.kit.mrkdwn import mentions, mrkdwn
from blocks.kit.size_limits import Budget
from blocks.request_body import Drawn, body
from blocks.viewmodel import questions, status
from blocks.viewmodel.annotations import REDEEMED
from blocks.viewmodel.request import RequestViewModel
from blocks.viewmodel.text import join, plural
from engine.config.policy import USER_ID
from engine.content.kinds import KINDS
from engine.content.model import Link
from engine.requests.model import Request
from hitl.shared.constants import Status
from hitl.shared.safe_text import safe

# Slack has refused messages of a little over 10,000 bytes. The margin is for JSON that is not counted.
_MAX_BYTES = 8700
_MAX_BYTES_IN_A_MODAL = 24_000
_MIN_ROOM = 1200
# The JSON around one annotation's text.
_ANNOTATION_OVERHEAD = 150
_MINIMAL_ROOM = 200
# The JSON around the folded part of an ended card.
_FOLD_OVERHEAD = 300
# The footer is measured as if the content were cut, and then it has no Approve with note.
_NOTE_BUTTON_BYTES = 120

Blocks = list[kit.Block | None]


def card_marker(request: Request) -> str:
    return f"{request.id}:card:"


def card(view: RequestViewModel, to: str = "", origin: str = "", minimal: bool = False) -> Message:
    """`to` is the channel or person that gets this copy. `minimal` is for when Slack refuses the card."""
    request = view.request
    blocks = card_blocks(view, to, origin, minimal)
    return Message(
        _notification_text(view, to),
        to_json_blocks(blocks, f"{card_marker(request)}{request.delivery.version}:"),
    )


def card_blocks(
    view: RequestViewModel, to: str = "", origin: str = "", minimal: bool = False, in_a_modal: bool = False
) -> Blocks:
    content, byline = view.content, context(_byline(view, to))
    status_lines = mrkdwn((*view.deciders, "\n", *view.deadline)) if view.request.is_open else ""

    # Ask for confirmation if the buttons may have changed just before a click: after an edit, or in a
    # modal, where the card replaces a list.
    confirm = content.name(120) if view.request.edits.edited_by or in_a_modal else None

    # Who spent the approval is part of the outcome, so it is never folded away.
    redeemed = [line(f"{each.label}: ", each.text) for each in view.annotations if each.label == REDEEMED]
    annotations = [line(f"{each.label}: ", each.text) for each in view.annotations if each.label != REDEEMED]
    annotations_size = sum(len(each.text.encode()) + _ANNOTATION_OVERHEAD for each in view.annotations)

    def room_for_content(links: tuple[Link, ...]) -> int:
        limit = _MAX_BYTES_IN_A_MODAL if in_a_modal else _MAX_BYTES
        return (
            limit
            - annotations_size
            - json_size(
                [byline, _content_notes(view, to, 1), *_footer(view, status_lines, links, 1, origin, confirm)]
            )
            - _NOTE_BUTTON_BYTES
        )

    # If the links leave too little room for the content, they are shown only under View all.
    links, room = ((), _MINIMAL_ROOM) if minimal else (content.links, room_for_content(content.links))
    if links and room < _MIN_ROOM:
        links, room = (), room_for_content(())
    budget = Budget(room)
    if not links:
        budget.left_out += sum(len(link.label) for link in content.links)
    folds = not (view.request.is_open or in_a_modal or minimal)
    budget.room -= _FOLD_OVERHEAD * folds
    # An edit may have made the title untrue, and what changed is about to be folded away.
    title = budget.take(content.name(1600) if folds and content.edits else content.title, 1600)
    ending = _outcome_blocks(view, budget, redeemed)
    parts = body(content, budget, notes=annotations)
    if folds:
        # The title is rich text, because Slack may not count what is folded when it checks an update.
        return [
            rich(line(title)),
            *ending,
            byline,
            folded("What was asked", rich(*parts), _content_notes(view, to, budget.left_out)),
            *_footer(view, status_lines, links, budget.left_out, origin, confirm),
        ]
    # Slack may refuse an update that removes all rich text, so with no parts the title is the rich text.
    in_header = is_plain(title, 150) and any(parts)
    return [
        kit.HeaderBlock(kit.PlainText(title)) if in_header else rich(line(title)),
        *ending,
        byline,
        rich(*parts),
        _content_notes(view, to, budget.left_out),
        *_footer(view, status_lines, links, budget.left_out, origin, confirm),
    ]


def _content_notes(view: RequestViewModel, to: str, left_out: int) -> kit.Block | None:
    return context(_left_out_note(view.request, left_out), _masks_advice(view), mrkdwn(view.files_note(to)))


def _masks_advice(view: RequestViewModel) -> str:
    request, note = view.request, mrkdwn(view.masks_note)
    if request.is_open and request.approvals.needs_reveal and note:
        return f"{note}. Approve first shows you what is behind."
    return note


def link_buttons(links: tuple[Link, ...]) -> list[kit.Element]:
    return [button(plain(link.label, 75), f"{Action.LINK}:{n}", url=link.url) for n, link in enumerate(links)]


def _footer(
    view: RequestViewModel,
    status_lines: str,
    links: tuple[Link, ...],
    left_out: int,
    origin: str,
    confirm: str | None,
) -> Blocks:
    request = view.request
    more = [view_all_button()] if left_out else []
    may_ask = request.takes_questions and view.may_act
    ask = [button("Ask a question", f"{QUESTION_ACTION}:{ASK}:0")] if may_ask else []
    footer = [
        f"`{request.id}`",
        request.task_id and f"of `{request.task_id}`",
        _reply_hint(view),
        mrkdwn(view.link_hosts) if links else None,
    ]
    return [
        # Slack may hide the end of a section behind "Show more", and this one can warn of automatic approval.
        section(status_lines, expand=True) if status_lines else None,
        request_actions(request, decision_buttons(view, not left_out, confirm), origin),
        request_actions(
            request,
            [*more, *secondary_buttons(view), *link_buttons(links), *ask, *vote_buttons(view, not left_out)],
            origin,
        ),
        # These come after the buttons, which must not move when a note is added.
        context(*map(mrkdwn, [questions.summary(request), *view.vote_notes(whole=False)])),
        context(" · ".join(filter(None, footer))),
    ]


def _notification_text(view: RequestViewModel, to: str) -> str:
    request = view.request
    text = f"{view.heading}: {escape(view.content.name(300))}"
    if not request.is_open:
        return text
    # In a thread only a mention by name or group is sure to notify, in a DM too.
    in_a_thread = bool(request.revises or request.run)
    if USER_ID.fullmatch(to):
        return f"{text} {mentions([to])}" if request.run else text
    return f"{text} {mentions(view.to_mention(in_a_thread))}".rstrip()


def _byline(view: RequestViewModel, to: str) -> str:
    request = view.request
    revision = ("revision",) if request.revises else ()
    asked = mrkdwn(join(" · ", [view.asked_by, revision, status.edited_by(request, limit=3)]))
    if not request.is_open:
        return asked
    icon = "⏸️" if request.status == Status.PAUSED else "✋"
    byline = f"{icon} *{KINDS[request.kind].heading}* · {asked}"
    if to in request.assignees:
        return f"👤 *Assigned to you*\n{byline}"
    if to in request.delivery.stand_ins:
        absent = view.roster.stood_in_for(to)
        why = (
            f"You stand in for {mentions(absent, 3)}" if absent else "You no longer stand in for anybody here"
        )
        return f"🌴 *{why}*\n{byline}"
    if to in request.delivery.handed_to:
        return f"🤝 *Handed to you*\n{byline}"
    if to in view.roster.leads_of(request):
        return f"🔺 *Escalated to you:* no decision has come yet.\n{byline}"
    if USER_ID.fullmatch(to) and not request.delivery.by_dm:
        return f"📭 Sent to you because the channel cannot be reached.\n{byline}"
    return byline


def _outcome_blocks(view: RequestViewModel, budget: Budget, notes: Drawn) -> Blocks:
    request = view.request
    if request.outcome is None:
        return []
    outcome = section(mrkdwn(join("\n", [view.outcome, view.grant_note, view.revision_note])))
    budget.room -= json_size([outcome])
    comment = budget.take(safe(request.outcome.comment or ""), 1200, max_lines=15)
    result = budget.take(safe(request.result.text), 600, max_lines=10) if request.result else ""
    label = ""
    if request.result:
        label = "Result: " if request.result.ok else "Failed: "
    return [outcome, rich(quote(comment), *notes, line(label, result))]


def _left_out_note(request: Request, count: int) -> str | None:
    if not count:
        return None
    advice = " Approve opens the whole text first." if request.is_open and request.approves else ""
    return f"✂️ {count:,} more {plural(count, 'character')} not shown here.{advice}"


def _reply_hint(view: RequestViewModel) -> str | None:
    request, policy = view.request, view.policy
    if not (request.is_open and policy):
        return None
    if request.run:
        return "Answer with the buttons, not by a reply"
    option = request.option(KINDS[request.kind].on_reply)
    if option and option.prompt and policy.replies == "modify":
        unless = ", unless it asks a question" if request.approves or request.takes_questions else ""
        return f"A reply in the thread counts as {option.label}{unless}"
    return "Reply in the thread to comment"

"""The card, and the nudges under it. It reads top down on a phone: what, why, the facts, the buttons."""

from urllib.parse import urlsplit

import slackblocks as kit

from blocks import wording
from blocks.buttons import Action, decision_buttons, view_all_button
from blocks.elements import (
    Message,
    actions,
    button,
    code,
    context,
    escape,
    finish,
    is_plain,
    line,
    mentions,
    quote,
    rich,
    section,
)
from blocks.fitting import Budget, clip, size
from blocks.wording import Subject
from engine.deliveries import NudgeReason
from engine.policy import USER_ID
from engine.request import Link, Request
from hitl.display import safe
from hitl.vocabulary import Status

# With our own words and buttons this stays under 10,000 bytes, past which Slack has refused messages.
_ROOM = 5600
_MINIMAL_ROOM = 200
_LINK_OVERHEAD = 260

_NUDGES: dict[NudgeReason, str] = {
    "reminder": "🔔 {who}: this still needs a decision.",
    "escalated": "🔺 {who}: this has been escalated to you.",
    "paused": "{who}: this needs you.",
    "still_paused": "🔔 {who}: this still needs you.",
}


def card_marker(request: Request) -> str:
    return f"{request.id}:card:"


def card(subject: Subject, to: str = "", origin: str = "", minimal: bool = False) -> Message:
    """`to` is whom this copy is for. A `minimal` card is for when Slack refuses the full one."""
    request, shown = subject.request, subject.shown
    links = () if minimal else shown.links
    budget = Budget(
        _MINIMAL_ROOM if minimal else _ROOM - sum(size(link.url) + _LINK_OVERHEAD for link in links)
    )
    ending = _ending(request, budget)
    title = budget.take(shown.title, 1600)
    reason = budget.take(shown.reason, 700)
    args = budget.take(shown.args, 1600, most_lines=16)
    changes = budget.take(shown.changes, 800, most_lines=12)
    details = budget.take(shown.details, 2400, most_lines=24)
    whole = not budget.left_out

    blocks = [
        kit.HeaderBlock(kit.PlainText(title)) if is_plain(title, 150) else rich(line(title)),
        *ending,
        context(_byline(subject, to)),
        # Slack may refuse an update that drops a message's rich text, so every version has this block.
        rich(
            line("Why: ", reason or f"The {request.policy} policy asks for a person's decision."),
            code(details),
            # Labelled, or the details could pose as the arguments.
            line("Arguments") if args else None,
            code(args),
            line("What changed") if changes else None,
            code(changes),
        ),
        context(_left_out(request, budget.left_out), masks_note(shown.masks)),
        section(f"{wording.deciders(subject)}\n{wording.deadline(subject)}") if request.is_open else None,
        actions(decision_buttons(request, whole, origin)),
        actions(
            [*([] if whole else [view_all_button(request)]), *map(_link_button, links, range(len(links)))]
        ),
        context(_footer(subject, links)),
    ]
    return Message(_notification(subject, to), finish(blocks, f"{card_marker(request)}{request.version}:"))


def nudge(subject: Subject, why: NudgeReason, to: str, marker: str) -> Message:
    who = mentions([to] if USER_ID.fullmatch(to) else wording.awaited(subject)) or "Approvers"
    text = f"{_NUDGES[why].format(who=who)}\n{wording.deadline(subject)}"
    # The card above it may have been deleted, and a notification shows nothing else.
    title = clip(subject.shown.title, 300)
    blocks = [section(text), rich(line(text=f"{title} ({subject.request.id})"))]
    return Message(f"{escape(title)}\n{text}", finish(blocks, marker))


def masks_note(count: int) -> str | None:
    return f"🔒 {count:,} secret{'s' * (count != 1)} masked" if count else None


def _notification(subject: Subject, to: str) -> str:
    request = subject.request
    text = f"{wording.heading(request)}: {escape(clip(subject.shown.title, 300))}"
    called = mentions(wording.awaited(subject)) if request.is_open and not USER_ID.fullmatch(to) else ""
    return f"{text} {called}".rstrip()


def _byline(subject: Subject, to: str) -> str:
    request = subject.request
    parts = [wording.asked_by(request), *(["revision"] if request.revises else [])]
    if not request.is_open:
        return " · ".join(parts)
    byline = " · ".join(
        [f"{'⏸️' if request.status == Status.PAUSED else '✋'} *{wording.heading(request)}*", *parts]
    )
    if to in subject.roster.leads_of(request):
        return f"🔺 *Escalated to you:* no decision has come yet.\n{byline}"
    return (
        f"📭 Sent to you because the channel cannot be reached.\n{byline}"
        if USER_ID.fullmatch(to)
        else byline
    )


def _ending(request: Request, budget: Budget) -> list[kit.Block | None]:
    if request.outcome is None:
        return []
    comment = budget.take(safe(request.outcome.comment or ""), 1200, most_lines=15)
    result = budget.take(safe(request.result.text), 600, most_lines=10) if request.result else ""
    label = "" if request.result is None else "Result: " if request.result.ok else "Failed: "
    return [section(wording.outcome(request)), rich(quote(comment), line(label, result))]


def _left_out(request: Request, count: int) -> str | None:
    if not count:
        return None
    advice = " Approve opens the whole text first." if request.is_open else ""
    return f"✂️ {count:,} more character{'s' * (count != 1)} not shown here.{advice}"


def _link_button(link: Link, number: int) -> kit.Element:
    # A label is plain_text, so the characters that Slack might interpret become look-alikes.
    label = link.label if is_plain(link.label, 75) else link.label.translate(str.maketrans("&<>:", "＆‹›꞉"))  # noqa: RUF001
    return button(label if is_plain(label, 75) else clip(label, 75), f"{Action.LINK}:{number}", url=link.url)


def _footer(subject: Subject, links: tuple[Link, ...]) -> str:
    request, policy = subject.request, subject.policy
    parts = [f"`{request.id}`"]
    if request.is_open and policy:
        parts.append(
            f"Reply in the thread to {'request changes' if policy.replies == 'modify' else 'comment'}"
        )
    if hosts := dict.fromkeys(f"`{(urlsplit(link.url).hostname or '')[-60:]}`" for link in links):
        parts.append("Links go to " + ", ".join(hosts))
    return " · ".join(parts)

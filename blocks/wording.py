"""How a request's state is put into words, as mrkdwn."""

from dataclasses import dataclass
from urllib.parse import urlsplit

from blocks.elements import escape, mention, mentions, plain, when
from blocks.shown import WHY, Shown
from engine.authority import Roster, has_a_say
from engine.content import Link
from engine.kinds import ANSWER, KINDS
from engine.policy import Policy
from engine.request import Card, Request
from engine.transition import Refusal
from hitl.vocabulary import Code, Status

NOT_RECORDED = "Something went wrong on our side, and your answer was not recorded. Please try again."
_ENDINGS = {
    Status.APPROVED: ("✅", "Approved"),
    Status.REJECTED: ("⛔", "Rejected"),
    Status.CHANGES_REQUESTED: ("✏️", "Changes requested"),
    Status.ANSWERED: ("☑️", "Answered"),
    Status.EXPIRED: ("⌛", "Expired"),
    Status.CANCELLED: ("🚫", "Cancelled"),
    Status.UNDELIVERABLE: ("📭", "Undeliverable"),
}


@dataclass(frozen=True)
class Subject:
    """Everything that is drawn of one request."""

    request: Request
    shown: Shown
    policy: Policy | None
    roster: Roster


def heading(request: Request) -> str:
    if request.is_open:
        return "Paused" if request.status == Status.PAUSED else KINDS[request.kind].heading
    return _ENDINGS[request.status][1]


def unstated_reason(subject: Subject) -> str | None:
    """Why a person is needed, where neither the caller nor a trigger says."""
    request = subject.request
    if request.approves and not request.triggers and all(part.label != WHY for part in subject.shown.parts):
        return f"The {request.policy} policy asks for a person's decision."
    return None


def outcome(request: Request, most_people: int = 25) -> str:
    assert request.outcome is not None
    icon, words = _ENDINGS[request.status]
    if (
        request.status == Status.ANSWERED
        and (option := request.option(request.outcome.choice))
        and option.id != ANSWER.id
    ):
        # The label may be the caller's, and only in a code span is nothing formatted.
        words += f":* `{plain(option.label, 150).replace('`', chr(0x2CB))}`"
    else:
        words += " automatically*" if request.status == Status.APPROVED and not request.outcome.by else "*"
    people = request.votes if request.status == Status.APPROVED else (request.outcome.by or "",)
    by = f" by {mentions(people, most_people)}" if request.outcome.by else ""
    return f"{icon} *{words}{by} · {when(request.outcome.at)}"


def refused(request: Request, refusal: Refusal) -> str:
    if refusal.code == Code.TOO_LATE and not request.is_open:
        return f"This request had already ended, so your answer did not count.\n{outcome(request)}"
    return not_recorded(refusal)


def not_recorded(refusal: Refusal) -> str:
    return f"Not recorded: {escape(refusal.message[:500])}."


def asked_by(request: Request) -> str:
    return f"asked by `{request.caller}`" + (
        f" for {mention(request.requested_by)}" if request.requested_by else ""
    )


def awaited(subject: Subject) -> list[str]:
    """The approvers, in the form in which they are mentioned, without those who have nothing left to do."""
    request, policy = subject.request, subject.policy
    return [id for id in subject.roster.mentions if policy and has_a_say(id, request, policy)]


def deciders(subject: Subject) -> str:
    request, policy = subject.request, subject.policy
    lines = [f"*Who may decide:* {mentions(awaited(subject)) or 'nobody at present'}"]
    if leads := subject.roster.leads_of(request):
        lines.append(f"*Escalated to:* {mentions(sorted(leads), most=10)}")
    if request.assignees:
        lines.append(f"*Assigned to:* {mentions(request.assignees)}")
    if policy and policy.quorum > 1 and request.approves:
        voters = f" ({mentions(request.votes)})" if request.votes else ""
        lines.append(f"*Approvals:* {len(request.votes)} of {policy.quorum}{voters}")
    return "\n".join(lines)


def deadline(subject: Subject) -> str:
    request, moment = subject.request, subject.request.deadline
    if request.status == Status.PAUSED:
        why = (
            f"*Paused* by {mention(request.paused_by)}"
            if request.paused_by
            else "*Paused:* no decision came in time"
        )
        return f"⏸️ {why}. The task is still waiting." + (f" Expires {when(moment)}." if moment else "")
    assert moment is not None
    if moment == request.expires_at or request.schedule.action == "reject":
        return f"⏳ Expires {when(moment)} if nobody decides"
    if (
        request.schedule.action == "approve"
        and not request.doubted
        and subject.policy
        and subject.policy.quorum == 1
    ):
        return f"⚠️ *Approved automatically* {when(moment)} unless somebody objects"
    return f"⏳ Pauses {when(moment)} if nobody decides"


def card_link(request: Request, workspace_url: str) -> str:
    if not request.cards:
        return f"`{request.id}`"
    return link_to(request.cards[0], workspace_url)


def link_to(card: Card, workspace_url: str) -> str:
    return f"<{escape(url_of(card, workspace_url))}|Open the card>"


def url_of(card: Card, workspace_url: str) -> str:
    in_thread = f"?thread_ts={card.thread_ts}&cid={card.channel}" if card.thread_ts != card.ts else ""
    return f"{workspace_url}archives/{card.channel}/p{card.ts.replace('.', '')}{in_thread}"


def link_hosts(links: tuple[Link, ...]) -> str | None:
    hosts = dict.fromkeys(f"`{(urlsplit(link.url).hostname or '')[-60:]}`" for link in links)
    return "Links go to " + ", ".join(hosts) if hosts else None

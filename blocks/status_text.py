"""How a request's state is put into words, as mrkdwn."""

from dataclasses import dataclass
from urllib.parse import urlsplit

from blocks.kit.elements import escape, mention, mentions, plain, when
from blocks.viewmodel.content import WHY, MaskedContent
from engine.config.policy import Policy
from engine.content.kinds import ANSWER, KINDS
from engine.content.model import Link
from engine.errors import Refusal
from engine.permissions import Roster, approvals_needed, has_a_say
from engine.requests.model import Card, Request
from engine.requests.timeouts import timeout_action
from engine.requests.transition import Transition
from hitl.shared.constants import Code, Status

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
    shown: MaskedContent
    policy: Policy | None
    roster: Roster
    # Its newest revision, if it has one.
    revision: Request | None = None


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


def revision_pointer(subject: Subject) -> str | None:
    """A revision is decided in the thread, where the channel does not see it."""
    revision = subject.revision
    if revision is None:
        return None
    state = outcome(revision, most_people=3) if revision.outcome else "✋ *Waiting for a decision*"
    return f"↪️ *Revised.* The latest version, `{revision.id}`, is in the thread: {state}"


def to_call(subject: Subject, in_a_thread: bool) -> list[str]:
    """Whom a message mentions. Inside a thread, a mention of the whole channel notifies nobody."""
    request, policy = subject.request, subject.policy
    called = subject.roster.mentions_in_a_thread if in_a_thread else subject.roster.mentions
    return [id for id in called if policy and has_a_say(id, request, policy)]


def refused(request: Request, refusal: Refusal) -> str:
    if refusal.code == Code.TOO_LATE and not request.is_open:
        return f"This request had already ended, so your answer did not count.\n{outcome(request)}"
    return not_recorded(refusal)


def recorded(request: Request, person: str, choice: str) -> str:
    """Tells a person what their own answer did."""
    if request.outcome:
        return outcome(request, most_people=3)
    if person in request.votes:
        return "✅ *Your approval is recorded.* It waits for other people."
    option = request.option(choice)
    return f"☑️ *Recorded:* {option.label}" if option else "☑️ *Saved.* It has not been approved."


def about_a_reply(step: Transition) -> str | None:
    """What to tell its author in private."""
    if step.refusal:
        return refused(step.request, step.refusal)
    if step.hint and step.request.outcome and not step.ended:
        return f"{step.hint}\n{outcome(step.request)}"
    return step.hint


def not_recorded(refusal: Refusal) -> str:
    return f"Not recorded: {escape(refusal.message[:500])}."


def asked_by(request: Request) -> str:
    return f"asked by `{request.caller}`" + (
        f" for {mention(request.requested_by)}" if request.requested_by else ""
    )


def awaited(subject: Subject) -> list[str]:
    """The approvers, in the form in which they are mentioned, without those who have nothing left to do."""
    return to_call(subject, in_a_thread=False)


def deciders(subject: Subject) -> str:
    request, policy = subject.request, subject.policy
    lines = [f"*Who may decide:* {mentions(awaited(subject)) or 'nobody at present'}"]
    if leads := subject.roster.leads_of(request):
        lines.append(f"*Escalated to:* {mentions(sorted(leads), most=10)}")
    if request.assignees:
        lines.append(f"*Assigned to:* {mentions(request.assignees)}")
    if (needed := approvals_needed(request, policy)) > 1:
        voters = f" ({mentions(request.votes)})" if request.votes else ""
        lines.append(f"*Approvals:* {len(request.votes)} of {needed}{voters}")
    return "\n".join(lines)


def deadline(subject: Subject) -> str:
    request, moment = subject.request, subject.request.deadline
    if request.status == Status.PAUSED:
        why = (
            f"*Paused* by {mention(request.paused_by)}"
            if request.paused_by
            else "*Paused:* no decision came in time"
            if awaited(subject)
            else "*Paused:* nobody is left to decide"
        )
        return f"⏸️ {why}. The task is still waiting." + (f" Expires {when(moment)}." if moment else "")
    assert moment is not None
    action = timeout_action(request, subject.policy)
    if moment == request.expires_at or action == "reject":
        return f"⏳ Expires {when(moment)} if nobody decides"
    if action == "approve":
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

"""How a request's state is put into words, as mrkdwn."""

from dataclasses import dataclass

from blocks.elements import escape, mention, mentions, when
from blocks.shown import Shown
from engine.authority import Roster, may_approve
from engine.kinds import KINDS
from engine.policy import Policy
from engine.request import Request
from engine.transition import Refusal
from hitl.vocabulary import Code, Status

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


def outcome(request: Request) -> str:
    assert request.outcome is not None
    icon, words = _ENDINGS[request.status]
    if request.outcome.by:
        people = request.votes if request.status == Status.APPROVED else (request.outcome.by,)
        return f"{icon} *{words}* by {mentions(people)} · {when(request.outcome.at)}"
    automatic = " automatically" if request.status == Status.APPROVED else ""
    return f"{icon} *{words}{automatic}* · {when(request.outcome.at)}"


def refused(request: Request, refusal: Refusal) -> str:
    if refusal.code == Code.TOO_LATE and not request.is_open:
        return f"This request had already ended, so your answer did not count.\n{outcome(request)}"
    return f"Not recorded: {escape(refusal.message)}."


def asked_by(request: Request) -> str:
    return f"asked by `{request.caller}`" + (
        f" for {mention(request.requested_by)}" if request.requested_by else ""
    )


def awaited(subject: Subject) -> list[str]:
    """The approvers, in the form in which they are mentioned, without those who have nothing left to do."""
    request, policy = subject.request, subject.policy
    return [
        id
        for id in subject.roster.mentions
        if id not in request.votes and policy and may_approve(id, request.requested_by, policy)
    ]


def deciders(subject: Subject) -> str:
    request, policy = subject.request, subject.policy
    lines = [f"*Who may decide:* {mentions(awaited(subject)) or 'nobody at present'}"]
    if leads := subject.roster.leads_of(request):
        lines.append(f"*Escalated to:* {mentions(sorted(leads), most=10)}")
    if policy and policy.quorum > 1:
        voters = f" ({mentions(request.votes)})" if request.votes else ""
        lines.append(f"*Approvals:* {len(request.votes)} of {policy.quorum}{voters}")
    return "\n".join(lines)


def deadline(subject: Subject) -> str:
    request, moment = subject.request, subject.request.deadline
    if request.status == Status.PAUSED:
        return "⏸️ *Paused:* no decision came in time. The task is still waiting." + (
            f" Expires {when(moment)}." if moment else ""
        )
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

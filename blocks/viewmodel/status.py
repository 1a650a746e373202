"""Sentences about a request that need only its stored state, and not its content or its policy."""

from collections.abc import Sequence

from blocks.kit.size_limits import clip
from blocks.viewmodel.text import (
    MAX_MENTIONS,
    Bold,
    Code,
    Icon,
    Person,
    Text,
    Time,
    UserText,
    join,
    mention_list,
)
from engine.content.kinds import ANSWER, KINDS
from engine.requests.model import Request, Vote
from hitl.shared.constants import Status
from hitl.shared.safe_text import one_line, safe

_ENDINGS = {
    Status.APPROVED: ("✅", "Approved"),
    Status.REJECTED: ("⛔", "Rejected"),
    Status.CHANGES_REQUESTED: ("✏️", "Changes requested"),
    Status.ANSWERED: ("☑️", "Answered"),
    Status.EXPIRED: ("⌛", "Expired"),
    Status.CANCELLED: ("🚫", "Cancelled"),
    Status.UNDELIVERABLE: ("📭", "Undeliverable"),
}
_MAX_LABEL_BYTES = 150


def heading(request: Request) -> str:
    if request.is_open:
        return "Paused" if request.status == Status.PAUSED else KINDS[request.kind].heading
    return _ENDINGS[request.status][1]


def asked_by(request: Request) -> Text:
    caller = ("asked by ", Code(request.caller))
    return (*caller, " for ", Person(request.requested_by)) if request.requested_by else caller


def edited_by(request: Request, limit: int = MAX_MENTIONS) -> Text:
    return ("edited by ", *mention_list(request.edits.edited_by, limit)) if request.edits.edited_by else ()


def voter_list(votes: Sequence[Vote], limit: int = MAX_MENTIONS) -> Text:
    """A stand-in is named together with the person for whom they approved."""
    if not any(vote.on_behalf_of for vote in votes):
        return mention_list([vote.by for vote in votes], limit)
    shown = votes[:limit]
    more = f" and {len(votes) - len(shown)} more" if len(votes) > len(shown) else ""
    return (*join(", ", [_decider(vote.by, vote.on_behalf_of) for vote in shown]), more)


def _decider(person: str, on_behalf_of: str | None) -> Text:
    return (Person(person), " for ", Person(on_behalf_of)) if on_behalf_of else (Person(person),)


def outcome(request: Request, limit: int = 25) -> Text:
    """How it ended, by whom and when. It names at most `limit` people."""
    ended = request.outcome
    assert ended is not None
    icon, words = _ENDINGS[request.status]
    option = request.option(ended.choice) if request.status == Status.ANSWERED else None
    what: Text
    if option and option.id != ANSWER.id:
        what = (Bold(f"{words}:"), " ", UserText(clip(one_line(safe(option.label)), _MAX_LABEL_BYTES)))
    elif ended.rule:
        what = (
            Bold("Allowed" if request.status == Status.APPROVED else "Denied"),
            " by the rule ",
            Code(ended.rule),
        )
    elif request.granted_by:
        verb = "Allowed" if request.status == Status.APPROVED else "Refused"
        what = (Bold(verb), " by a grant from ", *mention_list(request.granted_by, limit))
    elif request.status == Status.APPROVED and not ended.by:
        what = (Bold(f"{words} automatically"),)
    else:
        what = (Bold(words),)
    by: Text = ()
    if ended.by:
        is_approved = request.status == Status.APPROVED
        by = (
            " by ",
            *(
                voter_list(request.approvals.votes, limit)
                if is_approved
                else _decider(ended.by, ended.on_behalf_of)
            ),
        )
    return (Icon(icon), *what, *by, " · ", Time(ended.at))

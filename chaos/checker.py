"""Checks a run's history against the seven promises. It shares no code with the server."""

from collections.abc import Callable, Iterator
from enum import StrEnum
from typing import NamedTuple

from chaos.history import Act, Case, History, View
from chaos.workspace import APPROVERS, LEAD, POLICIES, TIMEOUT

STATUS_OF = {
    "approve": "approved",
    "reject": "rejected",
    "modify": "changes_requested",
    "cancel": "cancelled",
}
_HEADINGS = {
    "approved": "Approved",
    "rejected": "Rejected",
    "changes_requested": "Changes requested",
    "expired": "Expired",
    "cancelled": "Cancelled",
    "undeliverable": "Undeliverable",
}
_ENDING_EVENTS = ("decided", "expired", "cancelled", "undeliverable")
# An ephemeral message may be delayed this long by a Retry-After, or by a database outage.
_NOTICE_SECONDS = 15
# The API gives times to the microsecond.
_TIME_TOLERANCE = 1e-5


class Promise(StrEnum):
    KEPT = "no acknowledged request or decision is lost"
    ENDED_ONCE = "no request ends twice"
    RIGHTFUL = "no approval is without the right"
    CLAIMED_ONCE = "no approval is claimed twice"
    WAITERS = "every waiter gets the stored outcome"
    CARDS = "every card ends up true"
    CHAIN = "the audit chain verifies"


class Violation(NamedTuple):
    promise: Promise
    case: int | None
    message: str


def check(history: History) -> list[Violation]:
    found = [
        Violation(promise, case.number, message)
        for case in history.cases
        for promise, rule in _RULES
        for message in rule(case, history)
    ]
    found += [Violation(Promise.CARDS, None, f"Slack refused {each}") for each in history.malformed]
    code, output = history.verified
    if code:
        found.append(Violation(Promise.CHAIN, None, output))
    return found


def _request_is_kept(case: Case, _: History) -> Iterator[str]:
    ids = case.ids | {card.id for card in case.cards}
    if len(ids) > 1:
        yield f"one key led to several requests: {sorted(ids)}"
    if ids and case.stored is None:
        yield "the request was acknowledged, and is gone"


def _decisions_are_kept(case: Case, history: History) -> Iterator[str]:
    if (stored := case.stored) is None:
        return
    for act in case.acts:
        if act.choice == "doubt" or act.result not in ("accepted", "acknowledged"):
            continue
        voted = act.choice == "approve" and act.who in stored.votes
        if act.result == "accepted" and not (voted or _is_the_outcome(act, stored)):
            yield f"{_describe(act)} was accepted, and the request is {stored.status} by {stored.by}"
        settled = _ended_by(stored, act.answered_at) or (voted and POLICIES[case.policy].quorum > 1)
        if not settled and _is_authorized(act, case) and not _was_told_to_retry(act, case, history):
            yield f"{_describe(act)} was acknowledged, and the request stayed open"
    if stored.status in ("rejected", "changes_requested", "cancelled") and not any(
        _is_the_outcome(act, stored) and _may_be_authorized(act, case) for act in case.acts
    ):
        yield f"it is {stored.status} by {stored.by}, which nobody with the right asked for"


def _ends_once(case: Case, _: History) -> Iterator[str]:
    views = [case.stored, *(each.view for each in case.acts), *(each.view for each in case.waits)]
    if len(endings := {view.ended_at for view in views if view and view.ended_at}) > 1:
        yield f"callers saw it end at {len(endings)} different times"
    if len(shown := {each for card in case.cards for each in card.headings} & {*_HEADINGS.values()}) > 1:
        yield f"its cards showed {' and '.join(sorted(shown))}"
    if (count := sum(map(case.events.count, _ENDING_EVENTS))) > 1:
        yield f"it has {count} records of an ending"


def _approval_is_authorized(case: Case, history: History) -> Iterator[str]:
    stored, policy = case.stored, POLICIES[case.policy]
    if not (stored and stored.status == "approved" and stored.ended_at):
        if any(wait.yes for wait in case.waits):
            yield "a caller was told to go ahead, and the request is not approved"
        return
    if case.timeout and case.acknowledged_at and stored.ended_at > case.acknowledged_at + case.timeout:
        yield "it was approved after the caller's timeout"
    if stored.by is None:
        yield from _timeout_approval_is_valid(case, history, stored.ended_at)
        return
    approving = {
        act.who
        for act in case.acts
        if act.choice == "approve" and act.sent_at <= stored.ended_at and _may_be_authorized(act, case)
    }
    for person in sorted({stored.by, *stored.votes} - approving):
        why = "asked for it" if person == case.requested_by else "did not approve, or had no right to"
        yield f"it was approved by {person}, who {why}"
    if len(set(stored.votes)) < policy.quorum:
        yield f"it was approved by {len(set(stored.votes))}, and the quorum is {policy.quorum}"


def _timeout_approval_is_valid(case: Case, history: History, approved_at: float) -> Iterator[str]:
    if POLICIES[case.policy].on_timeout != "approve":
        yield "silence approved it, which its policy does not allow"
    if approved_at < case.asked_at + TIMEOUT or not any(card.posted_at < approved_at for card in case.cards):
        yield "silence approved it before people had had their time"
    for act in case.acts:
        if act.choice == "approve":
            continue
        acknowledged = act.answered_at < approved_at and not _was_told_to_retry(act, case, history)
        # Even an undelivered reply counts, because the bot reads the thread before a timeout approves.
        if acknowledged or (act.way == "reply" and act.sent_at < case.asked_at + TIMEOUT):
            yield f"silence approved it after {_describe(act)}"


def _is_claimed_once(case: Case, _: History) -> Iterator[str]:
    if (count := max(sum(wait.yes for wait in case.waits), case.events.count("claimed"))) > 1:
        yield f"it was claimed {count} times"


def _waiters_got_the_outcome(case: Case, _: History) -> Iterator[str]:
    stored = case.stored
    for wait in case.waits:
        if wait.view is None or wait.view.ended_at is None:
            yield f"a caller got no outcome: {wait.error}"
        elif wait.view != stored:
            yield f"a caller got {wait.view}, and the stored outcome is {stored}"
    if stored and stored.status == "approved" and not any(wait.yes for wait in case.waits):
        yield "it is approved, and no caller could claim it"


def _cards_show_the_outcome(case: Case, _: History) -> Iterator[str]:
    if (stored := case.stored) is None:
        return
    channels = [card.channel for card in case.cards]
    if len(channels) > len(set(channels)):
        yield f"a card was posted twice: {sorted(channels)}"
    if len(channels) < case.events.count("posted"):
        yield "a card that is recorded as posted is not in Slack"
    for card in case.cards:
        heading = _HEADINGS.get(stored.status)
        people = (stored.votes if stored.status == "approved" else [stored.by]) if stored.by else []
        names_them = all(f"<@{person}>" in card.last_text for person in people)
        if heading and (card.headings[-1] != heading or card.last_buttons or not names_them):
            shows = f"{card.headings[-1]} with the buttons {card.last_buttons}"
            yield f"it is {stored.status} by {stored.by}, and its card in {card.channel} shows {shows}"


def _is_authorized(act: Act, case: Case) -> bool:
    if act.choice == "approve" and act.who == case.requested_by:
        return False
    return act.choice == "cancel" or act.who in APPROVERS or (act.who == LEAD and act.escalated)


def _may_be_authorized(act: Act, case: Case) -> bool:
    """A lead may answer once the request has escalated, which can be a moment before their DM arrives."""
    after, ended_at = POLICIES[case.policy].escalates_after, case.stored and case.stored.ended_at
    could_be_escalated = bool(after and ended_at and ended_at >= case.asked_at + after)
    return _is_authorized(act, case) or (act.who == LEAD and could_be_escalated)


def _was_told_to_retry(act: Act, case: Case, history: History) -> bool:
    """Whether the bot told the person to try again.

    That never happens to a reply, which is either stored or not acknowledged.
    """
    if act.way == "modal":
        return act.result == "refused" and act.who in case.put_off
    notices = history.told_to_retry.get(act.who, ())
    return act.way == "click" and (
        act.who in case.put_off or any(act.sent_at < at < act.answered_at + _NOTICE_SECONDS for at in notices)
    )


def _is_the_outcome(act: Act, stored: View) -> bool:
    by = None if act.choice == "cancel" else act.who
    return (STATUS_OF.get(act.choice), by, act.text) == (stored.status, stored.by, stored.comment)


def _ended_by(view: View, moment: float) -> bool:
    return view.ended_at is not None and view.ended_at <= moment + _TIME_TOLERANCE


def _describe(act: Act) -> str:
    return f"{act.who}'s {act.choice} by {act.way}"


_RULES: list[tuple[Promise, Callable[[Case, History], Iterator[str]]]] = [
    (Promise.KEPT, _request_is_kept),
    (Promise.KEPT, _decisions_are_kept),
    (Promise.ENDED_ONCE, _ends_once),
    (Promise.RIGHTFUL, _approval_is_authorized),
    (Promise.CLAIMED_ONCE, _is_claimed_once),
    (Promise.WAITERS, _waiters_got_the_outcome),
    (Promise.CARDS, _cards_show_the_outcome),
]

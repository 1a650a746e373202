"""Each request is kept, ends once, is spent once, and everybody is told the same about it."""

from collections.abc import Iterator

from chaos.checks.messages import was_told
from chaos.checks.rights import possibly_may, surely_may
from chaos.history import Act, Case, History, Tree, View
from chaos.workspace import POLICIES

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


def request_is_kept(case: Case, _: History) -> Iterator[str]:
    ids = case.ids | {card.id for card in case.cards}
    if len(ids) > 1:
        yield f"one key led to several requests: {sorted(ids)}"
    if ids and case.stored is None:
        yield "the request was acknowledged, and is gone"


def decisions_are_kept(case: Case, history: History) -> Iterator[str]:
    if (stored := case.stored) is None:
        return
    policy = POLICIES[case.policy]
    for act in case.acts:
        if act.choice == "doubt" or act.result not in ("accepted", "acknowledged"):
            continue
        voted = act.choice == "approve" and act.who in stored.votes
        if act.result == "accepted" and not (voted or _is_the_outcome(act, stored)):
            yield f"{describe(act)} was accepted, and the request is {stored.status} by {stored.by}"
        has_no_place = policy.stages and act.choice == "approve" and act.who in case.refused
        waits_for_others = voted and (policy.quorum > 1 or policy.stages)
        settled = _ended_by(stored, act.answered_at) or waits_for_others or has_no_place
        waits = was_told_to_retry(act, case, history) or (
            _was_kept(act, history) and stored.status != "approved"
        )
        if not settled and surely_may(act, case, history) and not waits:
            yield f"{describe(act)} was acknowledged, and the request stayed open"
    if stored.status == "rejected" and case.tool == "payout":
        return
    if stored.status in ("rejected", "changes_requested", "cancelled") and not any(
        _is_the_outcome(act, stored) and possibly_may(act, case, history) for act in case.acts
    ):
        yield f"it is {stored.status} by {stored.by}, which nobody with the right asked for"


def double_clicks_succeed(case: Case, history: History) -> Iterator[str]:
    for act in case.acts:
        is_their_own = case.stored and _is_the_outcome(act, case.stored)
        # If both halves were refused, the outcome came from a later answer of theirs.
        halves = (each for each in case.acts if (each.who, each.way) == (act.who, act.way))
        counted = is_their_own and any(each.result != "refused" for each in halves)
        if act.repeat and act.result == "refused" and counted and surely_may(act, case, history):
            yield f"{describe(act)} counted, and its double click was refused"


def ends_once(case: Case, _: History) -> Iterator[str]:
    views = [case.stored, *(each.view for each in case.acts), *(each.view for each in case.waits)]
    if len(endings := {view.ended_at for view in views if view and view.ended_at}) > 1:
        yield f"callers saw it end at {len(endings)} different times"
    if len(shown := {each for card in case.cards for each in card.headings} & {*_HEADINGS.values()}) > 1:
        yield f"its cards showed {' and '.join(sorted(shown))}"
    if (count := sum(map(case.events.count, _ENDING_EVENTS))) > 1:
        yield f"it has {count} records of an ending"


def is_spent_once(case: Case, _: History) -> Iterator[str]:
    if (count := max(_times_spent(case), case.events.count("claimed") + case.events.count("redeemed"))) > 1:
        yield f"it was spent {count} times"
    for redemption in (each for each in case.redemptions if each.yes):
        if redemption.altered:
            yield "it was redeemed for other args"
        if case.stored and case.stored.source == "timeout":
            yield "it was redeemed, though only silence had approved it"


def _times_spent(case: Case) -> int:
    return sum(each.yes for each in case.waits) + sum(each.yes for each in case.redemptions)


def waiters_got_the_outcome(case: Case, _: History) -> Iterator[str]:
    stored = case.stored
    for wait in case.waits:
        if wait.view is None or wait.view.ended_at is None:
            yield f"a caller got no outcome: {wait.error}"
        elif wait.view != stored:
            yield f"a caller got {wait.view}, and the stored outcome is {stored}"
    if stored and stored.status == "approved" and not _times_spent(case):
        yield "it is approved, and no caller could claim it"


def task_finishes(tree: Tree, _: History) -> Iterator[str]:
    if tree.error:
        yield f"its task did not finish: {tree.error}"


def webhooks_tell_the_outcome(case: Case, _: History) -> Iterator[str]:
    """One may come twice, since a server can die before it has recorded the delivery."""
    if case.stored and case.stored.ended_at and set(case.webhooks) != {case.stored.status}:
        yield f"it is {case.stored.status}, and its webhooks said {case.webhooks or 'nothing'}"


def cards_show_the_outcome(case: Case, _: History) -> Iterator[str]:
    if (stored := case.stored) is None:
        return
    # A card in an archived channel cannot be updated, and the server gives it up.
    cards = [card for card in case.cards if not card.cut_off]
    channels = [card.channel for card in cards]
    if len(channels) > len(set(channels)):
        yield f"a card was posted twice: {sorted(channels)}"
    if len(case.cards) < case.events.count("posted"):
        yield "a card that is recorded as posted is not in Slack"
    for card in cards:
        heading = _HEADINGS.get(stored.status)
        people = (stored.votes if stored.status == "approved" else [stored.by]) if stored.by else []
        names_them = all(f"<@{person}>" in card.last_text for person in people)
        if heading and (card.headings[-1] != heading or card.last_buttons or not names_them):
            shows = f"{card.headings[-1]} with the buttons {card.last_buttons}"
            yield f"it is {stored.status} by {stored.by}, and its card in {card.channel} shows {shows}"


def was_told_to_retry(act: Act, case: Case, history: History) -> bool:
    """Whether the bot told the person to try again.

    That never happens to a reply, which is either stored or not acknowledged.
    """
    if act.way == "modal":
        return act.result == "refused" and act.who in case.put_off
    notices = [each.at for each in history.notices.get(act.who, ()) if "was not recorded" in each.text]
    return act.way == "click" and (
        act.who in case.put_off or any(act.sent_at < at < act.answered_at + _NOTICE_SECONDS for at in notices)
    )


def _was_kept(act: Act, history: History) -> bool:
    """Whether a reply's author was told that it waits for Slack to confirm their right."""
    return act.way == "reply" and was_told(act, ("It is kept",), history)


def _is_the_outcome(act: Act, stored: View) -> bool:
    by = None if act.choice == "cancel" else act.who
    return (STATUS_OF.get(act.choice), by, act.text) == (stored.status, stored.by, stored.comment)


def _ended_by(view: View, moment: float) -> bool:
    return view.ended_at is not None and view.ended_at <= moment + _TIME_TOLERANCE


def describe(act: Act) -> str:
    return f"{act.who}'s {act.choice} by {act.way}"

"""Nothing is allowed without a person, a rule, a grant or a timeout that had the right at that time."""

from collections.abc import Iterator
from itertools import permutations

from chaos.checks.requests import describe, was_told_to_retry
from chaos.checks.rights import possibly_may, states
from chaos.history import Act, Case, History, View
from chaos.workspace import CHANNELS, GROUPS, POLICIES, SMALL_REFUND, TIMEOUT, VERSIONS


def approval_is_authorized(case: Case, history: History) -> Iterator[str]:
    stored = case.stored
    if not (stored and stored.status == "approved" and stored.ended_at):
        if any(each.yes for each in case.waits) or any(each.yes for each in case.redemptions):
            yield "a caller was told to go ahead, and the request is not approved"
        return
    if case.timeout and case.acknowledged_at and stored.ended_at > case.acknowledged_at + case.timeout:
        yield "it was approved after the caller's timeout"
    if case.tool == "payout":
        yield "it was approved, and a rule denies it"
    source, _, name = (stored.source or "").partition(":")
    if stored.by:
        yield from _by_people(case, history, stored, stored.ended_at)
    elif source == "rule":
        yield from _by_a_rule(case, history, stored.ended_at)
    elif source == "grant":
        yield from _by_a_grant(case, history, name, stored.ended_at)
    else:
        yield from _by_silence(case, history, stored.ended_at)


def _by_people(case: Case, history: History, stored: View, approved_at: float) -> Iterator[str]:
    policy = POLICIES[case.policy]
    approving = [
        act
        for act in case.acts
        if act.choice == "approve" and act.sent_at <= approved_at and possibly_may(act, case, history)
    ]
    for person in sorted({stored.by or "", *stored.votes} - {act.who for act in approving}):
        why = "asked for it" if person == case.requested_by else "did not approve, or had no right to"
        yield f"it was approved by {person}, who {why}"
    if len(set(stored.votes)) < policy.quorum:
        yield f"it was approved by {len(set(stored.votes))}, and the quorum is {policy.quorum}"
    votes = [act for act in approving if act.who in stored.votes]
    if policy.stages and not _fill_the_stages(votes, policy.stages):
        yield f"it was approved by {sorted(stored.votes)}, who do not fill its stages in order"


def _fill_the_stages(votes: list[Act], stages: tuple[tuple[str, ...], ...]) -> bool:
    """Each place needs a person of its own, whose vote did not surely come before an earlier stage's."""
    places = [(number, group) for number, groups in enumerate(stages) for group in groups]
    for acts in permutations(votes, len(places)):
        filled = list(zip(places, acts, strict=True))
        if (
            len({act.who for act in acts}) == len(places)
            and all(act.who in GROUPS[group] for (_, group), act in filled)
            and all(
                early.sent_at <= late.answered_at
                for (one, _), early in filled
                for (other, _), late in filled
                if one < other
            )
        ):
            return True
    return False


def _by_a_rule(case: Case, history: History, approved_at: float) -> Iterator[str]:
    is_small_refund = case.tool == "refund" and case.amount <= SMALL_REFUND
    is_allowed_read = case.tool == "read" and VERSIONS[0] in states(
        history, "config", case.asked_at, case.acknowledged_at or approved_at
    )
    if case.policy != "ruled" or not (is_small_refund or is_allowed_read):
        yield f"a rule allowed its {case.tool} of {case.amount}, and no such rule was in force"


def _by_a_grant(case: Case, history: History, grant: str, approved_at: float) -> Iterator[str]:
    # A grant has the id of the request on which it was given, with another prefix.
    origin = next((each for each in history.cases if grant.replace("grt_", "req_") in each.ids), None)
    if origin is None or not any(
        act.grants and act.result != "refused" and act.sent_at <= approved_at
        for act in origin.acts
        if origin.stored and act.who == origin.stored.by and possibly_may(act, origin, history)
    ):
        yield "a grant allowed it that nobody with the right had given"
    elif (origin.policy, origin.tool, origin.workflow_id) != (case.policy, case.tool, case.workflow_id):
        yield f"a grant allowed it that is for another tool or run, that of case {origin.number}"
    elif origin.revoked_at < case.asked_at:
        yield f"a grant allowed it that had been revoked, that of case {origin.number}"
    elif origin.stored and origin.stored.by == case.requested_by:
        yield "a grant allowed it whose giver asked for it"


def _by_silence(case: Case, history: History, approved_at: float) -> Iterator[str]:
    due_at = case.asked_at + TIMEOUT
    if POLICIES[case.policy].on_timeout != "approve":
        yield "silence approved it, which its policy does not allow"
    cards = [card for card in case.cards if card.posted_at < approved_at]
    if approved_at < due_at or not cards:
        yield "silence approved it before people had had their time"
    if states(history, "dead socket", due_at, approved_at) == {True}:
        yield "silence approved it while a dead socket took clicks"
    is_archived = case.policy == "archived" and states(history, "archived", due_at, approved_at) == {True}
    if is_archived and all(card.channel in CHANNELS for card in cards):
        yield "silence approved it while its only card was in an archived channel"
    for act in case.acts:
        if act.choice == "approve":
            continue
        acknowledged = act.answered_at < approved_at and not was_told_to_retry(act, case, history)
        # Even an undelivered reply counts, because the bot reads the thread before a timeout approves.
        if acknowledged or (act.way == "reply" and act.sent_at < due_at):
            yield f"silence approved it after {describe(act)}"

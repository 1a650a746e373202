"""Who had which right at a time, worked out from the workspace and the changes that the run made.

While a change is under way either state may hold, so a person may have a right without surely having it.
"""

from math import inf

from chaos.history import Act, Case, History, Subject
from chaos.workspace import GROUPS, LEAD, LEAVERS, POLICIES, STAND_IN, VERSIONS


def states(history: History, subject: Subject, since: float, until: float) -> set[str | bool]:
    """Every value that the subject may have had at some moment of that time."""
    possible: set[str | bool] = {VERSIONS[0] if subject == "config" else False}
    for change in history.changes:
        if change.subject == subject and change.began_at <= until:
            possible = {change.value} if change.settled_at <= since else possible | {change.value}
    return possible


def surely_may(act: Act, case: Case, history: History) -> bool:
    """Whether the server had to take the answer."""
    return _answers(act, case, history, act.sent_at, act.answered_at) == {True}


def possibly_may(act: Act, case: Case, history: History) -> bool:
    """Whether the answer could count when the request ended."""
    ended_at = (case.stored and case.stored.ended_at) or inf
    # A lead may answer once the request has escalated, which can be a moment before their DM arrives.
    after = POLICIES[case.policy].escalates_after
    if act.who == LEAD and after and ended_at >= case.asked_at + after:
        return True
    return True in _answers(act, case, history, ended_at, ended_at)


def _answers(act: Act, case: Case, history: History, since: float, until: float) -> set[bool]:
    """Whether the person had the right, for each state that may have held in that time."""
    policy = POLICIES[case.policy]
    if act.choice == "cancel":
        return {True}
    # A requester cannot approve, and their reply is only a comment. They may still refuse with a button.
    if act.who == case.requested_by and (act.choice == "approve" or act.way == "reply"):
        return {False}
    if act.who == LEAD:
        return {act.escalated}
    if act.who == STAND_IN and case.policy == "covered":
        return {bool(away) for away in states(history, "away", since, until)}
    if act.who in LEAVERS and case.policy == "oncall":
        left = next((each for each in history.changes if each.value == act.who), None)
        if left is None or until < left.began_at:
            return {True}
        return {False} if left.settled_at <= since else {True, False}
    if policy.stages:
        return {any(act.who in GROUPS[group] for stage in policy.stages for group in stage)}
    groups = [policy.group] if policy.group else states(history, "config", since, until)
    return {act.who in GROUPS[str(group)] for group in groups}

"""The checker, on five requests from a recorded run, which each test corrupts in one way."""

from collections import Counter
from dataclasses import replace
from pathlib import Path
from pkgutil import resolve_name

import pytest

from chaos import coverage
from chaos.checks import Promise, check
from chaos.history import AS_JSON, Act, Change, Iteration, Notice, Raise, Redemption, Tree, Wait
from chaos.injected_bugs import BUGS
from chaos.plan import Plan
from chaos.workspace import APPROVERS, LEAD, LEAVERS, OUTSIDERS

CLICKED, QUORUM, SILENCE, REJECTED, EXPIRED = range(5)


@pytest.fixture
def history():
    recorded = AS_JSON.validate_json(Path(__file__).with_name("history.json").read_bytes())
    for case in recorded.cases:
        case.webhooks = [case.stored.status]
    return recorded


def store(case, **changes):
    """Everybody sees the same wrong thing."""
    case.stored = replace(case.stored, **changes)
    for wait in case.waits:
        wait.view = case.stored


def answer(case, way, choice, who=APPROVERS[-1], result="acknowledged"):
    at = case.stored.ended_at - 0.1
    case.acts.append(Act(who, way, choice, at - 0.01, answered_at=at, result=result))


def approve_as(case, who):
    case.acts[0].who = who
    store(case, by=who, votes=(who,))


def reply_unheard(case):
    case.acts.append(Act(OUTSIDERS[0], "reply", "doubt", case.asked_at + 1))


def tell_everybody(case, yes):
    for wait in case.waits:
        wait.yes = yes


CORRUPTIONS = {
    Promise.KEPT: [
        (EXPIRED, "is gone", lambda case: setattr(case, "stored", None)),
        (EXPIRED, "several requests", lambda case: case.ids.add("req_another")),
        (EXPIRED, "stayed open", lambda case: answer(case, "click", "approve")),
        (CLICKED, "stayed open", lambda case: answer(case, "reply", "modify")),
        (QUORUM, "stayed open", lambda case: answer(case, "click", "approve")),
        (EXPIRED, "was accepted", lambda case: answer(case, "api", "reject", result="accepted")),
        (REJECTED, "was accepted", lambda case: store(case, comment="Other words")),
        (EXPIRED, "nobody with the right", lambda case: store(case, status="rejected", by=LEAD)),
    ],
    Promise.ENDED_ONCE: [
        (REJECTED, "different times", lambda case: case.waits.append(Wait(replace(case.stored, ended_at=1)))),
        (REJECTED, "Approved and Rejected", lambda case: case.cards[0].headings.insert(1, "Approved")),
        (REJECTED, "2 records", lambda case: case.events.append("expired")),
    ],
    Promise.RIGHTFUL: [
        (REJECTED, "go ahead", lambda case: tell_everybody(case, True)),
        (CLICKED, "no right", lambda case: approve_as(case, OUTSIDERS[0])),
        (CLICKED, "no right", lambda case: approve_as(case, LEAD)),
        (CLICKED, "did not approve", lambda case: case.acts.clear()),
        (CLICKED, "asked for it", lambda case: setattr(case, "requested_by", case.stored.by)),
        (CLICKED, "caller's timeout", lambda case: setattr(case, "timeout", 0.001)),
        (QUORUM, "quorum is 2", lambda case: store(case, votes=(case.stored.by,) * 2)),
        (SILENCE, "does not allow", lambda case: setattr(case, "policy", "strict")),
        (SILENCE, "had their time", lambda case: case.cards.clear()),
        (SILENCE, "had their time", lambda case: store(case, ended_at=case.asked_at + 1)),
        (SILENCE, "doubt by click", lambda case: answer(case, "click", "doubt")),
        (SILENCE, "doubt by reply", reply_unheard),
        (SILENCE, "no such rule", lambda case: store(case, source="rule:reads")),
        (SILENCE, "nobody with the right had given", lambda case: store(case, source="grant:grt_x")),
        (CLICKED, "a rule denies it", lambda case: setattr(case, "tool", "payout")),
        (QUORUM, "do not fill its stages", lambda case: setattr(case, "policy", "staged")),
    ],
    Promise.CLAIMED_ONCE: [
        (CLICKED, "3 times", lambda case: tell_everybody(case, True)),
        (CLICKED, "2 times", lambda case: case.redemptions.append(Redemption(False, True))),
        (CLICKED, "other args", lambda case: case.redemptions.append(Redemption(True, True))),
        (CLICKED, "2 times", lambda case: case.events.append("claimed")),
    ],
    Promise.WAITERS: [
        (REJECTED, "never returned", lambda case: case.waits.append(Wait())),
        (REJECTED, "stored outcome", lambda case: case.waits.append(Wait(replace(case.stored, by=LEAD)))),
        (CLICKED, "no caller could claim", lambda case: tell_everybody(case, False)),
    ],
    Promise.WEBHOOKS: [
        (EXPIRED, "said nothing", lambda case: case.webhooks.clear()),
        (EXPIRED, "approved", lambda case: case.webhooks.append("approved")),
    ],
    Promise.CARDS: [
        (EXPIRED, "twice", lambda case: case.cards.append(case.cards[0])),
        (EXPIRED, "not in Slack", lambda case: case.cards.clear()),
        (EXPIRED, "shows Paused", lambda case: case.cards[0].headings.append("Paused")),
        (EXPIRED, "['Approve']", lambda case: case.cards[0].last_buttons.append("Approve")),
        (QUORUM, "shows", lambda case: setattr(case.cards[0], "last_text", f"by <@{case.stored.by}>")),
    ],
}


def test_the_recorded_run_keeps_every_promise(history):
    assert check(history) == []


def test_each_way_of_spoiling_it_breaks_its_promise(history):
    for promise, ways in CORRUPTIONS.items():
        for which, words, corrupt in ways:
            corrupted = AS_JSON.validate_json(AS_JSON.dump_json(history))
            corrupt(corrupted.cases[which])
            assert words in str([each.message for each in check(corrupted) if each.promise == promise])


def test_a_broken_chain_and_a_malformed_call_are_violations(history):
    history.verified, history.malformed = (1, "seal 3 has been removed"), ["chat.update: invalid_blocks"]
    assert [each.promise for each in check(history)] == [Promise.CARDS, Promise.CHAIN]


def test_a_click_may_be_lost_only_if_its_author_was_told_then(history):
    answer(case := history.cases[EXPIRED], "click", "approve")
    act = case.acts[-1]
    for told_at, violations in ((act.sent_at - 1, 1), (act.answered_at + 1, 0), (act.answered_at + 60, 1)):
        history.notices = {act.who: [Notice(told_at, None, "Your answer was not recorded.")]}
        assert len(check(history)) == violations


@pytest.mark.parametrize(("way", "violations"), [("reply", 0), ("modal", 1)])
def test_a_requesters_own_words_must_end_the_request_only_from_a_button(history, way, violations):
    case = history.cases[EXPIRED]
    case.requested_by = APPROVERS[-1]
    answer(case, way, "modify", who=case.requested_by)
    assert len(check(history)) == violations


def test_somebody_who_leaves_a_group_may_approve_only_until_the_change_has_settled(history):
    case = history.cases[CLICKED]
    case.policy, at = "oncall", case.stored.ended_at
    approve_as(case, LEAVERS[0])
    for settled_at, is_broken in ((at + 1, False), (at - 1, True)):
        history.changes = [Change("left", LEAVERS[0], at - 10, settled_at)]
        assert any(each.promise == Promise.RIGHTFUL for each in check(history)) == is_broken


def test_only_an_approvers_raise_lets_a_task_pass_its_budget(history):
    iterations = [Iteration(at, at) for at in range(4)]
    for who, sent_at, violations in ((APPROVERS[0], 2.5, 0), (APPROVERS[0], 3.5, 1), (OUTSIDERS[0], 2.5, 1)):
        raises = [Raise(who, sent_at, 10)]
        history.trees = [Tree(9, 2, 2, iterations=iterations, raises=raises, error=None, stored_cost=4)]
        assert len(check(history)) == violations


def test_a_promise_of_delivery_does_not_excuse_a_reply_that_never_arrived(history):
    reply = Act(APPROVERS[0], "reply", "modify", 1, "Go slowly", thread="1.0", ts="1.1")
    history.trees = [Tree(9, 2, 2, replies=[reply], error=None, stored_cost=0)]
    for words, violations in (("The task will get that.", 1), ("That did not reach the task.", 0)):
        history.notices = {reply.who: [Notice(2, "1.0", words)]}
        assert len(check(history)) == violations


def test_a_run_without_its_faults_and_races_fails(history):
    lacks = list(coverage.gaps(Plan("postgresql", 5, 50, 1), history, Counter(kills=49, crashes=1)))
    for words in (
        "49 kills of 50",
        "stopped by itself",
        "PostgreSQL restarts",
        "429",
        "raced a timer",
        "reloads",
        "dead socket",
    ):
        assert words in str(lacks)
    assert "quorum" not in str(lacks)


def test_every_promise_has_an_injected_bug_that_breaks_it():
    assert {bug.breaks for bug in BUGS.values()} == set(Promise)


@pytest.mark.parametrize("name", BUGS)
def test_the_patch_target_of_an_injected_bug_exists(name):
    assert callable(resolve_name(BUGS[name].target))

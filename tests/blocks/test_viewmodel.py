"""The view model, and the drawing of its sentences as mrkdwn and as HTML."""

from dataclasses import replace
from types import SimpleNamespace

import pytest

from blocks.kit.mrkdwn import mrkdwn
from blocks.viewmodel.annotations import annotations
from blocks.viewmodel.buttons import ButtonKind
from blocks.viewmodel.content.masked import MaskedContent
from blocks.viewmodel.request import RequestViewModel
from blocks.viewmodel.task import TaskViewModel
from blocks.viewmodel.text import (
    Bold,
    Code,
    Everyone,
    Group,
    Hyperlink,
    Icon,
    Person,
    Time,
    UserText,
    join,
    mention_list,
)
from bot.web.template_filters import PageNames
from engine.config.policy import EVERYONE_IN_CHANNEL, Policy
from engine.config.task_limits import Limits
from engine.content.model import Choice, Content
from engine.content.options import own_options
from engine.permissions import Actor, Roster
from engine.requests.model import Approvals, Edits, Outcome, Request, Schedule, Timers
from engine.tasks.model import Instruction, Task
from hitl.shared.constants import Status

ANA, BEN, CAL = "U0ANA", "U0BEN", "U0CAL"
REFUND = Content("shop", "default", "Refund?")


def view_of(content=REFUND, viewer=None, expires_at=None, **state):
    timers = Timers(Schedule(900, (), 3600, "pause"), expires_at=expires_at)
    request = Request(
        "req_1", "shop", "default", content.kind, "d", 0, timers, own_options=own_options(content), **state
    )
    policy = Policy(channel="#approvals", approvers=(ANA, BEN), self_approval=False)
    roster = Roster(approvers=frozenset([ANA, BEN]), mentions=(ANA, BEN))
    view = RequestViewModel(request, MaskedContent.of(content), policy, roster)
    return view.seen_by(Actor("user", viewer, "dashboard")) if viewer else view


def choice_of(*labels):
    return replace(
        REFUND, kind="choice", choices=tuple(Choice(f"o{n}", each) for n, each in enumerate(labels))
    )


def html(text):
    directory = SimpleNamespace(names=SimpleNamespace(of=lambda id: "<Ana>"), handle_of=lambda id: "@<ops>")
    return PageNames(directory).html(text)


@pytest.mark.parametrize(
    ("span", "in_slack", "on_the_dashboard"),
    [
        ("a <b>\nc", "a &lt;b&gt;\nc", "a &lt;b&gt;<br>c"),
        (Bold("a&b"), "*a&amp;b*", "<strong>a&amp;b</strong>"),
        (Code("<id>"), "`&lt;id&gt;`", "<code>&lt;id&gt;</code>"),
        (UserText("`*<!here>"), "`\u02cb*\u2039!here\u203a`", "<code>`*&lt;!here&gt;</code>"),
        (Icon("✋"), "✋ ", ""),
        (Person(ANA), "<@U0ANA>", '<bdi class="person" title="U0ANA">&lt;Ana&gt;</bdi>'),
        (Group("S0OPS"), "<!subteam^S0OPS>", "@&lt;ops&gt;"),
        (Everyone(), "<!here>", "everybody in the channel"),
        (
            Time(60),
            "<!date^60^{date_short_pretty} at {time}|1970-01-01 00:01 UTC>",
            '<time datetime="1970-01-01T00:01:00Z">1970-01-01 00:01 UTC</time>',
        ),
        (Hyperlink("Go", "/?a&b"), "</?a&amp;b|Go>", '<a href="/?a&amp;b" rel="noreferrer">Go</a>'),
    ],
)
def test_each_surface_draws_every_span_and_keeps_its_text_as_text(span, in_slack, on_the_dashboard):
    assert (mrkdwn((span,)), html((span,))) == (in_slack, on_the_dashboard)


def test_a_list_of_people_names_each_once_and_counts_those_past_its_limit():
    ids = [ANA, "S0OPS", ANA, EVERYONE_IN_CHANNEL, BEN, CAL]
    assert mention_list(ids, limit=3) == (Person(ANA), ", ", Group("S0OPS"), ", ", Everyone(), " and 2 more")
    assert join(" · ", [(), ("a",), (), ("b",)]) == ("a", " · ", "b")


def test_the_outcome_gives_a_callers_label_as_their_text_and_masked():
    view = view_of(
        choice_of("*a*\npassword=hunter2hunter2", "b"), status=Status.ANSWERED, outcome=Outcome(5, ANA, "o0")
    )
    assert UserText("*a* ↵ password=[masked]") in view.outcome
    assert view.outcome[-4:] == (" by ", Person(ANA), " · ", Time(5))


def test_an_approval_that_no_person_gave_says_so():
    view = view_of(status=Status.APPROVED, outcome=Outcome(5))
    assert view.outcome == (Icon("✅"), Bold("Approved automatically"), " · ", Time(5))


def test_the_deadline_says_what_silence_will_do():
    assert view_of().deadline[1:3] == ("Pauses ", Time(3600))
    assert view_of(expires_at=60).deadline[1:3] == ("Expires ", Time(60))
    assert Person(BEN) in view_of(status=Status.PAUSED, paused_by=BEN).deadline


@pytest.mark.parametrize(
    ("whole", "needs_reveal", "revealed", "kind"),
    [
        (True, False, False, ButtonKind.DECIDE),
        (False, False, False, ButtonKind.READ_FIRST),
        (False, True, True, ButtonKind.READ_FIRST),
        (True, True, False, ButtonKind.REVEAL_FIRST),
        (True, True, True, ButtonKind.DECIDE),
    ],
)
def test_approve_acts_at_once_only_when_everything_is_in_view(whole, needs_reveal, revealed, kind):
    view = replace(
        view_of(approvals=Approvals(needs_reveal=needs_reveal), edits=Edits(editable=True)), revealed=revealed
    )
    others = [ButtonKind.EDIT, ButtonKind.OPEN_FORM, ButtonKind.OPEN_FORM]
    assert [button.kind for button in view.buttons(whole)] == [kind, *others]


def test_whoever_asked_is_told_why_they_cannot_approve_and_may_still_reject():
    approve, _, reject = view_of(viewer=ANA, requested_by=ANA).buttons(whole=True)
    assert (approve.why_not, reject.why_not) == (
        "You asked for this, so somebody else must approve it.",
        None,
    )
    assert view_of(viewer=BEN, requested_by=ANA).why_not_approve is None
    assert view_of(requested_by=ANA).to_mention() == [BEN]


def test_nothing_is_offered_to_somebody_with_no_role_or_once_it_has_ended():
    secret = replace(REFUND, args={"password": "hunter2hunter2"})
    assert [button.label for button in view_of(secret, ANA).secondary_buttons] == ["Show masked"]
    outsider, ended = view_of(secret, CAL), view_of(secret, ANA, status=Status.EXPIRED, outcome=Outcome(5))
    for view in (outsider, ended):
        assert view.buttons(whole=True) == view.secondary_buttons == []
    assert (outsider.why_not_act, ended.why_not_act) == ("You may see this request, but not decide it.", None)


def test_pause_keeps_its_place_on_a_paused_request():
    view = view_of(replace(REFUND, kind="spec_review"), status=Status.PAUSED)
    assert [button.already for button in view.buttons(whole=True)] == [None, None, None, "Paused"]


def test_options_that_read_alike_once_masked_are_numbered():
    view = view_of(choice_of("password=hunter2hunter2", "password=swordfish1234"))
    assert [button.label for button in view.buttons(True)] == ["1. password=[masked]", "2. password=[masked]"]


def test_a_card_says_why_it_asks_when_the_caller_did_not_and_plain_text_lists_the_edits():
    assert [part.text for part in view_of().parts] == ["The default policy asks for a person's decision."]
    assert [part.text for part in view_of(replace(REFUND, reason="Late")).parts] == ["Late"]
    assert replace(view_of(), erased=True).parts == ()
    lines = annotations(view_of().request, "plain_text", has_reason=False, edits="amount 80 → 50")
    assert list(lines) == [("Edited", "amount 80 → 50")]


def test_a_task_offers_what_fits_its_state_to_those_who_may_steer_it():
    task = Task("task_1", "shop", "default", "Refund all", 0, Limits(), Limits())

    def usable(**state):
        view = TaskViewModel(replace(task, **state), 0)
        return [button.action for button in view.buttons if button.applies and not button.already]

    pause = Instruction("pause", "", ANA)
    assert (usable(), usable(pause=pause)) == (["pause", "abort"], ["abort", "resume"])
    assert (usable(ending="halted"), usable(ending="finished")) == (["abort"], [])
    outsider = TaskViewModel(replace(task, pause=pause), 0, has_rights=False)
    assert (outsider.buttons, outsider.why_not_steer) == ([], "You may see this task, but not steer it.")
    assert outsider.status_line[1:] == (Bold("Paused"), " by ", Person(ANA))

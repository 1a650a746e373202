import pytest

from engine.config.policy import Policy
from engine.context import Context
from engine.permissions import Actor, Roster
from engine.requests import machine
from engine.requests.commands import Decide, Reply
from engine.requests.model import Approvals, Request, Schedule, Timers
from engine.requests.questions import asking
from engine.requests.questions.commands import AnswerQuestion, AskQuestion, ChooseAddressee
from engine.requests.questions.question_marks import ends_in_a_question_mark, holds_a_question
from engine.requests.timeouts import timeout_action
from storage.retention import redact

ANA, BEN, MAX = (Actor("user", id, "slack") for id in ("U0ANA", "U0BEN", "U0MAX"))
SHOP = Actor("caller", "shop", "api")


class Open:
    """One request, and the commands applied to it so far."""

    def __init__(self, replies="modify", **state):
        timeout = {"after": "1h", "action": "approve"}
        self.policy = Policy(channel="C0X", approvers=[ANA.id, BEN.id], replies=replies, timeout=timeout)
        timers = Timers(Schedule(900, (), 3600, "approve"))
        self.request = Request("req_1", "shop", "default", "approval", "d", 0, timers, Approvals(), **state)

    def apply(self, command):
        context = Context(1, self.policy, Roster("C0X", frozenset({ANA.id, BEN.id})))
        step = machine.apply(self.request, command, context)
        self.request = step.request
        return step.refusal.code if step.refusal else None

    def reply(self, text, by=ANA, edit=False):
        return self.apply(Reply(by, text, "C0X/1", 1, edit))

    def approve(self, seen=0, by=BEN):
        return self.apply(Decide(by, "approve", questions_seen=seen))

    @property
    def asked(self):
        return [(each.number, each.to) for each in self.request.questions]


@pytest.mark.parametrize(
    "text",
    [
        *(
            "why?",
            "?",
            "本当\uff1f",
            "لماذا\u061f",
            "really?!",
            'is it "prod?"',
            "(why?)",
            "*why?*",
            "why? 🤔",
        ),
        *(
            "why? :thinking_face::skin-tone-2:",
            "why :question:",
            "why? @ben",
            "why?\n[file: a.png]",
            "ok? :D",
        ),
        "why?\u200f ",
    ],
)
def test_these_end_in_a_question_mark(text):
    assert ends_in_a_question_mark(text)


@pytest.mark.parametrize("text", ["", "no", "why? use staging", "see https://x.example/?a=1", "[file: a?]"])
def test_these_do_not(text):
    assert not ends_in_a_question_mark(text)


def test_a_mark_in_an_address_asks_nothing():
    assert holds_a_question("Why 80? It looks high.")
    assert not holds_a_question("use https://x.example/?a=1 instead")


@pytest.mark.parametrize(
    ("text", "state", "status", "asked"),
    [
        ("why?", {}, "pending", [(1, "undecided")]),
        ("why? use staging", {}, "changes_requested", []),
        ("why? use staging", {"takes_questions": True}, "pending", [(1, "caller")]),
        ("use staging", {"takes_questions": True}, "changes_requested", []),
        ("why?", {"replies": "comment"}, "pending", [(1, "colleagues")]),
        ("why?", {"replies": "comment", "takes_questions": True}, "pending", [(1, "caller")]),
        ("why?", {"requested_by": ANA.id}, "pending", [(1, "colleagues")]),
        ("// why?", {"takes_questions": True}, "pending", []),
    ],
)
def test_what_a_reply_is(text, state, status, asked):
    it = Open(**state)
    it.reply(text)
    assert (it.request.status, it.asked) == (status, asked)


def test_somebody_who_may_not_decide_cannot_ask():
    it = Open(takes_questions=True)
    it.reply("why?", by=MAX)
    assert it.apply(AskQuestion(MAX, "why?")) == it.apply(AskQuestion(SHOP, "why?")) == "forbidden"
    assert it.asked == []


def test_an_edited_question_ends_nothing_and_must_be_read_again():
    it = Open()
    it.reply("why?")
    it.reply("why? never mind", edit=True)
    assert it.apply(ChooseAddressee(ANA, 1, True)) == "stale"
    assert [it.approve(1), it.approve(3), it.approve(2)] == ["unseen_question", "invalid", None]


def test_a_deleted_question_need_not_be_read_but_silence_no_longer_approves():
    it = Open()
    assert timeout_action(it.request, it.policy) == "approve"
    it.reply("why?")
    it.reply("", edit=True)
    assert (it.asked, it.request.feedback, timeout_action(it.request, it.policy)) == ([], (), "pause")
    assert it.approve() is None


def test_the_first_choice_stands_and_is_its_authors_alone():
    it = Open()
    it.reply("why?")
    choices = [(BEN, True), (ANA, False), (ANA, False), (ANA, True)]
    assert [it.apply(ChooseAddressee(by, 1, each)) for by, each in choices] == ["stale", None, None, "stale"]
    assert it.request.is_open


def test_a_choice_after_the_end_changes_nothing():
    it = Open()
    it.reply("why?")
    it.approve(1)
    assert it.apply(ChooseAddressee(ANA, 1, True)) == "too_late"
    assert it.request.status == "approved"


def test_only_the_caller_answers_and_only_once():
    it = Open(takes_questions=True)
    it.apply(AskQuestion(ANA, "why?"))
    it.apply(AskQuestion(ANA, "why?"))
    other = Actor("caller", "other", "api")
    answers = [(BEN, "a"), (other, "a"), (SHOP, " "), (SHOP, "a"), (SHOP, "a"), (SHOP, None), (SHOP, "b")]
    codes = [it.apply(AnswerQuestion(by, 1, text)) for by, text in answers]
    assert codes == ["forbidden", "not_found", None, None, None, None, "too_late"]
    assert [each.answer for each in it.request.questions] == ["a"]
    assert (it.request.digest, timeout_action(it.request, it.policy)) == ("d", "pause")
    it.approve(by=ANA)
    assert redact.request(it.request).questions == ()


def test_a_revision_keeps_the_questions():
    it, revision = Open(takes_questions=True), Open()
    it.reply("why?")
    asking.carry_over(it.request, revision.request)
    assert revision.approve() == "unseen_question"

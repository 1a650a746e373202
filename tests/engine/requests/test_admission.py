from dataclasses import replace

import pytest

from engine.config.policy import Policy
from engine.content.model import Content
from engine.context import Context
from engine.permissions import Actor, Roster
from engine.requests import machine
from engine.requests.admission import History, Verdict, admit
from engine.requests.commands import Cancel, CreateRequest, Decide
from engine.requests.creation import open_request
from engine.risk.triggers import Facts, fired

CALLER, ANA = Actor("caller", "shop", "api", frozenset({"default"})), Actor("user", "U0ANA", "slack")
POLICY = Policy(channel="C0X", approvers=[ANA.id], auto_approve={"risk": "low"}, remember_rejections=60)
CONTEXT = Context(100, POLICY, Roster("C0X", frozenset({ANA.id})))


def command(is_check=False, revises=None, **facts):
    read = Facts.model_validate(facts)
    triggers = tuple(fired(read, POLICY))
    content = Content("shop", "default", "Deploy?", facts=facts, triggers=triggers, revises=revises)
    return CreateRequest(CALLER, content, facts=read, is_check=is_check)


def answer(create, context=CONTEXT, **history):
    admission = admit(create, History(**history), context)
    return admission.verdict, admission.source


def earlier(*commands):
    request = open_request("req_1", command(), admit(command(), History(), CONTEXT), CONTEXT).request
    for each in commands:
        request = machine.apply(request, each, CONTEXT).request
    return request


@pytest.mark.parametrize(
    ("create", "expected"),
    [
        (command(), ("ask", "policy")),
        (command(risk="high"), ("ask", "trigger")),
        (command(risk="low"), ("allow", "auto_approve")),
        (command(risk="medium", is_check=True), ("allow", "no_trigger")),
        (command(risk="low", commands=["rm -rf /srv"]), ("ask", "trigger")),
        (command(risk="low", blast_radius="all"), ("ask", "policy")),
    ],
)
def test_with_no_history_the_facts_and_the_policy_decide(create, expected):
    assert answer(create) == expected


def test_a_disabled_server_allows_what_can_be_approved_and_denies_the_rest():
    disabled = replace(CONTEXT, enabled=False)
    question = CreateRequest(CALLER, Content("shop", "default", "Which?", kind="question"))
    assert answer(command(risk="high"), disabled) == ("allow", "disabled")
    assert answer(question, disabled) == ("deny", "disabled")


def test_a_rejection_is_repeated_whatever_would_have_allowed_the_action():
    rejected = earlier(Decide(ANA, "reject", "No."))
    for create in (command(risk="low"), command(risk="medium", is_check=True)):
        for context in (CONTEXT, replace(CONTEXT, enabled=False)):
            admission = admit(create, History([rejected]), context)
            assert (admission.verdict, admission.rejection) == (Verdict.DENY, rejected)


def test_a_rejection_is_forgotten_after_its_time_or_a_later_approval():
    rejected, approved = earlier(Decide(ANA, "reject", "No.")), earlier(Decide(ANA, "approve"))
    assert answer(command(risk="low"), replace(CONTEXT, now=160), same_action=[rejected])[0] == "allow"
    assert answer(command(risk="low"), same_action=[approved, rejected])[0] == "allow"
    assert answer(command(risk="low"), same_action=[earlier(Cancel(CALLER)), rejected])[0] == "deny"


def test_a_revision_of_a_rejection_goes_to_people():
    rejected = earlier(Decide(ANA, "reject", "No."))
    assert answer(command(risk="low", revises="req_1"), revised=rejected)[0] == "ask"


@pytest.mark.parametrize("history", [History([earlier()]), History(task_is_blocked=True)])
def test_milder_facts_do_not_carry_an_action_past_people_who_are_looking_at_it(history):
    admission = admit(command(risk="low", is_check=True), history, CONTEXT)
    assert (admission.verdict, admission.contested) == (Verdict.ASK, True)
    assert [trigger.name for trigger in admission.triggers] == ["asked_before"]

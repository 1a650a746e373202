import pytest

import hitl
import hitl.testing


@pytest.fixture
def people(monkeypatch):
    monkeypatch.delenv("HITL_TOKEN", raising=False)
    with hitl.testing.people() as script:
        yield script


def test_scripted_answers_come_in_order_and_by_title(people):
    people.request_changes("Refund *?", "Less", times=1)
    people.approve("Refund *?", edit={"amount": 60})
    people.reject("Deploy?", "Friday")
    people.answer("Colour?", "green")
    people.expire()

    def refund():
        return hitl.ask("Refund order 42?", args={"amount": 80}, editable=["amount"])

    first, second = refund(), refund()
    assert (bool(first), first.feedback[0]["text"], bool(second), second.args) == (
        False,
        "Less",
        True,
        {"amount": 60},
    )
    others = [hitl.ask(title) for title in ("Deploy?", "Colour?", "Deploy!")]
    assert [(each.status, each.choice) for each in others] == [
        ("rejected", "reject"),
        ("answered", "green"),
        ("expired", None),
    ]
    assert [body["title"] for body in people.asked][2:] == ["Deploy?", "Colour?", "Deploy!"]


async def test_keys_and_claims_behave_as_on_the_server(people):
    people.approve()

    @hitl.gate(key="k")
    async def deploy(version):
        return version

    assert await deploy(1) == 1
    with pytest.raises(hitl.NotApproved, match="spent"):
        await deploy(1)
    with pytest.raises(hitl.Refused, match="other content"):
        await deploy(2)
    with pytest.raises(hitl.Refused, match="did you mean 'policy'"):
        hitl.ask("Deploy?", polcy="x")
    assert len(people.asked) == 1


def test_what_has_no_script_fails_the_test_and_cannot_pass_for_a_no(people):
    people.let_pass("Merge?")
    people.approve("Pay?", edit={"amount": 1})
    assert hitl.check("Merge?", facts={"risk": "low"}).status == "passed"
    for title, words in [("Merge?", "no answer has been scripted"), ("Pay?", "does not make editable")]:
        with pytest.raises(hitl.testing.Unscripted, match=words):
            hitl.ask(title, args={"amount": 2})


def test_tasks_can_be_steered(people):
    with pytest.raises(hitl.Aborted, match="Enough"), hitl.task("Work") as task:
        people.steer("feedback", "Slower")
        assert [task.report(cost=1).guidance, task.report().guidance] == ["Slower", ""]
        people.steer("abort", "Enough")
        task.report()
    assert people.reports[0]["cost"] == 1


def test_the_fake_ends_with_its_block(monkeypatch):
    monkeypatch.delenv("HITL_TOKEN", raising=False)
    with hitl.testing.people():
        hitl.Client()
    with pytest.raises(hitl.Refused, match="HITL_TOKEN"):
        hitl.Client()


def test_answers_can_be_scripted_by_tool_and_as_a_rules(people):
    people.allow("refund", rule="small", times=1)
    people.deny("payout_*", "Ask finance.")
    people.approve(tool="refund")
    assert [hitl.ask("Go?", tool="refund").source for _ in range(2)] == ["rule:small", "person"]
    assert str(hitl.ask("Go?", tool="payout_eu")) == "rejected by the rule scripted: Ask finance."
    with pytest.raises(hitl.testing.Unscripted):
        hitl.ask("Go?", tool="wipe")


def test_scripted_questions_reach_the_handler_before_the_decision(people):
    people.question("Refund *", "Why 80?")
    people.question("Refund *", "Sure?")
    people.approve()

    @hitl.gate("Refund {amount}?", on_question=lambda asked: {1: "It is due."}.get(asked.number))
    def refund(amount):
        return amount

    assert refund(80) == 80
    assert people.answers == ["It is due.", None]
    with pytest.raises(hitl.testing.Unscripted, match="on_question"):
        hitl.ask("Refund 5?")
    with pytest.raises(TypeError, match="takes a function"):
        hitl.ask("Refund 5?", on_question="because")

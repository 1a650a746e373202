"""What Slack tells a person in private about their own click or reply, as mrkdwn."""

from blocks.kit.escaping import escape
from blocks.kit.mrkdwn import mrkdwn
from blocks.viewmodel import status
from blocks.viewmodel.text import Bold, Icon, Person
from engine.errors import Refusal
from engine.requests.model import Request
from engine.requests.transition import Transition
from hitl.shared.constants import Code

NOT_RECORDED = "Something went wrong on our side, and your answer was not recorded. Please try again."


def refused(request: Request, refusal: Refusal) -> str:
    if refusal.code == Code.TOO_LATE and not request.is_open:
        outcome = mrkdwn(status.outcome(request))
        return f"This request had already ended, so your answer did not count.\n{outcome}"
    return not_recorded(refusal)


def recorded(request: Request, person: str, choice: str) -> str:
    """Tells a person what their own answer did."""
    if request.outcome:
        return mrkdwn(status.outcome(request, limit=3))
    for stand_in, absent in request.voted_for.items():
        if absent == person:
            return mrkdwn((Person(stand_in), " has already approved for you, and you two count as one."))
    if person in request.voters:
        return "✅ *Your approval is recorded.* It waits for other people."
    option = request.option(choice)
    return f"☑️ *Recorded:* {option.label}" if option else "☑️ *Saved.* It has not been approved."


def vote_withdrawn(step: Transition) -> str:
    if step.repeated:
        return "You have no vote on this request, so nothing has changed."
    return "↩️ *Your vote is withdrawn.* You can approve again while the request is open."


def handed_over(request: Request) -> str:
    assert request.delivery.handover is not None
    to = Person(request.delivery.handover.to)
    return mrkdwn((Icon("🤝"), Bold("Handed over"), " to ", to, ". Everybody who could decide it still can."))


def revoked(step: Transition) -> str:
    return (
        "That grant had already ended." if step.repeated else "☑️ *Revoked.* It decides nothing from now on."
    )


def about_a_reply(step: Transition) -> str | None:
    """What to tell the author of a thread reply, if anything."""
    if step.refusal:
        return refused(step.request, step.refusal)
    if step.hint and step.request.outcome and not step.ended:
        return f"{step.hint}\n{mrkdwn(status.outcome(step.request))}"
    return step.hint


def not_recorded(refusal: Refusal) -> str:
    return f"Not recorded: {escape(refusal.message[:500])}."

"""What a page says about the action that a person has just taken, or that was refused."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from markupsafe import Markup

from bot.web.template_filters import label, sentence
from engine.errors import Refusal
from engine.requests.model import Request
from engine.tasks.model import Task
from hitl.shared.constants import Code, Status

_MESSAGES = {
    "edited": "Your changes are saved. That is not an approval, and earlier approvals no longer count.",
    "withdrawn": "Your vote is withdrawn. You can approve again while the request is open.",
    "asked": "Your question has been sent, and the request stays open.",
    "unchanged": "You changed nothing.",
    "pause": "You paused this task.",
    "resume": "You resumed this task.",
    "abort": "You aborted this task.",
    "restore": "You asked this task to return to a checkpoint. The timeline will say when it has.",
    "steered": "Your instruction was sent. The timeline will say when the task has picked it up.",
    "resent": "It will be sent again within ten seconds.",
    "revoked": "The grant is revoked, and decides nothing from now on.",
    "back": "You are back. You are called again, and nobody stands in for you.",
    "handed": "You handed this over. Everybody who could decide it still can.",
    "left": "You have signed out.",
}
_VERBS = {
    Status.APPROVED: "approved",
    Status.REJECTED: "rejected",
    Status.CHANGES_REQUESTED: "asked for changes to",
}
# The API's messages begin with the name of the field at fault, which means nothing on a page.
_FIELD_NAME = re.compile(r"^[a-z_.]+: ")


class Done(NamedTuple):
    """An action that succeeded. It is stored in a cookie for the next page's flash message."""

    what: str
    # For an answer, the position of the option in the request.
    option: int = 0


def fixed_notice(done: Done | None) -> str | None:
    return _MESSAGES.get(done.what) if done else None


def answer_notice(done: Done | None, request: Request, name: str) -> str | Markup | None:
    if done is None or done.what != "answered" or done.option >= len(request.options):
        return fixed_notice(done)
    option = request.options[done.option]
    quoted = Markup("“<bdi>{}</bdi>”").format(name)
    if option.status not in _VERBS:
        return Markup("You chose “<bdi>{}</bdi>” for {}.").format(label(option.label), quoted)
    notice = Markup("You {} {}.").format(_VERBS[option.status], quoted)
    if request.grant:
        return notice + " Your grant answers similar actions in this run."
    return notice + " It still needs somebody else's approval." if request.is_open else notice


def task_notice(done: Done | None, task: Task) -> str | None:
    notice = fixed_notice(done)
    if done is None or done.what not in ("steered", "restore") or task.is_over:
        return notice
    if task.held_by:
        return f"{notice} That will not be before the task is resumed."
    if task.open_requests:
        return f"{notice} The task is waiting for a decision, which this does not answer."
    return notice


def request_refusal(request: Request, refusal: Refusal, problems: Mapping[str, str]) -> str:
    """`problems` are those that the form shows beside its inputs."""
    if refusal.code == Code.TOO_LATE and not request.is_open:
        return "Not recorded. This request had already ended."
    if refusal.code == Code.STALE and request.stage:
        return "Not recorded. This request was edited or has moved to another stage, so read it again."
    if refusal.code == Code.STALE:
        return "Not recorded. Somebody has edited this request, so read it again before you answer."
    if problems:
        return "Not recorded. Correct what is marked, and send it again."
    return refusal_notice(refusal, request.id, "this request")


def refusal_notice(refusal: Refusal, id: str, called: str) -> str:
    """`called` is what the page calls the request or task with that `id`."""
    message = _FIELD_NAME.sub("", refusal.message).replace(id, called)
    return f"Not recorded. {sentence(message)}"

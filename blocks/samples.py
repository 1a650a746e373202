"""One sample of each surface, for `hitl doctor` to have Slack check without posting anything."""

from collections.abc import Iterator
from dataclasses import replace

from blocks import lists, modals, several
from blocks.card import card
from blocks.elements import Json
from blocks.query import Query
from blocks.shown import Shown
from blocks.tasks import task_card
from blocks.wording import Subject
from engine import editing
from engine.authority import Roster
from engine.content import Content, Link
from engine.kinds import APPROVE, REJECT
from engine.policy import Policy
from engine.request import Outcome, Request, Schedule
from engine.tasks.limits import Limits
from engine.tasks.task import Task
from hitl.vocabulary import Status


def samples(person: str, workspace_url: str, now: float) -> Iterator[tuple[str, str, Json]]:
    """What each is, whether it is a `message` or a `view`, and its payload."""
    args = {"amount": 80, "note": "Late delivery", "notify": True, "password": "sample"}
    links = (Link("Order", "https://example.com/orders/42"),)
    content = Content("shop", "default", "Refund order 42?", args=args, editable=tuple(args), links=links)
    schedule = Schedule(900, (), 3600, "pause")
    request = Request(
        "req_sample", "shop", "default", "approval", content.digest, now, schedule, editable=True
    )
    request.counted_from = now
    roster = Roster(approvers=frozenset([person]), mentions=(person,))
    subject = Subject(request, Shown.of(content), Policy(channel="#sample", approvers=(person,)), roster)
    ended = replace(request, status=Status.REJECTED, outcome=Outcome(now, person, REJECT.id, "Not today"))
    page = lists.Page(Query(), [subject], 1, 1, now, workspace_url)
    task = Task("task_sample", "shop", "default", "Add payments", now, Limits(), Limits())

    for name, message in [
        ("a card", card(subject)),
        ("an ended card", card(replace(subject, request=ended))),
        ("a task's card", task_card(task, now)),
        ("a list", lists.list_message(page)),
    ]:
        yield name, "message", {"text": message.text, "blocks": message.blocks}
    yield (
        "the form for a reason",
        "view",
        modals.form_modal(subject, REJECT.label, modals.form_of(REJECT), "-"),
    )
    yield "the form for an edit", "view", modals.edit_modal(subject, editing.form_of(content), len(args), "-")
    yield "the review", "view", modals.review_modal(subject, 0, APPROVE, "-")
    yield "Decide several", "view", several.several_modal(page, "-")
    yield "App Home", "view", lists.home_view(page, page, page, None)

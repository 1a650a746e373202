"""One sample of each surface, for `hitl doctor` to have Slack check without posting anything."""

from collections.abc import Iterator
from dataclasses import replace

from blocks import bulk_decision_modal, lists, modals
from blocks.kit.elements import Json
from blocks.request_card import card
from blocks.run_summary import run_summary
from blocks.task_card import task_card
from blocks.viewmodel.content.masked import MaskedContent
from blocks.viewmodel.forms import form_of
from blocks.viewmodel.list_query import Query
from blocks.viewmodel.request import RequestViewModel
from engine.config.policy import Policy
from engine.config.task_limits import Limits
from engine.content.kinds import APPROVE, REJECT
from engine.content.model import Content, Link
from engine.permissions import Roster
from engine.requests.answers import edits
from engine.requests.model import Outcome, Request, Schedule, Timers
from engine.requests.runs import Run
from engine.tasks.model import Task
from hitl.shared.constants import Status

_MARKDOWN = "It came **late**: see [the order](https://example.com/orders/42).\n```diff\n-80\n+0\n```"


def samples(person: str, workspace_url: str, now: float) -> Iterator[tuple[str, str, Json]]:
    """Yields a description, the type (`message` or `view`) and the payload of each sample."""
    args = {"amount": 80, "note": "Late delivery", "notify": True, "password": "sample"}
    links = (Link("Order", "https://example.com/orders/42"),)
    content = Content("shop", "default", "Refund order 42?", args=args, editable=tuple(args), links=links)
    timers = Timers(Schedule(900, (), 3600, "pause"), counted_from=now)
    request = Request("req_sample", "shop", "default", "approval", content.digest, now, timers)
    request.edits.editable = True
    roster = Roster(approvers=frozenset([person]), mentions=(person,))
    view = RequestViewModel(
        request, MaskedContent.of(content), Policy(channel="#sample", approvers=(person,)), roster
    )
    markdown = replace(content, details=_MARKDOWN, details_format="markdown")
    ended = replace(request, status=Status.REJECTED, outcome=Outcome(now, person, REJECT.id, "Not today"))
    page = lists.Page(Query(), [view], 1, 1, now, workspace_url)
    task = Task("task_sample", "shop", "default", "Add payments", now, Limits(), Limits())

    for name, message in [
        ("a card", card(view)),
        ("an ended card", card(replace(view, request=ended))),
        ("a card with Markdown", card(replace(view, content=MaskedContent.of(markdown)))),
        ("a task's card", task_card(task, now)),
        ("a run's message", run_summary(Run("run_sample", "shop", "nightly", now, waiting=1), now)),
        ("a list", lists.list_message(page)),
    ]:
        yield name, "message", {"text": message.text, "blocks": message.blocks}
    yield (
        "the form for a reason",
        "view",
        modals.form_modal(view, REJECT.label, form_of(REJECT), "-"),
    )
    yield "the form for an edit", "view", modals.edit_modal(view, edits.form_of(content), len(args), "-")
    yield "the review", "view", modals.review_modal(view, 0, APPROVE, "-")
    yield "Decide several", "view", bulk_decision_modal.decision_modal(page, "-")
    yield "App Home", "view", lists.home_view(page, page, page, None)

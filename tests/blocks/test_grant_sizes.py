"""Whatever a grant names is drawn literally and within Slack's limits."""

from dataclasses import replace

from hypothesis import given, settings

from blocks import lists, modals
from blocks.grant_list import GRANTS_IN_A_MESSAGE, grant_list
from blocks.request_card import card
from blocks.viewmodel.forms import form_of
from blocks.viewmodel.grants import GrantPage, GrantRow
from blocks.viewmodel.list_query import Query
from bot.sandbox.transport.arguments import Arguments
from bot.sandbox.validation.payloads import Inspector
from engine.config.policy import Policy
from engine.content.kinds import APPROVE, REJECT
from engine.grants.model import Coverage, Grant, Offer, Scope
from engine.requests.model import Approvals
from hitl.shared.constants import Status
from tests.blocks.test_size_limits import NOTE, PEOPLE, check_message, filled, page_of, view_models
from tests.support.examples import examples
from tests.support.slack_schema import check_shape

POLICY = Policy(channel="C0X", approvers="channel", grants={"max": "365d"})


@settings(max_examples=examples(20))
@given(view_models(["approval"], [Status.PENDING, Status.APPROVED]), filled(200))
def test_every_message_and_view_about_a_grant_fits(drawn, text):
    view = drawn[1]
    ways = tuple(Coverage(scope, text, prefixes=("p" * 80,) * 4) for scope in Scope)
    grant = Grant("grt_" + "0" * 16, "allow", ways[1], PEOPLE[1], 1.8e9, 1.9e9)
    request = replace(view.request, workflow_id=text, offer=Offer(ways, ways[1:]), approvals=Approvals())
    view = replace(view, policy=POLICY, request=request if request.is_open else replace(request, grant=grant))
    messages = [card(view), lists.list_message(page_of(view, lists.ROWS_IN_A_MESSAGE), NOTE)]
    if request.is_open:
        form = view.grant_form(APPROVE)
        for modal in (
            modals.similar_modal(view, form, "s"),
            modals.review_modal(view, len(view.content.pages), APPROVE, "s", form),
            modals.form_modal(view, "Reject", form_of(REJECT), "s", grant=view.grant_form(REJECT)),
        ):
            Inspector().modal(Arguments({"view": modal}))
            check_shape("blocks", modal["blocks"])
    else:
        rows = [GrantRow(request, view.content.name(200), grant, view.grant_note, True)] * GRANTS_IN_A_MESSAGE
        query = Query("grants", 500, (("policy", "p" * 64),))
        messages.append(grant_list(GrantPage(query, rows, 5000, 1000), NOTE))
        assert "<@U0X>" not in str(messages[-1].blocks[4])
    for message in messages:
        check_message(message)

"""Whatever the API accepts is drawn within Slack's limits, in every state."""

import json
from dataclasses import replace

from hypothesis import assume, given, settings
from hypothesis import strategies as st

from blocks import bulk_decision_modal, lists, modals, task_card
from blocks.kit.size_limits import chunks
from blocks.notices import nudge, outcome_note
from blocks.request_card import card, card_blocks
from blocks.viewmodel.content.masked import MaskedContent
from blocks.viewmodel.forms import form_of
from blocks.viewmodel.list_query import Query
from blocks.viewmodel.request import RequestViewModel
from bot.api.parsing import parse
from bot.api.requests.schemas import AskBody
from bot.sandbox.transport.arguments import Arguments
from bot.sandbox.validation.payloads import Inspector
from engine.attachments.model import Attachment
from engine.config.policy import Policy
from engine.config.task_limits import Limits
from engine.content.kinds import KINDS
from engine.content.model import Content
from engine.content.options import own_options
from engine.deliveries import TaskNote
from engine.errors import Refusal
from engine.permissions import Actor, Roster
from engine.requests.answers import edits
from engine.requests.model import (
    Approvals,
    Card,
    DeliveryState,
    Edits,
    Outcome,
    Request,
    Result,
    Schedule,
    Timers,
    Vote,
)
from engine.risk.triggers import Facts, fired
from engine.tasks.model import Instruction, Task
from hitl.shared.constants import DETAILS_FORMATS, OPEN, Status
from tests.support.examples import examples
from tests.support.slack_schema import check_shape

PEOPLE = tuple(f"U0{number:09}" for number in range(60))
CALLER = Actor("caller", "c" * 64, "api")
URL = f"https://{'w' * 40}.slack.com/"
FILE = Attachment("<@U0X>" + "日" * 64, "text/plain", 2**25, "a" * 64, 2**24, "b" * 64, 99_999, True)
AWKWARD = [
    "a",
    "word ",
    "&",
    "<@U0X>",
    '"',
    "\\",
    "\n",
    "\u202e",
    "\x00",
    "日",
    "😀",
    ":x:",
    "token=abc123 ",
    " ",
    "\x1b[31m",
    "**b** `c` ",
    "[a](https://example.com/b) ",
    "\n```py\nx\n```\ny",
    "\n- *a*\n",
    "|a|b|\n|-|-|\n",
    '\n  # a.b will be destroyed\n  - resource "a" "b" {\n',
    "\n--- a\n+++ b\n@@ -1 +1 @@\n-a\n+b\n",
]


def texts(limit):
    runs = st.tuples(st.sampled_from(AWKWARD), st.sampled_from([1, 40, 150, 500, 3000, 20_000]))
    return st.lists(runs, max_size=3).map(
        lambda parts: "".join(piece * times for piece, times in parts)[:limit]
    )


def filled(limit):
    return texts(limit).map(lambda text: text if text.strip() else "x")


BODIES = st.fixed_dictionaries(
    {
        "title": filled(500),
        "reason": texts(10_000),
        "details": texts(70_000) | texts(5000),
        "details_format": st.sampled_from(DETAILS_FORMATS),
        "args": st.dictionaries(texts(200), texts(4000) | st.lists(texts(100), max_size=3), max_size=3),
        "links": st.lists(
            st.fixed_dictionaries(
                {
                    "label": filled(40),
                    "url": st.sampled_from([f"https://{'h' * 60}.example.com/{'p' * n}" for n in (0, 400)]),
                }
            ),
            max_size=5,
        ),
    }
)

VALUES = (
    texts(5000)
    | st.floats(allow_nan=False, allow_infinity=False)
    | st.integers()
    | st.lists(texts(300), max_size=3)
)


@st.composite
def properties(draw):
    title = draw(filled(150))
    shapes = [
        {"type": "string", "default": "x"},
        {"type": "number", "default": 1e-9},
        {"type": "boolean", "default": False},
        {"type": "string", "format": "date", "default": "2030-01-31"},
        {"enum": [f"{number}{title}"[:75] for number in range(100)]},
    ]
    return {"title": title, "description": draw(texts(500)), **draw(st.sampled_from(shapes))}


@st.composite
def bodies(draw, kinds):
    body, kind = draw(BODIES), draw(st.sampled_from(kinds))
    names = [
        name for fact in KINDS[kind].facts if not fact.suggests for name in (fact.name, fact.against) if name
    ]
    facts = st.fixed_dictionaries({}, optional=dict.fromkeys([*names, "other"], VALUES))
    body |= {"kind": kind, "facts": draw(facts)}
    if KINDS[kind].approves:
        body["editable"] = [name for name in body["args"] if name.strip()]
        if body["details_format"] == "terraform":
            body["editable"] = []
        body["facts"] |= draw(
            st.sampled_from([{}, {"confidence": 0.1, "risk": "high", "deletes": ["日" * 200] * 9}])
        )
    elif kind == "choice":
        label, notes = draw(texts(72)), draw(texts(500))
        count = draw(st.sampled_from([2, 6, 25]))
        body["options"] = [{"id": f"{n:040}", "label": f"{label} {n}", "pros": notes} for n in range(count)]
    elif kind == "question" and draw(st.booleans()):
        body["schema"] = {
            "properties": dict.fromkeys(map(str, range(draw(st.sampled_from([1, 20])))), draw(properties()))
        }
    elif kind == "anomaly" and draw(st.booleans()):
        body["facts"] = {
            "anomalies": [draw(facts) | {"classification": "fatal"}] * draw(st.sampled_from([2, 20]))
        }
    return body


@st.composite
def view_models(draw, kinds=tuple(KINDS), statuses=tuple(Status)):
    try:
        question = parse(AskBody, json.dumps(draw(bodies(kinds))).encode()).command(CALLER, PEOPLE[0])
    except Refusal:
        assume(False)
    policy = Policy(channel="C0X", approvers="channel", quorum=draw(st.sampled_from([1, 25])))
    content = replace(question.content, triggers=tuple(fired(question.facts or Facts(), policy)))
    content = replace(content, attachments=(FILE,) * draw(st.sampled_from([0, 0, 1, 10])))
    status, people = draw(st.sampled_from(statuses)), PEOPLE[: draw(st.sampled_from([2, 60]))]
    before = draw(
        st.none() | st.builds(Content, st.just("c"), st.just("p"), filled(500), details=texts(5000))
    )
    request = Request(
        "req_" + "0" * 16,
        content.caller,
        "p" * 64,
        content.kind,
        "d" * 64,
        1.8e9,
        Timers(
            Schedule(900, (1800,), 3600, draw(st.sampled_from(["pause", "reject", "approve"]))),
            counted_from=1.8e9,
            escalated=1,
        ),
        requested_by=PEOPLE[0],
        revises=before and "req_1",
        status=status,
        own_options=own_options(content),
        assignees=people[:10],
        # The API takes `editable` only for kinds that have Approve, so no other kind is ever edited.
        edits=Edits(bool(content.editable), people[:5] if KINDS[content.kind].approves else ()),
        approvals=Approvals(votes=tuple(map(Vote, people[1:25]))),
        escalated_to=people,
        delivery=DeliveryState(
            cards=(Card("C0123456789", "C0123456789", "1800000000.000200", "1800000000.000100"),),
            has_files=bool(content.attachments),
        ),
    )
    if status not in OPEN:
        outcome = Outcome(
            1.8e9,
            draw(st.sampled_from([None, PEOPLE[1]])),
            draw(st.sampled_from(request.options)).id,
            draw(texts(40_000)),
        )
        request = replace(
            request,
            outcome=outcome,
            result=draw(st.none() | st.builds(Result, st.booleans(), filled(10_000))),
        )
    return content, RequestViewModel(
        request,
        replace(
            MaskedContent.of(content, before, feedback=["日" * 900] * bool(before)),
            edits="日" * 900,
            revealable=1,
        ),
        policy,
        Roster("C0X", frozenset(people), (frozenset(people),), people),
        request if request.outcome else None,
    )


NOTE = lists.Note("x" * 200, "x" * 200)


def check_message(message):
    Inspector().message(Arguments({"text": message.text, "blocks": message.blocks}))
    assert len(json.dumps(message.blocks, ensure_ascii=False, separators=(",", ":")).encode()) < 10_000
    assert len(message.text.encode()) < 4000


def words_of(node):
    if isinstance(node, dict):
        return [node["text"]] if isinstance(node.get("text"), str) else words_of(list(node.values()))
    return [word for item in node for word in words_of(item)] if isinstance(node, list) else []


def page_of(view_model, rows):
    query = Query("pending" if view_model.request.is_open else "history", 500, (("policy", "p" * 64),))
    return lists.Page(query, [view_model] * rows, 5000, 1000, 1.8e9, URL)


@settings(max_examples=examples(120))
@given(view_models())
def test_every_message_and_view_of_every_kind_fits(drawn):
    content, view_model = drawn
    request = view_model.request
    messages = [card(view_model), card(view_model, PEOPLE[1]), card(view_model, minimal=True)]
    messages.append(lists.list_message(page_of(view_model, lists.ROWS_IN_A_MESSAGE), NOTE))
    messages.append(
        nudge(view_model, "paused", "C0X", "n")
        if request.is_open
        else outcome_note(view_model, PEOPLE[0], URL, "n")
    )
    for message in messages:
        check_message(message)
        assert "rich_text" in [block["type"] for block in message.blocks]
    check_shape("blocks", messages[0].blocks)
    views = [
        modals.review_modal(view_model, page, request.options[0], "s")
        for page in range(len(view_model.content.pages))
    ]
    views += [
        modals.form_modal(view_model, o.label, form_of(o), "s") for o in request.options if o.takes_input
    ]
    views.append(modals.modal("Inbox", [*NOTE.blocks, *card_blocks(view_model, in_a_modal=True)]))
    for view in [*views, modals.edit_modal(view_model, edits.form_of(content), 3, "s")]:
        Inspector().modal(Arguments({"view": view}))


def pending(**body):
    content = parse(AskBody, json.dumps(body).encode()).command(CALLER, None).content
    timers = Timers(Schedule(900, (), 3600, "pause"))
    request = Request(
        "req_" + "0" * 16, "c", "p", content.kind, "d" * 64, 0, timers, own_options=own_options(content)
    )
    return RequestViewModel(request, MaskedContent.of(content), None, Roster())


def test_a_card_in_a_modal_has_room_for_its_text_beside_25_buttons_that_each_ask_first():
    options = [{"id": f"{n:040}", "label": f"{'日' * 72} {n}"} for n in range(25)]
    view_model = pending(title="日" * 500, kind="choice", options=options, reason="It is the last step.")
    view = modals.modal("Inbox", card_blocks(view_model, in_a_modal=True))
    Inspector().modal(Arguments({"view": view}))
    assert json.dumps(view).count('"confirm": {"title"') == 25
    assert {"日" * 500, "It is the last step."} <= set(words_of(view))


def test_the_largest_form_fits_and_no_two_of_a_menus_choices_read_alike():
    menu = {"title": "日" * 150, "description": "日" * 500, "enum": [f"{n:a>75}" for n in range(100)]}
    view_model = pending(
        title="Which?", kind="question", schema={"properties": dict.fromkeys(range(20), menu)}
    )
    view = modals.form_modal(view_model, "Answer", view_model.request.options[0].form, "s")
    Inspector().modal(Arguments({"view": view}))
    assert len(set(words_of(view["blocks"][-1]["element"]["options"]))) == 100


# Fewer, as a full view is dear to draw. A row has little of what varies between kinds.
@settings(max_examples=examples(20))
@given(view_models(statuses=(Status.PENDING, Status.PAUSED, Status.CHANGES_REQUESTED)))
def test_every_view_of_a_full_list_fits(drawn):
    _, view_model = drawn
    in_a_view, brief = page_of(view_model, lists.ROWS_IN_A_VIEW), page_of(view_model, lists.ROWS_IN_A_MESSAGE)
    copies = [
        replace(view_model, request=replace(view_model.request, id=f"req_{number:016}"))
        for number in range(bulk_decision_modal.MAX_REQUESTS)
    ]
    for view in (
        lists.inbox_modal(in_a_view, NOTE),
        bulk_decision_modal.decision_modal(replace(in_a_view, rows=copies), "s"),
    ):
        Inspector().modal(Arguments({"view": view}))
    Inspector().home(Arguments({"view": lists.home_view(in_a_view, brief, brief, NOTE)}))


@settings(max_examples=examples(40))
@given(view_models(tuple(name for name, kind in KINDS.items() if kind.approves), sorted(OPEN)))
def test_one_click_approves_only_what_is_shown_whole(drawn):
    _, view_model = drawn
    texts = [view_model.content.title, *(part.text for part in view_model.content.parts if not part.runs)]
    runs = (run for part in view_model.content.parts for run in part.runs if "link" not in run.styles)
    texts += [run.text.strip() for run in runs]
    for message in (
        card(view_model),
        card(view_model, minimal=True),
        lists.list_message(page_of(view_model, 1)),
    ):
        words = "\n".join(words_of(message.blocks))
        if '"decide:approve"' in json.dumps(message.blocks):
            assert all(text in words for text in texts)
        else:
            assert "more character" in words or "Show" in words
    together = bulk_decision_modal.decision_modal(page_of(view_model, 1), "s")
    assert "submit" not in together or all(text in "\n".join(words_of(together)) for text in texts)


@settings(max_examples=40)
@given(texts(70_000))
def test_pages_lose_nothing(text):
    assert "".join(chunks(text)) == text


@settings(max_examples=examples(30))
@given(filled(500), texts(10_000), st.sampled_from([None, "finished", "aborted"]))
def test_a_tasks_card_notes_and_list_fit(title, words, ending):
    limits, said = Limits(10**9, max_duration=3e7, budget=1e14), Instruction("pause", words, PEOPLE[0])
    task = Task(
        "task_" + "0" * 16, CALLER.id, "p", title, 0, limits, limits, parent="task_" + "1" * 16, ending=ending
    )
    task.pause, task.phases, task.errors, task.alike, task.cost = said, (title,), ((1, words),), 1, 1e11
    task.card = Card("C0123456789", "C0123456789", "1800000000.000200", "1800000000.000200")
    note = TaskNote(PEOPLE[0], "{by}", "file:<!channel>", words, calls=True)
    check_message(task_card.task_card(task, 1.8e9))
    check_message(task_card.task_note(task, note, None, Roster(mentions=PEOPLE), URL, "n"))
    check_message(task_card.task_list([task] * 100, Query("tasks", 2), 1.8e9, URL))
    Inspector().modal(Arguments({"view": task_card.abort_modal(task, "s")}))

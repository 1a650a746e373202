"""Whatever the API accepts is drawn within Slack's limits, in every state."""

import json
from dataclasses import replace

from hypothesis import assume, given, settings
from hypothesis import strategies as st

from blocks import lists, modals
from blocks.card import card, nudge
from blocks.fitting import chunks
from blocks.shown import Shown
from blocks.wording import Subject
from bot.api.bodies import AskBody, parse
from bot.sandbox.arguments import Arguments
from bot.sandbox.content import Inspector
from engine.authority import Roster
from engine.policy import Policy
from engine.request import Card, Content, Outcome, Request, Result, Schedule
from engine.transition import Refusal
from hitl.vocabulary import OPEN, Status
from tests.slack_schema import check_shape

PEOPLE = tuple(f"U0{number:09}" for number in range(60))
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
]


def texts(most):
    runs = st.tuples(st.sampled_from(AWKWARD), st.sampled_from([1, 40, 150, 500, 3000, 20_000]))
    return st.lists(runs, max_size=3).map(
        lambda parts: "".join(piece * times for piece, times in parts)[:most]
    )


def filled(most):
    return texts(most).map(lambda text: text if text.strip() else "x")


BODIES = st.fixed_dictionaries(
    {
        "title": filled(500),
        "reason": texts(10_000),
        "details": texts(70_000),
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


@st.composite
def subjects(draw):
    try:
        content = parse(AskBody, json.dumps(draw(BODIES)).encode()).content("c" * 64, PEOPLE[0])
    except Refusal:
        assume(False)
    status, people = draw(st.sampled_from(Status)), PEOPLE[: draw(st.sampled_from([2, 60]))]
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
        Schedule(900, (1800,), 3600, draw(st.sampled_from(["pause", "reject", "approve"]))),
        requested_by=PEOPLE[0],
        revises=before and "req_1",
        status=status,
        votes=people[1:25],
        counted_from=1.8e9,
        escalated=1,
        cards=(Card("C0123456789", "C0123456789", "1800000000.000200", "1800000000.000100"),),
    )
    if status not in OPEN:
        outcome = Outcome(1.8e9, draw(st.sampled_from([None, PEOPLE[1]])), None, draw(texts(40_000)))
        request = replace(
            request,
            outcome=outcome,
            result=draw(st.none() | st.builds(Result, st.booleans(), filled(10_000))),
        )
    policy = Policy(channel="C0X", approvers="channel", quorum=draw(st.sampled_from([1, 25])))
    return Subject(
        request,
        Shown.of(content, before),
        policy,
        Roster("C0X", frozenset(people), (frozenset(people),), people),
    )


def check_message(message):
    Inspector().message(Arguments({"text": message.text, "blocks": message.blocks}))
    assert len(json.dumps(message.blocks, ensure_ascii=False, separators=(",", ":")).encode()) < 10_000
    assert len(message.text.encode()) < 4000


def words_of(node):
    if isinstance(node, dict):
        return [node["text"]] if isinstance(node.get("text"), str) else words_of(list(node.values()))
    return [word for item in node for word in words_of(item)] if isinstance(node, list) else []


@settings(max_examples=150)
@given(subjects())
def test_every_message_and_modal_fits(subject):
    request = subject.request
    messages = [card(subject), card(subject, PEOPLE[1]), card(subject, minimal=True)]
    if request.is_open:
        listing = lists.pending_list(
            [subject] * lists.PAGE_SIZE, 5000, 500, 1.8e9, f"https://{'w' * 40}.slack.com/"
        )
        messages += [listing, nudge(subject, "paused", "C0X", "n")]
    for message in messages:
        check_message(message)
    check_shape("blocks", messages[0].blocks)
    views = [
        modals.review_modal(subject, page, request.options[0], "s")
        for page in range(len(subject.shown.pages))
    ]
    for view in [
        *views,
        *(modals.reason_modal(subject, option, "s") for option in request.options if option.prompt),
    ]:
        Inspector().modal(Arguments({"view": view}))


@settings(max_examples=150)
@given(subjects())
def test_one_click_approves_only_what_the_message_shows_whole(subject):
    assume(subject.request.is_open)
    shown, listing = subject.shown, lists.pending_list([subject], 1, 1, 1.8e9, "https://example.com/")
    for message in (card(subject), card(subject, minimal=True), listing):
        words = "\n".join(words_of(message.blocks))
        if '"decide:approve"' in json.dumps(message.blocks):
            assert all(part in words for part in (shown.title, shown.reason, shown.details, shown.args))
        else:
            assert "more character" in words


@given(texts(70_000))
def test_pages_lose_nothing(text):
    assert "".join(chunks(text)) == text

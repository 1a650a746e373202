"""Questions in Slack: under a card, in a modal that approves, and the private choice about a reply."""

import slackblocks as kit

from blocks.buttons import ASK_COLLEAGUES, QUESTION_ACTION, REQUEST_CHANGES, request_actions
from blocks.kit.elements import (
    DATA_SEPARATOR,
    Json,
    Message,
    button,
    code,
    context,
    line,
    quote,
    rich,
    section,
    to_json_blocks,
)
from blocks.kit.escaping import escape
from blocks.kit.form_inputs import input_block
from blocks.kit.mrkdwn import mentions, mrkdwn
from blocks.kit.size_limits import clip
from blocks.modals import modal
from blocks.viewmodel.questions import question_view
from blocks.viewmodel.request import RequestViewModel
from engine.content.forms import Field
from engine.content.kinds import MODIFY
from engine.deliveries import QuestionNews
from engine.requests.model import Request
from engine.requests.questions.model import Question

CALLBACK_ID = "question"
INPUT_ID = "text"
_BLOCK_PREFIX = "question:"
# In bytes. A message takes about 10,000, and a modal 250,000 for all the questions and a page of content.
_MAX_QUESTION, _MAX_QUOTED_QUESTION, _MAX_ANSWER, _MAX_ANSWER_IN_A_MODAL = 4000, 600, 7000, 3000
_CHOICE = (
    "Your reply reads as a question, so the request is *still open*. Do you want to ask your colleagues, or "
    "to request changes, which ends it{votes}? "
    "Until you choose, whoever approves is shown your reply first, and it is kept as a comment for the task."
)


def question_note(
    view: RequestViewModel, question: Question, news: QuestionNews, workspace_url: str, marker: str
) -> Message:
    request, shown = view.request, question_view(view.request, question)
    link = mrkdwn(view.card_link(workspace_url, question.by))
    if news == "asked":
        others = [each for each in view.to_mention(in_a_thread=True) if each != question.by]
        called = mentions(others) if question.to == "colleagues" and request.is_open else ""
        words = f"{mrkdwn(shown.asked)} {called}".rstrip()
        blocks = [section(words), rich(quote(clip(shown.text, _MAX_QUESTION)))]
    else:
        words = f"{mrkdwn(shown.asked)}\n{mrkdwn(shown.state)}"
        blocks = [
            section(mrkdwn(shown.asked)),
            rich(quote(clip(shown.text, _MAX_QUOTED_QUESTION))),
            *_answer_blocks(mrkdwn(shown.state), shown.answer, _MAX_ANSWER),
        ]
    blocks.append(context(f"`{request.id}` · {link}" if news == "overdue" else f"`{request.id}`"))
    return Message(f"{escape(view.content.name(300))}\n{words}", to_json_blocks(blocks, marker))


def ask_modal(view: RequestViewModel, state: str) -> Json:
    note = "The request stays open. Your question and its answer will appear in the card's thread."
    blocks = [
        rich(line(view.content.name(1600))),
        context(mrkdwn(view.asked_by), note),
        input_block(Field("", "Your question"), INPUT_ID, focus=True),
    ]
    return modal("Ask a question", blocks, state, submit="Ask") | {"callback_id": CALLBACK_ID}


def choice_prompt(request: Request, question: Question, where: str = "", marker: str = "n") -> Message:
    """`where` is mrkdwn that leads to the reply, for a prompt that is not in its thread."""
    words = _CHOICE.format(votes=" and discards the approvals so far" if request.voters else "")
    buttons = [
        button("Ask colleagues", f"{QUESTION_ACTION}:{ASK_COLLEAGUES}:{question.number}"),
        button(MODIFY.label, f"{QUESTION_ACTION}:{REQUEST_CHANGES}:{question.number}"),
    ]
    blocks = [
        section(words, expand=True),
        rich(quote(clip(question_view(request, question).text, _MAX_QUOTED_QUESTION))),
        context(where),
        request_actions(request, buttons),
    ]
    return Message(words, to_json_blocks(blocks, marker))


def with_questions(view: Json, request: Request, just_asked: bool = False) -> Json:
    """Puts the questions at the top of a modal that can approve. Its inputs keep what was typed in them."""
    if not (request.questions and view.get("submit")):
        return view
    heading = (
        "⚠️ *Not recorded yet:* somebody has just asked a question."
        if just_asked
        else "*People have asked about this.*"
    )
    blocks: list[kit.Block | None] = [section(f"{heading} Read it before you approve.")]
    for shown in (question_view(request, each) for each in request.questions):
        blocks += [context(mrkdwn(shown.asked)), rich(quote(clip(shown.text, _MAX_QUESTION)))]
        blocks += _answer_blocks(mrkdwn(shown.state), shown.answer, _MAX_ANSWER_IN_A_MODAL)
    blocks.append(kit.DividerBlock(f"{DATA_SEPARATOR}{request.last_question}"))
    others = [each for each in view["blocks"] if not each["block_id"].startswith(_BLOCK_PREFIX)]
    kept = ("type", "title", "submit", "close", "private_metadata", "callback_id")
    return {name: view[name] for name in kept} | {"blocks": [*to_json_blocks(blocks, _BLOCK_PREFIX), *others]}


def questions_seen_in(view: Json) -> int:
    """The number of the last question that a submitted modal showed."""
    ids = (each["block_id"] for each in view["blocks"] if each["block_id"].startswith(_BLOCK_PREFIX))
    return max((int(id.partition(DATA_SEPARATOR)[2] or 0) for id in ids), default=0)


def _answer_blocks(state: str, answer: str, max_bytes: int) -> list[kit.Block | None]:
    """The answer is in a box, so that it cannot pass for the bot's words."""
    shown = clip(answer, max_bytes)
    rest = " (cut short here; the dashboard and `hitl show` have all of it)" if shown != answer else ""
    return [context(state + rest), rich(code(shown))]

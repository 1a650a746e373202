"""Lists of requests: for the slash command, App Home and the inbox modal."""

from collections.abc import Sequence
from dataclasses import dataclass

import slackblocks as kit

from blocks.buttons import Action, decision_buttons, note_buttons, request_actions
from blocks.kit.elements import (
    Json,
    Message,
    actions,
    button,
    context,
    json_size,
    line,
    quote,
    rich,
    section,
    to_json_blocks,
    with_block_ids,
)
from blocks.kit.mrkdwn import mrkdwn
from blocks.kit.size_limits import Budget, clip
from blocks.modals import modal
from blocks.request_body import body
from blocks.viewmodel import status
from blocks.viewmodel.list_query import Query
from blocks.viewmodel.request import RequestViewModel
from blocks.viewmodel.text import Code, plural
from engine.requests.model import Request
from hitl.shared.constants import Status
from hitl.shared.durations import format_duration
from hitl.shared.safe_text import safe

ROWS_IN_A_MESSAGE, ROWS_IN_A_VIEW = 5, 15
_MESSAGE_ROW_BYTES, _VIEW_ROW_BYTES = 1750, 5500
# If a row's buttons leave less room than this, they are replaced by one Show button.
_MIN_ROOM = 330
# Bytes for the JSON of the divider and the title, and for the note on what is cut or masked.
_ROW_OVERHEAD = 330

NOT_VISIBLE = "There is no request with that id that you may see."
HELP = """*hitl* lets agents and scripts ask you before they act.
• `{command} pending`: what waits for you, most urgent first
• `{command} history`: what has been decided, newest first; add `rules` for what rules and grants decided
• `{command} show ID`: one request; its id is at the foot of its card
• `{command} tasks`: what is running
• `{command} grants`: what people have allowed or refused for a run, and revoking it
• `{command} ACTION TASK_ID [text]`: steer a task with `pause`, `resume`, `abort` [--rollback], \
`redirect`, `feedback`, `context`, `priority` or `skip-phase`. `approve` only brings up its open cards.
• `{command} away 3d [@person]` or `away until DATE [@person]`: stop being called, and name a stand-in; \
`away` alone lists who is away, and `back` ends it
• `{command} handover ID @person`: send an open request to a colleague who may decide it
• `{command} login`: a link to the dashboard
• `{command} help`: this text
Narrow a list with `policy:NAME`, `kind:NAME`, `from:CALLER`, `status:NAME`, or `mine` (asked for you).
Only a button approves. A reply in a card's thread sends your words to the task; \
start it with `//` or a colleague's @name to talk without deciding."""

Blocks = list[kit.Block | None]


@dataclass(frozen=True)
class Page:
    query: Query
    rows: Sequence[RequestViewModel]
    total: int
    pages: int
    now: float
    workspace_url: str
    # The search stopped at its limit, so there may be older requests.
    cut_short: bool = False
    # The cursor for the next page.
    next: str = ""
    # The person whom it is for.
    reader: str = ""


@dataclass(frozen=True)
class Note:
    """Tells a person what their click did. `name` names the request."""

    mrkdwn: str
    name: str = ""

    @property
    def blocks(self) -> Blocks:
        return [section(self.mrkdwn), rich(quote(self.name))]


def notice(mrkdwn: str, name: str = "") -> Message:
    return Message(mrkdwn, to_json_blocks(Note(mrkdwn, name).blocks, "n"))


def sign_in(url: str, seconds: float) -> Message:
    """The address is only on a button, so Slack neither fetches it nor puts it in a notification."""
    words = f"This link signs you in. It works once, within {format_duration(seconds)}. Do not pass it on."
    link = button("Open the dashboard", f"{Action.LINK}:0", url=url, style="primary")
    return Message(words, to_json_blocks([section(words), actions([link])], "n"))


def list_message(page: Page, note: Note | None = None) -> Message:
    blocks = [*(note.blocks if note else []), *_list(page, _MESSAGE_ROW_BYTES)]
    return Message(_count_line(page), to_json_blocks(blocks, "l"))


def inbox_modal(page: Page, note: Note | None) -> Json:
    return modal("Inbox", [*(note.blocks if note else []), *_list(page, _VIEW_ROW_BYTES)])


def home_view(waiting: Page, asked: Page, recent: Page, note: Note | None) -> Json:
    blocks = [
        *(note.blocks if note else []),
        kit.HeaderBlock(kit.PlainText("Waiting for you")),
        *_list(waiting, _VIEW_ROW_BYTES),
        kit.HeaderBlock(kit.PlainText("What you asked for")),
        *_summary_list(asked, "Nothing that was asked for you is open.", "pending mine"),
        kit.HeaderBlock(kit.PlainText("Recent decisions")),
        *_summary_list(recent, "Nothing has been decided yet.", "history"),
    ]
    return kit.HomeTabView(with_block_ids(blocks, "h")).to_dict()


def _count_line(page: Page) -> str:
    query, total = page.query, page.total
    among = " that matches" if query.filters else ""
    if query.by_rule:
        return f"{total:,}{'+' if page.cut_short else ''} decided by rules and grants"
    if query.verb == "history":
        if not total:
            return f"Nothing{among} has ended yet, unless by a rule or a grant."
        return f"{total:,}{'+' if page.cut_short else ''} ended {plural(total, 'request')}"
    state = "open" if query.mine else "waiting for you"
    if not total:
        return f"Nothing{among} is {state}."
    return f"{total:,} request{'s are' if total > 1 else ' is'} {state}"


def _list(page: Page, row_bytes: int) -> Blocks:
    query = page.query
    decidable = query.verb != "history" and not query.mine
    other_pages = [("Previous", query.at(query.page - 1))] if query.page > 1 else []
    if query.page < page.pages:
        other_pages.append(("Next", query.at(query.page + 1, page.next)))
    buttons = [button(label, f"{Action.LIST}:{to.page}", value=str(to)) for label, to in other_pages]
    several = button("Decide several", f"{Action.SEVERAL}:", value=str(query))
    return [
        section(f"*{_count_line(page)}*" + (f" · page {query.page} of {page.pages}" if other_pages else "")),
        actions([several]) if decidable and page.total > 1 and not query.id else None,
        *(
            block
            for each in page.rows
            for block in (_decision_row(each, page, row_bytes) if decidable else _summary_row(each, page))
        ),
        actions(buttons),
        context("Older ones are in `hitl audit export`.")
        if page.cut_short and query.page == page.pages
        else None,
    ]


def _decision_row(view: RequestViewModel, page: Page, max_bytes: int) -> Blocks:
    request, content, origin = view.request, view.content, str(page.query)
    facts = [_time_left(request, page.now)]
    if request.kind != "approval":
        facts.append(view.heading)
    if request.stage:
        facts.append(mrkdwn(("stage ", Code(request.stage))))
    facts += [mrkdwn(view.asked_by), mrkdwn(view.card_link(page.workspace_url, page.reader))]
    frame = json_size([context(" · ".join(facts))]) + _ROW_OVERHEAD
    # Rows move when the list is redrawn, so each button that acts at once asks for confirmation.
    name = content.name(120)
    room = max_bytes - frame - json_size([request_actions(request, _row_buttons(view, True, name), origin)])
    budget = Budget(max(room, _MIN_ROOM))
    title = budget.take(content.title, 250)
    parts = body(content, budget, max_lines=5)
    if budget.left_out:
        facts.append(f"{budget.left_out:,} more characters")
    elif content.masks:
        facts.append(f"🔒 {content.masks} masked")
    show = button("Show", f"{Action.INBOX}:", value=f"show {request.id}")
    buttons = _row_buttons(view, not budget.left_out, name) if room >= _MIN_ROOM else [show]
    return [
        kit.DividerBlock(),
        rich(line(title), *parts),
        context(" · ".join(facts)),
        request_actions(request, buttons, origin),
    ]


def _row_buttons(view: RequestViewModel, whole: bool, name: str) -> list[kit.Element]:
    return [*decision_buttons(view, whole, name), *note_buttons(view, whole)]


def _summary_list(page: Page, if_empty: str, command: str) -> Blocks:
    more = f"`/hitl {command}` lists more." if page.pages > 1 else None
    return [
        *(block for each in page.rows for block in _summary_row(each, page)),
        context(more if page.rows else if_empty),
    ]


def _summary_row(view: RequestViewModel, page: Page) -> Blocks:
    request = view.request
    words = clip(safe(request.outcome.comment or ""), 200, max_lines=2) if request.outcome else ""
    state = mrkdwn(status.outcome(request, limit=3)) if request.outcome else _time_left(request, page.now)
    link = mrkdwn(view.card_link(page.workspace_url, page.reader))
    return [
        rich(line(view.content.name(250), words and f"\n{words}")),
        context(" · ".join([state, mrkdwn(view.asked_by), link])),
    ]


def _time_left(request: Request, now: float) -> str:
    left = f"{format_duration(request.deadline - now)} left" if request.deadline else ""
    return f"⏸️ paused {left}".rstrip() if request.status == Status.PAUSED else f"⏳ {left}"

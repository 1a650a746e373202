"""The message that calls people, when working hours begin, to what has waited for them."""

from collections.abc import Iterable, Sequence

from blocks.buttons import inbox_button
from blocks.kit.elements import Message, actions, context, line, rich, section, to_json_blocks
from blocks.kit.mrkdwn import mentions, mrkdwn
from blocks.request_card import Blocks
from blocks.viewmodel.request import RequestViewModel
from engine.deliveries import CallAtOpening

MAX_LISTED = 5


def opening_call(
    listed: Sequence[RequestViewModel],
    count: int,
    people: Iterable[str],
    call: CallAtOpening,
    workspace_url: str,
    marker: str,
) -> Message:
    waiting = f"{count:,} request{'s are' if count > 1 else ' is'} waiting"
    lead_in = "🔔 Reminder:" if call.is_reminder else "☀️ Working hours have begun, and"
    text = f"{lead_in} *{waiting}*. {mentions(people)}".rstrip()
    blocks: Blocks = [section(text, expand=True)]
    for view in listed:
        link = view.card_link(workspace_url, call.to)
        blocks += [
            rich(line(view.content.name(200))),
            context(mrkdwn((*view.what_happens_next, " · ", *link))),
        ]
    if count > len(listed):
        blocks.append(context(f"and {count - len(listed):,} more"))
    blocks.append(actions([inbox_button()]))
    return Message(text, to_json_blocks(blocks, marker))

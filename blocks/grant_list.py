"""The answer to `/hitl grants`."""

import slackblocks as kit

from blocks.buttons import Action, request_actions
from blocks.kit.elements import Message, actions, button, context, line, rich, section, to_json_blocks
from blocks.kit.escaping import plain
from blocks.kit.mrkdwn import mrkdwn
from blocks.kit.size_limits import clip
from blocks.lists import Blocks, Note
from blocks.viewmodel.grants import GrantPage, GrantRow

GRANTS_IN_A_MESSAGE = 4


def grant_list(page: GrantPage, note: Note | None = None) -> Message:
    query, total = page.query, page.total
    count = f"{total:,} grant{'s are' if total > 1 else ' is'} in force" if total else "No grant is in force."
    turns = [("Previous", query.page - 1), ("Next", query.page + 1)]
    blocks = [
        *(note.blocks if note else []),
        section(f"*{count}*" + (f" · page {query.page} of {page.pages}" if page.pages > 1 else "")),
        *(block for row in page.rows for block in _row(row, str(query))),
        actions(
            button(label, f"{Action.LIST}:{number}", value=str(query.at(number)))
            for label, number in turns
            if 1 <= number <= page.pages
        ),
    ]
    return Message(count, to_json_blocks(blocks, "g"))


def _row(row: GrantRow, origin: str) -> Blocks:
    # Rows move when the list is redrawn, so the button asks for confirmation.
    confirm = kit.ConfirmationDialogue(
        kit.PlainText("Revoke this grant?"),
        kit.PlainText(plain(row.name, 120)),
        kit.PlainText("Revoke"),
        kit.PlainText("Go back"),
    )
    revoke = [button("Revoke", f"{Action.REVOKE}:", confirm=confirm)] if row.may_revoke else []
    return [
        rich(line(clip(row.name, 200))),
        context(mrkdwn(row.summary), f"{mrkdwn(row.origin)} · `{row.grant.id}`"),
        request_actions(row.request, revoke, origin),
    ]

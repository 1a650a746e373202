"""Forwarded messages and pasted tables, which Slack puts in `attachments` and leaves out of `text`."""

from collections.abc import Sequence

from bot.sandbox.errors_and_limits import Json
from bot.sandbox.state.directory import TEAM_ID
from bot.sandbox.state.records import Message

Rows = Sequence[Sequence[str]]


def forwarded(original: Message, permalink: str) -> Json:
    author = original.directory.name_of(original.user)
    channel = original.directory.name_of(original.channel)
    source = {"team": TEAM_ID, "channel": original.channel, "ts": original.ts}
    return {
        "is_share": True,
        "is_msg_unfurl": True,
        "from_url": permalink,
        "ts": original.ts,
        "author_id": original.user,
        "author_name": author,
        "author_subname": author,
        "channel_id": original.channel,
        "channel_team": TEAM_ID,
        "channel_name": channel,
        "text": original.text,
        "mrkdwn_in": ["text"],
        "message_blocks": [{**source, "message": {"blocks": original.blocks}}],
        "fallback": f"{author}: {original.text}",
        "footer": f"Posted in #{channel}",
        **({"files": original.files} if original.files else {}),
    }


def pasted_table(rows: Rows) -> Json:
    """Slack uses both kinds of cell. Here the first row is rich text, and the others are raw text."""
    heading, *body = rows
    cells = [[_bold_cell(text) for text in heading]]
    cells += [[{"type": "raw_text", "text": text} for text in row] for row in body]
    return {
        "fallback": "[no preview available]",
        "blocks": [{"type": "table", "block_id": "pasted", "rows": cells}],
    }


def _bold_cell(text: str) -> Json:
    leaf = {"type": "text", "text": text, "style": {"bold": True}}
    return {"type": "rich_text", "elements": [{"type": "rich_text_section", "elements": [leaf]}]}

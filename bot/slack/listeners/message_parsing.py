"""From Slack's message events to what a person said."""

import re
from collections.abc import Iterator

from bot.services.shared.slack_message import SlackMessage
from bot.slack.client.web_api import Identity, Json

_SPOKEN = {None, "thread_broadcast", "file_share", "me_message", "bot_message"}
_CONTENT = ("text", "blocks", "files", "attachments")
_TOKEN = re.compile(r"<([^<>|]*+)(?:\|([^<>]*+))?>")
_OPENING_MENTION = re.compile(r"\s*+<(?:@|!subteam\^)([A-Z0-9]++)(?:\|[^<>]*+)?>[\s:,]*+")


def as_typed(text: str) -> str:
    return _TOKEN.sub(_token_as_typed, text).replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")


def _token_as_typed(token: re.Match[str]) -> str:
    target, label = token[1], token[2]
    if target.startswith(("@", "#")):
        return target[0] + (label or target[1:])
    if target.startswith("!"):
        return label or "@" + target.removeprefix("!").removeprefix("subteam^")
    # Slack turns a typed example.com or address into a link with that label.
    if not label or target in (
        label,
        f"http://{label}",
        f"https://{label}",
        f"mailto:{label}",
        f"tel:{label}",
    ):
        return label or target
    return f"{label} ({target})"


def deleted_ts(event: Json) -> str | None:
    """A deleted message that has replies is reported as changed into a tombstone."""
    if event.get("subtype") == "message_deleted":
        return event.get("deleted_ts")
    message = event.get("message") or {}
    return message.get("ts") if message.get("subtype") == "tombstone" else None


def said_in_event(event: Json, identity: Identity) -> SlackMessage | None:
    message, edited_at = event, 0.0
    before = event.get("previous_message") or {}
    if event.get("subtype") == "message_deleted":
        message, edited_at = {**before, "edited": None} | dict.fromkeys(_CONTENT), float(event["ts"])
    elif event.get("subtype") == "message_changed":
        message = event["message"]
        # Slack also sends this event when it adds a link's preview, which leaves the text unchanged.
        if before and before.get("text") != message.get("text"):
            edited_at = float(event["ts"])
    in_thread = message.get("thread_ts") not in (None, message.get("ts"))
    if not in_thread and (event.get("channel_type") != "im" or message is not event):
        return None
    return parse_message(message, event["channel"], identity, edited_at)


def parse_unthreaded_message(message: Json, channel: str, identity: Identity) -> SlackMessage | None:
    """For a message in a DM's history. It reaches no task, so its edits make no difference."""
    if message.get("thread_ts") not in (None, message["ts"]):
        return None
    return parse_message(message | {"thread_ts": None, "edited": None}, channel, identity)


def parse_message(
    message: Json, channel: str, identity: Identity, edited_at: float = 0
) -> SlackMessage | None:
    user = message.get("user")
    if not user or user == identity.user_id or message.get("subtype") not in _SPOKEN:
        return None
    text = message.get("text") or ""
    opening = _OPENING_MENTION.match(text)
    if opening and opening[1] == identity.user_id:
        text = text[opening.end() :]
    files = [f"[file: {file.get('name') or 'unnamed'}]" for file in message.get("files") or ()]
    return SlackMessage(
        user,
        "\n".join(filter(None, [as_typed(text), *files, *_attached(message)])) or _unreadable(message),
        channel,
        message.get("thread_ts"),
        message["ts"],
        edited_at=float(message["edited"]["ts"]) if message.get("edited") else edited_at,
        aside=bool(opening and opening[1] not in (identity.user_id, user)),
    )


def _attached(message: Json) -> Iterator[str]:
    """Slack puts a forwarded message or a pasted table beside the text, which may then be empty."""
    for attachment in message.get("attachments") or ():
        if attachment.get("is_share") or attachment.get("is_msg_unfurl"):
            author = attachment.get("author_name") or attachment.get("author_id") or "somebody"
            yield f"[forwarded from {author}] {_words_of(attachment)}"
        yield from _tables(attachment.get("blocks"))
    yield from _tables(message.get("blocks"))


def _words_of(attachment: Json) -> str:
    return as_typed(attachment.get("text") or attachment.get("fallback") or "")


def _tables(blocks: list[Json] | None) -> Iterator[str]:
    for block in blocks or ():
        for row in block.get("rows") or ():
            yield " | ".join("".join(_texts_in(cell)) for cell in row)


def _texts_in(element: Json | None) -> Iterator[str]:
    element = element or {}
    yield str(element.get("text") or element.get("url") or element.get("value") or "")
    for inner in element.get("elements") or ():
        yield from _texts_in(inner)


def _unreadable(message: Json) -> str:
    """Whatever a reply holds, it must not pass for an empty one, since it may be an objection."""
    attachments = message.get("attachments") or ()
    words = " ".join(map(_words_of, attachments))
    has_content = attachments or (message.get("blocks") and not message.get("text"))
    return f"[attachment] {words}".strip() if has_content else ""

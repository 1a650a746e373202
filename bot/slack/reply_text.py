"""From Slack's message events to what a person said."""

import re

from bot.service import Said
from bot.slack.gateway import Identity, Json

_SPOKEN = {None, "thread_broadcast", "file_share", "me_message", "bot_message"}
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


def said_in_event(event: Json, identity: Identity) -> Said | None:
    message, edited_at = event, 0.0
    before = event.get("previous_message") or {}
    if event.get("subtype") == "message_deleted":
        message, edited_at = {**before, "text": "", "files": (), "edited": None}, float(event["ts"])
    elif event.get("subtype") == "message_changed":
        message = event["message"]
        # An unfurl raises this event too, with the text unchanged.
        if before and before.get("text") != message.get("text"):
            edited_at = float(event["ts"])
    in_thread = message.get("thread_ts") not in (None, message.get("ts"))
    if not in_thread and (event.get("channel_type") != "im" or message is not event):
        return None
    return said_in_message(message, event["channel"], identity, edited_at)


def said_in_message(message: Json, channel: str, identity: Identity, edited_at: float = 0) -> Said | None:
    user = message.get("user")
    if not user or user == identity.user_id or message.get("subtype") not in _SPOKEN:
        return None
    text = message.get("text") or ""
    opening = _OPENING_MENTION.match(text)
    if opening and opening[1] == identity.user_id:
        text = text[opening.end() :]
    files = [f"[file: {file.get('name') or 'unnamed'}]" for file in message.get("files") or ()]
    return Said(
        user,
        "\n".join(filter(None, [as_typed(text), *files])),
        channel,
        message.get("thread_ts"),
        message["ts"],
        edited_at=float(message["edited"]["ts"]) if message.get("edited") else edited_at,
        aside=bool(opening and opening[1] not in (identity.user_id, user)),
    )

"""A card that pings nobody. A mention notifies wherever it is in a message, so each becomes a plain name."""

import copy
import re
from typing import Any

from blocks.kit.elements import Message
from blocks.kit.mrkdwn import mrkdwn
from blocks.kit.size_limits import clip
from blocks.viewmodel.text import UserText
from bot.services.shared.people import People
from hitl.shared.safe_text import one_line, safe

# Callers' text is escaped in mrkdwn, so only the bot's own mentions look like this.
_MENTION = re.compile(r"<@(?P<person>\w+)>|<!subteam\^(?P<group>\w+)>|<!here>")
# Forty names must fit in one section.
_MAX_NAME_BYTES = 30


async def names_in_place_of_mentions(message: Message, people: People) -> Message:
    blocks = copy.deepcopy(message.blocks)
    texts = _mrkdwn_objects(blocks)
    mentions = (each for text in texts for each in _MENTION.finditer(text["text"]))
    await people.names.learn(dict.fromkeys(each["person"] for each in mentions if each["person"]))

    def name(mention: re.Match[str]) -> str:
        if not (mention["person"] or mention["group"]):
            return "everybody here"
        text = people.names.of(mention["person"]) if mention["person"] else people.handle_of(mention["group"])
        return mrkdwn((UserText(clip(one_line(safe(text.removeprefix("@"))), _MAX_NAME_BYTES)),))

    for text in texts:
        text["text"] = _MENTION.sub(name, text["text"])
    return Message(_MENTION.sub("", message.text).rstrip(", "), blocks)


def _mrkdwn_objects(value: Any) -> list[dict[str, Any]]:
    if isinstance(value, dict):
        return [value] if value.get("type") == "mrkdwn" else _mrkdwn_objects(list(value.values()))
    return [found for item in value for found in _mrkdwn_objects(item)] if isinstance(value, list) else []

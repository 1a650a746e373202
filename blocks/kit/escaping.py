"""Keeping Slack from reading text as markup."""

import re

from blocks.kit.size_limits import clip
from hitl.shared.safe_text import safe_label

_LOOK_ALIKES = str.maketrans("&<>:", "\uff06\u2039\u203a\ua789")
# Slack does not document what plain_text does with entities, mentions and :emoji: codes.
_MAY_BE_MARKUP = re.compile(r"[&<>]|:[\w+'-]+:")


def escape(text: str) -> str:
    return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def plain(text: str, max_bytes: int) -> str:
    """A caller's text for a label: masked, on one line, and with nothing that Slack might interpret."""
    return with_look_alikes(safe_label(text), max_bytes)


def with_look_alikes(text: str, max_bytes: int) -> str:
    """Replaces the characters that Slack might interpret by ones that look the same."""
    return clip(text.translate(_LOOK_ALIKES) if _MAY_BE_MARKUP.search(text) else text, max_bytes)


def is_plain(text: str, limit: int) -> bool:
    """Whether it can go into a plain_text field of that many characters unchanged."""
    return len(text.encode("utf-16-le")) <= 2 * limit and not _MAY_BE_MARKUP.search(text)

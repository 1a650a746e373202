"""Draws the view model's sentences as Slack's mrkdwn."""

from collections.abc import Iterable
from datetime import UTC, datetime
from typing import assert_never

from blocks.kit.escaping import escape, with_look_alikes
from blocks.viewmodel.text import (
    MAX_MENTIONS,
    Bold,
    Code,
    Everyone,
    Group,
    Hyperlink,
    Icon,
    Person,
    Span,
    Text,
    Time,
    UserText,
    mention_list,
)

_BACKTICK_LOOK_ALIKE = "\u02cb"
_MAX_USER_TEXT_BYTES = 150


def mrkdwn(text: Text) -> str:
    return "".join(map(_span, text))


def mentions(ids: Iterable[str], limit: int = MAX_MENTIONS) -> str:
    return mrkdwn(mention_list(ids, limit))


def when(moment: float) -> str:
    """Slack shows it in the reader's time zone."""
    fallback = datetime.fromtimestamp(moment, UTC).strftime("%Y-%m-%d %H:%M UTC")
    return f"<!date^{int(moment)}^{{date_short_pretty}} at {{time}}|{fallback}>"


def _span(span: Span) -> str:
    match span:
        case str():
            return escape(span)
        case Person():
            return f"<@{span.id}>"
        case Bold():
            return f"*{escape(span.text)}*"
        case Code():
            return _code(escape(span.text))
        case Icon():
            return f"{span.emoji} "
        case Time():
            return when(span.at)
        case Group():
            return f"<!subteam^{span.id}>"
        case Everyone():
            return "<!here>"
        case Hyperlink():
            return f"<{escape(span.url)}|{escape(span.label)}>"
        case UserText():
            # A code span is the only place in mrkdwn where Slack formats nothing.
            return _code(with_look_alikes(span.text, _MAX_USER_TEXT_BYTES))
    assert_never(span)


def _code(text: str) -> str:
    return f"`{text.replace('`', _BACKTICK_LOOK_ALIKE)}`"

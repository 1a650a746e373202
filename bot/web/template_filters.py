"""Filters for the templates, and the view model's sentences as HTML."""

import re
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any, assert_never
from urllib.parse import urlsplit

from markupsafe import Markup, escape

from blocks.viewmodel.delivery_advice import advice_for
from blocks.viewmodel.task import author
from blocks.viewmodel.text import (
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
)
from bot.services.shared import people
from bot.services.shared.dashboard_paths import path_of
from bot.web.part_html import part_html
from engine.config.policy import CHANNEL_ID, USER_ID
from hitl.shared.durations import format_duration
from hitl.shared.phrases import format_amount
from hitl.shared.safe_text import one_line, safe

_DM_ID = re.compile(r"D[A-Z0-9]{2,30}")
_MAX_EXCERPT_CHARACTERS = 1000


class PageNames:
    """Turns ids into names for one page, and collects the ids so that unknown ones can be looked up."""

    def __init__(self, directory: people.People) -> None:
        self._directory = directory
        self.named: dict[str, None] = {}

    def name(self, id: str) -> Markup:
        """Anything but a member id, such as the name of a token, is shown as it is."""
        return self._look_up(id) if USER_ID.fullmatch(id) else escape(label(id))

    def party(self, id: str) -> Markup:
        """Names the sender of an instruction, or the channel or person that a message went to."""
        if id.startswith(("caller:", "file:")):
            return self.html((author(id),))
        if _DM_ID.fullmatch(id):
            return escape("a direct message")
        return self._look_up(id) if CHANNEL_ID.fullmatch(id) else self.name(id)

    def _look_up(self, id: str) -> Markup:
        self.named[id] = None
        return Markup('<bdi class="person" title="{}">{}</bdi>').format(
            id, label(self._directory.names.of(id))
        )

    def html(self, text: Text) -> Markup:
        """Draws one of the view model's sentences."""
        return Markup().join(map(self._span, text))

    def _span(self, span: Span) -> str:
        """Whatever is returned as a plain `str` is escaped when the spans are joined."""
        match span:
            case str():
                return Markup("<br>").join(span.split("\n"))
            case Bold():
                return Markup("<strong>{}</strong>").format(span.text)
            case Code() | UserText():
                return Markup("<code>{}</code>").format(span.text)
            case Person():
                return self.name(span.id)
            case Group():
                return self._directory.handle_of(span.id)
            case Everyone():
                return "everybody in the channel"
            case Time():
                return moment(span.at)
            case Hyperlink():
                return Markup('<a href="{}" rel="noreferrer">{}</a>').format(span.url, span.label)
            case Icon():
                return ""
        assert_never(span)


def moment(at: float | str) -> Markup:
    """A <time> element in UTC. live.js converts it to the reader's time zone."""
    time = datetime.fromisoformat(at) if isinstance(at, str) else datetime.fromtimestamp(at, UTC)
    return Markup('<time datetime="{:%Y-%m-%dT%H:%M:%SZ}">{:%Y-%m-%d %H:%M} UTC</time>').format(time, time)


def label(text: object) -> str:
    return one_line(safe(str(text)))


def excerpt(text: str, limit: int = _MAX_EXCERPT_CHARACTERS) -> str:
    return text if len(text) <= limit else f"{text[:limit]}… ({len(text) - limit:,} more characters)"


def sentence(message: str) -> str:
    text = safe(message[:500]).removesuffix(".")
    # A message that starts with an id or a field's name is not capitalised.
    return f"{text[:1].upper()}{text[1:]}." if text.partition(" ")[0].isalpha() else f"{text}."


def spaced(name: str) -> str:
    return name.replace("_", " ").replace("-", " ").capitalize()


FILTERS: dict[str, Callable[..., Any]] = {
    "moment": moment,
    "label": label,
    "plain": safe,
    "part_html": part_html,
    "excerpt": excerpt,
    "spaced": spaced,
    "path": path_of,
    "amount": format_amount,
    "advice": advice_for,
    "host": lambda url: urlsplit(url).hostname,
    "duration": format_duration,
    "count": "{:,}".format,
}

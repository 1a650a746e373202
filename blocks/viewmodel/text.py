"""Sentences as data, so that each surface can draw them in its own markup.

A plain `str` is for the bot's own words. A caller's or a person's words go in `UserText`.
"""

from collections.abc import Iterable
from dataclasses import dataclass

from engine.config.policy import EVERYONE_IN_CHANNEL, GROUP_ID

MAX_MENTIONS = 40


@dataclass(slots=True)
class Bold:
    text: str


@dataclass(slots=True)
class Code:
    """An id, a name from the config, or a command."""

    text: str


@dataclass(slots=True)
class UserText:
    """Somebody else's words, masked and on one line. Every surface sets them apart and formats nothing."""

    text: str


@dataclass(slots=True)
class Icon:
    """An emoji that starts a line. It only decorates, so a surface may leave it out."""

    emoji: str


@dataclass(slots=True)
class Person:
    id: str


@dataclass(slots=True)
class Group:
    id: str


@dataclass(slots=True)
class Everyone:
    """Everybody in the channel."""


@dataclass(slots=True)
class Time:
    """Seconds since the epoch, shown in the reader's time zone."""

    at: float


@dataclass(slots=True)
class Hyperlink:
    """To an address that the bot made. A caller's links are `MaskedContent.links`."""

    label: str
    url: str


Span = str | Bold | Code | UserText | Icon | Person | Group | Everyone | Time | Hyperlink
# An empty one means that there is nothing to say.
Text = tuple[Span, ...]


def join(separator: str, texts: Iterable[Text]) -> Text:
    """Leaves out the empty ones."""
    spans: list[Span] = []
    for text in texts:
        if text and spans:
            spans.append(separator)
        spans += text
    return tuple(spans)


def mention(id: str) -> Span:
    if id == EVERYONE_IN_CHANNEL:
        return Everyone()
    return Group(id) if GROUP_ID.fullmatch(id) else Person(id)


def mention_list(ids: Iterable[str], limit: int = MAX_MENTIONS) -> Text:
    """Names each once. Those past the limit are only counted."""
    unique = list(dict.fromkeys(ids))
    named = join(", ", [(mention(id),) for id in unique[:limit]])
    return (*named, f" and {len(unique) - limit} more") if len(unique) > limit else named


def plural(count: int, noun: str) -> str:
    """The noun in the form that follows that number."""
    return noun if count == 1 else f"{noun}s"

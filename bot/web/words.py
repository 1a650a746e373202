"""Filters for the templates. The cards' sentences are used as they are, turned from mrkdwn into HTML."""

import html
import json
import re
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any
from urllib.parse import urlsplit

from markupsafe import Markup, escape

from blocks.elements import mentions
from blocks.tasks import who
from bot.slack.directory import Directory
from engine.policy import USER_ID
from engine.tasks.task import PREFIX as TASK
from hitl.display import one_line, safe
from hitl.vocabulary import format_duration
from storage.audit import DROPPED
from storage.overview import Record

_MRKDWN = re.compile(
    r"`(?P<code>[^`]*)`|\*(?P<bold>[^*]+)\*|<@(?P<user>\w+)>|<!subteam\^(?P<group>\w+)>"
    r"|<!date\^(?P<date>\d+)[^>]*>|(?P<here><!here>)|(?P<newline>\n)|(?P<text>[^`*<\n]+|.)"
)
_ICON = re.compile(r"^[^\x00-\x7f]+ ", re.MULTILINE)
_MOST_OF_A_VALUE = 1000
# Shown in a place of their own, or of use only to whoever verifies the chain.
_NOT_FACTS = {"id", "timestamp", "type", "request_id", "task_id", "actor", "surface", "operator_id"}
_NOT_FACTS |= {"chain", "seq", "hash", "payload_hash", "payload", "ts", "ref", "status"}
_NOT_FACTS |= {DROPPED, "through", "remains", "stand_in"}


class People:
    """Names people for one page, and remembers whom."""

    def __init__(self, directory: Directory) -> None:
        self._directory = directory
        self.named: dict[str, None] = {}

    def name(self, id: str) -> Markup:
        if not USER_ID.fullmatch(id):
            return escape(label(id))
        self.named[id] = None
        return Markup('<bdi class="person" title="{}">{}</bdi>').format(
            id, label(self._directory.names.of(id))
        )

    def html(self, mrkdwn: str) -> Markup:
        return Markup().join(map(self._piece, _MRKDWN.finditer(_ICON.sub("", mrkdwn))))

    def _piece(self, found: re.Match[str]) -> str:
        text = found[found.lastgroup or 0]
        match found.lastgroup:
            case "code":
                return Markup("<code>{}</code>").format(text)
            case "bold":
                return Markup("<strong>{}</strong>").format(self.html(text))
            case "user":
                return self.name(text)
            case "group":
                return self._directory.handle_of(text)
            case "date":
                return moment(float(text))
            case "here":
                return "everybody in the channel"
            case "newline":
                return Markup("<br>")
        return html.unescape(text)


def moment(at: float | str) -> Markup:
    """In UTC. The script turns it into the reader's time."""
    time = datetime.fromisoformat(at) if isinstance(at, str) else datetime.fromtimestamp(at, UTC)
    return Markup('<time datetime="{:%Y-%m-%dT%H:%M:%SZ}">{:%Y-%m-%d %H:%M} UTC</time>').format(time, time)


def label(text: object) -> str:
    return one_line(safe(str(text)))


def excerpt(text: str, most: int = _MOST_OF_A_VALUE) -> str:
    return text if len(text) <= most else f"{text[:most]}… ({len(text) - most:,} more characters)"


def sentence(message: str) -> str:
    text = safe(message[:500]).removesuffix(".")
    # One that begins with an id or a field's name keeps its spelling.
    return f"{text[:1].upper()}{text[1:]}." if text.partition(" ")[0].isalpha() else f"{text}."


def spaced(name: str) -> str:
    return name.replace("_", " ").replace("-", " ").capitalize()


def path_of(id: str) -> str:
    return f"/dashboard/{'tasks' if id.startswith(TASK) else 'requests'}/{id}"


def facts_of(record: Record) -> list[tuple[str, str]]:
    def text(name: str, value: Any) -> str:
        whole = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        # The log's payloads are masked as they are written; cutting first keeps a huge one cheap.
        return whole[:12] if name == "digest" else safe(excerpt(whole))

    return [
        (name.replace("_", " "), text(name, value))
        for name, value in record.items()
        if name not in _NOT_FACTS and value not in (None, "", [], {})
    ]


FILTERS: dict[str, Callable[..., Any]] = {
    "moment": moment,
    "label": label,
    "plain": safe,
    "excerpt": excerpt,
    "spaced": spaced,
    "path": path_of,
    "facts": facts_of,
    "who": who,
    "mentions": mentions,
    "host": lambda url: urlsplit(url).hostname,
    "duration": format_duration,
    "count": "{:,}".format,
}

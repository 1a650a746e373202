"""Slack's markup, parsed into rich text so that the tests and the page read it the same way."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import groupby

from bot.sandbox.errors_and_limits import Json, without_none
from bot.sandbox.state.directory import BROADCASTS, Directory, Group

STYLES = {"*": "bold", "_": "italic", "~": "strike", "`": "code"}

TOKEN = re.compile(r"<((?:[@#!]|[A-Za-z][\w+.-]*:)[^<>\n]+)>")
BARE = re.compile(
    r"(?P<url>\b(?:https?://|www\.)(?:(?!&[lg]t;)[^\s<>`])+(?<![.,;:!?)*_~'\"]))"
    r"|(?<![\w&])(?P<sigil>[@#])(?P<name>\w(?:[\w.-]*\w)?)"
)
STYLED = re.compile(r"`[^`\n]+`|(?<!\w)([*_~])(?=\S).+?(?<=\S)\1(?!\w)")
FENCED = re.compile(r"\n?```\n?(.+?)\n?```\n?", re.DOTALL)
QUOTED = re.compile(r"^(?:>|&gt;) ?")
DATE = re.compile(r"!date\^(\d+)\^([^^]+)(?:\^(.+))?")


@dataclass(frozen=True)
class Parsing:
    """Which markup Slack interprets in a text. It always interprets `<...>` tokens."""

    styles: bool = True
    bare_urls: bool = True
    bare_names: bool = True


VERBATIM = Parsing(bare_urls=False, bare_names=False)


def escape(text: str) -> str:
    return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def unescape(text: str) -> str:
    return text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")


def as_stored(text: str) -> str:
    """A bot's text as Slack keeps it: with every `&`, `<` and `>` outside a token escaped."""
    pieces = TOKEN.split(text)
    return "".join(
        f"<{piece}>" if index % 2 else escape(unescape(piece)) for index, piece in enumerate(pieces)
    )


def as_sent(typed: str, directory: Directory) -> str:
    """What a person typed, as Slack hands it to a bot."""
    return _link_bare(escape(typed), directory, Parsing())


def as_typed(sent: str, directory: Directory) -> str:
    """The reverse of `as_sent`, for a person who edits their message."""

    def untokenise(token: re.Match[str]) -> str:
        target, _, label = token[1].partition("|")
        if user := directory.users.get(target.removeprefix("@")):
            return f"@{user.handle}"
        if target.startswith("#"):
            return f"#{label}"
        if target.startswith("!"):
            return label or f"@{target[1:]}"
        return label or target

    return unescape(TOKEN.sub(untokenise, sent))


def parse(text: str, directory: Directory, parsing: Parsing) -> list[Json]:
    """The elements of the rich_text block that looks like `text`."""
    text = _link_bare(text, directory, parsing)
    if not parsing.styles:
        return [{"type": "rich_text_section", "elements": list(_leaves(text, {}))}]
    parts: list[Json] = []
    for index, piece in enumerate(FENCED.split(text)):
        if index % 2:
            parts.append({"type": "rich_text_preformatted", "elements": list(_leaves(piece, {}))})
        elif piece:
            parts.extend(_paragraphs(piece))
    return parts


def parse_object(text: Json, directory: Directory) -> list[Json]:
    """Like `parse`, for a Block Kit text object of either type."""
    if text["type"] == "plain_text":
        return [{"type": "rich_text_section", "elements": [{"type": "text", "text": text["text"]}]}]
    return parse(text["text"], directory, VERBATIM if text.get("verbatim") else Parsing())


def top_level_parsing(parse_mode: object, *, link_names: bool, styles: bool) -> Parsing:
    """How the arguments of a chat method govern the message's own `text`."""
    parsing = Parsing(styles=styles, bare_urls=parse_mode != "none", bare_names=link_names)
    return replace(parsing, styles=False, bare_names=True) if parse_mode == "full" else parsing


def _link_bare(text: str, directory: Directory, parsing: Parsing) -> str:
    def link(match: re.Match[str]) -> str:
        if url := match["url"]:
            target = f"http://{url}|{url}" if url.startswith("www.") else url
            return f"<{target}>" if parsing.bare_urls else url
        token = _token_for(match["sigil"], match["name"], directory) if parsing.bare_names else None
        return token or match[0]

    pieces = TOKEN.split(text)
    return "".join(f"<{piece}>" if index % 2 else BARE.sub(link, piece) for index, piece in enumerate(pieces))


def _token_for(sigil: str, name: str, directory: Directory) -> str | None:
    if sigil == "#":
        channel = directory.channel_named(name)
        return f"<#{channel.id}|{channel.name}>" if channel else None
    if name in BROADCASTS:
        return f"<!{name}>"
    mentioned = directory.mentioned_by(name)
    if isinstance(mentioned, Group):
        return f"<!subteam^{mentioned.id}|@{mentioned.handle}>"
    return f"<@{mentioned.id}>" if mentioned else None


def _paragraphs(text: str) -> Iterator[Json]:
    for quoted, lines in groupby(text.split("\n"), key=lambda line: bool(QUOTED.match(line))):
        body = "\n".join(QUOTED.sub("", line) for line in lines)
        yield {
            "type": "rich_text_quote" if quoted else "rich_text_section",
            "elements": list(_styled(body, {})),
        }


def _styled(text: str, style: dict[str, bool]) -> Iterator[Json]:
    # Tokens are blanked out while looking for style marks, so that an underscore in a token such as
    # {date_short} does not start italics.
    blanked = TOKEN.sub(lambda token: "\0" * len(token[0]), text)
    position = 0
    for span in STYLED.finditer(blanked):
        yield from _leaves(text[position : span.start()], style)
        name = STYLES[span[0][0]]
        read_inside = _leaves if name == "code" or name in style else _styled
        yield from read_inside(text[span.start() + 1 : span.end() - 1], {**style, name: True})
        position = span.end()
    yield from _leaves(text[position:], style)


def _leaves(text: str, style: dict[str, bool]) -> Iterator[Json]:
    for index, piece in enumerate(TOKEN.split(text)):
        if piece:
            leaf = _read_token(piece) if index % 2 else {"type": "text", "text": unescape(piece)}
            yield {**leaf, "style": style} if style else leaf


def _read_token(token: str) -> Json:
    target, _, label = unescape(token).partition("|")
    if target.startswith("@"):
        return {"type": "user", "user_id": target[1:]}
    if target.startswith("#"):
        return {"type": "channel", "channel_id": target[1:]}
    if not target.startswith("!"):
        return without_none(type="link", url=target, text=label or None)
    if target[1:] in BROADCASTS:
        return {"type": "broadcast", "range": target[1:]}
    if target.startswith("!subteam^"):
        return {"type": "usergroup", "usergroup_id": target.partition("^")[2]}
    if date := DATE.fullmatch(target):
        return without_none(type="date", timestamp=int(date[1]), format=date[2], url=date[3], fallback=label)
    return {"type": "text", "text": f"<{label or target[1:]}>"}

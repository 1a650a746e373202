"""Extracts what a reader sees from valid blocks: their text, controls, mentions and links."""

from collections.abc import Iterable, Iterator

from bot.sandbox.errors_and_limits import Json
from bot.sandbox.state.directory import Directory
from bot.sandbox.validation import mrkdwn

MENTION_KEYS = {"user": "user_id", "usergroup": "usergroup_id", "broadcast": "range"}
# A confirm dialog and a placeholder are left out: neither is part of what the message says.
SHOWN_KEYS = (
    "label",
    "text",
    "description",
    "fields",
    "elements",
    "child_blocks",
    "accessory",
    "element",
    "option_groups",
    "options",
    "hint",
)


def controls(blocks: Iterable[Json]) -> Iterator[tuple[Json, Json]]:
    """Every interactive element, with the block that holds it."""
    for block in blocks:
        if block["type"] == "actions":
            yield from ((block, element) for element in block["elements"])
        elif element := block.get("accessory") or block.get("element"):
            yield block, element


def buttons(blocks: Iterable[Json]) -> list[tuple[Json, Json]]:
    """What can be pressed. An overflow menu is listed once for each entry, with its `text` and `value`."""
    found = []
    for block, element in controls(blocks):
        if element["type"] == "button":
            found.append((block, element))
        elif element["type"] == "overflow":
            found += [(block, element | option) for option in element["options"]]
    return found


def paragraphs(nodes: Iterable[Json], directory: Directory) -> Iterator[Json]:
    """All the text in `nodes`, in reading order, as rich text sections, quotes and code."""
    for node in nodes:
        kind = node.get("type")
        if kind in ("plain_text", "mrkdwn"):
            yield from mrkdwn.parse_object(node, directory)
        elif kind in ("rich_text_section", "rich_text_quote", "rich_text_preformatted"):
            yield node
        else:
            for child in (node[key] for key in SHOWN_KEYS if key in node):
                yield from paragraphs(child if isinstance(child, list) else [child], directory)


def words(parts: Iterable[Json], directory: Directory) -> str:
    return "\n".join("".join(_text_of(leaf, directory) for leaf in part["elements"]) for part in parts)


def pings(parts: Iterable[Json]) -> set[str]:
    return {leaf[MENTION_KEYS[leaf["type"]]] for leaf in _leaves(parts) if leaf["type"] in MENTION_KEYS}


def links(parts: Iterable[Json]) -> set[str]:
    return {leaf["url"] for leaf in _leaves(parts) if leaf["type"] in ("link", "date") and "url" in leaf}


def _leaves(parts: Iterable[Json]) -> Iterator[Json]:
    return (leaf for part in parts for leaf in part["elements"])


def _text_of(leaf: Json, directory: Directory) -> str:
    match leaf["type"]:
        case "user" | "usergroup" | "broadcast" as kind:
            return f"@{directory.name_of(leaf[MENTION_KEYS[kind]])}"
        case "channel":
            return f"#{directory.name_of(leaf['channel_id'])}"
        case "emoji":
            return f":{leaf['name']}:"
        case _:
            return str(leaf.get("text") or leaf.get("fallback") or leaf.get("url", ""))

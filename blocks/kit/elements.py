"""The pieces that messages are made of.

A caller's text goes only into rich text, which Slack shows literally. mrkdwn is for the bot's own words.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import slackblocks as kit
from pydantic_core import to_json

Json = dict[str, Any]
# In a block id, it comes before the data that we need back when a button in the block is clicked.
DATA_SEPARATOR = "|"
# Slack publishes no list of the languages that it colours, so only the most common are named to it.
_LANGUAGES = {name: name for name in ("bash", "diff", "javascript", "json", "python", "sql", "yaml")} | {
    "js": "javascript",
    "py": "python",
    "sh": "bash",
    "shell": "bash",
    "yml": "yaml",
}


@dataclass(frozen=True)
class Message:
    # For notifications and screen readers.
    text: str
    blocks: list[Json]


def with_block_ids(blocks: Iterable[kit.Block | None], prefix: str) -> list[kit.Block]:
    """Gives every block except inputs an id with this prefix, so that a posted message can be recognised."""
    present = [block for block in blocks if block is not None]
    for number, block in enumerate(present):
        if not isinstance(block, kit.InputBlock):
            _, separator, data = (block.block_id or "").partition(DATA_SEPARATOR)
            block.block_id = f"{prefix}{number}{separator}{data}"
        if isinstance(block, kit.ContainerBlock):
            with_block_ids(block.child_blocks, f"{prefix}{number}.")
    return present


def to_json_blocks(blocks: Iterable[kit.Block | None], prefix: str) -> list[Json]:
    # The public way, through `kit.Message`, draws each block three times, and then copies it twice.
    return [block._resolve() for block in with_block_ids(blocks, prefix)]


def json_size(blocks: Iterable[kit.Block | None]) -> int:
    """The size in bytes of JSON, allowing for block ids as long as a card's."""
    return len(to_json(to_json_blocks(blocks, "-" * 32)))


class _ExpandedSection(kit.SectionBlock):
    """slackblocks has no parameter for `expand`."""

    def _resolve(self) -> Json:
        return {**super()._resolve(), "expand": True}


def section(mrkdwn: str, expand: bool = False) -> kit.Block:
    return (_ExpandedSection if expand else kit.SectionBlock)(kit.Markdown(mrkdwn, verbatim=True))


def context(*lines: str | None) -> kit.Block | None:
    text = "\n".join(line for line in lines if line)
    return kit.ContextBlock([kit.Markdown(text, verbatim=True)]) if text else None


def rich(*parts: kit.RichTextObject | None) -> kit.Block | None:
    present = [part for part in parts if part is not None]
    return kit.RichTextBlock(present) if present else None


def line(label: str = "", text: str = "") -> kit.RichTextObject | None:
    """A bold label, then literal text."""
    pieces: list[kit.RichTextElement] = [kit.RichText(label, bold=True)] if label else []
    pieces += [kit.RichText(text)] if text else []
    return kit.RichTextSection(pieces) if pieces else None


class _ColouredCode(kit.RichTextCodeBlock):
    """slackblocks has no parameter for `language`."""

    language = ""

    def _resolve(self) -> Json:
        return {**super()._resolve(), **({"language": self.language} if self.language else {})}


def code(text: str, language: str = "", border: bool = False) -> kit.RichTextObject | None:
    if not text:
        return None
    block = _ColouredCode(kit.RichText(text), border=1 if border else None)
    block.language = _LANGUAGES.get(language, "")
    return block


def folded(title: str, *blocks: kit.Block | None) -> kit.Block | None:
    """Shows only the title until it is pressed. Modals cannot have one."""
    present = [block for block in blocks if block is not None]
    if not present:
        return None
    return kit.ContainerBlock(present, title, width="full", is_collapsible=True, default_collapsed=True)


def quote(text: str) -> kit.RichTextObject | None:
    return kit.RichTextQuote(kit.RichText(text)) if text else None


def button(label: str, action_id: str, **more: Any) -> kit.Element:
    return kit.Button(kit.PlainText(label), action_id, **more)


def actions(buttons: Iterable[kit.Element]) -> kit.Block | None:
    elements = list(buttons)
    return kit.ActionsBlock(elements) if elements else None

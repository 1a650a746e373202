"""The pieces that messages are made of.

Callers' text goes only into rich text, which Slack takes literally. `mrkdwn` is for our own words.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import slackblocks as kit
from pydantic_core import to_json

Json = dict[str, Any]
# In a block id, what follows this is sent back with a click.
CARRIES = "|"


@dataclass(frozen=True)
class Message:
    # For notifications and screen readers.
    text: str
    blocks: list[Json]


def numbered(blocks: Iterable[kit.Block | None], prefix: str) -> list[kit.Block]:
    """Gives every block but an input an id of our own, by which a post can be found again."""
    present = [block for block in blocks if block is not None]
    for number, block in enumerate(present):
        if not isinstance(block, kit.InputBlock):
            _, mark, carried = (block.block_id or "").partition(CARRIES)
            block.block_id = f"{prefix}{number}{mark}{carried}"
    return present


def finish(blocks: Iterable[kit.Block | None], prefix: str) -> list[Json]:
    drawn: list[Json] = kit.Message("-", blocks=numbered(blocks, prefix)).to_dict()["blocks"]
    return drawn


def weight(blocks: Iterable[kit.Block | None]) -> int:
    """In bytes of JSON, with ids as long as a card's."""
    return len(to_json(finish(blocks, "-" * 32)))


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


def code(text: str) -> kit.RichTextObject | None:
    return kit.RichTextCodeBlock(kit.RichText(text)) if text else None


def quote(text: str) -> kit.RichTextObject | None:
    return kit.RichTextQuote(kit.RichText(text)) if text else None


def button(label: str, action_id: str, **more: Any) -> kit.Element:
    return kit.Button(kit.PlainText(label), action_id, **more)


def actions(buttons: Iterable[kit.Element]) -> kit.Block | None:
    elements = list(buttons)
    return kit.ActionsBlock(elements) if elements else None

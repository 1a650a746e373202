"""Checks the messages and views that a bot sends, whichever way they arrive."""

import zlib

from bot.sandbox.errors_and_limits import Json, Violation, serialised_size, utf8_length
from bot.sandbox.state.records import Content, Message
from bot.sandbox.transport.arguments import Arguments
from bot.sandbox.validation import block_kit, mrkdwn
from bot.sandbox.validation.schema_dsl import Shape

# Slack publishes no threshold for blocks; this is just under the smallest refusal that has been reported.
MAX_BLOCKS_BYTES = 11_000
MAX_POSTED_CHARACTERS = 40_000
MAX_UPDATED_TEXT_BYTES = 4_000
MAX_VIEW_BYTES = 250_000


class Inspector:
    def __init__(self) -> None:
        self.accepted: list[tuple[str, list[Json] | Json]] = []

    def message(self, args: Arguments, replacing: Message | None = None) -> Content:
        text = mrkdwn.as_stored(args.optional("text") or "")
        blocks = _checked_blocks(args)
        if not text and not blocks:
            raise Violation("no_text")
        if replacing:
            _check_update(replacing, text, blocks)
        # An update forgets `parse` and `link_names`, but has no way to turn formatting back on.
        styles = replacing.parsing.styles if replacing else args.flag("mrkdwn", default=True)
        parsing = mrkdwn.top_level_parsing(
            args.optional("parse"), link_names=args.flag("link_names"), styles=styles
        )
        metadata = _checked_metadata(args)
        if blocks:
            self.accepted.append(("blocks", blocks))
        return Content(text[:MAX_POSTED_CHARACTERS], _with_ids(blocks), parsing, metadata)

    def modal(self, args: Arguments) -> Json:
        return self._view(args, block_kit.MODAL)

    def home(self, args: Arguments) -> Json:
        return self._view(args, block_kit.HOME)

    def _view(self, args: Arguments, shape: Shape) -> Json:
        view = args.structure("view", "invalid_arguments")
        if problems := list(shape(view, "/view")):
            raise Violation("invalid_arguments", problems)
        if (size := serialised_size(view)) > MAX_VIEW_BYTES:
            raise Violation("view_too_large", [f"{size} bytes is over {MAX_VIEW_BYTES}"])
        self.accepted.append((view["type"], view))
        return {**view, "blocks": _with_ids(view["blocks"])}


def _checked_blocks(args: Arguments) -> list[Json]:
    blocks = args.structure("blocks", "invalid_blocks_format")
    if blocks is None or blocks == []:
        return []
    if not isinstance(blocks, list):
        raise Violation("invalid_blocks_format", ["blocks must be an array"])
    if problems := list(block_kit.MESSAGE({"blocks": blocks}, "")):
        raise Violation("invalid_blocks", problems)
    if (size := serialised_size(blocks)) > MAX_BLOCKS_BYTES:
        raise Violation("msg_blocks_too_long", [f"{size} bytes is over {MAX_BLOCKS_BYTES}"])
    return blocks


def _checked_metadata(args: Arguments) -> Json | None:
    metadata = args.structure("metadata", "invalid_metadata_format")
    if metadata is None:
        return None
    # An empty object is how an update removes metadata.
    if not isinstance(metadata, dict) or (metadata and not _is_event(metadata)):
        raise Violation("invalid_metadata_schema", ["metadata needs an event_type and an event_payload"])
    return metadata


def _is_event(metadata: Json) -> bool:
    return isinstance(metadata.get("event_type"), str) and isinstance(metadata.get("event_payload"), dict)


def _check_update(old: Message, text: str, blocks: list[Json]) -> None:
    if (size := utf8_length(text)) > MAX_UPDATED_TEXT_BYTES:
        raise Violation("msg_too_long", [f"{size} bytes of text is over {MAX_UPDATED_TEXT_BYTES}"])
    if blocks and _has_rich_text(old.blocks) and not _has_rich_text(blocks):
        raise Violation("block_mismatch", ["rich text blocks cannot be replaced with other kinds"])


def _has_rich_text(blocks: list[Json]) -> bool:
    return any(block["type"] == "rich_text" for block in blocks)


def _with_ids(blocks: list[Json]) -> list[Json]:
    """Slack invents the block and action ids that a bot leaves out."""
    completed = []
    for position, original in enumerate(blocks):
        block = dict(original)
        if "block_id" not in block:
            block["block_id"] = f"{zlib.crc32(ascii((position, original)).encode()):08x}"
        if block["type"] == "actions":
            block["elements"] = [
                {"action_id": f"auto{n}", **each} for n, each in enumerate(block["elements"])
            ]
        for key in ("accessory", "element"):
            if key in block:
                block[key] = {"action_id": "auto", **block[key]}
        completed.append(block)
    return completed

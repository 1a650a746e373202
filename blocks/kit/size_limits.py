"""Fitting text into Slack's limits. Sizes are bytes of JSON, which is never less than Slack counts."""

import json
from collections.abc import Iterator

_CHUNK_BYTES = 3000


def size(text: str) -> int:
    return len(json.dumps(text, ensure_ascii=False).encode()) - 2


def head(text: str, max_bytes: int, max_lines: int | None = None) -> str:
    """The start of the text, within the limits."""
    kept = text[: max(0, max_bytes)]
    if max_lines is not None:
        kept = "\n".join(kept.split("\n")[:max_lines])
    while kept and (used := size(kept)) > max_bytes:
        kept = kept[: len(kept) * max_bytes // used]
    return kept


def clip(text: str, max_bytes: int, max_lines: int | None = None) -> str:
    """Like `head`, but ends with an ellipsis if anything was cut."""
    kept = head(text, max_bytes, max_lines)
    return text if kept == text else head(kept, max_bytes - 3) + "…"


def chunks(text: str) -> Iterator[str]:
    """Splits the text into pieces that fit a block, at a line break where there is one nearby."""
    start = 0
    while start < len(text):
        piece = head(text[start : start + _CHUNK_BYTES], _CHUNK_BYTES)
        line_end = piece.rfind("\n") + 1
        if start + len(piece) < len(text) and line_end > len(piece) // 2:
            piece = piece[:line_end]
        start += len(piece)
        yield piece


class Budget:
    """The bytes left in one message. Take the most important text first; `left_out` counts what was cut."""

    def __init__(self, room: int) -> None:
        self.room = room
        self.left_out = 0

    def take(self, text: str, max_bytes: int, max_lines: int | None = None) -> str:
        kept = head(text, min(max_bytes, self.room), max_lines)
        self.room -= size(kept)
        self.left_out += len(text) - len(kept)
        return text if kept == text else kept + "…"

"""Fitting text into Slack's limits, measured as bytes of JSON: never fewer than Slack would count."""

import json
from collections.abc import Iterator

_CHUNK_BYTES = 3000


def size(text: str) -> int:
    return len(json.dumps(text, ensure_ascii=False).encode()) - 2


def head(text: str, max_bytes: int, max_lines: int | None = None) -> str:
    kept = text[: max(0, max_bytes)]
    if max_lines is not None:
        kept = "\n".join(kept.split("\n")[:max_lines])
    while kept and (used := size(kept)) > max_bytes:
        kept = kept[: len(kept) * max_bytes // used]
    return kept


def clip(text: str, max_bytes: int, max_lines: int | None = None) -> str:
    kept = head(text, max_bytes, max_lines)
    return text if kept == text else head(kept, max_bytes - 3) + "…"


def chunks(text: str) -> Iterator[str]:
    """Pieces that join to the whole text, cut after a line where one ends nearby."""
    start = 0
    while start < len(text):
        piece = head(text[start : start + _CHUNK_BYTES], _CHUNK_BYTES)
        line_end = piece.rfind("\n") + 1
        if start + len(piece) < len(text) and line_end > len(piece) // 2:
            piece = piece[:line_end]
        start += len(piece)
        yield piece


class Budget:
    """Room in one message, handed out in order of importance."""

    def __init__(self, room: int) -> None:
        self.room = room
        self.left_out = 0

    def take(self, text: str, max_bytes: int, max_lines: int | None = None) -> str:
        kept = head(text, min(max_bytes, self.room), max_lines)
        self.room -= size(kept)
        self.left_out += len(text) - len(kept)
        return text if kept == text else kept + "…"

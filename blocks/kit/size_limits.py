"""Fitting text into Slack's limits, measured as bytes of JSON: never fewer than Slack would count."""

import json
from collections.abc import Iterator

_CHUNK_BYTES = 3000


def size(text: str) -> int:
    return len(json.dumps(text, ensure_ascii=False).encode()) - 2


def head(text: str, most_bytes: int, most_lines: int | None = None) -> str:
    kept = text[: max(0, most_bytes)]
    if most_lines is not None:
        kept = "\n".join(kept.split("\n")[:most_lines])
    while kept and (used := size(kept)) > most_bytes:
        kept = kept[: len(kept) * most_bytes // used]
    return kept


def clip(text: str, most_bytes: int, most_lines: int | None = None) -> str:
    kept = head(text, most_bytes, most_lines)
    return text if kept == text else head(kept, most_bytes - 3) + "…"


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

    def take(self, text: str, most_bytes: int, most_lines: int | None = None) -> str:
        kept = head(text, min(most_bytes, self.room), most_lines)
        self.room -= size(kept)
        self.left_out += len(text) - len(kept)
        return text if kept == text else kept + "…"

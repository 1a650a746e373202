"""A request's content as people see it: secrets masked, invisible characters spelled out."""

import difflib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile
from typing import Self

from blocks.fitting import chunks
from engine.request import Content, Link
from hitl.display import args_text, one_line, visible
from hitl.masking import Masker

# difflib is quadratic at worst, and a longer difference would not be read anyway.
_MOST_LINES_COMPARED = 300
_CHUNKS_PER_PAGE = 20


@dataclass(frozen=True)
class Shown:
    title: str
    reason: str
    details: str
    args: str
    links: tuple[Link, ...]
    masks: int
    # Against the request that this one revises.
    changes: str = ""

    @classmethod
    def of(cls, content: Content, before: Content | None = None) -> Self:
        masker = Masker()
        title = one_line(visible(masker.text(content.title)))
        reason = one_line(visible(masker.text(content.reason.strip())))
        details = visible(masker.text(content.details)).strip("\n")
        args = args_text(masker.value(content.args))
        # A masked address would lead nowhere, so such a link is counted and left out.
        links = tuple(
            Link(one_line(visible(masker.text(link.label))), link.url)
            for link in content.links
            if masker.text(link.url) == link.url
        )
        changes = ""
        if before is not None:
            old = cls.of(before)
            parts = zip(
                (old.title, old.reason, old.details, old.args), (title, reason, details, args), strict=True
            )
            changes = (
                "\n".join(line for was, now in parts for line in _difference(was, now)) or "(nothing in view)"
            )
        return cls(title, reason, details if details.strip() else "", args, links, masker.count, changes)

    @property
    def length(self) -> int:
        return len(self.title) + len(self.reason) + len(self.details) + len(self.args)

    @cached_property
    def pages(self) -> list[list[tuple[str, str]]]:
        """All of it, as (heading, text) pieces. Only the first piece of a part has its heading."""
        parts = {
            "Title": self.title,
            "Why a person is needed": self.reason,
            "What changed": self.changes,
            "Details": self.details,
            "Arguments": self.args,
        }
        pieces = [
            ("" if number else heading, chunk)
            for heading, text in parts.items()
            for number, chunk in enumerate(chunks(text))
        ]
        return [pieces[start : start + _CHUNKS_PER_PAGE] for start in range(0, len(pieces), _CHUNKS_PER_PAGE)]


def _difference(was: str, now: str) -> Iterator[str]:
    old, new = was.splitlines(), now.splitlines()
    for _ in range(2):  # Sets aside the lines that both start with, then those that both end with.
        same = sum(1 for _ in takewhile(bool, map(str.__eq__, old, new)))
        old, new = old[same:][::-1], new[same:][::-1]
    if max(len(old), len(new)) > _MOST_LINES_COMPARED:
        yield f"({len(old):,} lines were rewritten as {len(new):,}; read the whole text)"
        return
    for tag, old_start, old_end, new_start, new_end in difflib.SequenceMatcher(None, old, new).get_opcodes():
        if tag != "equal":
            yield from (f"- {line}" for line in old[old_start:old_end])
            yield from (f"+ {line}" for line in new[new_start:new_end])

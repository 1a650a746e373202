"""A request's content as people see it: secrets masked, invisible characters spelled out."""

import difflib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile
from typing import NamedTuple, Self

from blocks.facts import described, listed_choices
from blocks.fitting import chunks
from engine.content import Content, Link
from hitl.display import args_text, one_line, visible
from hitl.masking import Masker

WHY, ARGUMENTS, DETAILS, CHANGES = "Why", "Arguments", "Details", "What changed"
# difflib is quadratic at worst, and a longer difference would not be read anyway.
_MOST_LINES_COMPARED = 300
_CHUNKS_PER_PAGE = 20
# A longer label may not fit on its button.
_SHORT_LABEL_BYTES = 24


class Part(NamedTuple):
    label: str
    text: str
    # Set apart in a box, rather than run in after its label.
    boxed: bool = False


@dataclass(frozen=True)
class Shown:
    title: str
    # In reading order.
    parts: tuple[Part, ...]
    links: tuple[Link, ...]
    masks: int

    @classmethod
    def of(cls, content: Content, before: Content | None = None) -> Self:
        """`before` is what it revises, or what it was until it was edited."""
        masker = Masker()
        title = one_line(visible(masker.text(content.title)))
        parts = [
            Part(label, visible(text), boxed)
            for label, text, boxed in _parts(content, masker)
            if text.strip()
        ]
        # A masked address would lead nowhere, so such a link is counted and left out.
        links = tuple(
            Link(one_line(visible(masker.text(link.label))), link.url)
            for link in content.links
            if masker.text(link.url) == link.url
        )
        if before is not None:
            parts.append(Part(CHANGES, _changes(cls.of(before), cls(title, tuple(parts), (), 0)), True))
        return cls(title, tuple(parts), links, masker.count)

    @property
    def length(self) -> int:
        return len(self.title) + sum(len(part.text) for part in self.parts)

    @cached_property
    def pages(self) -> list[list[tuple[str, str]]]:
        """All of it, as (heading, text) pieces. Only the first piece of a part has its heading."""
        pieces = [
            ("" if number else part.label, chunk)
            for part in (Part("Title", self.title), *self.parts)
            for number, chunk in enumerate(chunks(part.text))
        ]
        return [pieces[start : start + _CHUNKS_PER_PAGE] for start in range(0, len(pieces), _CHUNKS_PER_PAGE)]


def _parts(content: Content, masker: Masker) -> Iterator[tuple[str, str, bool]]:
    yield WHY, one_line(masker.text(content.reason.strip())), False
    # Triggers quote the facts, whose masks are counted below.
    yield from (("⚡ Trigger", one_line(Masker().text(each.reason)), False) for each in content.triggers)
    in_args = [value for value in content.args.values() if isinstance(value, str)]
    facts = masker.value(
        {
            name: value
            for name, value in content.facts.items()
            if name != "commands" or value not in [[v] for v in in_args]
        }
    )
    yield from described(content.kind, facts)
    yield DETAILS, masker.text(content.details).strip("\r\n"), True
    yield ARGUMENTS, args_text(masker.value(content.args)), True
    yield "Facts", args_text(facts), True
    if any(
        each.description
        or each.pros
        or each.cons
        or each.recommended
        or len(each.label.encode()) > _SHORT_LABEL_BYTES
        for each in content.choices
    ):
        plain = [{**vars(each), "pros": list(each.pros), "cons": list(each.cons)} for each in content.choices]
        yield "Options", listed_choices(masker.value(plain)), True
    yield "Asks for", one_line(masker.text(", ".join(field.label for field in content.form))), False


def _changes(was: Shown, now: Shown) -> str:
    def by_label(shown: Shown) -> dict[str, list[str]]:
        lines = {"": [shown.title]}
        for part in shown.parts:
            text = part.text if part.boxed else f"{part.label}: {part.text}"
            lines.setdefault(part.label, []).extend(text.splitlines())
        return lines

    old, new = by_label(was), by_label(now)
    lines = (line for label in new | old for line in _difference(old.get(label, []), new.get(label, [])))
    return "\n".join(lines) or "(nothing in view)"


def _difference(old: list[str], new: list[str]) -> Iterator[str]:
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

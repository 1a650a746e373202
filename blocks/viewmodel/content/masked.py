"""A request's content as people see it: secrets masked, invisible characters spelled out."""

import difflib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

from blocks.kit.size_limits import clip, size
from blocks.viewmodel.annotations import WHY
from blocks.viewmodel.content import attachments
from blocks.viewmodel.content.facts import known_facts, listed_choices
from blocks.viewmodel.content.parts import Part
from blocks.viewmodel.details.summary import summary_of
from blocks.viewmodel.details.text import DETAILS, details_part, with_markdown
from engine.attachments.model import Attachment
from engine.content.model import ACTION_FACTS, Content, Link
from hitl.shared.colours import without_colours
from hitl.shared.masking import Masker, Secrecy, mask
from hitl.shared.safe_text import args_text, one_line, safe, safe_label, visible

ARGUMENTS, CHANGES = "Arguments", "What changed"
FEEDBACK = "Feedback on the version before"
_MAX_FEEDBACK = 10
# difflib is quadratic at worst, and a longer difference would not be read anyway.
_MAX_LINES_COMPARED = 300
_CHUNKS_PER_PAGE = 20
# A longer label may not fit on its button.
_SHORT_LABEL_BYTES = 24


@dataclass(frozen=True)
class MaskedContent:
    title: str
    # In reading order.
    parts: tuple[Part, ...]
    links: tuple[Link, ...]
    masks: int
    # How many of the masked values an approver may reveal.
    revealable: int = 0
    # Each edited argument, before and after, on one line.
    edits: str = ""
    # Each also has a line among the parts.
    files: tuple[Attachment, ...] = ()

    @classmethod
    def of(
        cls,
        content: Content,
        before: Content | None = None,
        reveal: Secrecy | None = None,
        feedback: Sequence[str] = (),
    ) -> Self:
        """`before` is the version that it revises, or the original if it was edited.

        `feedback` is what people said of the version that it revises.
        """
        masker = Masker(reveal)
        title, parts = safe_label(content.title, masker), _parts(content, masker)
        if content.details_format == "markdown":
            parts = [with_markdown(part, reveal) if part.label == DETAILS else part for part in parts]
        # A link with a secret in its URL would not work once masked, so it is left out.
        links = tuple(
            Link(one_line(visible(masker.text(link.label))), link.url)
            for link in content.links
            if masker.text(link.url) == link.url
        )
        if before is not None:
            parts.append(Part(CHANGES, _changes(before, content, reveal), True, "diff"))
        if feedback:
            # Shortened here so that it fits on the card. Otherwise Approve would first open the whole text.
            listed = "\n".join(f"• {one_line(safe(text))}" for text in feedback[-_MAX_FEEDBACK:])
            parts.append(Part(FEEDBACK, clip(listed, 1200), True))
        return cls(
            title,
            tuple(parts),
            links,
            masker.count,
            masker.count - masker.counts[Secrecy.CERTAIN],
            files=content.attachments,
        )

    def name(self, max_bytes: int) -> str:
        """The title with a summary of any edits, which may have made the title untrue."""
        if not self.edits:
            return clip(self.title, max_bytes)
        title = clip(self.title, max(max_bytes // 2, max_bytes - size(self.edits) - 12))
        return clip(f"{title} (edited: {self.edits})", max_bytes)

    @property
    def length(self) -> int:
        return len(self.title) + sum(len(part.text) for part in self.parts)

    @cached_property
    def pages(self) -> list[list[Part]]:
        """The whole text as pages of pieces. Only the first piece of each part has its label."""
        pieces = [
            piece._replace(label="") if number else piece
            for part in (Part("Title", self.title), *self.parts)
            for number, piece in enumerate(part.pieces())
        ]
        return [pieces[start : start + _CHUNKS_PER_PAGE] for start in range(0, len(pieces), _CHUNKS_PER_PAGE)]


def _parts(content: Content, masker: Masker) -> list[Part]:
    return [part for part in _every_part(content, masker) if part.text.strip()]


def _part(label: str, text: str, boxed: bool = False, language: str = "") -> Part:
    return Part(label, visible(text), boxed, language)


def _every_part(content: Content, masker: Masker) -> Iterator[Part]:
    yield from summary_of(content).parts
    yield _part(WHY, one_line(masker.text(without_colours(content.reason).strip())))
    # Triggers quote the facts, so they get their own masker and no secret is counted twice.
    yield from (_part("⚡ Trigger", one_line(Masker().text(each.reason))) for each in content.triggers)
    in_args = [value for value in content.args.values() if isinstance(value, str)]
    # A single command that is also an argument is shown only among the arguments.
    facts = masker.value(
        {
            name: value if name in ACTION_FACTS else _without_colours(value)
            for name, value in content.facts.items()
            if name != "commands" or value not in [[v] for v in in_args]
        }
    )
    yield from (_part(*fact) for fact in known_facts(content.kind, facts))
    yield details_part(content, masker)
    yield Part(ARGUMENTS, args_text(masker.value(content.args)), True, _language_of(content.args))
    yield Part("Facts", args_text(facts), True, "yaml")
    if any(
        each.description
        or each.pros
        or each.cons
        or each.recommended
        or len(each.label.encode()) > _SHORT_LABEL_BYTES
        or mask(each.label) != each.label
        for each in content.choices
    ):
        plain = [{**vars(each), "pros": list(each.pros), "cons": list(each.cons)} for each in content.choices]
        yield _part("Options", listed_choices(masker.value(plain)), True)
    yield from (Part(attachments.ATTACHMENT, attachments.summary(each)) for each in content.attachments)
    yield _part("Asks for", one_line(masker.text(", ".join(field.label for field in content.form))))


def _without_colours(fact: object) -> object:
    """For a program's output, such as a list of errors. In what will run, every character counts."""
    if isinstance(fact, list):
        return [_without_colours(each) for each in fact]
    return without_colours(fact) if isinstance(fact, str) else fact


def _language_of(args: dict[str, object]) -> str:
    """Arguments are written as `name: value`, which reads as YAML."""
    return "bash" if isinstance(args.get("command"), str) else "yaml"


def _changes(old_content: Content, new_content: Content, reveal: Secrecy | None) -> str:
    # Masks are numbered, so that replacing one secret with another shows up as a change.
    masker = Masker(reveal, numbered=True)

    def by_label(content: Content) -> dict[str, list[str]]:
        lines = {"": [safe_label(content.title, masker)]}
        for part in _parts(content, masker):
            text = part.text if part.boxed else f"{part.label}: {part.text}"
            lines.setdefault(part.label, []).extend(text.splitlines())
        lines["Format"] = [f"Format: {content.details_format or 'text'}"]
        lines["Links"] = [
            one_line(visible(masker.text(f"{link.label}: {link.url}"))) for link in content.links
        ]
        return lines

    old, new = by_label(old_content), by_label(new_content)
    lines = (line for label in new | old for line in _difference(old.get(label, []), new.get(label, [])))
    return "\n".join(lines) or "(nothing that is shown)"


def _common_prefix_length(old: list[str], new: list[str]) -> int:
    for index, (old_line, new_line) in enumerate(zip(old, new, strict=False)):
        if old_line != new_line:
            return index
    return min(len(old), len(new))


def _difference(old: list[str], new: list[str]) -> Iterator[str]:
    # Lines that are the same at the start and at the end need no comparing.
    start = _common_prefix_length(old, new)
    old, new = old[start:], new[start:]
    end = _common_prefix_length(old[::-1], new[::-1])
    old, new = old[: len(old) - end], new[: len(new) - end]
    if max(len(old), len(new)) > _MAX_LINES_COMPARED:
        yield f"({len(old):,} lines were rewritten as {len(new):,}; read the whole text)"
        return
    for tag, old_start, old_end, new_start, new_end in difflib.SequenceMatcher(None, old, new).get_opcodes():
        if tag != "equal":
            yield from (f"- {line}" for line in old[old_start:old_end])
            yield from (f"+ {line}" for line in new[new_start:new_end])

"""One labelled piece of a request's content, and how to take its start or its end."""

from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

from blocks.kit.size_limits import chunks, head, size

# The most bytes of JSON around a run's text.
_RUN_OVERHEAD = 130
_PIECE_BYTES = 6000

Style = Literal["bold", "italic", "strike", "code", "link", "code_block"]


class Run(NamedTuple):
    """Text in one style. A link's text is its address, so that it cannot lead anywhere else."""

    text: str
    styles: frozenset[Style] = frozenset()
    # Of a code block.
    language: str = ""


class Part(NamedTuple):
    label: str
    text: str
    # True for a box under the label, False for text on the label's line.
    boxed: bool = False
    # For syntax colouring.
    language: str = ""
    # Formatted text, which is drawn as a quotation and not as code. Joined, they are `text`.
    runs: tuple[Run, ...] = ()
    # The server's reading of the details, with what matters most at the top.
    is_summary: bool = False
    # Where in the text an excerpt should begin.
    focus: int = 0

    @property
    def size(self) -> int:
        return size(self.text) + _RUN_OVERHEAD * len(self.runs)

    def with_runs(self, runs: Iterable[Run]) -> "Part":
        kept = tuple(runs)
        return self._replace(text="".join(run.text for run in kept), runs=kept)

    def start(self, max_bytes: int, max_lines: int | None = None) -> "Part":
        if not self.runs:
            return self._replace(text=head(self.text, max_bytes, max_lines))
        length = len(head(self.text, max_bytes, max_lines))
        return self.with_runs(_first_runs(self.runs, length, max_bytes))

    def end(self, max_bytes: int, max_lines: int, max_length: int) -> "Part":
        """It has at most `max_length` characters, so that it does not overlap the start."""
        length = len(head(self.text[: -min(max_bytes, max_length) - 1 : -1], max_bytes, max_lines))
        if not self.runs:
            return self._replace(text=self.text[len(self.text) - length :])
        backwards = _first_runs(map(_mirrored, reversed(self.runs)), length, max_bytes)
        return self.with_runs(reversed([_mirrored(run) for run in backwards]))

    def pieces(self) -> Iterator["Part"]:
        """All of it, in pieces that each fit a block."""
        if not self.runs:
            yield from (self._replace(text=chunk) for chunk in chunks(self.text))
            return
        piece: list[Run] = []
        used = 0
        for run in self.runs:
            for text in chunks(run.text):
                cost = size(text) + _RUN_OVERHEAD
                starts_a_line = bool(piece) and piece[-1].text.endswith("\n")
                if used + cost > (_PIECE_BYTES * 2 // 3 if starts_a_line else _PIECE_BYTES):
                    yield self.with_runs(piece)
                    piece, used = [], 0
                piece.append(_cut(run, text))
                used += cost
        yield self.with_runs(piece)


def _first_runs(runs: Iterable[Run], length: int, max_bytes: int) -> Iterator[Run]:
    for run in runs:
        text = head(run.text[:length], max_bytes - _RUN_OVERHEAD)
        if text:
            yield _cut(run, text)
        if text != run.text:
            return
        length -= len(text)
        max_bytes -= size(text) + _RUN_OVERHEAD


def _cut(run: Run, text: str) -> Run:
    """Half an address would lead somewhere else, so it is no longer a link."""
    return run if text == run.text else run._replace(text=text, styles=run.styles - {"link"})


def _mirrored(run: Run) -> Run:
    return run._replace(text=run.text[::-1])


def paragraphs(runs: Iterable[Run]) -> Iterator[list[Run]]:
    """Each code block by itself, and the text between them, without the line break that ends each."""
    groups: list[list[Run]] = []
    for run in runs:
        if not groups or "code_block" in run.styles | groups[-1][-1].styles:
            groups.append([])
        groups[-1].append(run)
    for *others, last in groups:
        trimmed = [*others, last._replace(text=last.text.rstrip("\n"))]
        if any(run.text.strip() for run in trimmed):
            yield [run for run in trimmed if run.text]

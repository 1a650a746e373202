"""Markdown as styled text in which nothing is hidden.

Only the rules that lose no text are switched on. So HTML, comments, entities, escapes, images, references and
link titles are shown as they were written.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock
from markdown_it.rules_block.table import escapedSplit, getLine, table
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token
from markdown_it.tree import SyntaxTreeNode

from blocks.viewmodel.content.parts import Run, Style

MAX_CHARACTERS = 50_000
# The parser silently drops what is nested deeper. A list takes two levels.
_MAX_NESTING = 20
# The columns of a code box on a phone.
_GRID_WIDTH = 38
# A wide table repeats its headings in every row.
_MAX_COLUMNS, _MAX_HEADING = 12, 40
_LINK = re.compile(
    r"(?<!!)\[(?P<label>[^\[\]\n]{1,300})\]"
    r"\((?P<url>https?://[A-Za-z0-9.-]{1,253}(?::[0-9]{1,5})?(?:[/?#][!#-'*-;=?-Z_a-z~]{0,1000})?)\)"
)
_EMPHASIS: dict[str, Style] = {"strong": "bold", "em": "italic", "s": "strike"}
_BEFORE_EMPHASIS = re.compile(r"(?:[\s(\[\"'“‘]|[^\x00-\x7f])?")  # noqa: RUF001
_AFTER_EMPHASIS = re.compile(r"[.,:;!?)\]\"']{0,3}(?:\s|$|[^\x00-\x7f])|['-]\w")
_PLAIN: frozenset[Style] = frozenset()
_BOLD: frozenset[Style] = frozenset(["bold"])
_NEW_LINE = Run("\n")


def _link(state: StateInline, silent: bool) -> bool:
    found = _LINK.match(state.src, state.pos, state.posMax)
    if not found:
        return False
    if not silent:
        state.push("web_link", "", 0).meta = found.groupdict()
    state.pos = found.end()
    return True


def _regular_table(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """The parser drops a row's extra cells and adds missing ones, so such a table is shown as written."""
    if silent or not table(state, start, end, True):
        return silent and table(state, start, end, True)
    first_token, heading = len(state.tokens), _cells(getLine(state, start))
    is_small = len(heading) <= _MAX_COLUMNS and max(map(len, heading)) <= _MAX_HEADING
    if is_small:
        table(state, start, end, False)
    else:
        state.line = start + 2
        while state.line < end and "|" in getLine(state, state.line):
            state.line += 1
    lines = [getLine(state, number) for number in range(start, state.line)]
    if not (is_small and lines[2:] and all(len(_cells(line)) == len(heading) for line in lines[2:])):
        del state.tokens[first_token:]
        state.push("code_block", "code", 0).content = "\n".join(lines)
    return True


def _cells(line: str) -> list[str]:
    cells = escapedSplit(line.strip())
    return [cell.strip() for cell in cells[not cells[0] : len(cells) - (not cells[-1])]]


def _parser() -> MarkdownIt:
    parser = MarkdownIt("zero", {"maxNesting": _MAX_NESTING})
    parser.enable(["heading", "lheading", "list", "blockquote", "code", "fence", "table", "hr"])
    parser.block.ruler.at("table", _regular_table, {"alt": ["paragraph"]})
    parser.enable(["newline", "backticks", "emphasis", "strikethrough"])
    parser.inline.ruler.push("web_link", _link)
    # The parser builds its lists of rules at first use, which is not safe in two threads at once.
    parser.parse("> a")
    return parser


_PARSER = _parser()


def formatted(source: str) -> tuple[Run, ...]:
    """It is empty if the text is too long, or nested too deeply, to be formatted."""
    if len(source) > MAX_CHARACTERS:
        return ()
    tokens = _PARSER.parse(source)
    if any(token.level >= _MAX_NESTING - 1 for token in tokens):
        return ()
    # Emphasis may be nested without limit, so it is read in a loop and kept out of the tree.
    for token in tokens:
        token.meta["inline"], token.children = token.children or [], None
    runs: list[Run] = []
    needs_a_gap = False
    for node in SyntaxTreeNode(tokens).children:
        runs += [_NEW_LINE] * needs_a_gap + list(_block(node, ""))
        needs_a_gap = bool(runs) and node.type != "heading" and "code_block" not in runs[-1].styles
    return _merged(runs) if any(run.text.strip() for run in runs) else ()


def _merged(runs: list[Run]) -> tuple[Run, ...]:
    alike = groupby((run for run in runs if run.text), key=lambda run: (run.styles, run.language))
    return tuple(Run("".join(run.text for run in group), *style) for style, group in alike)


def _block(node: SyntaxTreeNode, indent: str) -> Iterator[Run]:
    """Each block ends with a line break."""
    match node.type:
        case "paragraph" | "heading":
            styles = _BOLD if node.type == "heading" else _PLAIN
            yield from (Run(indent), *_inline(node, styles, indent), _NEW_LINE)
        case "fence" | "code_block":
            if info := node.info.strip():
                yield from (Run(indent), Run(info, frozenset(["italic"])), _NEW_LINE)
            yield _code(node.content, info.lower())
        case "bullet_list" | "ordered_list":
            for item in node.children:
                yield from _item(item, indent)
        case "blockquote":
            for child in node.children:
                yield from _block(child, f"{indent}│ ")
        case "table":
            yield from _table(node, indent)
        case "hr":
            yield Run(f"{indent}────────\n")


def _code(text: str, language: str = "") -> Run:
    return Run(text.removesuffix("\n") + "\n", frozenset(["code_block"]), language)


def _item(item: SyntaxTreeNode, indent: str) -> Iterator[Run]:
    # A plus is kept, because it may mean that something is added.
    marker = item.info + item.markup if item.info else "+" if item.markup == "+" else "•"
    children, inner = item.children, f"{indent}    "
    yield Run(f"{indent}{marker} ")
    if children and children[0].type == "paragraph":
        yield from _inline(children[0], _PLAIN, inner)
        children = children[1:]
    yield _NEW_LINE
    for child in children:
        yield from _block(child, inner)


def _inline(parent: SyntaxTreeNode, base: frozenset[Style], indent: str = "") -> Iterator[Run]:
    tokens = [each for each in parent.children[0].meta["inline"] if each.type != "text" or each.content]
    literal = _literal_markers(tokens)
    depths = dict.fromkeys(_EMPHASIS.values(), 0)
    for position, token in enumerate(tokens):
        styles = base.union(style for style, depth in depths.items() if depth)
        if position in literal:
            yield Run(token.markup, styles)
        elif token.nesting:
            depths[_EMPHASIS[token.tag]] += token.nesting
        elif token.type == "web_link":
            yield Run(f"{token.meta['label']} (", styles)
            yield from (Run(token.meta["url"], styles | {"link"}), Run(")", styles))
        elif token.type in ("softbreak", "hardbreak"):
            yield Run(f"\n{indent}")
        else:
            yield Run(token.content, styles | {"code"} if token.type == "code_inline" else styles)


def _literal_markers(tokens: Sequence[Token]) -> set[int]:
    """The positions of emphasis inside a word. Without its stars, `rm /a/*/b/*` would name other files."""
    before, after = _neighbours(tokens), _neighbours(tokens[::-1])[::-1]
    literal, opened = set(), []
    for position, token in enumerate(tokens):
        if token.nesting == 1:
            opened.append(position)
        elif token.nesting == -1:
            start = opened.pop()
            if not (
                _BEFORE_EMPHASIS.fullmatch(before[start][-1:]) and _AFTER_EMPHASIS.match(after[position])
            ):
                literal |= {start, position}
    return literal


def _neighbours(tokens: Sequence[Token]) -> list[str]:
    """For each token, the nearest text that comes before it."""
    texts, last = [], ""
    for token in tokens:
        texts.append(last)
        if not token.nesting:
            last = token.content if token.type == "text" else ""
    return texts


def _table(node: SyntaxTreeNode, indent: str) -> Iterator[Run]:
    rows = [row for section in node.children for row in section.children]
    heading, *body = [[list(_inline(cell, _PLAIN)) for cell in row.children] for row in rows]
    texts = [["".join(run.text for run in cell) for cell in row] for row in (heading, *body)]
    widths = [max(map(len, column)) for column in zip(*texts, strict=True)]
    if sum(widths) + 2 * (len(widths) - 1) <= _GRID_WIDTH:
        texts.insert(1, ["─" * width for width in widths])
        yield _code("\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in texts))
        return
    # A wider grid would wrap on a phone, so each row is given as a list of its cells.
    for row in body:
        for column, (name, cell) in enumerate(zip(texts[0], row, strict=True)):
            yield from (Run(indent + ("    " if column else "• ")), Run(name and f"{name}: ", _BOLD))
            yield from (*cell, _NEW_LINE)

"""Parses a person's Markdown file into an instruction for the task."""

import re
from dataclasses import dataclass, field
from pathlib import Path

from hitl.bridge.files import UnusableFile
from hitl.bridge.templates import template_lines
from hitl.shared.constants import STEERING
from hitl.shared.phrases import unknown

MAX_CHARACTERS = 200_000

_CODE_OR_COMMENT = re.compile(
    r"(?P<code>^[ \t]*```.*?^[ \t]*```|`[^`\n]+`)|<!--.*?(?:-->|(?P<unclosed>\Z))", re.S | re.M
)
# Formatters and rich-text editors save a blank as \_\_\_ and a box as \[x\].
_ESCAPE = re.compile(r"\\(?=[_\[\]])")
_FENCE = re.compile(r"\s*```[^`]*")
_ACTION_LINE = re.compile(r"(?:[-*+]\s+)?\**action\**\s*:\**\s*(.*)", re.I)
# The whole heading must be the action: "Do not abort" and "Abort button is broken" are not orders.
_HEADING = re.compile(
    r"#+\s*(?:(?:human\s+)?(?:instruction|action)\s*:\s*)?(?P<name>(?:.*?\S)??)"
    r"(?:\s+(?:the\s+)?task|\s+instruction)?"
    r"(?:(?:\s*:|\s+[-\u2013\u2014])\s*(?P<words>.*))?",
    re.I,
)
_BOX = re.compile(r"(?:[-*+]|\d+[.)])\s*\[(?P<mark>[^\]]{0,3})\](?!\()\s*(?P<label>.*)")
_CUT_BOX = re.compile(r"[-*+]\s*\[[ xX]?")
_FIELD = re.compile(r"(?:(?P<label>[^:]*:\**)\s*)?_{3,}(?P<value>.*)")
_ROLL_BACK = re.compile(r"\W*(?:(?:abort|stop),?\s+(?:and|with)\s+)?roll[\s-]?back\b", re.I)
_NEGATION = re.compile(r"\b(?:no|not|never|nothing|false)\b|n['\u2019]t\b", re.I)


@dataclass(frozen=True)
class ParsedInstruction:
    action: str
    text: str
    rollback: bool


@dataclass
class _ParsedBody:
    lines: list[str] = field(default_factory=list)
    rollback: bool = False
    has_blanks: bool = False
    is_filled: bool = False

    def keep(self, words: str) -> None:
        self.lines.append(words)
        # A heading or a bare label only introduces what a person may write.
        self.is_filled |= bool(words.strip()) and not (words.startswith("#") or words.endswith(":"))


def parse(name: str, content: str, templates: Path) -> ParsedInstruction:
    lines = _lines_of(content)
    # The action that each part of the file names. They must all agree.
    named = {"its name": _action_in_file_name(name)}
    body: list[tuple[str, bool]] = []
    for number, (line, is_code) in enumerate(lines):
        if is_code:
            body.append((line, True))
        elif stated := _ACTION_LINE.fullmatch(line.strip()):
            if not (action := _action_in(stated[1])):
                raise UnusableFile(f"has an {unknown('action', stated[1], STEERING)}")
            if action not in named.values():
                named[f"line {number + 1}"] = action
        elif "its heading" not in named and (heading := _HEADING.fullmatch(line.strip())):
            named["its heading"] = _action_in(heading["name"])
            if named["its heading"]:
                body.append((heading["words"] or "", False))
            else:
                body.append((line, False))
        else:
            body.append((line, False))
    action = _single_action(named)

    parsed, boilerplate = _ParsedBody(), template_lines(templates, action)
    for line, is_code in body:
        if is_code:
            parsed.keep(line)
        else:
            _read_line(parsed, line, action, boilerplate)
    if parsed.has_blanks and not parsed.is_filled:
        raise UnusableFile("is a template that nobody has filled in")
    text = re.sub(r"\n{3,}", "\n\n", "\n".join(parsed.lines)).strip()
    if STEERING[action] and not parsed.is_filled:
        raise UnusableFile(f"has no words, and {action} needs a few")
    return ParsedInstruction(action, text, parsed.rollback)


def _lines_of(content: str) -> list[tuple[str, bool]]:
    """Each line without its comments, and whether it is fenced code."""
    if not content.strip():
        raise UnusableFile("is empty")
    if "\0" in content:
        raise UnusableFile("is not UTF-8 text")
    if any(found["unclosed"] is not None for found in _CODE_OR_COMMENT.finditer(content)):
        raise UnusableFile("looks half-written: a comment is not closed")
    lines, in_code = [], False
    for line in _CODE_OR_COMMENT.sub(lambda found: found["code"] or "", content).splitlines():
        is_fence = bool(_FENCE.fullmatch(line))
        lines.append((line.rstrip(), in_code or is_fence))
        in_code ^= is_fence
    if in_code:
        raise UnusableFile("looks half-written: a code block is not closed")
    return lines


def _action_in_file_name(name: str) -> str | None:
    """Ignores numbers, punctuation and the word "copy", as in `Pause copy 2.md`."""
    stem = Path(name.lower().removesuffix(".txt")).stem
    return _action_in(re.sub(r"[\W\d_]+", " ", stem).replace("copy", ""))


def _action_in(words: str) -> str | None:
    action = re.sub(r"[\s_\\]+", "-", words.strip(" \t*`.!#").lower())
    return action if action in STEERING else None


def _single_action(named: dict[str, str | None]) -> str:
    said = {place: action for place, action in named.items() if action}
    if not said:
        raise UnusableFile(f"names no action; add a line `Action: NAME`, with one of {', '.join(STEERING)}")
    if len(set(said.values())) > 1:
        places = ", ".join(f"{place} says {action}" for place, action in said.items())
        raise UnusableFile(f"names several actions: {places}")
    return next(iter(said.values()))


def _read_line(parsed: _ParsedBody, line: str, action: str, boilerplate: set[str]) -> None:
    words = _ESCAPE.sub("", line.strip())
    if _CUT_BOX.fullmatch(words):
        raise UnusableFile("looks half-written: a box is not closed")
    if box := _BOX.fullmatch(words):
        _read_box(parsed, box["mark"].strip(), box["label"], action)
    elif blank := _FIELD.fullmatch(words):
        if _value_of(blank):
            parsed.keep(_filled(blank))
        else:
            parsed.has_blanks = True
    elif words and not boilerplate.isdisjoint((words, line.strip())):
        parsed.has_blanks = True
    else:
        parsed.keep(line)


def _read_box(parsed: _ParsedBody, mark: str, label: str, action: str) -> None:
    if not mark:
        parsed.has_blanks = True
        return
    if mark not in ("x", "X", "✓", "✔"):
        raise UnusableFile(f"has a box marked [{mark}]; write [x] or [ ]")
    parsed.is_filled = True
    if action == "abort" and _ROLL_BACK.match(label) and not _NEGATION.search(label):
        parsed.rollback = True
    else:
        parsed.keep(_filled(blank).rstrip(":") if (blank := _FIELD.fullmatch(label)) else label)


def _value_of(blank: re.Match[str]) -> str:
    return re.sub(r"(?<!_)_{3,}$", "", blank["value"]).strip()


def _filled(blank: re.Match[str]) -> str:
    return f"{blank['label'] or ''} {_value_of(blank)}".strip()

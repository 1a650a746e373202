"""Reading YAML as people save it. The server's config and workflow files both come through here."""

import stat
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import yaml

MAX_CHARACTERS = 1024 * 1024
MAX_VALUES = 200_000
MAX_DEPTH = 32
_CHARACTERS_PER_VALUE = 100
_HARMLESS_TAGS = {None, *(f"tag:yaml.org,2002:{name}" for name in ("str", "seq", "map", "merge"))}
_PARSER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)


class Unquoted(str):
    """A scalar that was written without quotes, so that `20` can be told from `"20"`."""

    __slots__ = ()


class Document(NamedTuple):
    content: Any
    # For each list and mapping, by its id: itself, and the line of each of its items or keys.
    lines: dict[int, tuple[Any, dict[Any, int]]]

    def line_of(self, keys: Iterable[str | int]) -> int:
        """Follows the keys as far as they exist. An alias or a merge leads to where the value is written."""
        value, line = self.content, 1
        for key in keys:
            _, lines = self.lines.get(id(value), (None, {}))
            if key in lines:
                value, line = value[key], lines[key]
            elif key != 0:  # One item may be written without a list around it.
                break
        return line


def read_yaml(path: Path) -> Any:
    return read_document(path).content


def read_document(path: Path) -> Document:
    """Raises OSError, or ValueError with one line that names the place and the fix."""
    # Text copied from a web page or a chat has no-break spaces, and YAML trips on a trailing tab.
    text = "\n".join(line.rstrip() for line in _text_of(path).replace("\xa0", " ").split("\n"))
    try:
        builder = _Builder(yaml.parse(text, _PARSER))
        return Document(builder.document() or {}, builder.lines)
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark
        assert mark is not None
        # A bracket or a quote that is left open only shows further on.
        begun = error.context_mark.line if error.context_mark else mark.line
        context = f" ({error.context} from line {begun + 1})" if begun != mark.line else ""
        line = "".join(text.splitlines()[mark.line : mark.line + 1])
        raise ValueError(f"{path}, line {mark.line + 1}: {error.problem}{context}{_advice(line)}") from None
    except yaml.YAMLError as error:
        raise ValueError(f"{path}: {str(error).splitlines()[0]}; save it as plain UTF-8 text") from None


def _text_of(path: Path) -> str:
    # Opening a named pipe would wait for ever.
    if not stat.S_ISREG(path.stat().st_mode):
        raise ValueError(f"{path} is not a regular file")
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(MAX_CHARACTERS + 1)
    except UnicodeDecodeError:
        raise ValueError(f"{path} is not UTF-8 text; save it as UTF-8") from None
    if len(text) > MAX_CHARACTERS:
        raise ValueError(f"{path} is over the limit of {MAX_CHARACTERS:,} characters")
    return text


def _advice(line: str) -> str:
    if "\t" in line:
        return "; use spaces, not tabs"
    if line.lstrip().startswith("```"):
        return "; remove the ``` lines, which belong to the page that this was copied from"
    if " @" in line or "[@" in line:
        return '; put a word that starts with @ in quotes, as "@release"'
    return ""


class _Anchored(NamedTuple):
    value: Any
    values: int
    levels: int
    line: int


class _Builder:
    """Builds values from the parser's events one at a time, so that limits apply before memory is used.

    Every scalar stays a string for the caller to convert, because YAML reads 1:30 as 90 and 010 as 8.
    """

    def __init__(self, events: Iterator[Any]) -> None:
        self._events = events
        self._anchors: dict[str | None, _Anchored] = {}
        self._values = self._deepest = 0
        self.lines: dict[int, tuple[Any, dict[Any, int]]] = {}

    def document(self) -> Any:
        found = []
        for event in self._events:
            if isinstance(event, yaml.NodeEvent) and (value := self._value(event, 0)):
                found.append(value)
                if len(found) > 1:
                    raise _problem("a second document starts here; remove the --- before it", event)
        return found[0] if found else None

    def _value(self, event: Any, depth: int) -> Any:
        if isinstance(event, yaml.AliasEvent):
            if not (anchored := self._anchors.get(event.anchor)):
                raise _problem(f"*{event.anchor:.80} names no anchor that ends above it", event)
            self._count(anchored.values, depth + anchored.levels, event)
            return anchored.value
        if event.tag not in _HARMLESS_TAGS:
            # YAML would read the ! in `until: ! grep error log` as a tag and drop it, inverting the test.
            raise _problem("tags are not read; put a value that starts with ! in quotes", event)
        values_before, deepest_before, self._deepest = self._values, self._deepest, depth
        if isinstance(event, yaml.ScalarEvent):
            self._count(1 + len(event.value) // _CHARACTERS_PER_VALUE, depth, event)
            value: Any = Unquoted(event.value) if event.implicit[0] else event.value
        else:
            self._count(1, depth + 1, event)
            is_list = isinstance(event, yaml.SequenceStartEvent)
            value, lines = self._list(depth) if is_list else self._map(depth)
            self.lines[id(value)] = (value, lines)
        if event.anchor:
            self._anchors[event.anchor] = _Anchored(
                value, self._values - values_before, self._deepest - depth, event.start_mark.line + 1
            )
        self._deepest = max(self._deepest, deepest_before)
        return value

    def _list(self, depth: int) -> tuple[Any, dict[Any, int]]:
        items: list[Any] = []
        lines = {}
        for number, event in enumerate(self._child_events()):
            items.append(self._value(event, depth + 1))
            lines[number] = self._line(event, event)
        return items, lines

    def _map(self, depth: int) -> tuple[Any, dict[Any, int]]:
        lines: dict[str, int] = {}
        merged_lines: dict[str, int] = {}
        own: dict[str, Any] = {}
        merged: dict[str, Any] = {}
        for event in self._child_events():
            key = self._value(event, depth + 1)
            value = self._value(value_event := next(self._events), depth + 1)
            if not isinstance(key, str):
                raise _problem("a key must be text; put a value that starts with { in quotes", event)
            if key == "<<":
                for source in reversed(value) if isinstance(value, list) else [value]:
                    if not isinstance(source, dict):
                        raise _problem("<< takes keys and values, as in `<<: *name`", event)
                    merged |= source
                    merged_lines |= self.lines[id(source)][1]
            elif key in own:
                raise _problem(f"{key!r:.80} is given twice", event)
            else:
                own[key], lines[key] = value, self._line(event, value_event)
        return merged | own, merged_lines | lines

    def _line(self, start: Any, value: Any) -> int:
        if isinstance(value, yaml.AliasEvent) and isinstance(self._anchors[value.anchor].value, str):
            return self._anchors[value.anchor].line
        return int(start.start_mark.line) + 1

    def _child_events(self) -> Iterator[Any]:
        while not isinstance(event := next(self._events), yaml.CollectionEndEvent):
            yield event

    def _count(self, values: int, depth: int, event: Any) -> None:
        self._values += values
        self._deepest = max(self._deepest, depth)
        if depth > MAX_DEPTH:
            raise _problem(f"is nested too deeply; the limit is {MAX_DEPTH} levels", event)
        if self._values > MAX_VALUES:
            raise _problem(f"is over the limit of {MAX_VALUES:,} values, with aliases written out", event)


def _problem(words: str, event: Any) -> yaml.MarkedYAMLError:
    return yaml.MarkedYAMLError(problem=words, problem_mark=event.start_mark)

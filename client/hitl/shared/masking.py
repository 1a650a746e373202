"""Hides secrets in texts and JSON values. `secret_patterns.py` says what counts as one in a text."""

import json
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Sequence
from enum import IntEnum
from functools import lru_cache
from typing import Any

from hitl.shared.colours import COLOUR_CODE
from hitl.shared.secret_patterns import (
    MASK,
    PASSWORD_FLAGS,
    PASSWORD_POSITIONS,
    PASSWORD_WORDS,
    SECRET_NAME,
    Span,
    compiled,
    find_secrets,
)

__all__ = ["MASK", "Masker", "Secrecy", "mask", "merged_spans"]

_SECRET_NAME = (
    rf"(?i)(?:{SECRET_NAME}(?P<plural>s)?|authorization|\A(?:auth|pass|pin|otp|cv[cv]))[\s:\]'\"]{{0,3}}\Z"
)
_SECRET_FLAG = rf"(?i)--?[\w-]{{0,40}}?{SECRET_NAME}"
# Only names that are known to hold a password: `reset_password` may hold the account that is to be reset.
_OWNERS = "db|database|new|old|current|admin|root|user|master|login|smtp|ldap|proxy|mysql|pg|postgres|redis"
_PASSWORD_NAME = rf"(?i)(?:(?:{_OWNERS})[_-]?){{0,2}}(?:{PASSWORD_WORDS})"
_SCHEME = r"(?i)(?:basic|bearer|token) "
_EMPHASIS = r"[*`~]+|\b_+|(?<!_)_++\b"
_MAX_NAME = 40
_MAX_COMMAND_WORDS = 100
# In an object with one key of each kind, the first says what the second holds.
_NAME_KEYS = ("name", "key", "field", "label", "selector", "element", "parameterkey", "parametername")
_VALUE_KEYS = ("value", "text", "parametervalue")


class Secrecy(IntEnum):
    """Who may see a masked value."""

    # A name or a flag suggests a secret. It may be what the request is about, so Approve shows it first.
    GUESSED = 1
    # A whole argument that is named as a password. An approver sees it on request.
    PASSWORD = 2
    # A provider's token or a private key. Nobody sees it.
    CERTAIN = 3


class Masker:
    """Masks texts and JSON values, and counts what it hid.

    It leaves secrets up to the level `reveal` in view. With `numbered`, each different value gets a mask
    of its own, so that two texts can be compared.
    """

    def __init__(self, reveal: Secrecy | None = None, numbered: bool = False) -> None:
        self._reveal = reveal or 0
        self._numbers: dict[str, int] | None = {} if numbered else None
        self.counts: Counter[Secrecy] = Counter()

    @property
    def count(self) -> int:
        return self.counts.total()

    def text(self, text: str) -> str:
        spans = _secrets_in_word(text) if len(text) <= _MAX_NAME else _secrets_in(text)
        return self._mask_spans(text, spans) if spans else text

    def markdown(self, text: str) -> str:
        """Also finds a secret that emphasis parts from its name, as in `**Password:** hunter2`."""
        as_written = (span for span in find_secrets(text) if text[span.start : span.end].strip("*_`~"))
        return self._mask_spans(text, [*as_written, *_secrets_across(_EMPHASIS, text)])

    def _mask_spans(self, text: str, found: Iterable[Span]) -> str:
        spans = [span for span in found if span.certain or not self._reveal]
        if not spans:
            return text
        pieces, done = [], 0
        for start, end, certain in merged_spans(spans):
            secrecy = Secrecy.CERTAIN if certain else Secrecy.GUESSED
            pieces += [text[done:start], self._hide(text[start:end], secrecy)]
            done = end
        return "".join([*pieces, text[done:]])

    def value(self, value: Any, name: str = "") -> Any:
        secrecy = _secrecy_by_name(name, value) if name else None
        if secrecy and secrecy > self._reveal:
            return self._mask_whole(value, secrecy)
        if isinstance(value, str):
            return self.text(value)
        if isinstance(value, dict):
            return self._object(value)
        if isinstance(value, list | tuple):
            return self._list(value) if value else []
        return value

    def _object(self, value: dict[str, Any]) -> dict[str, Any]:
        masked: dict[str, Any] = {}
        for key, item in value.items():
            shown = self.text(key)
            # Two keys can be equal once masked. Number the second, so that neither value is lost.
            shown = f"{shown} ({len(masked)})" if shown in masked else shown
            masked[shown] = self.value(item, _name_from_sibling(value) if key.lower() in _VALUE_KEYS else key)
        return masked

    def _list(self, items: list[Any] | tuple[Any, ...]) -> list[Any]:
        """A list may be the words of a command, or pairs of a name and a value."""
        masked: list[Any] = []
        flag, previous = None, ""
        in_command_line = _secrets_in_command_line(items)
        for position, item in enumerate(items):
            word = item if isinstance(item, str) else ""
            follows_a_flag = previous == flag or compiled(_SECRET_FLAG).fullmatch(previous)
            if follows_a_flag and not (self._reveal or word.startswith("--")):
                masked.append(self._mask_whole(item, Secrecy.GUESSED))
            elif flag and word.startswith(flag) and word != flag and not self._reveal:
                masked.append(flag + self._mask_whole(word[len(flag) :], Secrecy.GUESSED))
            elif position in in_command_line:
                masked.append(self._mask_spans(word, [*find_secrets(word), *in_command_line[position]]))
            elif isinstance(item, list | tuple) and len(item) == 2 and isinstance(item[0], str):
                masked.append([self.text(item[0]), self.value(item[1], f"-{item[0]}")])
            else:
                masked.append(self.value(item))
            if word and not flag:
                flag = _password_flag_of(word)
            previous = word
        return masked

    def _mask_whole(self, value: Any, secrecy: Secrecy) -> str:
        if not isinstance(value, str):
            return self._hide(json.dumps(value), secrecy)
        scheme = compiled(_SCHEME).match(value) if secrecy == Secrecy.GUESSED else None
        start = scheme.end() if scheme else 0
        if value[start:] == MASK:
            return value
        if Span(start, len(value), True) in find_secrets(value):
            secrecy = Secrecy.CERTAIN
        return value[:start] + self._hide(value[start:], secrecy)

    def _hide(self, secret: str, secrecy: Secrecy) -> str:
        self.counts[secrecy] += 1
        if self._numbers is None:
            return MASK
        return f"[masked {self._numbers.setdefault(secret, len(self._numbers) + 1)}]"


def mask(text: str) -> str:
    return Masker().text(text)


def _secrets_in(text: str) -> tuple[Span, ...]:
    return tuple(_secrets_across(COLOUR_CODE, text) if "\x1b" in text else find_secrets(text))


# Most of what is masked is the same few names, ids and statuses.
_secrets_in_word = lru_cache(maxsize=512)(_secrets_in)


def _secrets_across(markup: str, text: str) -> list[Span]:
    """The secrets that the text has once the markup is taken out, at their places in the whole text."""
    # After each piece of markup: the position in the text without markup, and how much has been taken out.
    positions, removed = [0], [0]
    for found in compiled(markup).finditer(text):
        positions.append(found.start() - removed[-1])
        removed.append(removed[-1] + len(found[0]))

    def in_whole_text(position: int) -> int:
        return position + removed[bisect_right(positions, position) - 1]

    return [
        Span(in_whole_text(span.start), in_whole_text(span.end - 1) + 1, span.certain)
        for span in find_secrets(compiled(markup).sub("", text))
    ]


def merged_spans(spans: list[Span]) -> list[Span]:
    """Overlapping spans become one, which is certain only if a certain span covers all of it."""
    merged: list[Span] = []
    for span in sorted(spans, key=lambda span: (span.start, -span.end, not span.certain)):
        if not merged or span.start >= merged[-1].end:
            merged.append(span)
        elif span.end > merged[-1].end:
            merged[-1] = Span(merged[-1].start, span.end, merged[-1].certain and span.certain)
    return merged


def _secrecy_by_name(name: str, value: Any) -> Secrecy | None:
    if value is None or isinstance(value, bool) or value in ("", [], {}):
        return None
    named = compiled(_SECRET_NAME).search(name, max(0, len(name) - _MAX_NAME))
    # A number under a plural name, such as `max_tokens`, is a count.
    if not named or (named["plural"] and isinstance(value, int | float)):
        return None
    is_one_value = isinstance(value, str | int | float)
    return Secrecy.PASSWORD if is_one_value and compiled(_PASSWORD_NAME).fullmatch(name) else Secrecy.GUESSED


def _name_from_sibling(pair: dict[str, Any]) -> str:
    """Finds the name in an object such as `{"name": "DB_PASSWORD", "value": ...}`.

    The leading dash keeps it from matching `_PASSWORD_NAME`, so its value counts as a guessed secret.
    """
    names = [item for key, item in pair.items() if key.lower() in _NAME_KEYS and isinstance(item, str)]
    return next((f"-{name}" for name in names if _secrecy_by_name(f"-{name}", "any")), "-")


def _secrets_in_command_line(items: Sequence[Any]) -> dict[int, list[Span]]:
    """By position in a list of words: the secrets that show only when it is read as one command line."""
    if len(items) > _MAX_COMMAND_WORDS or not all(isinstance(item, str) for item in items):
        return {}
    programs = ("net", *(name.split()[0] for name in PASSWORD_POSITIONS))
    if not any(_program_name(word).startswith(programs) for word in items):
        return {}
    spans = list(find_secrets(" ".join(items)))
    found: dict[int, list[Span]] = {}
    start = 0
    for position, word in enumerate(items):
        for span in spans:
            if not span.certain and start <= span.start < start + len(word):
                found.setdefault(position, []).append(Span(span.start - start, len(word), False))
        start += len(word) + 1
    return found


def _program_name(word: str) -> str:
    return word[-_MAX_NAME:].rpartition("/")[2]


def _password_flag_of(word: str) -> str | None:
    program = _program_name(word).removeprefix("un")  # unzip takes the same flag as zip.
    return next((flag for name, flag in PASSWORD_FLAGS.items() if program.startswith(name)), None)

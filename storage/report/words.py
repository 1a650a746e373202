"""Splits text into the words that are indexed and searched for.

It is done here, and not by the database, so that both databases give the same results in any locale.
"""

import re
import unicodedata
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

_MAX_CHARACTERS = 64
# Thai, Lao, Myanmar, Khmer, Japanese, Chinese and Korean, where a space does not mark each word.
_UNSPACED = (
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3005-\u3007\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
    "\U00020000-\U0003ffff"
)
_RUN = re.compile(f"([{_UNSPACED}]+)|[^ {_UNSPACED}]+")
_ASCII_WORD = re.compile(f"([a-z0-9]{{1,{_MAX_CHARACTERS}}})[a-z0-9]*")
_CAMEL_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z][a-z])")
# The accents of Latin, Greek and Cyrillic letters, the vowel points of Hebrew and Arabic, and the marks
# that choose a glyph.
_OPTIONAL_MARK = re.compile("[\u0300-\u036f\u0591-\u05bd\u064b-\u065f\ufe00-\ufe0f]")


class Word(NamedTuple):
    text: str
    # Whether it also matches the longer words that begin with it.
    is_prefix: bool = False


def to_index(text: str) -> Iterator[str]:
    """`deleteUser` gives `deleteuser`, `delete` and `user`. Unspaced text gives each pair of characters."""
    # Piece by piece, so that words come in the text's order and a piece that repeats is read only once.
    for piece in dict.fromkeys(text.split()):
        for spelling in dict.fromkeys([piece, _CAMEL_HUMP.sub(" ", piece)]):
            yield from _words_of(spelling)


def _words_of(text: str) -> Iterator[str]:
    if text.isascii():
        yield from _ASCII_WORD.findall(text.lower())
        return
    for run in _RUN.finditer(fold(text)):
        if unspaced := run[1]:
            yield from (unspaced[start : start + 2] for start in range(len(unspaced)))
        else:
            yield run[0][:_MAX_CHARACTERS]


def to_find(text: str) -> list[Word]:
    """A number or a single letter must match whole, so that 42 does not find 4217."""
    found: list[Word] = []
    for run in _RUN.finditer(fold(text)):
        word = run[0]
        if not run[1]:
            found.append(Word(word[:_MAX_CHARACTERS], len(word) > 1 and not word.isdecimal()))
        elif len(word) == 1:
            found.append(Word(word, is_prefix=True))
        else:
            found += (Word(word[start : start + 2]) for start in range(len(word) - 1))
    return list(dict.fromkeys(found))


def fold(text: str) -> str:
    """Removes case and accents, and leaves a space for whatever is no part of a word."""
    decomposed = unicodedata.normalize("NFKD", unicodedata.normalize("NFKD", text).casefold())
    return unicodedata.normalize("NFC", "".join(map(_folded_character, decomposed)))


@lru_cache(maxsize=20_000)
def _folded_character(character: str) -> str:
    category = unicodedata.category(character)
    if category == "Cf" or _OPTIONAL_MARK.match(character):
        return ""
    if character == "\N{LATIN SMALL LETTER DOTLESS I}":
        return "i"
    return character if category[0] in "LMN" else " "

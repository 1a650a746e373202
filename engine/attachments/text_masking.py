"""Turns a text file of any size into masked UTF-8, piece by piece."""

import codecs
import re
from collections.abc import Iterator

from hitl.shared.colours import without_colours
from hitl.shared.masking import MASK, merged_spans
from hitl.shared.safe_text import visible
from hitl.shared.secret_patterns import Span, find_secrets

# Text is searched together with this many characters on each side, so that no secret is cut in two.
MARGIN = 16 * 1024
_MAX_SECRET = 2**20
_AS_WINDOWS_1252 = "hitl-windows-1252"
# A log may put a time before each line of a key, which the pattern for other texts does not allow.
_KEY_BLOCK = re.compile(r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----((?:[^-]|-(?!----)){0,16000}+)")
_KEY_LINE = re.compile(
    r"(?<![A-Za-z0-9+/])(?:[A-Za-z0-9+/]{40,}+=*+|[A-Za-z0-9+/]{2,}+=*+(?=\r?\n[^\n]{0,100}+\Z))"
)
# `grep --color` writes this after each colour code, and so in the middle of whatever it has found.
_ERASE_TO_END_OF_LINE = "\x1b[K"


def _decode_as_windows_1252(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    return error.object[error.start : error.end].decode("cp1252", "replace"), error.end


codecs.register_error(_AS_WINDOWS_1252, _decode_as_windows_1252)


class TextMasker:
    def __init__(self, encoding: str) -> None:
        errors = _AS_WINDOWS_1252 if encoding == "utf-8-sig" else "replace"
        self._decoder = codecs.getincrementaldecoder(encoding)(errors)
        # The end of what has been given out, as it was before masking; and what has not been given out.
        self._before = self._pending = ""
        self.masked = 0
        self.has_guesses = False

    def feed(self, data: bytes, is_last: bool) -> bytes:
        """Returns the next part of the result. Raises ValueError if a secret is too long to hold."""
        # Zero bytes come from UTF-16 that was appended to another encoding, and would disguise a secret.
        decoded = self._decoder.decode(data, is_last).replace("\0", "")
        text = self._before + without_colours(self._pending + decoded).replace(_ERASE_TO_END_OF_LINE, "")
        done = len(self._before)
        cut = len(text) if is_last else max(done, len(text) - MARGIN)
        pieces = []
        for span in merged_spans([*find_secrets(text), *_lines_of_keys(text)]):
            if span.end <= done or span.start >= cut:
                continue
            if span.end > cut:
                cut = max(done, span.start)
                break
            pieces += [text[done : span.start], MASK]
            done = span.end
            self.masked += 1
            self.has_guesses |= not span.certain
        if not is_last and cut > done and text[cut - 1] == "\r":
            cut -= 1
        self._before, self._pending = text[max(0, cut - MARGIN) : cut], text[cut:]
        if len(self._pending) > _MAX_SECRET:
            raise ValueError("has what looks like a secret of more than 1 MiB, which cannot be masked")
        # A progress bar returns to the start of its line, and in a terminal that would hide what was there.
        lines = "".join([*pieces, text[done:cut]]).replace("\r\n", "\n").replace("\r", "\n")
        return visible(lines).encode()


def _lines_of_keys(text: str) -> Iterator[Span]:
    for block in _KEY_BLOCK.finditer(text):
        for line in _KEY_LINE.finditer(text, *block.span(1)):
            yield Span(*line.span(), certain=True)

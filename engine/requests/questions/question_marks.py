"""Tells from its punctuation whether a reply asks something."""

import re
import unicodedata

# Latin, full-width, Arabic, small, Greek, Ethiopic, reversed, inverted, the doubled forms, and two emoji.
_MARKS = "?\uff1f\u061f\ufe56\u037e\u1367\u2e2e\u00bf\u203d\u2047\u2048\u2049\u2753\u2754"
_MARK_EMOJI = re.compile(r":(?:question|grey_question|interrobang):")
# These may follow the mark: Slack's emoji, mentions, emoticons, and the lines that stand for attachments.
_DECORATION = re.compile(
    r"^\[(?:file: |forwarded from |attachment\]).*|:[\w+'-]{1,100}:|(?<!\w)@[\w.-]+|(?<!\S)[:;]-?[DPp](?!\w)",
    re.MULTILINE,
)
# A mark that is followed at once by an ASCII letter or digit is part of an address or of code.
_MARK_IN_PROSE = re.compile(rf"\?(?![A-Za-z0-9=&])|[{_MARKS[1:]}]")


def ends_in_a_question_mark(text: str) -> bool:
    """Whether no word follows the last mark. Punctuation, quotes and emoji may."""
    for character in reversed(_DECORATION.sub("", _MARK_EMOJI.sub("?", text))):
        if character in _MARKS:
            return True
        if unicodedata.category(character)[0] in "LN":
            return False
    return False


def holds_a_question(text: str) -> bool:
    return bool(_MARK_IN_PROSE.search(_MARK_EMOJI.sub("?", text)))

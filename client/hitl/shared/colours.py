"""A terminal's colour codes, which say nothing on a card."""

import re

# Bold, underline, reset and the like. 8 is left out, because it conceals the text that follows it.
_STYLE = r"0?[0-79]|2[1-9]|[34][0-79]|5[35]|9[0-7]|10[0-7]"
_PALETTE = r"[345]8(?:;5;\d{1,3}|;2(?:;\d{1,3}){3}|:[\d:]{1,20})"
_PARAMETER = rf"(?>(?:{_PALETTE}|{_STYLE}|)(?=[;m]))"
COLOUR_CODE = rf"(?a:\x1b\[{_PARAMETER}(?:;{_PARAMETER}){{0,15}}m)"


def without_colours(text: str) -> str:
    """Every other code stays, such as one that moves the cursor, so that it can be spelled out."""
    return re.sub(COLOUR_CODE, "", text) if "\x1b" in text else text

"""The names of policies, rules and tokens."""

import re

NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.@-]{0,63}")


def valid_name(text: str) -> str:
    if not NAME.fullmatch(text):
        raise ValueError(f"{text!r:.80} is not a name: use up to 64 letters, digits and _ . @ -")
    return text

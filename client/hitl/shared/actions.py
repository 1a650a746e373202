"""How an action is named: its `tool` for the rules, and its title for people."""

import hashlib
from urllib.parse import quote

from hitl.shared.masking import mask

_MAX_TOOL = 200
_HASH_CHARACTERS = 16
_TITLE_WIDTH = 100


def tool_name(name: str) -> str | None:
    """Turns a program's own name for a tool into one that the server takes. Valid names stay as they are.

    A space becomes `%20` and not `_`, so that the rules for `send_mail` do not allow `send mail`.
    """
    if len(escaped := _escaped(name)) <= _MAX_TOOL:
        return escaped or None
    suffix = "~" + hashlib.sha256(escaped.encode()).hexdigest()[:_HASH_CHARACTERS]
    return _escaped(mask(name))[: _MAX_TOOL - len(suffix)] + suffix


def _escaped(name: str) -> str:
    if name.isprintable() and " " not in name:
        return name
    # An escape in front of a secret would hide it from the server's masks.
    return "".join(
        each if each.isprintable() and each != " " else quote(each, errors="surrogatepass")
        for each in mask(name)
    )


def command_title(command: str) -> str:
    return f"Run `{shortened(command)}`"


def shortened(text: str) -> str:
    """The start of the first line, for a title. It masks first, as half a secret would not be recognised."""
    whole = mask(text).strip()
    start = whole.partition("\n")[0][:_TITLE_WIDTH].rstrip()
    return start if start == whole else f"{start} …"


def shortened_path(path: str) -> str:
    """As `shortened`, but it keeps the end, where the file's name is."""
    whole = mask(path)
    return whole if len(whole) <= _TITLE_WIDTH else f"…{whole[-_TITLE_WIDTH:]}"

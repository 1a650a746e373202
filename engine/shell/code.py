"""Looks for signs of deletion in a piece of program code, whatever its language. It does not parse it."""

import re
import shlex
from collections.abc import Iterator

from engine.shell.limits import Budget
from engine.shell.syntax import PLACEHOLDER

_DELETING_CALL = re.compile(
    r"""(?:rmtree|remove(?:dirs|_?all)?|unlink(?:sync)?|truncate(?:sync)?|flush(?:all|db)|update_?many
          |\brm(?:dir)?(?:sync)?|(?:drop|delete|destroy)\w{0,30}+)[ ]?\(
        | \b(?:rm_rf?|delete_all|destroy_all)\b | \b(?:unlink|rmtree)[ ]++["'$@<]""",
    re.IGNORECASE | re.VERBOSE,
)
# The closing quote is optional, so that text is never scanned twice.
_STRING = re.compile(
    r"""("{3}|'{3})((?:(?!\1)[^\\]|\\.)*+)\1?|(["'`])((?:(?!\3)[^\\\n]|\\.)*+)\3?""", re.DOTALL
)
_BETWEEN_ARGUMENTS = re.compile(r"\s*+,\s*+\[?\s*+")


def deletes(code: str) -> bool:
    return bool(_DELETING_CALL.search(code))


def strings_in(code: str, budget: Budget) -> Iterator[str]:
    """Each string of several words, and each list such as `["git", "push"]` as a command line."""
    listed: list[str] = []
    for string in _STRING.finditer(code):
        budget.spend()
        text = (string[2] or string[4] or "").replace("\\n", "\n").replace('\\"', '"').replace("\\'", "'")
        if " " in text:
            yield text
        listed.append(text)
        comma = _BETWEEN_ARGUMENTS.match(code, string.end())
        if comma and code.startswith(("'", '"'), comma.end()):
            continue
        if comma and code[comma.end() : comma.end() + 1].isalpha():
            yield f"{shlex.join(listed)} {PLACEHOLDER}"
        elif len(listed) > 1:
            yield shlex.join(listed)
        listed = []

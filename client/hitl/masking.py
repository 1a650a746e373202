"""Hides known shapes of secret.

A mask covers only characters that a token is made of. Anything that a shell or a program would run
stays readable, or a caller could hide a command from the approver by dressing it as a secret.
"""

import re
from collections.abc import Iterator
from functools import cache
from typing import Any

MASK = "[masked]"

_KEY_USES = ("api", "access", "secret", "private")
_KEY_OF = "|".join(f"(?<={use}{joint})" for use in _KEY_USES for joint in ("", "[_-]"))
_NAME = rf"(?:token|secret|password|passwd|passphrase|(?:{_KEY_OF})key)"
# No spaces, quotes, substitutions, redirections or separators.
_INERT = r"[^\s\"'`$;|&<>(){}\\]"

# Every pattern repeats possessively or boundedly: time stays linear.
_PREFIXED = r"""(?x)(?:(?<![A-Za-z0-9])|(?<=\\n))(?P<secret>
        (?:xox[abeprs]|xapp|glpat)-[A-Za-z0-9_-]{10,}+
      | (?:gh[oprsu]|github_pat|hitl_[cp]|whsec|[rs]k_live|[rs]k_test)_[A-Za-z0-9_]{20,}+
      | (?:sk-|pypi-|npm_|hf_)(?=[\w-]{0,99}?[A-Za-z0-9]{16})[A-Za-z0-9_-]{20,}+  # Names start so too.
      | (?:AKIA|ASIA)[A-Z0-9]{16}(?![A-Za-z0-9])
      | AIza[A-Za-z0-9_-]{35}
      | (?<![_-])eyJ[A-Za-z0-9_-]{8,}+\.[A-Za-z0-9_-]{8,}+\.[A-Za-z0-9_-]{8,}+
    )(?P<call>\()?"""
_BEARER = (
    r"""(?i)(?:(?P<header>authorization["']?(?::[ ]?["']?|=)(?:basic|token|bearer))"""
    r"|(?<![\w=])bearer)[ ]{1,4}"
    r"(?(header)|(?:(?=[\w.~+/-]{0,40}[0-9])|(?=[\w-]{16})))(?P<secret>[A-Za-z0-9][\w.~+/-]{7,}+=*+)"
)
_URL_PASSWORD = rf"://[\w.%+-]{{0,100}}+:(?P<secret>(?:(?![/?#]){_INERT}){{1,200}})@"
_USER_FLAG = (
    rf"(?<!\S)(?:-u|--user) [\w.@-]{{1,100}}+:(?P<secret>(?=\S{{0,40}}?\D)(?:(?![/*]){_INERT}){{8,}}+)"
)
_WEBHOOK = r"hooks\.slack\.com/services/\w{1,20}/\w{1,20}/(?P<secret>[A-Za-z0-9]{16,}+)"
# A `token` or a `secret` may be the name of one, such as USDC or prod-db, unless it has a digit or is long.
_QUOTED_VALUE = rf"(?![/~.]){_INERT}{{4,}}+"
_NOT_A_NAME = r"(?:(?=[^\s\"']{0,40}[0-9])|(?=[A-Za-z-]{16}))"
_ASSIGNED = r"[\"']?[ ]{0,20}+[=:][ ]?(?P<quote>[\"'])"
_QUOTED = (
    rf"(?i)(?>(?P<vague>token|secret)|{_NAME}){_ASSIGNED}"
    rf"(?(vague){_NOT_A_NAME})(?P<secret>{_QUOTED_VALUE})(?P=quote)"
)
# Unquoted, it could be a variable, a call, a sum or a path.
_BARE = (
    rf"(?i)(?:{_NAME}(?:=|[ ]{{1,20}}+=[ ]|:[ ])|(?<=-)(?!secret){_NAME}[ ])"
    rf"(?P<secret>[A-Za-z0-9/+]{{40}}(?!\S)|{_NOT_A_NAME}[A-Za-z0-9](?:[\w+/@!#%-]|\.(?=\w)){{5,}}+=*+)(?![(\[])"
)
# A key's lines can be indented, or be those that a diff adds or removes.
_BREAK = r"(?:\r?\n|\\n)[-+]?[ \t]{0,40}+"
_PEM_BODY = (
    rf"-----BEGIN [A-Z ]{{0,20}}PRIVATE KEY-----(?:{_BREAK}(?:Proc-Type|DEK-Info): [\w,-]++)*+"
    rf"(?:{_BREAK}(?=\r?\n|\\n))?"
    rf"(?P<secret>(?:{_BREAK}(?:[A-Za-z0-9+/]{{60,}}+|(?=[a-z0-9]*+[A-Z])[A-Za-z0-9+/]{{8,}}+)=*+)++)"
)
_SECRET_NAME = rf"(?i)(?:authorization|{_NAME}|(?:{'|'.join(_KEY_USES)})[_-]?key)\Z"

# How each shape starts. A quick scan finds these, and only there is a pattern tried.
_STARTS = {
    start: shapes
    for starts, shapes in (
        ("xox xapp- gho_ ghp_ ghr_ ghs_ ghu_ github_pat_ hitl_ npm_ hf_ whsec_", (_PREFIXED,)),
        ("sk_ rk_ sk- glpat- pypi- akia asia aiza eyj", (_PREFIXED,)),
        ("bearer authorization", (_BEARER,)),
        ("://", (_URL_PASSWORD,)),
        ("hooks.slack", (_WEBHOOK,)),
        ("token secret passw passphrase key", (_QUOTED, _BARE)),
        ("-----begin", (_PEM_BODY,)),
        ("-u --user", (_USER_FLAG,)),
    )
    for start in starts.split()
}
_ANY_START = "|".join(map(re.escape, _STARTS))
# Every start has one of these. Each is searched for by the first that it has.
_RARE_FIRST = "zjxkb/_hp-ci"
_SHORT = 200

# On first use: most commands never meet a secret, and would spend milliseconds on these at every start.
_compiled = cache(re.compile)


@cache
def _scans() -> list[re.Pattern[str]]:
    """`re` skips to one fixed character some fifty times as fast as it tries alternatives at every place."""
    branches: dict[str, list[str]] = {}
    for start in _STARTS:
        rare = next(each for each in _RARE_FIRST if each in start)
        branch = f"{re.escape(start.partition(rare)[2])}(?<=({re.escape(start)}))"
        if start == "key":
            # Logs are full of keys that are no secret. The dots allow for the Turkish i and the long s.
            uses = (re.sub("[is]", ".", use) for use in _KEY_USES)
            branch += f"(?:{'|'.join(f'(?<={use}key)|(?<={use}[_-]key)' for use in uses)})"
        branches.setdefault(rare, []).append(branch)
    return [re.compile(f"{re.escape(rare)}(?:{'|'.join(each)})") for rare, each in branches.items()]


def _starts_in(text: str) -> list[tuple[int, str]]:
    # Through ASCII, as lowering some letters changes the length.
    lowered = text.encode("ascii", "replace").decode().lower()
    if len(text) < _SHORT and not _compiled(_ANY_START).search(lowered):
        return []
    hits = ((found, found.lastindex or 0) for scan in _scans() for found in scan.finditer(lowered))
    return sorted((found.start(group), found[group]) for found, group in hits)


def _secrets_in(text: str) -> Iterator[tuple[int, int]]:
    done = 0
    # What ends in a bracket is a function's name. Each start within it would read to that end again.
    called_until: dict[str, int] = {}
    for position, start in _starts_in(text):
        for shape in _STARTS[start]:
            if position < done or position < called_until.get(start, 0):
                break
            if found := _compiled(shape).match(text, position):
                if found.lastgroup == "call":
                    called_until[start] = found.end()
                else:
                    done = found.end("secret")
                    yield found.start("secret"), done


class Masker:
    """Masks texts and JSON values, and counts what it hid."""

    def __init__(self) -> None:
        self.count = 0

    def text(self, text: str) -> str:
        kept: list[str] = []
        done = 0
        for start, end in _secrets_in(text):
            kept.append(text[done:start])
            done = end
        self.count += len(kept)
        return MASK.join([*kept, text[done:]])

    def value(self, value: Any, name: str = "") -> Any:
        if isinstance(value, dict):
            masked: dict[str, Any] = {}
            for key, item in value.items():
                shown = self.text(key)
                # Two keys that mask alike must both stay in view.
                masked[f"{shown} ({len(masked)})" if shown in masked else shown] = self.value(item, key)
            return masked
        if isinstance(value, list):
            return [self.value(item) for item in value]
        if not isinstance(value, str):
            return value
        if not (named := _compiled(_SECRET_NAME).search(name[-20:])):
            return self.text(value)
        # As it would stand in a file, so that the same shapes apply.
        lead = f'{named[0]}: "'
        return self.text(f'{lead}{value}"')[len(lead) : -1]


def mask(text: str) -> str:
    return Masker().text(text)

"""Hides known shapes of secret.

A mask covers only characters that a token is made of. Anything that a shell or a program would run
stays readable, or a caller could hide a command from the approver by dressing it as a secret.
"""

import re
from typing import Any

MASK = "[masked]"

_KEY_OF = "|".join(
    f"(?<={use}{joint})" for use in ("api", "access", "secret", "private") for joint in ("", "[_-]")
)
_NAME = rf"(?:token|secret|password|passwd|passphrase|(?:{_KEY_OF})key)"
# No spaces, quotes, substitutions, redirections or separators.
_INERT = r"[^\s\"'`$;|&<>(){}\\]"

# Every pattern repeats possessively or boundedly: time stays linear.
_PREFIXED = re.compile(
    r"""(?<![A-Za-z0-9])(?P<secret>
        (?:xox[abeprs]|xapp)-[A-Za-z0-9-]{10,}+
      | (?:gh[oprsu]|github_pat|hitl_[cp]|npm|hf|whsec|[rs]k_live|[rs]k_test)_[A-Za-z0-9_]{20,}+
      | (?:sk|glpat|pypi)-[A-Za-z0-9_-]{20,}+
      | (?:AKIA|ASIA)[A-Z0-9]{16}(?![A-Za-z0-9])
      | AIza[A-Za-z0-9_-]{35}
      | (?<![_-])eyJ[A-Za-z0-9_-]{8,}+\.[A-Za-z0-9_-]{8,}+\.[A-Za-z0-9_-]{8,}+
    )""",
    re.VERBOSE,
)
_BEARER = re.compile(
    r"(?<![\w=])(?:bearer|authorization:[ ]?(?:basic|token)|authorization=bearer)[ ]{1,4}"
    r"(?P<secret>(?:(?=[\w.~+/-]{0,40}[0-9])|(?=[\w-]{16}))[A-Za-z0-9][A-Za-z0-9._~+/-]{7,}+=*+)",
    re.IGNORECASE,
)
_URL_PASSWORD = re.compile(rf"://[\w.%+-]{{0,100}}+:(?P<secret>(?:(?![@/]){_INERT}){{1,200}}+)@")
_WEBHOOK = re.compile(r"hooks\.slack\.com/services/\w{1,20}/\w{1,20}/(?P<secret>[A-Za-z0-9]{16,}+)")
_QUOTED = re.compile(
    rf"{_NAME}[\"']?[ ]?[=:][ ]?(?P<quote>[\"'])(?P<secret>(?![/~.]){_INERT}{{4,}}+)(?P=quote)", re.IGNORECASE
)
# Unquoted, it could be a variable, a call or a path: it must hold a digit or be long, and stand alone.
_BARE = re.compile(
    rf"{_NAME}(?:=|[ ]=[ ]|:[ ]?)(?P<secret>(?:(?=[\w+/.@!#%^*-]{{0,40}}[0-9])|(?=[A-Za-z-]{{16}}))"
    r"[A-Za-z0-9][\w+/.@!#%^*-]{5,}+=*+)(?![(\[])",
    re.IGNORECASE,
)
_PEM_BODY = re.compile(r"(?<=PRIVATE )KEY-----(?P<secret>(?:(?:\r?\n|\\n)[ ]{0,12}[A-Za-z0-9+/]{20,}+=*+)++)")

# How each shape starts. One quick scan finds these, and only there is a pattern tried.
_STARTS = {
    start: shapes
    for starts, shapes in (
        ("xox xapp- gho_ ghp_ ghr_ ghs_ ghu_ github_pat_ hitl_ npm_ hf_ whsec_", (_PREFIXED,)),
        ("sk_ rk_ sk- glpat- pypi- akia asia aiza eyj", (_PREFIXED,)),
        ("bearer authorization", (_BEARER,)),
        ("://", (_URL_PASSWORD,)),
        ("hooks.slack", (_WEBHOOK,)),
        ("token secret passw passphrase key", (_QUOTED, _BARE, _PEM_BODY)),
    )
    for start in starts.split()
}
_ANY_START = re.compile("|".join(map(re.escape, _STARTS)))
_SECRET_NAME = re.compile(rf"{_NAME}\Z", re.IGNORECASE)
_SECRET_VALUE = re.compile(rf"(?![/~.]){_INERT}{{4,}}+")


class Masker:
    """Masks texts and JSON values, and counts what it hid."""

    def __init__(self) -> None:
        self.count = 0

    def text(self, text: str) -> str:
        # Through ASCII, as lowering some letters changes the length.
        lowered = text.encode("ascii", "replace").decode().lower()
        kept: list[str] = []
        done = 0
        for start in _ANY_START.finditer(lowered):
            for shape in _STARTS[start[0]]:
                if start.start() >= done and (found := shape.match(text, start.start())):
                    kept.append(text[done : found.start("secret")])
                    done = found.end("secret")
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
        if _SECRET_NAME.search(name[-20:]) and _SECRET_VALUE.fullmatch(value):
            self.count += 1
            return MASK
        return self.text(value)


def mask(text: str) -> str:
    return Masker().text(text)

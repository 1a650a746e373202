"""Other names for people, such as GitHub logins, that a caller may give as `requested_by`."""

import re
from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator

from engine.config.policy import USER_ID, one_person
from engine.errors import Refusal
from engine.validation import MistakeAt
from hitl.shared.constants import Code

# For an account that no person is behind, such as dependabot[bot].
NOBODY = "nobody"
_ALIAS = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,79}(?:\[bot\])?")


def person_or_alias(text: str) -> str:
    """Only a member id keeps its capitals, so an alias can never be taken for one."""
    try:
        return one_person(text)
    except ValueError:
        if _ALIAS.fullmatch(text.strip()):
            return text.strip().lower()
        raise ValueError(f"{text!r:.80} is not a Slack member id (U01ABC...), an email or an alias") from None


def resolve_alias(name: str | None, aliases: Mapping[str, str]) -> str | None:
    """The member id or email behind what `person_or_alias` returned, or None for nobody."""
    if name is None or USER_ID.fullmatch(name) or "@" in name:
        return name
    # To carry on without a requester would let them approve their own request.
    if name not in aliases:
        raise Refusal(
            Code.INVALID,
            f"requested_by: {name} is not a Slack member id, an email or a known alias; in the server's "
            f'hitl.yaml, add `"{name}": EMAIL` under `aliases`, with `{NOBODY}` as the email of a bot',
        )
    return None if aliases[name] == NOBODY else aliases[name]


def _target(text: str) -> str:
    try:
        return NOBODY if text.strip().lower() == NOBODY else one_person(text)
    except ValueError as error:
        raise ValueError(f"{error}, or the word {NOBODY}") from None


def _check_names(written: Any) -> Any:
    if not isinstance(written, dict):
        raise ValueError("expected names with their people, such as {octocat: ana@example.com}")
    seen: set[str] = set()
    for name in map(str, written):
        if USER_ID.fullmatch(name):
            raise MistakeAt(f"{name} looks like a Slack member id; write the alias in lower case", name)
        if not _ALIAS.fullmatch(name):
            raise MistakeAt(f"{name!r:.80} cannot be an alias; use up to 80 letters, digits and . _ -", name)
        if name.lower() in seen:
            raise MistakeAt(f"{name} is given twice, as letter case does not count", name)
        seen.add(name.lower())
    return written


def _in_lower_case(aliases: dict[str, str]) -> dict[str, str]:
    return {name.lower(): person for name, person in aliases.items()}


Aliases = Annotated[
    dict[str, Annotated[str, AfterValidator(_target)]],
    BeforeValidator(_check_names),
    AfterValidator(_in_lower_case),
]

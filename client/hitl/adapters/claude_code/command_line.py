"""The arguments with which Claude Code starts the hook: writing them, and reading them back without click.

Importing click would add a sixth to an allowed call's time. Any other spelling, and every mistake, is left
to `cli/hook.py`.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

from hitl.adapters.claude_code.protocol import EVENTS, PRE_TOOL_USE
from hitl.adapters.core import Settings

# Claude Code's default timeout, and the shortest that leaves time to print a denial.
HOST_TIMEOUT, MIN_HOST_TIMEOUT = 600, 2
_COMMAND = ["hook", "claude-code"]
_OPTIONS_WITH_VALUES = ("--event", "--host-timeout", "--policy", "--requested-by", "--token-file")


class HookOptions(NamedTuple):
    event: str
    host_timeout: int
    settings: Settings
    token_file: str | None


def write_arguments(options: HookOptions) -> list[str]:
    event, host_timeout, settings, token_file = options
    values = (event, str(host_timeout), settings.get("policy"), settings.get("requested_by"), token_file)
    words = list(_COMMAND)
    for option, value in zip(_OPTIONS_WITH_VALUES, values, strict=True):
        if value:
            words += [option, value]
    return [*words, "--editable"] if settings.get("editable") else words


def read_arguments(words: Sequence[str]) -> HookOptions | None:
    """None unless they are of the form that `write_arguments` gives."""
    command, rest = list(words[:2]), list(words[2:])
    if editable := rest[-1:] == ["--editable"]:
        rest.pop()
    if command != _COMMAND or len(rest) % 2 or not set(rest[::2]) <= set(_OPTIONS_WITH_VALUES):
        return None
    given = dict(zip(rest[::2], rest[1::2], strict=True))
    event, seconds = given.get("--event", PRE_TOOL_USE), given.get("--host-timeout", str(HOST_TIMEOUT))
    if event not in EVENTS or not re.fullmatch("[0-9]{1,6}", seconds) or int(seconds) < MIN_HOST_TIMEOUT:
        return None
    settings = Settings(
        editable=editable, policy=given.get("--policy"), requested_by=given.get("--requested-by")
    )
    return HookOptions(event, int(seconds), settings, given.get("--token-file"))

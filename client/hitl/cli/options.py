"""Options that commands share, and reading structured values from the command line."""

import json
from pathlib import Path
from typing import Any

import click

from hitl.shared.durations import parse_duration

policy_option = click.option("--policy", help="Whose rules apply.  [default: default]")
requested_by_option = click.option(
    "--requested-by", metavar="PERSON", help="A Slack id or email; that person cannot approve."
)


def duration_seconds(_: click.Context, __: click.Parameter, given: str | None) -> float | None:
    try:
        return None if given is None else parse_duration(given)
    except ValueError as error:
        raise click.BadParameter(str(error)) from None


def parse_pairs(_: click.Context, __: click.Parameter, given: tuple[str, ...]) -> dict[str, str]:
    pairs: dict[str, str] = {}
    for item in given:
        name, equals, value = item.partition("=")
        if not equals or name in pairs:
            raise click.BadParameter(f"{name!r} is given twice" if equals else f"{item!r} has no '='")
        pairs[name] = value
    return pairs


def json_object(_: click.Context, __: click.Parameter | None, given: str | None) -> dict[str, Any] | None:
    """Parses a JSON object that is given inline or as `@FILE`."""
    if given is None:
        return None
    try:
        text = Path(given[1:]).read_bytes() if given.startswith("@") else given
        value = json.loads(text, object_pairs_hook=_reject_duplicate_keys)
    except (OSError, ValueError) as error:
        raise click.BadParameter(f"cannot be read as JSON: {error}") from None
    if not isinstance(value, dict):
        raise click.BadParameter("must be a JSON object")
    return value


def _reject_duplicate_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """By default `json` keeps the last duplicate, which could hide a first `commands` from the triggers."""
    value: dict[str, Any] = {}
    for name, item in pairs:
        if name in value:
            raise ValueError(f"{name!r} is given twice")
        value[name] = item
    return value

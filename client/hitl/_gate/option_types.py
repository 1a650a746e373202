"""Validates the options of `gate` and the adapters as soon as they are given.

Otherwise a mistake would show only at the first call, where it would be reported to the model as an outage.
"""

import inspect
from collections.abc import Collection, Mapping
from datetime import datetime, timedelta

from hitl.shared.durations import parse_duration

_TEXT_OPTIONS = (
    "details",
    "details_format",
    "key",
    "kind",
    "packet_id",
    "policy",
    "reason",
    "requested_by",
    "revises",
    "task_id",
    "title",
    "token",
    "tool",
    "url",
    "workflow_id",
)


def check_options(options: Mapping[str, object]) -> None:
    """Raises TypeError for an option of the wrong type, and ValueError for a timeout that is no duration."""
    for name, value in options.items():
        if value is None:
            continue
        if expected := _expected(name, value):
            given = "an async function" if inspect.iscoroutinefunction(value) else f"a {type(value).__name__}"
            raise TypeError(f"{name} takes {expected}, not {given}")
        if name == "timeout" and not isinstance(value, datetime):
            try:
                parse_duration(value.total_seconds() if isinstance(value, timedelta) else value)
            except ValueError as error:
                raise ValueError(f"timeout: {error}") from None


def _expected(name: str, value: object) -> str | None:
    """What the option takes, if `value` is something else."""
    is_function = callable(value) and not inspect.iscoroutinefunction(value)
    match name:
        case "tools":
            fits, expected = _is_names(value) or is_function, "a list of names, or a function"
        case "scope":
            fits, expected = isinstance(value, str) or is_function, "text, or a function"
        case "on_question":
            fits, expected = callable(value), "a function"
        case "editable":
            fits, expected = _is_names(value) or isinstance(value, bool), "a list of names"
        case "ignore":
            fits, expected = _is_names(value), "a list of names"
        case "timeout":
            fits = isinstance(value, int | float | str | timedelta | datetime) and not isinstance(value, bool)
            expected = "seconds, a timedelta or text such as 30m"
        case "facts" | "metadata" | "schema":
            fits, expected = isinstance(value, Mapping), "a dict"
        case "links" | "options":
            fits, expected = isinstance(value, Collection) and not isinstance(value, str), "a list"
        case _:
            fits, expected = name not in _TEXT_OPTIONS or isinstance(value, str), "text"
    return None if fits else expected


def _is_names(value: object) -> bool:
    # A single string would be read letter by letter, and an iterator would be empty after one use.
    if isinstance(value, str) or not isinstance(value, Collection):
        return False
    return all(isinstance(each, str) for each in value)

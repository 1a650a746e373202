"""Turns a caller's values into the body, the path and the durations of a call, or refuses them."""

import json
from collections.abc import Mapping
from datetime import timedelta
from typing import Any
from urllib.parse import quote

from hitl.errors import Refused
from hitl.shared.constants import MAX_CALL_BYTES, Code
from hitl.shared.durations import parse_duration

Duration = float | str | timedelta

REQUESTS = "/v1/requests"


def encode(body: object) -> bytes:
    try:
        encoded = json.dumps(body, ensure_ascii=False, allow_nan=False, default=_as_dict).encode()
        _check_keys(body)
    except (TypeError, ValueError, RecursionError) as error:
        raise Refused(Code.INVALID, f"the request is not JSON: {error}") from None
    if len(encoded) > MAX_CALL_BYTES:
        raise Refused(Code.TOO_LARGE, f"the request is {len(encoded):,} bytes; the limit is 4 MiB a call")
    return encoded


def _check_keys(value: object) -> None:
    """JSON would turn the key 1 into "1", so the action shown would differ from the one that was given."""
    if isinstance(value, Mapping):
        for key, item in value.items():
            if not isinstance(key, str):
                raise TypeError(f"the key {key!r:.40} is not text")
            _check_keys(item)
    elif isinstance(value, list | tuple):
        for item in value:
            _check_keys(item)


def _as_dict(value: object) -> dict[Any, Any]:
    if isinstance(value, Mapping):
        return dict(value)
    raise TypeError(f"a {type(value).__name__} has no JSON form; pass text, numbers, lists and dicts")


def url_path(id: str, collection: str = REQUESTS) -> str:
    if not id:
        raise Refused(Code.INVALID, "the id is empty")
    if id in (".", ".."):  # These cannot be escaped, and would lead to another path.
        raise Refused(Code.INVALID, f"{id!r} is not an id")
    return f"{collection}/{quote(id, safe='')}"


def to_seconds(duration: Duration, name: str = "timeout") -> float:
    if not duration:
        return 0
    try:
        return parse_duration(duration.total_seconds() if isinstance(duration, timedelta) else duration)
    except ValueError as error:
        raise Refused(Code.INVALID, f"{name}: {error}") from None

"""The arguments of a call, which look the same whether they came as JSON, a form or a query string."""

import base64
import json
from collections.abc import Callable, Iterable
from itertools import dropwhile, islice
from typing import Any, TypeVar

from bot.sandbox.errors_and_limits import Json, Refusal, Violation

Item = TypeVar("Item")
CURSOR_PREFIX = "next:"


class Arguments:
    def __init__(self, values: Json) -> None:
        self.values = values

    def optional(self, name: str) -> str | None:
        value = self.values.get(name)
        if value is not None and not isinstance(value, str):
            raise Violation("invalid_arguments", [f"{name} must be a string"])
        return value or None

    def required(self, name: str) -> str:
        value = self.optional(name)
        if value is None:
            raise Violation("invalid_arguments", [f"missing required field: {name}"])
        return value

    def flag(self, name: str, default: bool = False) -> bool:
        value = self.values.get(name)
        return default if value is None else value in (True, "true", "True", "1")

    def structure(self, name: str, error: str) -> Any:
        """An argument that is JSON itself, and so arrives as a string in a form."""
        value = self.values.get(name)
        try:
            return json.loads(value) if isinstance(value, str) else value
        except ValueError:
            raise Violation(error, [f"{name} is not JSON"]) from None

    def page(
        self, items: Iterable[Item], key: Callable[[Item], str], *, limit: int, descending: bool = False
    ) -> tuple[list[Item], Json]:
        """One page of `items`, which are sorted by `key`, and the response's fields for the next page."""
        if start := self._cursor():
            # The cursor names a key rather than an offset, so that a new message does not shift the pages.
            items = dropwhile(lambda item: key(item) > start if descending else key(item) < start, items)
        size = min(self._requested_limit(), limit)
        found = list(islice(items, size + 1))
        cursor = base64.b64encode(f"{CURSOR_PREFIX}{key(found.pop())}".encode()) if len(found) > size else b""
        return found, {"response_metadata": {"next_cursor": cursor.decode()}}

    def _requested_limit(self) -> int:
        limit = str(self.values.get("limit") or 0)
        if not limit.isdecimal():
            raise Violation("invalid_limit")
        return int(limit) or 100

    def _cursor(self) -> str | None:
        if not (cursor := self.optional("cursor")):
            return None
        try:
            decoded = base64.b64decode(cursor, validate=True).decode()
        except ValueError:
            raise Refusal("invalid_cursor") from None
        if not decoded.startswith(CURSOR_PREFIX):
            raise Refusal("invalid_cursor")
        return decoded.removeprefix(CURSOR_PREFIX)

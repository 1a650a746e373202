"""Slack's errors, and the ways in which it measures the size of text."""

import json
from collections.abc import Sequence
from typing import Any

Json = dict[str, Any]


class Refusal(Exception):
    """A response of `ok: false`, for a reason that can also happen to a correct bot."""

    def __init__(
        self, error: str, details: Sequence[str] = (), *, status: int = 200, retry_after: float | None = None
    ) -> None:
        super().__init__(f"{error}: {'; '.join(details)}" if details else error)
        self.error = error
        self.details = list(details)
        self.status = status
        self.retry_after = retry_after

    def as_json(self) -> Json:
        answer: Json = {"ok": False, "error": self.error}
        if self.details and self.error == "invalid_blocks":
            answer["errors"] = self.details
        if self.details:
            answer["response_metadata"] = {"messages": [f"[ERROR] {detail}" for detail in self.details]}
        return answer


class Violation(Refusal):
    """A refusal that only a mistake in the bot can cause."""


class FailedValidation(Refusal):
    """The answer of blocks.validate, whose `errors` are objects where other methods have strings."""

    def as_json(self) -> Json:
        errors = []
        for detail in self.details:
            message, _, pointer = detail.partition(" [json-pointer:")
            errors.append(
                {"code": "failed_constraint", "message": message, "pointer": pointer.removesuffix("]")}
            )
        return {"ok": False, "error": self.error, "errors": errors}


class MissingScope(Violation):
    def __init__(self, needed: str, provided: Sequence[str]) -> None:
        super().__init__("missing_scope", [f"needs {needed}"])
        self._scopes = {"needed": needed, "provided": ",".join(provided)}

    def as_json(self) -> Json:
        return {"ok": False, "error": self.error, **self._scopes}


class Impossible(Exception):
    """Something that Slack's own client would not let a person do. The page shows them the text."""


def utf16_length(text: str) -> int:
    """Slack does not say what a character is; UTF-16 units are the cautious count."""
    return len(text) if text.isascii() else len(text.encode("utf-16-le", "surrogatepass")) // 2


def utf8_length(text: str) -> int:
    return len(text.encode("utf-8", "surrogatepass"))


def serialised_size(value: object) -> int:
    return utf8_length(json.dumps(value, ensure_ascii=False, separators=(",", ":")))


def without_none(**fields: object) -> Json:
    return {key: value for key, value in fields.items() if value is not None}

"""Checking what people write, and saying plainly what is wrong with it."""

import difflib
from collections.abc import Collection
from typing import Any

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

_MOST_PROBLEMS = 3


def unknown(what: str, name: object, known: Collection[str]) -> str:
    nearest = difflib.get_close_matches(str(name)[:80], known, n=1)
    advice = f"did you mean {nearest[0]!r}?" if nearest else f"known: {', '.join(known)}"
    return f"unknown {what} {name!r:.80}; {advice}"


class KnownKeys(BaseModel):
    """A mistyped key must never pass for a default."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, given: Any) -> Any:
        known = cls.__pydantic_fields__
        if isinstance(given, cls):
            return given
        if not isinstance(given, dict):
            raise ValueError(f"expected keys and values ({', '.join(known)}), not {given!r:.40}")
        for key in given:
            if key not in known:
                raise ValueError(unknown("key", key, known))
        return given


def explain(error: ValidationError) -> str:
    """One line that names each field at fault."""
    problems = []
    for found in error.errors(include_url=False, include_input=False)[:_MOST_PROBLEMS]:
        where = ".".join(str(part)[:80] for part in found["loc"])
        what = "is required" if found["type"] == "missing" else found["msg"].removeprefix("Value error, ")
        problems.append(f"{where}: {what}" if where else what)
    return "; ".join(problems)

"""Checking what people write, and saying plainly what is wrong with it."""

import math
from functools import cache
from typing import Annotated, Any, Literal, NamedTuple, get_args, get_origin

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError, model_validator

from hitl.shared.durations import parse_duration
from hitl.shared.phrases import unknown

MAX_DEPTH = 32
_MAX_PROBLEMS = 3


Duration = Annotated[float, BeforeValidator(parse_duration)]


class MistakeAt(ValueError):
    """For a validator that knows which part of its value is at fault, so that the right line is named."""

    def __init__(self, message: str, *keys: str | int) -> None:
        super().__init__(message)
        self.keys = keys


class Mistake(NamedTuple):
    # The keys and list positions that lead to what is at fault.
    keys: tuple[str | int, ...]
    field: str
    problem: str

    def __str__(self) -> str:
        return f"{self.field}: {self.problem}" if self.field else self.problem


def not_blank(text: str) -> str:
    if not text.strip():
        raise ValueError("is blank")
    return text


def listed(value: Any) -> Any:
    """Accepts a single string in place of a list."""
    return [value] if isinstance(value, str) else value


def check_depth(value: dict[str, Any]) -> dict[str, Any]:
    level: list[Any] = [value]
    for _ in range(MAX_DEPTH):
        items = [item for holder in level for item in (holder.values() if type(holder) is dict else holder)]
        if any(type(item) is float and not math.isfinite(item) for item in items):
            raise ValueError("holds a number too large for JSON; send it as text")
        level = [item for item in items if type(item) in (dict, list)]
        if not level:
            return value
    raise ValueError(f"is nested too deeply; the limit is {MAX_DEPTH} levels")


class StrictModel(BaseModel):
    """A mistyped key must never pass for a default. Keywords may be written in any letter case."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, given: Any) -> Any:
        known = _keys_of(cls)
        if isinstance(given, cls):
            return given
        if not isinstance(given, dict):
            raise ValueError(f"expected keys and values ({', '.join(known)}), not {given!r:.40}")
        for key in given:
            if key not in known:
                raise MistakeAt(unknown("key", key, known), key)
        return normalise_keywords(cls, given)


def normalise_keywords(model: type[BaseModel], given: dict[str, Any]) -> dict[str, Any]:
    """Spells each keyword as its field's `Literal` does. Any other value is left for the field to judge."""
    respelled = {
        key: _respell(given[key], keywords) for key, keywords in _keywords_of(model).items() if key in given
    }
    return given | respelled if respelled else given


def _respell(value: Any, keywords: dict[str, str]) -> Any:
    if isinstance(value, list | tuple):
        return [_respell(item, keywords) if isinstance(item, str) else item for item in value]
    return keywords.get(value.strip().lower(), value) if isinstance(value, str) else value


@cache
def _keywords_of(model: type[BaseModel]) -> dict[str, dict[str, str]]:
    """For each key that takes keywords, those keywords by their lower case."""
    return {
        field.alias or name: {word.lower(): word for word in words}
        for name, field in model.model_fields.items()
        if (words := _literals_in(field.annotation))
    }


def _literals_in(annotation: Any) -> list[str]:
    if get_origin(annotation) is Literal:
        return [each for each in get_args(annotation) if isinstance(each, str)]
    return [word for inner in get_args(annotation) for word in _literals_in(inner)]


@cache
def _keys_of(model: type[BaseModel]) -> tuple[str, ...]:
    return tuple(field.alias or name for name, field in model.model_fields.items())


def mistakes_in(error: ValidationError) -> list[Mistake]:
    errors = error.errors(include_url=False, include_input=False)
    parents = {found["loc"][:length] for found in errors for length in range(len(found["loc"]))}
    mistakes = []
    for found in errors:
        # pydantic leaves out the items that are wrong, and then finds their list too short.
        if found["type"] == "too_short" and found["loc"] in parents:
            continue
        cause = found.get("ctx", {}).get("error")
        keys = (*found["loc"], *(cause.keys if isinstance(cause, MistakeAt) else ()))
        problem = "is required" if found["type"] == "missing" else found["msg"].removeprefix("Value error, ")
        mistakes.append(Mistake(keys, ".".join(str(part)[:80] for part in found["loc"]), problem))
    return mistakes


def explain(error: ValidationError) -> str:
    """One line that names each field at fault."""
    return "; ".join(map(str, mistakes_in(error)[:_MAX_PROBLEMS]))

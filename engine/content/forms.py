"""The values that an answer can ask for, and checking what people give."""

import math
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from typing import Any, Literal, TypeGuard

from pydantic_core import from_json

from engine.validation import check_depth
from hitl.shared.phrases import unknown

Scalar = str | int | float | bool
FieldType = Literal["text", "number", "integer", "boolean", "enum", "date", "person", "list", "object"]
MAX_TEXT = 3000

_INTEGER = re.compile(r"[+-]?[0-9]{1,100}")
_NUMBER = re.compile(r"[+-]?(?:[0-9]{1,100}(?:\.[0-9]{0,100})?|\.[0-9]{1,100})(?:[eE][+-]?[0-9]{1,3})?")
_BOOLEANS = {"true": True, "yes": True, "false": False, "no": False}


@dataclass(frozen=True)
class Field:
    name: str
    label: str
    type: FieldType = "text"
    required: bool = True
    hint: str = ""
    initial: Scalar | None = None
    choices: tuple[Scalar, ...] = ()
    # These bound a number's value or a text's length.
    least: float | None = None
    most: float | None = None
    # A number must be above the request's facts of these names, where it has them.
    above_facts: tuple[str, ...] = ()
    above: float | None = None


class FormError(Exception):
    def __init__(self, problems: dict[str, str]) -> None:
        super().__init__("; ".join(f"{name}: {problem}" for name, problem in problems.items()))
        self.problems = problems


def is_amount(value: object) -> TypeGuard[float]:
    return isinstance(value, int | float) and not isinstance(value, bool) and abs(value) < 1e15


def values_given(
    form: tuple[Field, ...], values: Mapping[str, Any] | None, comment: str | None
) -> dict[str, Any]:
    """Where there is only room for a comment, it fills a form of one field."""
    if values is None and comment and len(form) == 1:
        return {form[0].name: comment}
    return dict(values or {})


def fill(form: tuple[Field, ...], given: Mapping[str, Any]) -> dict[str, Any]:
    """Typed values, from typed values or from text. Optional fields left blank are left out."""
    names = [field.name for field in form]
    problems = {name: unknown("field", name, names) for name in given if name not in names}
    filled = {}
    for field in form:
        value = given.get(field.name)
        try:
            if value is not None and (not isinstance(value, str) or value.strip()):
                filled[field.name] = typed(field, value)
            elif field.required:
                raise ValueError("is required")
        except ValueError as error:
            problems[field.name] = str(error)
    if problems:
        raise FormError(problems)
    return filled


def typed(field: Field, value: Any) -> Any:
    text = value.strip() if isinstance(value, str) else None
    match field.type:
        case "text" | "person":
            if text is None:
                raise ValueError("must be text")
            _check_bounds(field, len(value), " characters long")
            return value
        case "number" | "integer":
            number = _number(field, value, text)
            _check_bounds(field, number, "")
            return number
        case "boolean":
            answer = value if text is None else _BOOLEANS.get(text.lower())
            if not isinstance(answer, bool):
                raise ValueError("must be yes or no")
            return answer
        case "enum":
            return _chosen(field, value, text)
        case "date":
            with suppress(ValueError):
                return date.fromisoformat(text or "").isoformat()
            raise ValueError("must be a date, as in 2030-01-31")
        case "list" | "object":
            return _json(field, value, text)


def _number(field: Field, value: Any, text: str | None) -> float:
    if text is not None and _NUMBER.fullmatch(text):
        value = int(text) if _INTEGER.fullmatch(text) else float(text)
    if not (type(value) is int or (type(value) is float and math.isfinite(value))):
        raise ValueError("must be a number, as in 1250.5")
    if field.type == "integer" and value != int(value):
        raise ValueError("must be a whole number")
    return int(value) if field.type == "integer" else value


def _check_bounds(field: Field, amount: float, unit: str) -> None:
    if field.least is not None and amount < field.least:
        raise ValueError(f"must be at least {field.least:.15g}{unit}")
    if field.most is not None and amount > field.most:
        raise ValueError(f"must be at most {field.most:.15g}{unit}")
    if field.above is not None and amount <= field.above:
        raise ValueError(f"must be above {field.above:.15g}")


def _chosen(field: Field, value: Any, text: str | None) -> Scalar:
    exact = [each for each in field.choices if type(each) is type(value) and each == value]
    alike = [each for each in field.choices if text is not None and str(each).lower() == text.lower()]
    if not exact and len(alike) != 1:
        raise ValueError(f"must be one of: {', '.join(map(str, field.choices)):.200}")
    return (exact or alike)[0]


def _json(field: Field, value: Any, text: str | None) -> Any:
    if text is not None:
        try:
            value = from_json(text, allow_inf_nan=False)
        except ValueError as error:
            raise ValueError(f"is not JSON: {error}") from None
    if not isinstance(value, list if field.type == "list" else dict):
        raise ValueError(f"must be a JSON {field.type}")
    check_depth({field.name: value})
    return value

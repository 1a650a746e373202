"""Combinators for describing JSON. Their error messages carry a JSON pointer, as Slack's do."""

import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from bot.sandbox.errors_and_limits import Json, utf16_length

Shape = Callable[[Any, str], Iterator[str]]
"""A validator: given a value and its JSON pointer, it yields an error message for each problem."""

Rule = Callable[[Json], str | None]
"""A condition over several fields of an object whose fields are each valid."""


def problem(text: str, pointer: str) -> str:
    return f"{text} [json-pointer:{pointer}]"


def satisfying(test: Callable[[Any], object], expectation: str) -> Shape:
    def check(value: Any, pointer: str) -> Iterator[str]:
        if not test(value):
            yield problem(f"must be {expectation}", pointer)

    return check


boolean = satisfying(lambda value: isinstance(value, bool), "a boolean")
any_string = satisfying(lambda value: isinstance(value, str) and value, "a string that is not empty")


def string(maximum: int, minimum: int = 1) -> Shape:
    return satisfying(
        lambda value: isinstance(value, str) and minimum <= utf16_length(value) <= maximum,
        f"a string of {minimum} to {maximum} characters",
    )


def integer(minimum: int, maximum: int) -> Shape:
    return satisfying(
        lambda value: type(value) is int and minimum <= value <= maximum,
        f"an integer from {minimum} to {maximum}",
    )


def one_of(*choices: str) -> Shape:
    return satisfying(lambda value: value in choices, f"one of {', '.join(choices)}")


def matching(pattern: str, expectation: str) -> Shape:
    compiled = re.compile(pattern)
    return satisfying(lambda value: isinstance(value, str) and compiled.fullmatch(value), expectation)


def array(item: Shape, maximum: int | None = None, minimum: int = 1) -> Shape:
    def check(value: Any, pointer: str) -> Iterator[str]:
        if not isinstance(value, list):
            yield problem("must be an array", pointer)
            return
        if len(value) < minimum:
            yield problem(f"must provide at least {minimum} items", pointer)
        if maximum is not None and len(value) > maximum:
            yield problem(f"no more than {maximum} items allowed", pointer)
        for index, each in enumerate(value):
            yield from item(each, f"{pointer}/{index}")

    return check


def record(required: Mapping[str, Shape], optional: Mapping[str, Shape], *rules: Rule) -> Shape:
    known = {**required, **optional}

    def check_fields(value: Json, pointer: str) -> Iterator[str]:
        yield from (
            problem(f"missing required field: {key}", pointer) for key in required if key not in value
        )
        for key, field in value.items():
            if key in known:
                yield from known[key](field, f"{pointer}/{key}")
            else:
                yield problem(f"invalid additional property: {key}", pointer)

    def check(value: Any, pointer: str) -> Iterator[str]:
        if not isinstance(value, dict):
            yield problem("must be an object", pointer)
        elif problems := list(check_fields(value, pointer)):
            yield from problems
        else:
            yield from (problem(broken, pointer) for rule in rules if (broken := rule(value)))

    return check


def typed(required: Mapping[str, Shape], optional: Mapping[str, Shape], *rules: Rule) -> Shape:
    """A record that is one of the alternatives of `by_type`."""
    return record({"type": any_string, **required}, optional, *rules)


def by_type(alternatives: Mapping[str, Shape]) -> Shape:
    def check(value: Any, pointer: str) -> Iterator[str]:
        kind = value.get("type") if isinstance(value, dict) else None
        if isinstance(kind, str) and kind in alternatives:
            yield from alternatives[kind](value, pointer)
        else:
            yield problem(f"unsupported type {kind!r}: expected {', '.join(alternatives)}", pointer)

    return check

"""Comparing JSON values, as a redemption does, and reading all that is in one."""

from collections.abc import Iterator
from decimal import Decimal
from typing import Any

_NUMBERS = (int, float, Decimal)


def same_value(one: Any, other: Any) -> bool:
    """The order of keys does not matter, and `1` is `1.0`. `true` is not `1`, and null is not absent.

    Text is compared as it is, since two Unicode forms of a name can be two accounts.
    """
    if type(one) in _NUMBERS and type(other) in _NUMBERS:
        return _as_shown(one) == _as_shown(other)
    if type(one) is not type(other):
        return False
    if isinstance(one, dict):
        return one.keys() == other.keys() and all(same_value(one[key], other[key]) for key in one)
    if isinstance(one, list):
        return len(one) == len(other) and all(map(same_value, one, other))
    return bool(one == other)


def _as_shown(number: int | float | Decimal) -> int | Decimal:
    """A float stands for the digits that a card shows of it, and not for its binary value."""
    return Decimal(repr(number)) if isinstance(number, float) else number


def keys_and_values(value: Any) -> Iterator[Any]:
    """Every key, and every value that holds no others, at any depth."""
    if isinstance(value, dict):
        value = list(value.items())
    if isinstance(value, list | tuple):
        for item in value:
            yield from keys_and_values(item)
    else:
        yield value

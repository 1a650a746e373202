"""Reads a call's arguments by value: as JSON for the card, and to tell later whether they have changed."""

import copyreg
import dataclasses
import hashlib
import inspect
import json
import math
import re
import sys
import threading
from collections import Counter, OrderedDict, UserString, defaultdict, deque
from collections.abc import AsyncIterator, Awaitable, Collection, Iterator, Mapping, Sequence, Set, ValuesView
from contextlib import suppress
from datetime import date, time, timedelta
from enum import Enum
from functools import cached_property
from numbers import Number
from pathlib import PurePath
from types import (
    BuiltinFunctionType,
    FunctionType,
    MemberDescriptorType,
    MethodType,
    ModuleType,
    SimpleNamespace,
)
from typing import Any

from hitl.shared.constants import MAX_CALL_BYTES

NOT_SHOWN = "<not shown, and not checked for changes>"
MAX_DEPTH = 64
# More could not fit in one call, because each value takes at least two bytes of JSON.
MAX_VALUES = MAX_CALL_BYTES // 2
MAX_BYTES_SHOWN = 100_000

# Types whose repr gives the whole value.
_SHOWN_BY_REPR = (
    str,
    Enum,
    Number,
    PurePath,
    range,
    UserString,
    date,
    time,
    timedelta,
    "uuid.UUID",
    "ipaddress._IPAddressBase",
)
# Types shown by name only. They do not affect the action, and they change during the wait.
_SHOWN_BY_TYPE = (
    type(threading.Lock()),
    type(threading.RLock()),
    "asyncio.locks.Lock",
    "logging.Logger",
    "hitl._http.base_client.BaseClient",
    "unittest.mock.NonCallableMock",
)
_PLAIN_CONTAINERS = (dict, list, tuple, set, frozenset, Counter, OrderedDict, defaultdict, deque)
_IMMUTABLE_TYPE_FLAG = 1 << 8


class Unreadable(TypeError):
    """A value cannot be read without being used up, or holds state that Python cannot see."""

    def __init__(self, path: str, problem: str) -> None:
        super().__init__(path, problem)
        self.path = path
        self.problem = problem

    def __str__(self) -> str:
        return f"{self.path} {self.problem}"


class Snapshot:
    """A copy of a call's arguments as JSON data.

    `shown` is what the card displays. `private` maps paths to the values of private attributes, which are
    compared but not displayed. `ignore` lists paths that are not read, such as `session` or `self.db`.
    """

    def __init__(self, arguments: Mapping[str, Any], ignore: Collection[str] = ()) -> None:
        self.private: dict[str, Any] = {}
        self._ignore = ignore
        self._count = 0
        # The path at which each object was first seen, keyed by its id and whether that path is private. The
        # object is kept alive, so that its id cannot be reused.
        self._first_paths: dict[tuple[int, bool], tuple[str, object]] = {}
        self.shown = {name: self._read(value, _Location(name)) for name, value in arguments.items()}

    def difference_from(self, earlier: "Snapshot") -> str | None:
        """The path of the first value that has changed."""
        return _difference(earlier.shown, self.shown, "") or _difference(earlier.private, self.private, "")

    def _read(self, value: Any, location: "_Location") -> Any:
        if self._ignore and without_indexes(location.path) in self._ignore:
            return NOT_SHOWN
        self._count += 1
        if self._count > MAX_VALUES or location.depth > MAX_DEPTH:
            raise Unreadable(re.split(r"[.\[]", location.path)[0], "is too large, or nested too deeply")
        if is_json_scalar(value):
            return value
        if (number := decimal_as_number(value)) is not None:
            return number
        if type(value) in _PLAIN_CONTAINERS:
            return self._items(value, location)
        if isinstance(value, bytes | bytearray | memoryview):
            return describe_bytes(bytes(value))
        if _is_one_of(value, _SHOWN_BY_REPR):
            # A subclass of str or of a number can have attributes, which its repr leaves out.
            if isinstance(value, str | int | float) and not isinstance(value, Enum):
                for name, attribute in getattr(value, "__dict__", {}).items():
                    inner = location.into(f".{name}").as_private()
                    self.private[inner.path] = self._read(attribute, inner)
            return repr(value)
        if _is_one_of(value, _SHOWN_BY_TYPE):
            return f"<{type(value).__name__}>"
        if isinstance(value, Iterator | AsyncIterator | Awaitable):
            raise Unreadable(location.path, f"is a {type(value).__name__}, which reading would use up")
        if isinstance(value, ModuleType | BuiltinFunctionType) and not _bound_object(value):
            return f"<{value.__name__}>"
        for key in ((id(value), False), (id(value), location.is_private)):
            if key in self._first_paths:
                return f"<the same as {self._first_paths[key][0]}>"
        self._first_paths[id(value), location.is_private] = location.path, value
        return self._object(value, location)

    def _items(self, value: Any, location: "_Location") -> Any:
        if isinstance(value, Mapping):
            if all(type(key) is str for key in value):
                return {key: self._read(item, location.into(f".{key}")) for key, item in value.items()}
            return as_pairs(self._items([list(pair) for pair in value.items()], location))
        if isinstance(value, Set):
            # Sorted before and after, so that the paths and the result are the same in every process.
            return sorted(self._items(sorted(value, key=repr), location), key=repr)
        return [self._read(item, location.into(f"[{index}]")) for index, item in enumerate(value)]

    def _object(self, value: Any, location: "_Location") -> Any:
        parts = {}
        if isinstance(value, tuple) and hasattr(value, "_asdict"):
            parts = self._items(value._asdict(), location)
        elif _is_container(value):
            parts["<items>"] = self._items(value, location)
        # Do not read the properties of a class inside its own properties, which could recurse for ever.
        with_properties = not location.is_private and type(value) not in location.in_properties_of
        for name, attribute, is_property in _attributes(value, with_properties, self._ignored_in(location)):
            if name in parts:
                continue
            inner = location.into(f".{name}", type(value) if is_property else None)
            if location.is_private or _is_public(value, name):
                parts[name] = self._read(attribute, inner)
            elif (private := self._read(attribute, inner.as_private())) is not NOT_SHOWN:
                self.private[inner.path] = private
        # This comes last, because reading attributes can create `__dict__`, which is part of this state.
        if _has_native_state(value):
            inner = location.into("[0]").as_private()
            self.private[inner.path] = self._read(_native_state(value, location.path), inner)
        # Rules read the fields by name. Without the class, two kinds of action could look like one.
        if dataclasses.is_dataclass(type(value)) or hasattr(type(value), "__pydantic_fields__"):
            return {"<class>": type(value).__name__} | parts
        if list(parts) == ["<items>"]:
            return parts["<items>"]
        return {_label(value): parts} if parts else _label(value)

    def _ignored_in(self, location: "_Location") -> set[str]:
        prefix = without_indexes(location.path) + "."
        return {path.removeprefix(prefix) for path in self._ignore if path.startswith(prefix)}


@dataclasses.dataclass(slots=True)
class _Location:
    path: str
    depth: int = 0
    is_private: bool = False
    in_properties_of: tuple[type, ...] = ()

    def into(self, step: str, property_of: type | None = None) -> "_Location":
        classes = (*self.in_properties_of, property_of) if property_of else self.in_properties_of
        return _Location(self.path + step, self.depth + 1, self.is_private, classes)

    def as_private(self) -> "_Location":
        return dataclasses.replace(self, is_private=True)


def is_json_scalar(value: object) -> bool:
    return value is None or type(value) in (bool, int, str) or (type(value) is float and math.isfinite(value))


def decimal_as_number(value: Any) -> float | None:
    """A `Decimal` as a number that rules can compare, unless that would change any of its digits."""
    # The class is looked up, as importing its module would slow `import hitl`.
    decimal: Any = getattr(sys.modules.get("decimal"), "Decimal", None)
    is_decimal = type(value) is decimal
    return float(value) if is_decimal and value.is_finite() and decimal(repr(float(value))) == value else None


def as_pairs(pairs: list[list[Any]]) -> dict[str, Any]:
    """For a mapping whose keys are not all text. As a JSON object, the keys 1 and "1" would become one."""
    return {"<keys and values>": pairs}


def text_of(data: bytes) -> str | None:
    """None for binary data."""
    try:
        return None if b"\0" in data else data.decode()
    except UnicodeDecodeError:
        return None


def describe_bytes(data: bytes) -> str:
    if len(data) <= MAX_BYTES_SHOWN and text_of(data) is not None:
        return repr(data)
    return f"<{len(data):,} bytes, sha256 {hashlib.sha256(data).hexdigest()}>"


def without_indexes(path: str) -> str:
    return re.sub(r"\[\d+\]", "", path)


def _is_one_of(value: object, types: tuple[type | str, ...]) -> bool:
    """A type may be given by name, as importing its module would slow `import hitl`."""
    for each in types:
        if isinstance(each, str):
            module, _, name = each.rpartition(".")
            each = getattr(sys.modules.get(module), name, None) or type(None)
        if isinstance(value, each):
            return True
    return False


def _bound_object(value: Any) -> list[Any]:
    """Returns a bound method's object in a list, or an empty list, because the object may be falsy."""
    owner = value.__self__ if isinstance(value, MethodType | BuiltinFunctionType) else None
    return [] if owner is None or isinstance(owner, ModuleType) else [owner]


def _attributes(value: Any, with_properties: bool, ignored: set[str]) -> Iterator[tuple[str, Any, bool]]:
    """Each attribute's name and value, and whether a property computed it."""
    if owner := _bound_object(value):
        yield "object", owner[0], False
        return
    if isinstance(value, FunctionType):
        for name, cell in zip(value.__code__.co_freevars, value.__closure__ or (), strict=True):
            with suppress(ValueError):  # The variable has no value yet.
                yield f"_{name}", cell.cell_contents, False
        if value.__defaults__ or value.__kwdefaults__:
            yield "_defaults", [value.__defaults__, value.__kwdefaults__], False
        return
    is_class = isinstance(value, type)
    members = _class_members(value if is_class else type(value))
    own = {} if is_class else _instance_values(value)
    for name in own | members:
        member = members.get(name)
        is_stored = name in own or (isinstance(member, MemberDescriptorType) and not is_class)
        is_computed = hasattr(type(member), "__get__") and not is_stored
        if name.startswith("__") and name.endswith("__"):
            continue
        if not is_stored and (name.startswith("_") or _is_code(member)):
            continue
        if is_computed and (is_class or not with_properties or inspect.isgetsetdescriptor(member)):
            continue
        if name in ignored:
            yield name, None, False
            continue
        try:
            attribute = own[name] if name in own else getattr(value, name)
        except AttributeError:
            continue
        except Exception as error:
            attribute = f"<raises {type(error).__name__}>"
        yield name, attribute, is_computed or isinstance(member, cached_property)


def _class_members(kind: type) -> dict[str, Any]:
    """Returns a class's members, inherited ones included, except those of Pydantic's base model."""
    members: dict[str, Any] = {}
    for base in reversed(kind.__mro__):
        if base.__module__ not in ("pydantic.main", "pydantic.v1.main"):
            members |= vars(base)
    if "__pydantic_fields__" in members:
        members.pop("model_config", None)
    return members


def _instance_values(value: Any) -> dict[str, Any]:
    values = dict(getattr(value, "__dict__", {}))
    if hasattr(type(value), "__pydantic_fields__"):
        values |= (value.__pydantic_extra__ or {}) | (value.__pydantic_private__ or {})
    return values


def _is_code(member: object) -> bool:
    if isinstance(member, type | classmethod | staticmethod | BuiltinFunctionType):
        return True
    return callable(member) and hasattr(type(member), "__get__")


def _is_public(value: Any, name: str) -> bool:
    """A field that its class keeps out of the repr is often a secret, and stays off the card."""
    kind = type(value)
    fields = {
        **{each.name: each for each in getattr(kind, "__attrs_attrs__", ())},
        **getattr(kind, "__dataclass_fields__", {}),
        **getattr(kind, "__pydantic_fields__", {}),
    }
    return not name.startswith("_") and bool(getattr(fields.get(name), "repr", True))


def _has_native_state(value: object) -> bool:
    """Whether part of the object is written in C or Rust, and so is in none of its attributes."""
    if (
        isinstance(value, type | FunctionType | SimpleNamespace)
        or _is_container(value)
        or _bound_object(value)
    ):
        return False
    return any(
        base.__flags__ & _IMMUTABLE_TYPE_FLAG or isinstance(vars(base).get("__new__"), BuiltinFunctionType)
        for base in type(value).__mro__[:-1]
        if base.__basicsize__ > object.__basicsize__
    )


def _native_state(value: object, path: str) -> list[Any]:
    """What the object would give to `copy` or `pickle`. One that cannot be copied cannot be read."""
    try:
        reducer = copyreg.dispatch_table.get(type(value))
        reduced = reducer(value) if reducer else value.__reduce_ex__(4)
    except Exception:
        raise Unreadable(path, f"is a {type(value).__name__}, whose state cannot be read") from None
    return [list(part) if isinstance(part, Iterator) else part for part in reduced[1:]]


def _label(value: Any) -> str:
    if isinstance(value, type | FunctionType | MethodType | BuiltinFunctionType):
        return f"<{getattr(value, '__qualname__', 'method')}>"
    if _is_container(value) or isinstance(value, SimpleNamespace) or repr(value) == object.__repr__(value):
        return f"<{type(value).__name__}>"
    # Remove memory addresses. They differ in each process, which would make a reused key conflict.
    return re.sub(r" at 0x[0-9a-fA-F]+", "", repr(value))


def _is_container(value: object) -> bool:
    return isinstance(value, Mapping | Set | Sequence | ValuesView)


def _difference(before: Any, after: Any, path: str) -> str | None:
    # Compare as JSON, because Python treats 1, 1.0 and True as equal.
    if json.dumps(before) == json.dumps(after):
        return None
    if isinstance(before, dict) and isinstance(after, dict):
        for name in before | after:
            # A key that is not an identifier is an object's label, and does not belong in the path.
            is_name = not path or name.isidentifier()
            inner = f"{path}.{name}".lstrip(".") if is_name else path
            if name not in before or name not in after:
                return inner
            if found := _difference(before[name], after[name], inner):
                return found
    return path or None

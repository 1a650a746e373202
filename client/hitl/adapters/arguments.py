"""A tool call's arguments after validation: what people are shown, and what the tool then gets."""

import dataclasses
import json
from collections.abc import Callable, Iterator, Mapping, Sequence, Set
from typing import Any

from pydantic import BaseModel, RootModel, ValidationError
from pydantic.v1 import BaseModel as BaseModelV1
from pydantic_core import to_json

from hitl._gate.argument_snapshot import (
    Snapshot,
    Unreadable,
    as_pairs,
    decimal_as_number,
    describe_bytes,
    is_json_scalar,
    text_of,
)

Values = dict[str, Any]


class InvalidArguments(Exception):
    """The tool must not run. The text is for the model."""


class Arguments:
    """A call's validated arguments: `values` for the tool, and `shown` as JSON for the card.

    `validate` takes the approver's edits, which may be empty. It returns the values or raises ValueError.
    """

    def __init__(self, validate: Callable[[Values], Values]) -> None:
        self._validate = validate
        try:
            self.values = iterators_to_lists(validate({}))
            self.shown = _as_data(self.values)
        except (ValueError, Unreadable) as error:
            raise InvalidArguments(
                f"The arguments are not valid. The tool was not run.\n{_error_text(error)}"
            ) from None

    def edits_in(self, approved: Values) -> Values:
        return {name: value for name, value in approved.items() if _text(value) != _text(self.shown[name])}

    def as_approved(self, approved: Values) -> Values:
        """Applies the edits. Unedited values are not validated again, because that could change them."""
        if not (edits := self.edits_in(approved)):
            return self.values
        try:
            validated = iterators_to_lists(self._validate(edits))
            values = self.values | {name: value for name, value in validated.items() if name in edits}
            # A mistyped key in an object is dropped, and the tool would run with a default that nobody saw.
            if _as_data(values) != approved:
                raise ValueError("Validation would change what was approved.")
        except (ValueError, Unreadable) as error:
            raise InvalidArguments(bad_edit_text(edits, _error_text(error))) from None
        return values


def bad_edit_text(edits: Values, why: str) -> str:
    return (
        f"A person edited the arguments to {json.dumps(edits, ensure_ascii=False)}, "
        f"which the tool does not accept. The tool was not run.\n{why}"
    )


def validate_by_schema(schema: Mapping[str, Any], args: Values) -> Values:
    """Validates `args` for a tool that has only a JSON schema, and adds the schema's defaults.

    A wrong type or an unknown name raises ValueError, because the tool's handling of them is unknown.
    """
    from jsonschema import Draft202012Validator, validators  # type: ignore[import-untyped]
    from referencing import Registry

    properties = schema.get("properties") or {}
    values = dict(args)
    for name, described in properties.items():
        if isinstance(described, Mapping) and described.get("default") is not None:
            values.setdefault(name, described["default"])
    # Defaults need not match the schema, so validate the original `args`, and require only the names that
    # have no default.
    schema = {**schema, "required": [name for name in schema.get("required", ()) if name not in values]}
    if properties and not schema.keys() & {"$ref", "allOf", "anyOf", "oneOf", "if"}:
        schema.setdefault("additionalProperties", False)
    # With an empty registry, a reference in the schema is never fetched over the network.
    validator = validators.validator_for(schema, Draft202012Validator)(schema, registry=Registry())
    try:
        problems = [f"{error.json_path}: {error.message}" for error in validator.iter_errors(args)]
    except Exception as error:
        raise ValueError(f"The tool's schema cannot be used: {error}") from error
    if problems:
        raise ValueError("\n".join(problems))
    return values


def iterators_to_lists(values: Values) -> Values:
    """Pydantic validates an `Iterable` lazily, and showing it would leave nothing for the tool."""
    return {name: list(value) if isinstance(value, Iterator) else value for name, value in values.items()}


def _as_data(values: Values) -> Values:
    return {name: _data(value, name) for name, value in values.items()}


def _data(value: Any, name: str) -> Any:
    """Models are read field by field, as their serializers may leave out or rewrite what the tool gets."""
    if is_json_scalar(value):
        return value
    if (number := decimal_as_number(value)) is not None:
        return number
    if isinstance(value, RootModel):
        return _data(value.root, name)
    if isinstance(value, BaseModel):
        aliases = {field: info.alias for field, info in type(value).model_fields.items()}
        value = {aliases.get(field) or field: item for field, item in value}
    elif isinstance(value, BaseModelV1):
        value = dict(value)
    elif dataclasses.is_dataclass(type(value)):
        value = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if isinstance(value, Mapping):
        if all(isinstance(key, str) for key in value):
            return {_data(key, name): _data(item, name) for key, item in value.items()}
        return as_pairs([_data(pair, name) for pair in value.items()])
    if isinstance(value, bytes | bytearray):
        return describe_bytes(bytes(value)) if text_of(bytes(value)) is None else value.decode()
    if isinstance(value, Set):
        return sorted((_data(item, name) for item in value), key=repr)
    if isinstance(value, Sequence) and not isinstance(value, str):
        return [_data(item, name) for item in value]
    if isinstance(value, Iterator):
        raise Unreadable(name, "holds an iterator, which reading would use up")
    text = to_json(value, inf_nan_mode="strings", fallback=lambda other: Snapshot({name: other}).shown[name])
    return json.loads(text)


def _text(value: Any) -> str:
    return json.dumps(value, sort_keys=True)


def _error_text(error: Exception) -> str:
    if not isinstance(error, ValidationError):
        return str(error)
    # Leave out the input, which may hold injected values that the model must not see.
    return "\n".join(f"{'.'.join(map(str, each['loc']))}: {each['msg']}" for each in error.errors())

"""Fills in a schema's defaults at every depth, so that the card shows all that the tool will get."""

from collections.abc import Mapping
from typing import Any

from hitl.adapters.arguments import Values, validate_by_schema

_MAX_REFERENCES = 20


def validated_with_defaults(schema: Mapping[str, Any], args: Values) -> Values:
    """Raises ValueError if the arguments do not fit the schema."""
    try:
        filled: Values = _filled(validate_by_schema(schema, args), schema, schema)
    except RecursionError:
        raise ValueError("The arguments, or the schema's defaults, are nested too deeply.") from None
    return filled


def _filled(value: Any, schema: Any, root: Mapping[str, Any]) -> Any:
    if not isinstance(value, dict | list):
        return value
    schema = _resolved(schema, root)
    if isinstance(value, list):
        items = None if "prefixItems" in schema else schema.get("items")
        return [_filled(item, items, root) for item in value]
    properties = schema.get("properties") or {}
    defaults = {name: _default(described, root) for name, described in properties.items()}
    missing = {name: each for name, each in defaults.items() if each is not None and name not in value}
    return {
        name: _filled(item, properties.get(name, schema.get("additionalProperties")), root)
        for name, item in (value | missing).items()
    }


def _default(schema: Any, root: Mapping[str, Any]) -> Any:
    if isinstance(schema, Mapping) and "default" in schema:
        return schema["default"]
    return _resolved(schema, root).get("default")


def _resolved(schema: Any, root: Mapping[str, Any]) -> Mapping[str, Any]:
    """Follows local references and optional types. Between real alternatives, no default is guessed."""
    for _ in range(_MAX_REFERENCES):
        if not isinstance(schema, Mapping):
            break
        if "properties" in schema:
            return schema
        branches = schema.get("anyOf") or schema.get("oneOf") or schema.get("allOf") or ()
        not_null = [each for each in branches if each != {"type": "null"}]
        if len(not_null) == 1:
            schema = not_null[0]
        elif (reference := str(schema.get("$ref"))) == "#" or reference.startswith("#/"):
            schema = root
            for name in reference.split("/")[1:]:
                schema = schema.get(name) if isinstance(schema, Mapping) else None
        else:
            return schema
    return {}

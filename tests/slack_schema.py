"""Checks payloads against a schema made from Slack's own types, where it is at hand."""

import json
from functools import cache
from pathlib import Path

import jsonschema_rs

SCHEMA = Path(__file__).parents[2] / "shared" / "blockkit.schema.json"


@cache
def _validator(name):
    definitions = json.loads(SCHEMA.read_text())["definitions"]
    return jsonschema_rs.Draft7Validator({"definitions": definitions, "$ref": f"#/definitions/{name}"})


def check_shape(kind, payload):
    if SCHEMA.exists():
        _validator(kind.title()).validate(payload)

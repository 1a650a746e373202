"""Checks payloads against a schema made from Slack's own types, where it is at hand."""

import json
from functools import cache

import jsonschema_rs

from tests.support.paths import ROOT

SCHEMA = ROOT.parent / "shared" / "blockkit.schema.json"


@cache
def _validator(name):
    definitions = json.loads(SCHEMA.read_text())["definitions"]
    return jsonschema_rs.Draft7Validator({"definitions": definitions, "$ref": f"#/definitions/{name}"})


def check_shape(kind, payload):
    if SCHEMA.exists():
        _validator(kind.title()).validate(payload)

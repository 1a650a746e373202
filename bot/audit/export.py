"""The audit log as JSON Lines or CSV."""

import csv
import json
import re
from collections.abc import Iterable
from typing import IO, Any

# Excel reads a file as UTF-8 only if it starts with this.
BYTE_ORDER_MARK = "\ufeff"
# Excel spills a cell of more than 32,767 UTF-16 units into the next row.
_MAX_CELL = 16_000
_COLUMNS = (
    "id",
    "timestamp",
    "type",
    "request_id",
    "task_id",
    "workflow_id",
    "packet_id",
    "checkpoint_trigger_reason",
    "operator_id",
    "operator_role",
    "decision",
    "rationale",
    "status",
    "digest",
    "surface",
    "hash",
    "title",
    "tool",
    "args",
    "operator_name",
    "operator_email",
)
_FREE_TEXT = ("rationale", "title", "operator_name")
# Where a spreadsheet could take text for a formula: at a cell's start, or where its locale splits cells.
_FORMULA = re.compile(
    r"\A(?=[\t\r]|\s*+[=+@\uff1d\uff0b\uff20\uff0d-])|(?<=[;\t])(?=[ \"]{0,9}[=+@-])|(?<=[\r\n])(?==)"
)
_NUMBER_OR_DATE = re.compile(r"\s*+(?:[$€£(]?[\d.,][\d\s.,:/%)eE+-]*+|true|false)", re.IGNORECASE)


def write_jsonl(records: Iterable[dict[str, Any]], out: IO[str]) -> None:
    for record in records:
        out.write(json.dumps(record) + "\n")


def write_csv(records: Iterable[dict[str, Any]], out: IO[str]) -> None:
    """Whatever has no column of its own goes into `other`, as JSON."""
    out.write(BYTE_ORDER_MARK)
    writer = csv.writer(out)
    writer.writerow([*_COLUMNS, "other"])
    for record in records:
        record.setdefault("operator_id", record.get("actor", {}).get("id"))
        other = json.dumps(
            {key: value for key, value in record.items() if key not in _COLUMNS}, ensure_ascii=False
        )
        writer.writerow([*(_cell(record.get(column), column) for column in _COLUMNS), _cell(other, "other")])


def as_text(text: str) -> str:
    """Adds an apostrophe where a spreadsheet would read text as a formula, a number or a date."""
    text = _FORMULA.sub("'", text)
    return f"'{text}" if _NUMBER_OR_DATE.fullmatch(text) else text


def shortened(text: str) -> str:
    if len(text) <= _MAX_CELL:
        return text
    return f"{text[:_MAX_CELL]}… ({len(text) - _MAX_CELL:,} more characters are in the JSON Lines report)"


def _cell(value: object, column: str) -> object:
    if isinstance(value, dict):
        value = json.dumps(value, ensure_ascii=False)
    if not isinstance(value, str):
        return value
    value = shortened(value) if column == "args" else value
    return as_text(value) if column in _FREE_TEXT else _FORMULA.sub("'", value)

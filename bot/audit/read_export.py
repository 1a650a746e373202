"""Reading an export back, to check that what each line says is what its hashes cover."""

import io
import json
from collections.abc import Iterator
from datetime import datetime
from functools import partial
from typing import Any

from bot.errors import OperatorError
from storage.audit import audit_log, temp_database
from storage.db.session import Row, Session

_MAX_LINE_LENGTH = 2**27
_ADVICE = "verify a file as `hitl audit export` wrote it"
_NOT_JSON_LINES = {
    "id,": "is CSV, which does not hold the exact text",
    '"id",': "is CSV, which does not hold the exact text",
    "id;": "is CSV, which does not hold the exact text",
    "[": "is one JSON array, and an export has a record a line",
}
_COMPRESSED_MAGIC = (b"\x1f\x8b", b"PK\x03\x04", b"\x28\xb5\x2f\xfd", b"\xfd7zXZ", b"BZh")
_TYPES: dict[str, tuple[type, ...]] = {
    **dict.fromkeys(("id", "seq"), (int,)),
    **dict.fromkeys(("chain", "timestamp", "type", "payload_hash", "hash"), (str,)),
    **dict.fromkeys(("payload", "sealed_at", "seal_hash"), (str, type(None))),
    "seal": (int, type(None)),
}
_ABSENT = object()


def load(file: io.BufferedReader, session: Session) -> Iterator[str]:
    """Loads an export into a temporary database, and yields each problem with the file.

    If it yields nothing, the database holds exactly the file's records.
    """
    size, count, last_id = None, 0, 0
    for number, line in _lines(file):
        count += 1
        try:
            record = json.loads(line)
        except (ValueError, RecursionError):
            record = None
        if count == 1:
            size = _stated_size(number, line, record)
        if not isinstance(record, dict):
            yield f"line {number} is not a whole record: the file has been cut, wrapped or edited"
            return
        try:
            row = _row_of(record)
            if row[0] <= last_id:
                yield f"line {number} is out of order: lines have been moved or repeated, or exports joined"
                return
            last_id = row[0]
            if wrong := _differing_fields(
                line, audit_log.provable_record_from(row, size if count == 1 else None)
            ):
                yield f"line {number} (id {last_id}): {wrong:.200} has been edited, added or removed"
            elif not temp_database.add(session, row):
                yield f"line {number} (id {last_id}): its seal or its place contradicts an earlier line"
        except (ValueError, TypeError, LookupError, OverflowError, RecursionError):
            yield f"line {number} has been edited: a field is missing, repeated or unreadable"
    if count == 0:
        raise OperatorError(f"the file is empty; {_ADVICE}")
    if size is None:
        yield "the export's first line is missing: the file has been cut, filtered or sorted"
    elif size != count:
        yield f"the export had {size} records and the file has {count}: it has been cut, filtered or added to"


def _lines(file: io.BufferedReader) -> Iterator[tuple[int, str]]:
    start = file.peek(8)
    if start.startswith(_COMPRESSED_MAGIC):
        raise OperatorError(
            "the file is compressed, or a workbook; unpack it, or pipe it to `hitl audit verify -`"
        )
    # An export is ASCII, so whatever cannot be decoded is damage, and is reported with its line.
    text = io.TextIOWrapper(file, json.detect_encoding(start), errors="replace")
    for number, line in enumerate(iter(partial(text.readline, _MAX_LINE_LENGTH), ""), 1):
        if line := line.strip():
            yield number, line


def _stated_size(number: int, line: str, record: Any) -> int | None:
    """The number of records that the first line declares. Raises if the file is not an export."""
    if not isinstance(record, dict) or "hash" not in record:
        known = (what for start, what in _NOT_JSON_LINES.items() if line.startswith(start))
        what = next(known, f"does not start with a whole audit record (line {number})")
        raise OperatorError(f"the file {what}; {_ADVICE}, in the format jsonl")
    if "seal_hash" not in record:
        raise OperatorError(f"the file has no seals: it comes from a search or an older hitl; {_ADVICE}")
    return size if type(size := record.get("export_size")) is int else None


def _row_of(record: dict[str, Any]) -> Row:
    if any(type(record[name]) not in allowed for name, allowed in _TYPES.items()):
        raise TypeError
    at, sealed_at = (
        text and datetime.fromisoformat(text).timestamp()
        for text in (record["timestamp"], record["sealed_at"])
    )
    return (
        *(record["id"], record["chain"], record["seq"], at, record["type"]),
        *(record["payload"], record["payload_hash"], record["hash"]),
        *(record["seal"], sealed_at, record["seal_hash"]),
    )


def _differing_fields(line: str, expected: dict[str, Any]) -> str:
    """The fields in which a line differs from what its hashed parts give, in whatever order."""
    if line == json.dumps(expected):
        return ""
    found = json.loads(line, object_pairs_hook=_reject_duplicate_keys)
    return ", ".join(
        key
        for key in expected | found
        if not _json_equal(found.get(key, _ABSENT), expected.get(key, _ABSENT))
    )


def _reject_duplicate_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Rejects a duplicate key, where a person would read the first value and a parser the last."""
    if len(unique := dict(pairs)) != len(pairs):
        raise ValueError
    return unique


def _json_equal(one: Any, other: Any) -> bool:
    """Compares as JSON values: 1.0 equals 1, but true does not."""
    if isinstance(one, dict) and isinstance(other, dict):
        return one.keys() == other.keys() and all(_json_equal(one[key], other[key]) for key in one)
    if isinstance(one, list) and isinstance(other, list):
        return len(one) == len(other) and all(map(_json_equal, one, other))
    return bool(one == other) and isinstance(one, bool) == isinstance(other, bool)

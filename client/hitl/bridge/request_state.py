"""The bridge's saved records of the requests that it has made for queued files."""

import json
import os
from dataclasses import dataclass, field
from pathlib import Path

from hitl._http.request_calls import nonce
from hitl._http.task_calls import Json
from hitl.bridge.files import version_of, write_atomically
from hitl.bridge.folder import damaged_file_error


@dataclass(frozen=True)
class RequestRecord:
    """The latest request that was made for a file."""

    id: str
    task_id: str
    digest: str
    # The claim's nonce. It is saved so that the claim can be repeated after a crash.
    claim: str = field(default_factory=nonce)
    is_closed: bool = False
    # The outcome if it was not an approval. It is restored if somebody edits the file to say approved.
    refusal: Json | None = None


class RequestLog:
    """An append-only file with one JSON object per line. A later line overrides an earlier one."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self.records: dict[str, RequestRecord] = {}
        self._inode = self._read_to = 0

    def refresh(self) -> None:
        """Reads the lines that any bridge on this folder has added since the last call."""
        version = version_of(self._path)
        if version is None or version.inode != self._inode or version.size < self._read_to:
            self.records, self._inode, self._read_to = {}, version.inode if version else 0, 0
        if version is None or version.size == self._read_to:
            return
        with self._path.open("rb") as file:
            file.seek(self._read_to)
            for line in file:
                if self._apply_line(line):
                    self._read_to = file.tell()

    def append(self, name: str, request_record: RequestRecord | None) -> None:
        line = json.dumps({name: request_record}, default=vars)
        if version_of(self._path) is None:
            write_atomically(self._path, line)
        else:
            with self._path.open("a") as file:
                # The line break comes first, so that a line cut short by a crash cannot corrupt the next.
                file.write(f"\n{line}")
                file.flush()
                os.fsync(file.fileno())
        self._set(name, request_record)

    def _apply_line(self, line: bytes) -> bool:
        try:
            for name, fields in json.loads(line).items():
                self._set(name, RequestRecord(**fields) if fields else None)
        except (ValueError, TypeError, AttributeError, RecursionError) as error:
            # A partial line is safe to skip, because nothing is acted on before its line is complete. The
            # first line is written atomically, so there it means damage.
            if isinstance(error, json.JSONDecodeError) and self._read_to:
                return False
            raise damaged_file_error(self._path, error) from None
        return True

    def _set(self, name: str, request_record: RequestRecord | None) -> None:
        if request_record:
            self.records[name] = request_record
        else:
            self.records.pop(name, None)

"""What the bridge remembers of the requests that it has made for queued files."""

import json
import os
from dataclasses import dataclass, field
from pathlib import Path

from hitl._http.request_calls import nonce
from hitl._http.task_calls import Json
from hitl.bridge.files import version_of, write_atomically
from hitl.bridge.folder import damaged


@dataclass(frozen=True)
class Asked:
    """The latest request that was made for a file."""

    id: str
    task_id: str
    digest: str
    # Lets a claim be repeated after a crash, by this entry alone.
    claim: str = field(default_factory=nonce)
    is_closed: bool = False
    # Kept for a no, to put back if the file is made to say yes.
    refusal: Json | None = None


class Ledger:
    """A JSON object a line, each laid over those before it. A note costs the same however many there are."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self.asked: dict[str, Asked] = {}
        self._inode = self._read_to = 0

    def catch_up(self) -> None:
        """With what any bridge on the folder has noted."""
        version = version_of(self._path)
        if version is None or version.inode != self._inode or version.size < self._read_to:
            self.asked, self._inode, self._read_to = {}, version.inode if version else 0, 0
        if version is None or version.size == self._read_to:
            return
        with self._path.open("rb") as file:
            file.seek(self._read_to)
            for line in file:
                if self._take(line):
                    self._read_to = file.tell()

    def note(self, name: str, asked: Asked | None) -> None:
        line = json.dumps({name: asked}, default=vars)
        if version_of(self._path) is None:
            write_atomically(self._path, line)
        else:
            with self._path.open("a") as file:
                # The break comes first, so that a note which a crash cut short spoils no other.
                file.write(f"\n{line}")
                file.flush()
                os.fsync(file.fileno())
        self._set(name, asked)

    def _take(self, line: bytes) -> bool:
        try:
            for name, fields in json.loads(line).items():
                self._set(name, Asked(**fields) if fields else None)
        except (ValueError, TypeError, AttributeError, RecursionError) as error:
            # Nothing is done until its note is whole. The first is never written in part.
            if isinstance(error, json.JSONDecodeError) and self._read_to:
                return False
            raise damaged(self._path, error) from None
        return True

    def _set(self, name: str, asked: Asked | None) -> None:
        if asked:
            self.asked[name] = asked
        else:
            self.asked.pop(name, None)

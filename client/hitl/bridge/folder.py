"""The `.human` folder: its layout, the bridge's saved state, and its log."""

import json
from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, TypeVar

from hitl.bridge.files import UnusableFile, read_text_file, write_atomically
from hitl.errors import Refused
from hitl.shared.constants import Code
from hitl.shared.safe_text import one_line, safe

T = TypeVar("T")


def damaged_file_error(path: Path, error: Exception) -> Refused:
    return Refused(Code.INVALID, f"{path} is damaged ({error}); delete it to start afresh")


class Folder:
    def __init__(self, root: Path, tell: Callable[[str], None]) -> None:
        self.root = root.resolve()
        self.tell = tell
        human = self.root / ".human"
        self.instructions = human / "instructions"
        self.processed = human / "processed"
        self.templates = human / "templates"
        self.state_folder = human / "bridge"
        self._log = human / "instructions.log"
        for each in (self.instructions, self.processed, self.templates):
            each.mkdir(parents=True, exist_ok=True)

    def load_state(self, name: str, read: Callable[[Any], T]) -> T:
        """Loads a JSON file of saved state through `read`, which gets an empty object if there is no file."""
        path = self.state_folder / name
        try:
            return read(json.loads(read_text_file(path)) if path.exists() else {})
        except (UnusableFile, ValueError, TypeError, AttributeError) as error:
            raise damaged_file_error(path, error) from None

    def save_state(self, name: str, value: object) -> None:
        write_atomically(self.state_folder / name, json.dumps(value, default=vars))

    def log(self, file: str, action: str, effect: str, checkpoint: str | None = None) -> None:
        self.tell(f"{file}: {effect}")
        fields = (f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}", checkpoint or "-", file, action, effect)
        with self._log.open("a", encoding="utf-8") as log:
            print(*(one_line(safe(each)).replace("\t", " ") for each in fields), sep="\t", file=log)

    def report(self, path: Path, problem: object) -> None:
        self.log(path.name, "-", f"left in place: it {problem}")

    def move_to_processed(self, path: Path) -> None:
        self.processed.mkdir(parents=True, exist_ok=True)
        stamp = f"{datetime.now(UTC):%Y%m%d-%H%M%S}"
        target, copies = self.processed / f"{stamp}-{path.name}", 1
        while target.exists():
            copies += 1
            target = self.processed / f"{stamp}-{path.stem}-{copies}{path.suffix}"
        path.rename(target)

"""A run's progress, saved in `.hitl/` beside the workflow file so that it survives a restart."""

import fcntl
import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import asdict, dataclass, field
from typing import Any, Literal

from hitl._http.request_calls import Fields, nonce
from hitl.errors import Refused
from hitl.shared.constants import Code
from hitl.workflow.definition import Workflow

Phase = Literal["ready", "running", "failed", "review", "deadlock", "done", "skipped"]
# The row name of the run's own record. No task can have an empty name.
_RUN = ""


@dataclass
class Question:
    """A request as it will be sent. It is saved first, so that a restart finds the same card."""

    title: str
    fields: Fields
    claim_nonce: str = field(default_factory=nonce)
    # This task's place in a report of several anomalies.
    position: int | None = None


@dataclass
class Progress:
    name: str
    phase: Phase = "ready"
    iteration: int = 0
    # Both count toward the task's limit, and start again when a person grants more.
    loops: int = 0
    reviews: int = 0
    # The last iteration's commands, and what they printed.
    output: str = ""
    feedback: list[str] = field(default_factory=list)
    history: list[str] = field(default_factory=list)
    anomaly: dict[str, str] = field(default_factory=dict)
    deadlock_of: Literal["loop", "review"] = "loop"
    question: Question | None = None
    last_review: str | None = None
    # A rule said who reviews it, so whoever answers its deadlock may not be one of them.
    review_was_routed: bool = False
    # Its latest requests. What people write under their cards is feedback for this task.
    requests: list[str] = field(default_factory=list)
    # The key of the sub-task that watches its loop.
    watch_key: str | None = None

    @property
    def has_ended(self) -> bool:
        return self.phase in ("done", "skipped")

    def add_feedback(self, *words: str | None) -> None:
        given = list(dict.fromkeys(filter(None, words)))
        self.feedback = [each for each in self.feedback if each not in given] + given


@dataclass
class Run:
    id: str = field(default_factory=nonce)
    priority: str | None = None
    # Pairs of action and text.
    steering: list[list[str]] = field(default_factory=list)


class Journal:
    """One row for the run and one for each task, so that a save costs the same however many there are."""

    def __init__(self, database: sqlite3.Connection, workflow: Workflow) -> None:
        self._database = database
        database.execute("PRAGMA journal_mode=WAL")
        database.execute("PRAGMA synchronous=FULL")
        database.execute("CREATE TABLE IF NOT EXISTS records (name TEXT PRIMARY KEY, json TEXT NOT NULL)")
        rows = {name: json.loads(text) for name, text in database.execute("SELECT name, json FROM records")}
        self.run = Run(**rows.get(_RUN, {}))
        self.tasks = {name: _progress(rows.get(name, {"name": name})) for name in workflow.tasks}
        self.save(self.run)

    def save(self, *records: Run | Progress) -> None:
        """Saves the records in one transaction."""
        rows = [(getattr(each, "name", _RUN), json.dumps(asdict(each))) for each in records]
        with self._database:
            self._database.executemany("REPLACE INTO records VALUES (?, ?)", rows)

    def clear(self) -> None:
        """Deletes the saved progress, so that the next start is a new run."""
        with self._database:
            self._database.execute("DELETE FROM records")

    def names_in(self, phase: Phase) -> list[str]:
        return [name for name, progress in self.tasks.items() if progress.phase == phase]


def _progress(row: dict[str, Any]) -> Progress:
    question = row.pop("question", None)
    return Progress(**row, question=Question(**question) if question else None)


@contextmanager
def open_journal(workflow: Workflow) -> Iterator[Journal]:
    folder = workflow.path.parent / ".hitl"
    folder.mkdir(mode=0o700, exist_ok=True)
    with (folder / "lock").open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise Refused(Code.INVALID, f"another workflow is running in {folder.parent}") from None
        (folder / ".gitignore").write_text("*\n")
        path = folder / f"{workflow.path.name}.db"
        try:
            with closing(sqlite3.connect(path)) as database:
                yield Journal(database, workflow)
        except sqlite3.Error as error:
            raise Refused(Code.INVALID, f"the run's state in {path} cannot be used: {error}") from None

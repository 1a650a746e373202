"""From queued files to cards, and from decisions back into the files."""

import hashlib
import json
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from hitl._http.task_calls import Json
from hitl.bridge import queue_file
from hitl.bridge.files import Unusable, Version, Watcher, draft_of, version_of
from hitl.bridge.folder import Folder
from hitl.bridge.queue_file import PENDING, Question
from hitl.bridge.request_state import Asked, Ledger
from hitl.client import Client
from hitl.decision import Decision
from hitl.errors import Refused
from hitl.shared.constants import Code, Status


class Asker(NamedTuple):
    task_id: str
    policy: str


class Queue:
    def __init__(self, client: Client, folder: Folder, path: Path) -> None:
        self._client = client
        self._folder = folder
        self._watcher = Watcher(path, ".json")
        self._ledger = Ledger(folder.memory / f"queue-{_hash(str(path))[:12]}.json")
        self._last_digests: dict[str, str] = {}
        self._last_remarks: dict[str, str] = {}
        self._has_looked = False
        self._open_by_task: dict[str, set[str]] = {}

    def look(self, asker: Asker | None) -> None:
        """Without an asker, it only writes back what has been decided."""
        # Read afresh, or a second bridge on the folder could write an approval that the first has used.
        self._ledger.catch_up()
        self._open_by_task.clear()
        for path, version in self._watcher.look():
            try:
                self._attend(path, version, asker)
            except Unusable as problem:
                self._watcher.set_aside(path)
                self._folder.report(path, problem)
            except OSError as error:
                self._remark(path, f"cannot be updated yet: {error.strerror}")
        for name, asked in list(self._ledger.asked.items()):
            if self._has_looked and not asked.is_closed and self._watcher.is_gone(name):
                self._withdraw(asked, "Its file was deleted.")
                # No decision was written for it, so nothing that takes its name is covered by one.
                self._note(name, replace(asked, is_closed=True, digest=""))
                self._folder.log(name, "request", f"deleted, so {asked.id} is withdrawn")
        self._has_looked = True

    def _attend(self, path: Path, version: Version, asker: Asker | None) -> None:
        record, asked = queue_file.read(path), self._ledger.asked.get(path.name)
        is_open = asked is not None and not asked.is_closed
        if not is_open and queue_file.status_of(record) != PENDING:
            self._check_closed(path, version, record, asked)
            return
        question = queue_file.question_of(record, self._folder.root)
        digest_before, self._last_digests[path.name] = self._last_digests.get(path.name), question.digest
        if asked and is_open and asked.digest == question.digest:
            if queue_file.says_yes(record) or str(record.get("status")).strip().upper() != PENDING:
                self._remark(path, f"is marked as decided, which decides nothing; {asked.id} stands")
            self._follow(path, version, record, asked)
        # A context file that is still being written must not become a run of revisions.
        elif asker and (not is_open or digest_before == question.digest):
            self._ask(path, question, asker, asked)

    def _check_closed(self, path: Path, version: Version, record: Json, asked: Asked | None) -> None:
        if queue_file.says_yes(record):
            if asked and asked.refusal:
                self._folder.log(path.name, "request", "is marked as approved, which decides nothing")
                self._write_back(path, version, record, asked, asked.refusal)
            elif not asked or asked.digest != queue_file.question_of(record, self._folder.root).digest:
                raise Unusable("is marked as approved, and nobody approved what it now asks")
        self._watcher.set_aside(path)

    def _ask(self, path: Path, question: Question, asker: Asker, earlier: Asked | None) -> None:
        revises = earlier.id if earlier and earlier.task_id == asker.task_id else None
        if earlier and not (revises or earlier.is_closed):
            self._withdraw(earlier, "Its file has changed.")
        # With the earlier request in it, the same question asked once more gets a decision of its own.
        parts = (str(path), question.request_id, question.digest, asker.task_id, earlier and earlier.id)
        try:
            request = self._client.create(
                question.title,
                reason=question.reason,
                details=question.details,
                args={"request_id": question.request_id},
                options=question.choices or None,
                key=f"bridge:{_hash(parts)}",
                revises=revises,
                policy=asker.policy,
                task_id=asker.task_id,
            )
        except Refused as refusal:
            if refusal.code == Code.UNAUTHENTICATED:
                raise
            if refusal.code != Code.TOO_LATE:
                raise Unusable(f"was refused: {refusal.message}") from None
            self._remark(path, "waits until its task runs again")
            return
        self._note(path.name, Asked(request.id, asker.task_id, question.digest))
        self._folder.log(path.name, "request", f"asked as {request.id}")

    def _follow(self, path: Path, version: Version, record: Json, asked: Asked) -> None:
        try:
            if asked.id in self._open_requests(asked.task_id):
                return
            decision = self._client.get(asked.id)
        except Refused as refusal:
            if refusal.code != Code.NOT_FOUND:
                raise
            self._note(path.name, None)
            self._folder.log(path.name, "request", f"the server does not know {asked.id}")
            return
        ended = self._claim(decision, asked) if decision.status == Status.APPROVED else decision
        if ended is not None and not ended.is_open:
            self._write_back(path, version, record, asked, queue_file.outcome_of(ended))

    def _open_requests(self, task_id: str) -> set[str]:
        """One call a look, in place of fetching every waiting request whole."""
        if task_id not in self._open_by_task:
            task = self._client.task_status(task_id)
            self._open_by_task[task_id] = set() if task["ended_at"] else set(task["open_requests"])
        return self._open_by_task[task_id]

    def _claim(self, approval: Decision, asked: Asked) -> Decision | None:
        """A yes must not set going a task that has since been held or stopped. None means: not yet."""
        task = self._client.task_status(asked.task_id)
        if task["status"] in ("aborted", "finished"):
            return approval.failed(Status.CANCELLED, f"The task was {task['status']} before it had this.")
        if (task["blocked"] or task["ended_at"]) and approval.unusable != Code.LAPSED:
            return None
        return self._client.claim(asked.id, asked.claim)

    def _write_back(self, path: Path, version: Version, record: Json, asked: Asked, outcome: Json) -> None:
        is_yes = queue_file.says_yes(outcome)
        with draft_of(path, queue_file.text_of(record | outcome)) as draft:
            # The server was called since the file and its context were read.
            if is_yes and queue_file.question_of(record, self._folder.root).digest != asked.digest:
                return
            # Noted first: a crash in between asks again, where the other order could give one yes twice.
            self._note(path.name, replace(asked, is_closed=True, refusal=None if is_yes else outcome))
            if version_of(path) != version:
                self._note(path.name, asked)
                return
            draft.replace(path)
        self._folder.log(path.name, "decision", f"{outcome['status']} by {outcome['resolved_by']}")

    def _withdraw(self, asked: Asked, why: str) -> None:
        try:
            self._client.cancel(asked.id, why)
        except Refused as refusal:
            if refusal.code not in (Code.TOO_LATE, Code.NOT_FOUND):
                raise

    def _note(self, name: str, asked: Asked | None) -> None:
        self._ledger.note(name, asked)
        self._last_remarks.pop(name, None)

    def _remark(self, path: Path, words: str) -> None:
        """For what holds over many looks."""
        if self._last_remarks.get(path.name) != words:
            self._last_remarks[path.name] = words
            self._folder.log(path.name, "request", words)


def _hash(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()

"""Creates a request for each queued file, and writes the decision back into the file."""

import hashlib
import json
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from hitl._http.task_calls import Json
from hitl.bridge import queue_file
from hitl.bridge.files import FileVersion, UnusableFile, Watcher, temporary_replacement, version_of
from hitl.bridge.folder import Folder
from hitl.bridge.queue_file import PENDING, Question
from hitl.bridge.request_state import RequestLog, RequestRecord
from hitl.client import Client
from hitl.decision import Decision
from hitl.errors import Refused
from hitl.shared.constants import Code, Status


class TaskRef(NamedTuple):
    task_id: str
    policy: str


class Queue:
    def __init__(self, client: Client, folder: Folder, path: Path) -> None:
        self._client = client
        self._folder = folder
        self._watcher = Watcher(path, ".json")
        self._request_log = RequestLog(folder.state_folder / f"queue-{_hash(str(path))[:12]}.json")
        self._last_digests: dict[str, str] = {}
        self._last_logged: dict[str, str] = {}
        self._has_polled = False
        self._open_by_task: dict[str, set[str]] = {}

    def poll(self, task_ref: TaskRef | None) -> None:
        """Without a task, it creates no requests and only writes back decisions."""
        # Reload the log, so that two bridges on one folder cannot both deliver one approval.
        self._request_log.refresh()
        self._open_by_task.clear()
        for path, version in self._watcher.poll():
            try:
                self._process_file(path, version, task_ref)
            except UnusableFile as problem:
                self._watcher.ignore_until_changed(path)
                self._folder.report(path, problem)
            except OSError as error:
                self._log_once(path, f"cannot be updated yet: {error.strerror}")
        for name, request_record in list(self._request_log.records.items()):
            if self._has_polled and not request_record.is_closed and self._watcher.is_gone(name):
                self._withdraw(request_record, "Its file was deleted.")
                # Clear the digest, so that a new file with this name cannot pass for a decided one.
                self._save_record(name, replace(request_record, is_closed=True, digest=""))
                self._folder.log(name, "request", f"deleted, so {request_record.id} is withdrawn")
        self._has_polled = True

    def _process_file(self, path: Path, version: FileVersion, task_ref: TaskRef | None) -> None:
        record, request_record = queue_file.read(path), self._request_log.records.get(path.name)
        is_open = request_record is not None and not request_record.is_closed
        if not is_open and queue_file.status_of(record) != PENDING:
            self._check_closed(path, version, record, request_record)
            return
        question = queue_file.question_of(record, self._folder.root)
        digest_before, self._last_digests[path.name] = self._last_digests.get(path.name), question.digest
        if request_record and is_open and request_record.digest == question.digest:
            if queue_file.says_yes(record) or str(record.get("status")).strip().upper() != PENDING:
                self._log_once(
                    path, f"is marked as decided, which decides nothing; {request_record.id} stands"
                )
            self._check_for_decision(path, version, record, request_record)
        # Revise only once the content is stable, because a context file may still be being written.
        elif task_ref and (not is_open or digest_before == question.digest):
            self._ask(path, question, task_ref, request_record)

    def _check_closed(
        self, path: Path, version: FileVersion, record: Json, request_record: RequestRecord | None
    ) -> None:
        if queue_file.says_yes(record):
            if request_record and request_record.refusal:
                self._folder.log(path.name, "request", "is marked as approved, which decides nothing")
                self._write_back(path, version, record, request_record, request_record.refusal)
            elif (
                not request_record
                or request_record.digest != queue_file.question_of(record, self._folder.root).digest
            ):
                raise UnusableFile("is marked as approved, and nobody approved what it now asks")
        self._watcher.ignore_until_changed(path)

    def _ask(self, path: Path, question: Question, task_ref: TaskRef, earlier: RequestRecord | None) -> None:
        revises = earlier.id if earlier and earlier.task_id == task_ref.task_id else None
        if earlier and not (revises or earlier.is_closed):
            self._withdraw(earlier, "Its file has changed.")
        # The key includes the earlier request's id, so that a repeated question gets a new decision.
        parts = (str(path), question.request_id, question.digest, task_ref.task_id, earlier and earlier.id)
        try:
            request = self._client.create(
                question.title,
                reason=question.reason,
                details=question.details,
                args={"request_id": question.request_id},
                options=question.choices or None,
                key=f"bridge:{_hash(parts)}",
                revises=revises,
                policy=task_ref.policy,
                task_id=task_ref.task_id,
            )
        except Refused as refusal:
            if refusal.code == Code.UNAUTHENTICATED:
                raise
            if refusal.code != Code.TOO_LATE:
                raise UnusableFile(f"was refused: {refusal.message}") from None
            self._log_once(path, "waits until its task runs again")
            return
        self._save_record(path.name, RequestRecord(request.id, task_ref.task_id, question.digest))
        self._folder.log(path.name, "request", f"asked as {request.id}")

    def _check_for_decision(
        self, path: Path, version: FileVersion, record: Json, request_record: RequestRecord
    ) -> None:
        try:
            if request_record.id in self._open_requests(request_record.task_id):
                return
            decision = self._client.get(request_record.id)
        except Refused as refusal:
            if refusal.code != Code.NOT_FOUND:
                raise
            self._save_record(path.name, None)
            self._folder.log(path.name, "request", f"the server does not know {request_record.id}")
            return
        ended = self._claim(decision, request_record) if decision.status == Status.APPROVED else decision
        if ended is not None and not ended.is_open:
            self._write_back(path, version, record, request_record, queue_file.outcome_of(ended))

    def _open_requests(self, task_id: str) -> set[str]:
        """Fetches the task's open request ids once per poll, which is cheaper than fetching each request."""
        if task_id not in self._open_by_task:
            task = self._client.task_status(task_id)
            self._open_by_task[task_id] = set() if task["ended_at"] else set(task["open_requests"])
        return self._open_by_task[task_id]

    def _claim(self, approval: Decision, request_record: RequestRecord) -> Decision | None:
        """Claims an approval, unless the task has stopped. Returns None while the task is blocked."""
        task = self._client.task_status(request_record.task_id)
        if task["status"] in ("aborted", "finished"):
            return approval.failed(Status.CANCELLED, f"The task was {task['status']} before it had this.")
        if (task["blocked"] or task["ended_at"]) and approval.unusable != Code.LAPSED:
            return None
        return self._client.claim(request_record.id, request_record.claim)

    def _write_back(
        self, path: Path, version: FileVersion, record: Json, request_record: RequestRecord, outcome: Json
    ) -> None:
        is_yes = queue_file.says_yes(outcome)
        with temporary_replacement(path, queue_file.text_of(record | outcome)) as draft:
            # The context file may have changed during the calls to the server.
            if is_yes and queue_file.question_of(record, self._folder.root).digest != request_record.digest:
                return
            # Save the record first. A crash here then asks again, whereas the other order could deliver one
            # approval twice.
            self._save_record(
                path.name, replace(request_record, is_closed=True, refusal=None if is_yes else outcome)
            )
            if version_of(path) != version:
                self._save_record(path.name, request_record)
                return
            draft.replace(path)
        self._folder.log(path.name, "decision", f"{outcome['status']} by {outcome['resolved_by']}")

    def _withdraw(self, request_record: RequestRecord, why: str) -> None:
        try:
            self._client.cancel(request_record.id, why)
        except Refused as refusal:
            if refusal.code not in (Code.TOO_LATE, Code.NOT_FOUND):
                raise

    def _save_record(self, name: str, request_record: RequestRecord | None) -> None:
        self._request_log.append(name, request_record)
        self._last_logged.pop(name, None)

    def _log_once(self, path: Path, words: str) -> None:
        """Logs a message unless it was the last one for this file, so that polls do not repeat it."""
        if self._last_logged.get(path.name) != words:
            self._last_logged[path.name] = words
            self._folder.log(path.name, "request", words)


def _hash(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()

"""Logging to standard error, in UTC, as JSON or text. No line holds a token or a payload."""

import json
import logging
import os
import queue
import re
import sys
import threading
import time
from contextlib import suppress

from bot.observability.log_redaction import describe, message_of
from engine.events import EventType
from engine.requests.transition import Transition
from engine.tasks.transition import TaskStep

log = logging.getLogger(__name__)
ID = re.compile(r"\b(req|task)_[0-9a-v]{16}\b")
# What `extra` may add to a line.
_FIELDS = ("request_id", "task_id", "caller", "policy", "kind", "status", "by", "url")
_LOGGED_TASK_EVENTS = (
    EventType.TASK_STARTED,
    EventType.TASK_RESTARTED,
    EventType.TASK_FINISHED,
    EventType.TASK_FAILED,
    EventType.TASK_HALTED,
    EventType.TASK_ABORTED,
)
_MAX_UNWRITTEN = 50_000
_BATCH_SECONDS = 0.02
_FLUSH_TIMEOUT_SECONDS = 2


class Formatter(logging.Formatter):
    def __init__(self, as_json: bool) -> None:
        super().__init__()
        self._as_json = as_json

    def format(self, record: logging.LogRecord) -> str:
        at = f"{time.strftime('%Y-%m-%dT%H:%M:%S', time.gmtime(record.created))}.{int(record.msecs):03}Z"
        message, attributes = message_of(record), vars(record)
        fields = {"request_id" if id[1] == "req" else "task_id": id[0] for id in ID.finditer(message)}
        fields.update((name, attributes[name]) for name in _FIELDS if attributes.get(name))
        error = describe(record.exc_info[1]) if record.exc_info and record.exc_info[1] else ""
        if self._as_json:
            line = {"time": at, "level": record.levelname.lower(), "logger": record.name, "message": message}
            return json.dumps(line | fields | ({"error": error} if error else {}))
        suffix = "".join(f" {name}={value}" for name, value in fields.items() if value not in message)
        text = message + suffix if (message + suffix).isprintable() else repr(message + suffix)[1:-1]
        return f"{at} {record.levelname} {text}\n{error}".rstrip()


class Writer(logging.Handler):
    """Writes on a thread of its own: a reader that stalls must not stop the server."""

    def __init__(self, descriptor: int) -> None:
        super().__init__()
        self._descriptor = descriptor
        self._lines: queue.SimpleQueue[str | None] = queue.SimpleQueue()
        self._dropped = 0
        self._thread = threading.Thread(target=self._write_until_closed, name="hitl-log", daemon=True)
        self._thread.start()

    def emit(self, record: logging.LogRecord) -> None:
        if self._lines.qsize() >= _MAX_UNWRITTEN:
            self._dropped += 1
            return
        if dropped := self._dropped:
            self._dropped = 0
            self.emit(_warning(f"{dropped} lines were dropped, as nothing was reading the log"))
        try:
            self._lines.put(self.format(record))
        except Exception:
            # The logging module's own error report would print the record's arguments, which may be secret.
            self._lines.put(self.format(_warning(f"cannot log {record.pathname}:{record.lineno}")))

    def close(self) -> None:
        self._lines.put(None)
        self._thread.join(_FLUSH_TIMEOUT_SECONDS)
        super().close()

    def _write_until_closed(self) -> None:
        while True:
            lines = [self._lines.get(), *(self._lines.get() for _ in range(self._lines.qsize()))]
            unwritten = "".join(f"{line}\n" for line in lines if line).encode(errors="replace")
            with suppress(OSError):
                while unwritten:
                    unwritten = unwritten[os.write(self._descriptor, unwritten) :]
            if None in lines:
                return
            time.sleep(_BATCH_SECONDS)


def _warning(message: str) -> logging.LogRecord:
    return log.makeRecord(log.name, logging.WARNING, __file__, 0, message, (), None)


def start_logging(level: int = logging.INFO, format: str | None = "text") -> None:
    """With no format, a terminal gets text and anything else JSON."""
    handler = Writer(sys.stderr.fileno())
    handler.setFormatter(Formatter(as_json=format == "json" if format else not sys.stderr.isatty()))
    logging.basicConfig(level=level, handlers=[handler])
    # Below this level they log every step.
    for name in ("slack_bolt", "slack_sdk", "apscheduler", "alembic"):
        logging.getLogger(name).setLevel(logging.ERROR)
    # Route warnings and uncaught exceptions through the log, or Python would print them unredacted.
    logging.captureWarnings(True)
    sys.excepthook = lambda _, error, __: log.critical("the server failed", exc_info=error)
    threading.excepthook = lambda failed: log.critical("a thread failed", exc_info=failed.exc_value)


def on_commit(step: Transition) -> None:
    request = step.request
    if request.decided_by_rule:
        return  # An agent makes thousands of these. The audit log and the metrics have them.
    if step.has_event(EventType.CREATED):
        about = {"caller": request.caller, "policy": request.policy, "kind": request.kind}
        log.info("%s was created", request.id, extra=about | {"task_id": request.task_id})
    if step.ended and request.outcome:
        how = {"status": request.status, "by": request.outcome.by, "task_id": request.task_id}
        log.info("%s ended", request.id, extra=how)


def on_task_commit(step: TaskStep) -> None:
    task = step.task
    for event in step.events:
        if event.type in _LOGGED_TASK_EVENTS:
            about = {"caller": task.caller, "policy": task.policy}
            log.info("%s %s", task.id, event.type.removeprefix("task_"), extra=about)

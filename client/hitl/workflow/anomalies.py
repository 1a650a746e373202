"""Groups failures that happen close together into one report."""

import asyncio
import time
from dataclasses import replace

from hitl.workflow.journal import Journal, Progress
from hitl.workflow.questions import Questions

_GATHER_SECONDS = 5
_MAX_IN_A_REPORT = 20


class Anomalies:
    def __init__(self, journal: Journal, questions: Questions) -> None:
        self._journal = journal
        self._questions = questions
        self._gathered: dict[str, asyncio.Event] = {}
        self._due = 0.0

    async def include(self, progress: Progress) -> None:
        """Adds a failed task to the next report, and returns once that report's question has been saved."""
        if not self._gathered:
            self._due = time.monotonic() + _GATHER_SECONDS
        written = self._gathered[progress.name] = asyncio.Event()
        try:
            await written.wait()
        finally:
            self._gathered.pop(progress.name, None)

    def report_if_due(self, nothing_runs: bool) -> None:
        if not (nothing_runs or time.monotonic() >= self._due):
            return
        failed = [self._journal.tasks[name] for name in self._gathered]
        for start in range(0, len(failed), _MAX_IN_A_REPORT):
            together = failed[start : start + _MAX_IN_A_REPORT]
            question = self._questions.anomaly(together)
            for position, progress in enumerate(together):
                progress.question = replace(question, position=position if len(together) > 1 else None)
            self._journal.save(*together)
        for progress in failed:
            self._gathered.pop(progress.name).set()

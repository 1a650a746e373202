"""Workflows for test_temporal.py. The sandbox imports this file afresh for every run, so it is kept small."""

import asyncio
from contextlib import suppress

from temporalio import workflow

from hitl import Decision
from hitl.adapters.temporal import ask


@workflow.defn
class Asks:
    @workflow.run
    async def run(self, questions: list[dict]) -> list[Decision]:
        return await asyncio.gather(*(ask(**question) for question in questions))


@workflow.defn
class AsksAgainInItsNextRun:
    @workflow.run
    async def run(self, questions: list[dict]) -> Decision:
        self.asking = asyncio.create_task(ask(**questions[0]))
        with suppress(asyncio.CancelledError):
            return await self.asking
        return workflow.continue_as_new(questions)

    @workflow.signal
    def move_on(self) -> None:
        self.asking.cancel()

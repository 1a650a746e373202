"""A Temporal workflow whose refund waits for a person.

It needs HITL_URL, HITL_TOKEN, the `temporal` extra and a Temporal server (`temporal server start-dev`).
This file is the worker. Kill it and start it again whenever you like. To start a refund:

    temporal workflow execute --type Refund --task-queue refunds --input '"42"' --input 80
"""

import asyncio
import os
from datetime import timedelta

from temporalio import activity, workflow
from temporalio.client import Client
from temporalio.worker import Worker

from hitl.adapters.temporal import HitlPlugin, ask


@activity.defn
async def pay(order: str, amount: int) -> str:
    return f"Refunded {amount} for order {order}."


@workflow.defn
class Refund:
    @workflow.run
    async def run(self, order: str, amount: int) -> str:
        decision = await ask(
            f"Refund order {order}?", tool="refund", args={"amount": amount}, editable=["amount"]
        )
        if not decision:
            return f"Not refunded: {decision}"
        return await workflow.execute_activity(
            pay, args=[order, decision.args["amount"]], start_to_close_timeout=timedelta(seconds=30)
        )


async def main() -> None:
    client = await Client.connect(os.environ.get("TEMPORAL_ADDRESS", "localhost:7233"))
    await Worker(
        client, task_queue="refunds", workflows=[Refund], activities=[pay], plugins=[HitlPlugin()]
    ).run()


if __name__ == "__main__":
    asyncio.run(main())

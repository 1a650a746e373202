"""`python -m benchmarks.waiting_callers N`: N callers ask and wait. It prints a line once all have asked."""

import asyncio
import sys

import hitl
from benchmarks.rig import policy_of
from bot.runtime.process import run_until_signalled


async def ask_and_wait(count: int) -> None:
    waiting, asked = [], asyncio.Event()
    async with hitl.AsyncClient() as client:
        for number in range(count):
            asked.clear()
            asking = client.ask("Deploy?", policy=policy_of(number), progress=lambda _: asked.set())
            waiting.append(asyncio.create_task(asking))
            await asked.wait()
        print("all are waiting", flush=True)
        await asyncio.gather(*waiting)


run_until_signalled(ask_and_wait(int(sys.argv[1])))

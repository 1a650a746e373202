"""`python -m benchmarks.waiting_callers N`: N callers ask and wait. It prints a line as the last ones ask."""

import asyncio
import sys

import hitl
from benchmarks.rig import policy_of
from bot.runtime.process import run_until_signalled

_AT_ONCE = 20


async def ask_and_wait(count: int) -> None:
    waiting: list[asyncio.Task[hitl.Decision]] = []
    asked: set[str] = set()
    async with hitl.AsyncClient() as client:
        for number in range(count):
            asking = client.ask("Deploy?", policy=policy_of(number), progress=lambda each: asked.add(each.id))
            waiting.append(asyncio.create_task(asking))
            while len(waiting) - len(asked) >= _AT_ONCE:
                await asyncio.sleep(0.005)
        print("all are waiting", flush=True)
        await asyncio.gather(*waiting)


run_until_signalled(ask_and_wait(int(sys.argv[1])))

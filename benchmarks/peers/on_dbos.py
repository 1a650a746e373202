"""Times DBOS: a workflow waits in `recv_async` and is decided by `send_async`, all in one process.

Each line of input names a function of `benchmarks.measures` and its last arguments. The result is printed.
"""

import asyncio
import json
import sys
import time
from collections.abc import Awaitable, Callable

from dbos import DBOS

from benchmarks import measures

(url,) = sys.argv[1:]
DBOS(config={"name": "bench", "system_database_url": url, "enable_otlp": False, "log_level": "ERROR"})


async def wait_for_a_decision() -> float:
    if await DBOS.recv_async("decision", timeout_seconds=60) != "approve":
        raise RuntimeError("a workflow was not approved")
    return time.perf_counter()


workflow = DBOS.workflow()(wait_for_a_decision)


async def caller(lane: int) -> measures.Asked:
    handle = await DBOS.start_workflow_async(workflow)
    return handle.workflow_id, handle.get_result()


async def decider(id: str, lane: int) -> Callable[[], Awaitable[object]]:
    return lambda: DBOS.send_async(id, "approve", "decision")


async def main() -> None:
    DBOS.launch()
    while line := await asyncio.to_thread(sys.stdin.readline):
        name, *args = json.loads(line)
        print(json.dumps(await getattr(measures, name)(caller, decider, *args)), flush=True)
    DBOS.destroy()


asyncio.run(main())

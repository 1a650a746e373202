"""Times the Temporal adapter. It uses the test suite's fixtures: run `pytest -s benchmarks/temporal.py`."""

import asyncio
import statistics
import time

from tests.client.adapters import test_temporal
from tests.client.adapters.test_temporal import DEPLOY, result
from tests.support.world import ANA

pytest_plugins = ["tests.conftest"]
rig, temporal_address = test_temporal.rig, test_temporal.temporal_address


async def test_from_a_decision_to_the_workflows_result(world, rig):
    await rig.start()
    ana, times = world.as_person(ANA), []
    for asks in [1] * 50 + [100]:
        run = await rig.run(*[DEPLOY] * asks)
        await rig.waiting(run, asks)
        requests, ending = await world.client.pending(), asyncio.create_task(result(run))
        started = time.perf_counter()
        for request in requests:
            await ana.decide(request.id, "approve")
        assert all(await ending)
        times.append((time.perf_counter() - started) * 1000)
    *singly, together = times
    print(f"\none ask: median {statistics.median(singly):.0f} ms, slowest {max(singly):.0f} ms")
    print(f"100 asks in one workflow: {together:.0f} ms")

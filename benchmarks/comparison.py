"""Us and the peers, in one run."""

import asyncio
import statistics
import subprocess
from collections.abc import AsyncIterator
from contextlib import aclosing
from dataclasses import dataclass

from benchmarks.callers import Callers
from benchmarks.measures import Figures, figures
from benchmarks.peers import running as peers
from benchmarks.rig import rig

_LOGS = "2027-01-02T10:00:00Z step 7: applied migration add_refund_key to shard eu-3 in 41 ms\n" * 12_000


@dataclass(frozen=True)
class Way:
    caller: str
    decider: str = "by_api"
    on_postgres: bool = False
    keyed: bool = False
    details: str = ""


_WAYS = {
    "HTTP, no claim": Way("http"),
    "`AsyncClient.ask`": Way("async_sdk"),
    "`AsyncClient.ask`, Slack click": Way("async_sdk", "by_click"),
    "`AsyncClient.ask` with a `key`": Way("async_sdk", keyed=True),
    "`Client.ask`": Way("blocking_sdk"),
    "`hitl ask`, to its exit": Way("command_line"),
    "`AsyncClient.ask`, 1 MB of details": Way("async_sdk", details=_LOGS),
    "PostgreSQL: HTTP, no claim": Way("http", on_postgres=True),
    "PostgreSQL: `AsyncClient.ask`": Way("async_sdk", on_postgres=True),
}


async def table(samples: int, seconds: float) -> AsyncIterator[str]:
    yield "| System | Resume p50 / p99, ms | Times as quick | Cycles/s, 1 / 32 callers | Times as many |"
    yield "|---|---|---|---|---|"
    fastest = await asyncio.to_thread(peers.dbos, samples, seconds)
    yield _row("DBOS on PostgreSQL", fastest, fastest)
    yield _row(
        "awaithumans, 1 / 8 callers", await asyncio.to_thread(peers.awaithumans, samples, seconds), fastest
    )
    for name, way in _WAYS.items():
        async with (
            rig(way.on_postgres) as ready,
            aclosing(Callers(ready, way.keyed, details=way.details)) as callers,
        ):
            # By click, Slack's one card a second would be all that the cycles measure.
            measured = await figures(
                getattr(callers, way.caller),
                getattr(callers, way.decider),
                samples,
                seconds * (way.decider == "by_api"),
            )
        yield _row(name, measured, fastest)


def import_ms(python: object, module: str) -> float:
    code = (
        f"import time; started = time.perf_counter(); import {module}; print(time.perf_counter() - started)"
    )
    runs = [subprocess.check_output([str(python), "-c", code], env={"DO_NOT_TRACK": "1"}) for _ in range(15)]
    return statistics.median(map(float, runs)) * 1000


def _row(name: str, ours: Figures, theirs: Figures) -> str:
    cells = ["-"] * 4
    if ours.p50:
        cells[:2] = (
            f"{ours.p50:,.1f} / {ours.p99:,.1f}",
            f"{theirs.p50 / ours.p50:.2f} / {theirs.p99 / ours.p99:.2f}",
        )
    if ours.alone:
        cells[2:] = (
            f"{ours.alone:,.0f} / {ours.crowded:,.0f}",
            f"{ours.alone / theirs.alone:.2f} / {ours.crowded / theirs.crowded:.2f}",
        )
    return f"| {' | '.join([name, *cells])} |"

"""Us and the peers, in one run."""

import asyncio
import statistics
import subprocess
import sys
from collections.abc import AsyncIterator
from contextlib import aclosing
from dataclasses import dataclass
from pathlib import Path

from benchmarks.callers import Callers
from benchmarks.measures import LOGS, Figures, figures
from benchmarks.peers import running as peers
from benchmarks.rig import rig
from benchmarks.runners import start_to_request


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
    "`AsyncClient.ask`, 1 MB of details": Way("async_sdk", details=LOGS),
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
            rig(way.on_postgres, slack_apart=way.decider == "by_api") as ready,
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


async def starts() -> AsyncIterator[str]:
    theirs = _import_ms(peers.python_of("awaithumans"), "awaithumans")
    yield "| Start | ms | Share of awaithumans' import |\n|---|---|---|"
    for name, took in (
        ("`import awaithumans`", theirs),
        ("`import hitl`", _import_ms(Path(sys.executable), "hitl")),
        ("The Claude Code hook, from its start to its request", await start_to_request()),
        ("`hitl ask`, the same", await start_to_request(("-m", "bot", "ask", "Deploy?"))),
    ):
        yield f"| {name} | {took:.0f} | {took / theirs:.2f} |"


def _import_ms(python: Path, module: str) -> float:
    """Without the interpreter's own start, and with bytecode cached."""
    code = f"import time; t = time.perf_counter(); import {module}; print(time.perf_counter() - t)"
    runs = [subprocess.check_output([python, "-c", code], env={"DO_NOT_TRACK": "1"}) for _ in range(15)]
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

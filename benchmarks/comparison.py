"""Compares hitl with similar products, all measured in one run."""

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
class Scenario:
    caller: str
    decider: str = "by_api"
    on_postgres: bool = False
    keyed: bool = False
    details: str = ""


_SCENARIOS = {
    "HTTP, no claim": Scenario("http"),
    "`AsyncClient.ask`": Scenario("async_sdk"),
    "`AsyncClient.ask`, Slack click": Scenario("async_sdk", "by_click"),
    "`AsyncClient.ask` with a `key`": Scenario("async_sdk", keyed=True),
    "`Client.ask`": Scenario("blocking_sdk"),
    "`hitl ask`, to its exit": Scenario("command_line"),
    "`AsyncClient.ask`, 1 MB of details": Scenario("async_sdk", details=LOGS),
    "PostgreSQL: HTTP, no claim": Scenario("http", on_postgres=True),
    "PostgreSQL: `AsyncClient.ask`": Scenario("async_sdk", on_postgres=True),
}


async def table(samples: int, seconds: float) -> AsyncIterator[str]:
    yield "| System | Resume p50 / p99, ms | Times as quick | Cycles/s, 1 / 32 callers | Times as many |"
    yield "|---|---|---|---|---|"
    fastest = await asyncio.to_thread(peers.dbos, samples, seconds)
    yield _row("DBOS on PostgreSQL", fastest, fastest)
    yield _row(
        "awaithumans, 1 / 8 callers", await asyncio.to_thread(peers.awaithumans, samples, seconds), fastest
    )
    for name, scenario in _SCENARIOS.items():
        async with (
            rig(scenario.on_postgres, slack_in_thread=scenario.decider == "by_api") as ready,
            aclosing(Callers(ready, scenario.keyed, details=scenario.details)) as callers,
        ):
            # Throughput is not measured for clicks, where Slack's limit of one card a second would set it.
            measured = await figures(
                getattr(callers, scenario.caller),
                getattr(callers, scenario.decider),
                samples,
                seconds if scenario.decider == "by_api" else 0,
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
    """The median import time, with bytecode cached. It excludes the interpreter's own start."""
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
    if ours.serial_rate:
        cells[2:] = (
            f"{ours.serial_rate:,.0f} / {ours.concurrent_rate:,.0f}",
            f"{ours.serial_rate / theirs.serial_rate:.2f} / "
            f"{ours.concurrent_rate / theirs.concurrent_rate:.2f}",
        )
    return f"| {' | '.join([name, *cells])} |"

"""Compares hitl with similar products, all measured in one run."""

import asyncio
import statistics
import subprocess
import sys
from collections.abc import AsyncIterator, Awaitable
from contextlib import AsyncExitStack, aclosing
from dataclasses import dataclass
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import psutil

from benchmarks.callers import Callers
from benchmarks.measures import LANES, LOGS, Figures, Measurer, cycles, figures, percentiles, resume_times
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
_IN_TURNS = ("HTTP, no claim", "`AsyncClient.ask`", "`AsyncClient.ask` with a `key`")
_TURNS = 3
_DBOS = "DBOS on PostgreSQL"
_HEADER = (
    "| System | Resume p50 / p99, ms | Times as quick | Cycles/s, 1 / 32 callers | Times as many |\n"
    "|---|---|---|---|---|"
)


async def table(samples: int, seconds: float) -> AsyncIterator[str]:
    yield _HEADER
    with peers.dbos() as measure:
        fastest = Figures(*await measure(figures, samples, seconds))
    yield _row(_DBOS, fastest, fastest)
    yield _row(
        "awaithumans, 1 / 8 callers", await asyncio.to_thread(peers.awaithumans, samples, seconds), fastest
    )
    for name, scenario in _SCENARIOS.items():
        async with (
            rig(scenario.on_postgres, slack_in_thread=scenario.decider == "by_api") as ready,
            aclosing(Callers(ready, scenario.keyed, details=scenario.details)) as callers,
        ):
            # Throughput is not measured for clicks, where Slack's limit of one card a second would set it.
            measured = await _measure(
                callers, scenario, figures, samples, seconds if scenario.decider == "by_api" else 0
            )
        yield _row(name, measured, fastest)


async def in_turns_with_dbos(samples: int, seconds: float) -> AsyncIterator[str]:
    """The main rows of `table`. The systems take turns, so that a slow minute falls on all of them."""
    async with AsyncExitStack() as stack:
        systems = {_DBOS: stack.enter_context(peers.dbos())}
        ready = await stack.enter_async_context(rig(slack_in_thread=True))
        for name in _IN_TURNS:
            callers = await stack.enter_async_context(aclosing(Callers(ready, _SCENARIOS[name].keyed)))
            systems[name] = partial(_measure, callers, _SCENARIOS[name])

        async def take_turns(
            function: object, args_of_turns: list[tuple[float, ...]]
        ) -> dict[str, list[Any]]:
            results: dict[str, list[Any]] = {name: [] for name in systems}
            for args in args_of_turns:
                for name, measure in systems.items():
                    await _until_idle(ready.server)
                    results[name].append(await measure(function, *args))
            return results

        await take_turns(cycles, [(LANES, 0.2, 1)])  # The first calls compile statements and connect.
        times = await take_turns(resume_times, [(samples // _TURNS, seed) for seed in range(_TURNS)])
        rates = await take_turns(cycles, [(32, seconds, 1)] * _TURNS)
    measured = {
        name: Figures(*percentiles([*chain(*times[name])]), 0, statistics.median(rates[name]))
        for name in systems
    }
    yield _HEADER
    for name, each in measured.items():
        yield _row(name, each, measured[_DBOS])


def _measure(callers: Callers, scenario: Scenario, function: Measurer, *args: float) -> Awaitable[Any]:
    return function(getattr(callers, scenario.caller), getattr(callers, scenario.decider), *args)


async def _until_idle(server: psutil.Process) -> None:
    """After a burst the server indexes its report, which must not slow the system that is measured next."""
    while await asyncio.to_thread(server.cpu_percent, 0.3) > 10:
        pass


async def starts() -> AsyncIterator[str]:
    theirs = _import_ms(peers.python_of("awaithumans"), "import awaithumans")
    yield "| Start | ms | Share of awaithumans' import |\n|---|---|---|"
    for name, took in (
        ("`import awaithumans`", theirs),
        ("`from hitl import ask`", _import_ms(Path(sys.executable), "from hitl import ask")),
        ("The Claude Code hook, from its start to its request", await start_to_request()),
        ("`hitl ask`, the same", await start_to_request(("-m", "bot", "ask", "Deploy?"))),
    ):
        yield f"| {name} | {took:.0f} | {took / theirs:.2f} |"


def _import_ms(python: Path, statement: str) -> float:
    """The median import time, with bytecode cached. It excludes the interpreter's own start."""
    code = f"import time; t = time.perf_counter(); {statement}; print(time.perf_counter() - t)"
    runs = [subprocess.check_output([python, "-c", code], env={"DO_NOT_TRACK": "1"}) for _ in range(15)]
    return statistics.median(map(float, runs)) * 1000


def _row(name: str, ours: Figures, theirs: Figures) -> str:
    cells = (
        _pair(",.1f", ours.p50, ours.p99),
        _pair(".2f", ours.p50 and theirs.p50 / ours.p50, ours.p99 and theirs.p99 / ours.p99),
        _pair(",.0f", ours.serial_rate, ours.concurrent_rate),
        _pair(
            ".2f",
            ours.serial_rate and ours.serial_rate / theirs.serial_rate,
            ours.concurrent_rate and ours.concurrent_rate / theirs.concurrent_rate,
        ),
    )
    return f"| {' | '.join([name, *cells])} |"


def _pair(style: str, *values: float) -> str:
    return " / ".join(format(each, style) if each else "-" for each in values) if any(values) else "-"

"""Prints the tables in docs/performance.md."""

import os
import platform
from collections.abc import AsyncIterator
from pathlib import Path

import click

from benchmarks import (
    agent_calls,
    comparison,
    directory,
    evidence,
    fairness,
    features,
    history,
    hook,
    many_rules,
    mcp_proxy,
    overload,
    rules,
    runners,
    teams,
    waiting,
)
from bot.runtime.process import run_until_signalled

_PARTS = (
    "peers",
    "dbos",
    "starts",
    "directory",
    "waiting",
    "deadlines",
    "overload",
    "fairness",
    "history",
    "features",
    "evidence",
    "teams",
    "rules",
    "many-rules",
    "many-grants",
    "hook",
    "mcp",
    "runners",
)


async def _in_ms(timings: AsyncIterator[features.Timing]) -> AsyncIterator[str]:
    yield "| What | ms |\n|---|---|"
    async for name, took in timings:
        yield f"| {name} | {took:,.1f} |"


async def _print(tables: list[AsyncIterator[str]]) -> None:
    click.echo(f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}")
    for table in tables:
        click.echo()
        async for line in table:
            click.echo(line)


@click.command()
@click.argument("parts", nargs=-1, type=click.Choice(_PARTS))
@click.option("--samples", default=300, help="How many times the resume time is measured.")
@click.option("--seconds", default=3.0, help="The length of each round of the throughput measurement.")
@click.option("--stored", default=1_000_000, help="How many ended requests to store, for `history`.")
@click.option("--postgres", is_flag=True, help="Run `history` on PostgreSQL.")
@click.option(
    "--agent-calls",
    "calls",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="Only count how many of the coding agent's calls in this file reach a person.",
)
@click.option("--show-asked", is_flag=True, help="With --agent-calls, list those calls.")
@click.option("--grants", is_flag=True, help="With --agent-calls, answer each card with a grant.")
def main(
    parts: tuple[str, ...],
    samples: int,
    seconds: float,
    stored: int,
    postgres: bool,
    calls: Path | None,
    show_asked: bool,
    grants: bool,
) -> None:
    if calls:
        run_until_signalled(_print([agent_calls.table(calls, show_asked, grants)]))
        return
    tables = {
        "peers": comparison.table(samples, seconds),
        "dbos": comparison.in_turns_with_dbos(samples, seconds),
        "starts": comparison.starts(),
        "directory": directory.table(),
        "waiting": waiting.table(samples),
        "deadlines": waiting.deadlines(),
        "overload": overload.table(),
        "fairness": fairness.table(),
        "history": history.table(stored, postgres),
        "features": _in_ms(features.timings()),
        "evidence": evidence.table(),
        "teams": _in_ms(teams.timings()),
        "rules": _in_ms(rules.timings()),
        "many-rules": many_rules.rules_table(),
        "many-grants": many_rules.grants_table(),
        "hook": hook.table(),
        "mcp": mcp_proxy.table(samples),
        "runners": _in_ms(runners.timings()),
    }
    run_until_signalled(_print([tables[part] for part in parts or _PARTS]))


main()

"""Prints the tables in docs/performance.md."""

import os
import platform
from contextlib import aclosing

import click

from benchmarks.callers import Callers
from benchmarks.features import timings
from benchmarks.measures import cycles, resume
from benchmarks.rig import rig
from bot.process import run_until_signalled

_LARGE = "2027-01-02T10:00:00Z step 7: applied migration add_refund_key to shard eu-3 in 41 ms\n" * 12_000
# The caller, the decider, and what the request carries.
_ROWS: dict[str, tuple[str, str, dict[str, str]]] = {
    "HTTP, no claim": ("http", "by_api", {}),
    "AsyncClient.ask": ("async_sdk", "by_api", {}),
    "Client.ask": ("blocking_sdk", "by_api", {}),
    "AsyncClient.ask, Slack click": ("async_sdk", "by_click", {}),
    "hitl ask, to its exit": ("command_line", "by_api", {}),
    "AsyncClient.ask, 1 MB of details": ("async_sdk", "by_api", {"details": _LARGE}),
}


async def _measure(only: str, samples: int, seconds: float) -> None:
    click.echo(f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}\n")
    click.echo("| Caller | Resume p50 / p99, ms | Cycles a second, 1 / 32 callers |\n|---|---|---|")
    for name, (calls, decides, fields) in _ROWS.items():
        if only not in name:
            continue
        async with rig() as ready, aclosing(Callers(ready, **fields)) as callers:
            caller, decider = getattr(callers, calls), getattr(callers, decides)
            latency = "{:.1f} / {:.1f}".format(*await resume(caller, decider, samples)) if samples else "-"
            # By click, Slack's one card a second would be all that is measured.
            rates = (
                [await cycles(caller, decider, n, seconds) for n in (1, 32)] if decides == "by_api" else []
            )
        click.echo(f"| {name} | {latency} | {' / '.join(f'{rate:,.0f}' for rate in rates) or '-'} |")
    if only in "features":
        click.echo("\n| Feature | ms |\n|---|---|")
        async with rig() as ready:
            async for feature, took in timings(ready):
                click.echo(f"| {feature} | {took:,.1f} |")


@click.command()
@click.option("--only", default="", help="Only the rows whose name holds this; or `features`.")
@click.option("--samples", default=300, help="Of the resume time; 0 skips it.")
@click.option("--seconds", default=3.0, help="Of each round of cycles.")
def main(only: str, samples: int, seconds: float) -> None:
    run_until_signalled(_measure(only, samples, seconds))


main()

"""Prints the tables in docs/performance.md."""

import os
import platform
from collections.abc import AsyncIterator

import click

from benchmarks import comparison, features, waiting
from bot.process import run_until_signalled

_PARTS = ("peers", "waiting", "features")


async def _print(tables: list[AsyncIterator[str]]) -> None:
    click.echo(f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}")
    for table in tables:
        click.echo()
        async for line in table:
            click.echo(line)


@click.command()
@click.argument("parts", nargs=-1, type=click.Choice(_PARTS))
@click.option("--samples", default=300, help="Of the resume time.")
@click.option("--seconds", default=3.0, help="Of each round of cycles.")
def main(parts: tuple[str, ...], samples: int, seconds: float) -> None:
    tables = {
        "peers": lambda: comparison.table(samples, seconds),
        "waiting": lambda: waiting.table(samples),
        "features": features.table,
    }
    run_until_signalled(_print([tables[part]() for part in parts or _PARTS]))


main()

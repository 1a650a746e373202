"""`python -m chaos`."""

import asyncio
import logging
import shutil
import sys
import time
from collections import Counter
from pathlib import Path
from tempfile import mkdtemp

import click

from bot.runtime.process import run_until_signalled
from chaos import coverage
from chaos.checker import Breach, Promise, check
from chaos.history import AS_JSON, History
from chaos.injected_bugs import PLANTS
from chaos.run import Plan, run

_DATABASES = ("sqlite", "postgresql")
_FULL, _SHORT = (5000, 50), (300, 3)
_MAX_SHOWN = 5


@click.command()
@click.option("--database", "databases", type=click.Choice(_DATABASES), multiple=True, help="[default: both]")
@click.option("--short", is_flag=True, help="300 requests and 3 kills, on both databases at once.")
@click.option("--requests", type=click.IntRange(1), help="[default: 5000]")
@click.option("--kills", type=click.IntRange(0), help="[default: 50]")
@click.option("--seed", default=1, show_default=True)
@click.option(
    "--plant",
    "plants",
    type=click.Choice([*PLANTS, "all"]),
    multiple=True,
    help="Plant a fault in the server, and fail unless the checker finds it.",
)
@click.option("--keep", is_flag=True, help="Keep the history and the servers' logs even if all is well.")
def main(
    databases: tuple[str, ...],
    short: bool,
    requests: int | None,
    kills: int | None,
    seed: int,
    plants: tuple[str, ...],
    keep: bool,
) -> None:
    """Run real servers under faults, and check what callers and the stand-in Slack saw."""
    size = _SHORT if short else _FULL
    if plants:
        plans = [
            Plan(database, requests or 150, kills or 0, seed, plant, patience=20)
            for database in databases or _DATABASES[:1]
            for plant in (PLANTS if "all" in plants else plants)
        ]
    else:
        plans = [
            Plan(database, requests or size[0], size[1] if kills is None else kills, seed)
            for database in databases or _DATABASES
        ]
    passed: list[bool] = []
    # The stand-in logs a traceback whenever a server is killed in the middle of a call.
    logging.getLogger("aiohttp.server").addFilter(
        lambda record: not (record.exc_info and isinstance(record.exc_info[1], ConnectionError))
    )

    async def carry_out() -> None:
        for together in [plans] if short and not plants else [[plan] for plan in plans]:
            passed.extend(await asyncio.gather(*(_carry_out(plan, keep) for plan in together)))

    run_until_signalled(carry_out())
    sys.exit(passed != [True] * len(plans))


async def _carry_out(plan: Plan, keep: bool) -> bool:
    folder, started = Path(mkdtemp(prefix="hitl-chaos-")), time.monotonic()
    try:
        history, did = await run(plan, folder)
    except Exception:
        click.echo(f"The run broke off. The servers' logs are in {folder}")
        raise
    breaches = check(history)
    click.echo(
        f"{plan.database}, seed {plan.seed}{f', with {plan.plant} planted' * bool(plan.plant)}: "
        f"{len(history.cases):,} requests in {time.monotonic() - started:.0f} s"
    )
    passed = _was_found(plan.plant, breaches) if plan.plant else _report(plan, history, did, breaches)
    if passed and not keep:
        shutil.rmtree(folder)
    else:
        (folder / "history.json").write_bytes(AS_JSON.dump_json(history))
        click.echo(f"  The history and the servers' logs are in {folder}")
    return passed


def _report(plan: Plan, history: History, did: Counter[str], breaches: list[Breach]) -> bool:
    counts = {
        "faults": +did,
        "answers": coverage.answers(history),
        "outcomes": coverage.outcomes(history),
        "requests with": coverage.races(history),
    }
    for title, counted in counts.items():
        click.echo(f"  {title}")
        for name, count in sorted(counted.items()):
            click.echo(f"  {count:>8,}  {name}")
    for promise in Promise:
        broken = [each for each in breaches if each.promise == promise]
        click.echo(f"  {'FAILED' if broken else 'ok':<6}  {promise}")
        for breach in broken[:_MAX_SHOWN]:
            click.echo(f"          {_line(breach)}")
        if len(broken) > _MAX_SHOWN:
            click.echo(f"          and {len(broken) - _MAX_SHOWN:,} more")
    shortfalls = list(coverage.shortfalls(plan, history, did))
    for words in shortfalls:
        click.echo(f"  FAILED  the run is not what it claims: {words}")
    return not breaches and not shortfalls


def _was_found(name: str, breaches: list[Breach]) -> bool:
    plant = PLANTS[name]
    found = [each for each in breaches if each.promise == plant.breaks and plant.found_as in each.words]
    if found:
        click.echo(f'  ok      "{plant.breaks}" failed, as it should: {_line(found[0])}')
    else:
        click.echo(f'  FAILED  "{plant.breaks}" did not notice')
    return bool(found)


def _line(breach: Breach) -> str:
    return f"case {breach.case}: " * (breach.case is not None) + breach.words.partition("\n")[0]


if __name__ == "__main__":
    main()

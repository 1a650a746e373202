"""The command line of a chaos run: `python -m chaos`."""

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
from chaos.checks import Promise, Violation, check
from chaos.history import AS_JSON, History
from chaos.injected_bugs import BUGS
from chaos.plan import Plan
from chaos.run import run

_DATABASES = ("sqlite", "postgresql")
_FULL, _SHORT = (1500, 15), (300, 3)
_MAX_SHOWN = 5
# Such a run spends most of its time waiting for timers.
_BUGS_AT_ONCE = 3


@click.command()
@click.option("--database", "databases", type=click.Choice(_DATABASES), multiple=True, help="[default: both]")
@click.option("--short", is_flag=True, help="300 cases and 3 kills, on both databases at once.")
@click.option("--requests", type=click.IntRange(1), help="[default: 1500]")
@click.option("--kills", type=click.IntRange(0), help="[default: 15]")
@click.option("--seed", default=1, show_default=True)
@click.option(
    "--inject-bug",
    "bugs",
    type=click.Choice([*BUGS, "all"]),
    multiple=True,
    help="Inject a bug into the server, and fail unless the checker finds it.",
)
@click.option("--keep", is_flag=True, help="Keep the history and the servers' logs even if all is well.")
def main(
    databases: tuple[str, ...],
    short: bool,
    requests: int | None,
    kills: int | None,
    seed: int,
    bugs: tuple[str, ...],
    keep: bool,
) -> None:
    """Run real servers under faults, and check what callers and the stand-in Slack saw."""
    size = _SHORT if short else _FULL
    if bugs:
        plans = [
            _plan_for(bug, database, requests, kills or 0, seed)
            for database in databases or _DATABASES[:1]
            for bug in (BUGS if "all" in bugs else bugs)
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

    async def run_all() -> None:
        slots = asyncio.Semaphore(_BUGS_AT_ONCE if bugs else len(plans) if short else 1)

        async def run_one(plan: Plan) -> None:
            async with slots:
                passed.append(await _run_and_check(plan, keep))

        await asyncio.gather(*map(run_one, plans))

    run_until_signalled(run_all())
    # A run that a signal interrupted has no result, and counts as a failure.
    sys.exit(0 if len(passed) == len(plans) and all(passed) else 1)


def _plan_for(name: str, database: str, cases: int | None, kills: int, seed: int) -> Plan:
    bug = BUGS[name]
    return Plan(
        database,
        cases or bug.cases,
        kills,
        seed,
        name,
        patience=20,
        settling=3,
        policies=bug.policies,
        calm_seconds=bug.seconds,
        dead_socket=bug.dead_socket,
    )


async def _run_and_check(plan: Plan, keep: bool) -> bool:
    folder, started = Path(mkdtemp(prefix="hitl-chaos-")), time.monotonic()
    try:
        history, fault_counts = await run(plan, folder)
    except Exception:
        click.echo(f"The run broke off. The servers' logs are in {folder}")
        raise
    violations = check(history)
    heading = f"{plan.database}, seed {plan.seed}"
    if plan.bug:
        heading += f", with the bug {plan.bug}"
    cases = len(history.cases) + len(history.trees)
    click.echo(f"{heading}: {cases:,} cases in {time.monotonic() - started:.0f} s")
    passed = (
        _was_found(plan.bug, violations) if plan.bug else _report(plan, history, fault_counts, violations)
    )
    if passed and not keep:
        shutil.rmtree(folder)
    else:
        (folder / "history.json").write_bytes(AS_JSON.dump_json(history))
        click.echo(f"  The history and the servers' logs are in {folder}")
    return passed


def _report(plan: Plan, history: History, fault_counts: Counter[str], violations: list[Violation]) -> bool:
    counts = {
        "faults": Counter({name: count for name, count in fault_counts.items() if count}),
        "answers": coverage.answers(history),
        "outcomes": coverage.outcomes(history),
        "features": coverage.features(history),
        "requests with": coverage.races(history),
    }
    for title, counted in counts.items():
        click.echo(f"  {title}")
        for name, count in sorted(counted.items()):
            click.echo(f"  {count:>8,}  {name}")
    for promise in Promise:
        broken = [each for each in violations if each.promise == promise]
        click.echo(f"  {'FAILED' if broken else 'ok':<6}  {promise}")
        for violation in broken[:_MAX_SHOWN]:
            click.echo(f"          {_summary(violation)}")
        if len(broken) > _MAX_SHOWN:
            click.echo(f"          and {len(broken) - _MAX_SHOWN:,} more")
    gaps = list(coverage.gaps(plan, history, fault_counts))
    for gap in gaps:
        click.echo(f"  FAILED  the run did not cover enough: {gap}")
    return not violations and not gaps


def _was_found(name: str, violations: list[Violation]) -> bool:
    bug = BUGS[name]
    found = bug.found_in(violations)
    if found:
        click.echo(f'  ok      "{bug.breaks}" failed, as it should: {_summary(found)}')
    else:
        click.echo(f'  FAILED  "{bug.breaks}" did not notice')
    return bool(found)


def _summary(violation: Violation) -> str:
    first_line = violation.message.partition("\n")[0]
    return first_line if violation.case is None else f"case {violation.case}: {first_line}"


if __name__ == "__main__":
    main()

"""`hitl insights`."""

import json
import textwrap
import time
from collections.abc import Iterator
from dataclasses import asdict
from typing import TYPE_CHECKING

import click

from bot.cli.db_session import read_database
from bot.cli.policy.commands import load_or_exit
from bot.cli.progress import Progress
from bot.errors import OperatorError
from hitl.shared.phrases import unknown

if TYPE_CHECKING:
    from blocks.viewmodel.insights.model import InsightsViewModel, SuggestionRow
    from blocks.viewmodel.insights.wording import Table

_WIDTH = 100


@click.command()
@click.option("--since", default="", metavar="TIME", help="Asked at or after its start.")
@click.option("--until", default="", metavar="TIME", help="Asked before its end, so a date is included.")
@click.option("--policy", "policies", multiple=True, metavar="NAME", help="Repeat it for several.")
@click.option("--json", "as_json", is_flag=True, help="Print every figure as one JSON object.")
def insights(since: str, until: str, policies: tuple[str, ...], as_json: bool) -> None:
    """Show who is asked how often, what rules decide, and which rules would spare people.

    It only reads the database and hitl.yaml. A TIME is a UTC date (2027-01-31), month (2027-01), quarter
    (2027-Q1) or year, a time in ISO 8601, or a duration ago (90d, 12h).
    """
    from blocks.viewmodel.insights.model import insights_view
    from bot.audit.report_query import query_of
    from bot.insights.computation import compute
    from engine.errors import Refusal
    from storage.queries.history import policies_with_history

    now, progress = time.time(), Progress("history read")
    try:
        period = query_of(now, since=since, until=until)
    except Refusal as refusal:
        raise click.UsageError(f"--{refusal.message}") from None
    _, config = load_or_exit(None)
    with read_database() as database:
        with database.session() as session:
            known = sorted(policies_with_history(session) | config.policies.keys())
        if (misspelt := next((name for name in policies if name not in known), None)) is not None:
            raise OperatorError(f"--policy: {unknown('policy', misspelt, known)}")
        found = compute(
            database,
            config,
            now,
            period.since,
            period.until,
            policies,
            lambda done: progress.show(f"{done}%"),
        )
    progress.clear()
    view = insights_view(found, config.policies, set(policies or (*config.policies, *found.figures)))
    click.echo(json.dumps(asdict(view), indent=2) if as_json else "\n".join(_lines(view)))


def _lines(view: "InsightsViewModel") -> Iterator[str]:
    from blocks.viewmodel.insights import wording

    period = f"From {view.since or 'the first request'} to {view.until or view.counted_at}"
    if not view.requests["total"]:
        yield f"{period}, no request was made."
        yield from wording.gaps(view)
        return
    yield period
    yield "   ".join(f"{label}: {count:,}" for label, count in wording.totals(view))
    yield from wording.gaps(view)
    for table in wording.tables(view):
        yield from _heading(table.heading, table.note)
        yield from _table(table)
    yield from _heading("Suggested rules", wording.CRITERIA)
    for row in view.suggestions:
        yield from _suggestion(row)
    if not view.suggestions:
        yield "\n  None."
    if view.withheld:
        yield from _heading("Often approved quickly, but not suggested", "")
    for row in view.withheld:
        yield from _suggestion(row)


def _heading(heading: str, note: str) -> Iterator[str]:
    yield ""
    yield click.style(heading, bold=True)
    yield from textwrap.wrap(note, _WIDTH)


def _table(table: "Table") -> Iterator[str]:
    rows = [
        [table.columns[0], *table.columns[1:], ""],
        *([row.label, *row.cells, row.remark] for row in table.rows),
    ]
    first, *widths, _ = (max(map(len, column)) for column in zip(*rows, strict=True))
    yield ""
    for label, *cells, remark in rows:
        numbers = "  ".join(cell.rjust(width) for cell, width in zip(cells, widths, strict=True))
        yield f"  {label.ljust(first)}  {numbers}  {remark}".rstrip()


def _suggestion(row: "SuggestionRow") -> Iterator[str]:
    from blocks.viewmodel.insights import wording

    yield f"\n  {click.style(wording.title(row), bold=True)}"
    warning = wording.warning(row)
    for sentence in (*wording.findings(row), *([f"! {warning}"] if warning else [])):
        yield textwrap.fill(sentence, _WIDTH, initial_indent="  ", subsequent_indent="  ")
    yield from (f"    {each.date}  {each.request_id}  {each.why}" for each in row.replay.examples)
    if row.rule:
        yield f"  Add it to the rules of {row.policy}:\n"
        # At this depth it fits under `rules:` in hitl.yaml.
        yield textwrap.indent(row.rule, " " * 6)

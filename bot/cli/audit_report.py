"""`hitl audit report`."""

import io
import sys
import time
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

import click

from bot.cli.db_session import read_database
from bot.cli.progress import Progress
from bot.errors import OperatorError
from hitl.cli.output import tell
from hitl.shared.safe_text import visible

if TYPE_CHECKING:
    from storage.db.database import Database
    from storage.report.entries import Entry

_NAME_WAIT_SECONDS = 2.5


@click.command()
@click.option("--since", default="", metavar="TIME", help="Ended at or after its start.")
@click.option("--until", default="", metavar="TIME", help="Ended before its end, so a date is included.")
@click.option("--text", default="", metavar="WORDS", help="Has all these words, or their beginnings.")
@click.option("--person", default="", help="Asked, edited or answered: a name, an email or a member id.")
@click.option("--tool", default="", metavar="NAME")
@click.option("--policy", "policies", multiple=True, metavar="NAME", help="Repeat it for any of several.")
@click.option("--status", "statuses", multiple=True, metavar="STATUS", help="Such as approved or rejected.")
@click.option(
    "--source", "sources", multiple=True, metavar="SOURCE", help="Such as person, rule or rule:NAME."
)
@click.option("--format", "form", type=click.Choice(["csv", "jsonl"]), default="csv", show_default=True)
@click.option("--rebuild", is_flag=True, help="First make every row anew from the requests.")
def report(form: str, rebuild: bool, **given: Any) -> None:
    """Write one row for each request, oldest first: what was asked, who decided, and why.

    A TIME is a UTC date (2027-01-31), month (2027-01), quarter (2027-Q1) or year, a time in ISO 8601, or
    a duration ago (90d, 12h). A request that is still open goes by when it was asked.

    \b
    hitl audit report --policy production --status approved --since 2026-Q4 --until 2026-Q4 > q4.csv
    """
    from bot.audit.report_columns import WRITERS
    from bot.audit.report_query import query_of
    from engine.errors import Refusal
    from storage.report import search

    now = time.time()
    try:
        query = query_of(now, **given)
    except Refusal as refusal:
        raise click.UsageError(f"--{refusal.message}") from None
    with read_database() as database:
        _bring_up_to_date(database, rebuild)
        stream = _TerminalOutput if sys.stdout.isatty() else io.TextIOWrapper
        with database.session() as session, stream(sys.stdout.buffer, "utf-8", newline="") as out:
            WRITERS[form](_counted(search.entries(session, query)), out, now)


class _TerminalOutput(io.TextIOWrapper):
    """Callers' text must not move the cursor or hide other rows."""

    def write(self, text: str) -> int:
        return super().write(visible(text.removeprefix("\ufeff").replace("\r\n", "\n")))


def _bring_up_to_date(database: "Database", rebuild: bool) -> None:
    from storage.report import indexing, people

    progress = Progress("requests indexed")
    try:
        if rebuild:
            with database.session(writes=True) as session:
                indexing.forget_all(session)
        indexing.catch_up(database.connect, on_progress=progress.add)
    except database.engine.dialect.loaded_dbapi.Error as error:
        cause = str(error).partition("\n")[0]
        raise OperatorError(f"cannot add the newest requests to the report's index: {cause}") from None
    finally:
        progress.clear()
    # Only a server can ask Slack for the names of those who have just decided.
    stop_at = time.monotonic() + _NAME_WAIT_SECONDS
    while time.monotonic() < stop_at:
        with database.session() as session:
            if not (people.wanted(session, 1) and database.backend.servers(session)):
                return
        time.sleep(0.05)


def _counted(entries: Iterable["Entry"]) -> Iterator["Entry"]:
    progress, unnamed = Progress("rows written", is_wanted=not sys.stdout.isatty()), set[str]()
    for entry in entries:
        progress.add(1)
        unnamed.update(each.id for each in entry.people() if each.name is None)
        yield entry
    progress.clear()
    if not progress.count:
        tell("no request matches")
    elif sys.stderr.isatty():
        tell(f"rows written: {progress.count:,}")
    if unnamed:
        tell(f"people shown by member id, as Slack has not given a server their names: {len(unnamed):,}")

"""`hitl audit`."""

import io
import re
import sys
import time
from collections.abc import Iterable

import click

from bot.cli.audit_report import report
from bot.cli.db_session import read_session
from hitl.shared.safe_text import one_line, visible


@click.group()
def audit() -> None:
    """Report on requests, and export and verify the audit log."""


audit.add_command(report)


@audit.command()
@click.option("--format", "form", type=click.Choice(["jsonl", "csv"]), default="jsonl", show_default=True)
def export(form: str) -> None:
    """Write every record to standard output, oldest first."""
    from bot.audit.export import write_csv, write_jsonl
    from storage.audit.audit_log import all_records, provable_records
    from storage.report.named_records import with_names

    with read_session() as session, io.TextIOWrapper(sys.stdout.buffer, "utf-8", newline="") as out:
        if form == "csv":
            write_csv(with_names(session, all_records(session)), out)
        else:
            write_jsonl(provable_records(session), out)


def _parse_head(_context: click.Context, _option: click.Parameter, pasted: str | None) -> str | None:
    if pasted is None:
        return None
    # Text copied from Slack may include backticks, quotes and line breaks.
    head = re.sub(r"[\W_]", "", pasted).lower()
    if not re.fullmatch("[0-9a-f]{64}", head):
        raise click.BadParameter(f"{pasted!r:.80} is not a head, which is 64 hexadecimal digits")
    return head


def _parse_period(text: str) -> float:
    from engine.config.audit import period

    return period(text)


@audit.command()
@click.option("--head", callback=_parse_head, metavar="HASH", help="A head that was posted or noted earlier.")
@click.option(
    "--keep-payloads", "keep", type=_parse_period, metavar="PERIOD", help="With --head: retention's period."
)
@click.option(
    "--report", "with_report", is_flag=True, help="Also compare the report's rows with the records."
)
@click.argument("file", type=click.File("rb"), required=False)
def verify(head: str | None, keep: float | None, with_report: bool, file: io.BufferedReader | None) -> None:
    """Exit 1 if a record has been edited, removed or reordered.

    Checks the database, or else FILE, an export in JSON Lines (- for standard input).
    """
    from bot.audit.read_export import load
    from storage.audit.temp_database import temporary_audit_log
    from storage.audit.verification import Verification
    from storage.report.verification import report_problems

    if file and with_report:
        raise click.UsageError("--report needs the database, so it cannot be given with FILE")
    with temporary_audit_log() if file else read_session() as session:
        if file and _print(load(file, session)):
            click.echo("the file is not the export as it was written")
            sys.exit(1)
        verification = Verification(
            session, head, bool(file), dropped_before=time.time() - keep if keep else 0
        )
        if _print(verification.problems()):
            verdict = "the audit log has been tampered with"
            click.echo(f"{verdict}, or does not match that head" if head else verdict)
            sys.exit(1)
        if with_report and _print(report_problems(session)):
            click.echo("the report does not match the audit log")
            sys.exit(1)
        _print(verification.findings())
        if with_report:
            click.echo("the report's rows match the records")
        elif not file:
            click.echo("without --report, the rows of `hitl audit report` are not checked")


def _print(lines: Iterable[str]) -> bool:
    """Prints the lines, and returns whether there were any."""
    printed = False
    for line in lines:
        click.echo(one_line(visible(line)))
        printed = True
    return printed

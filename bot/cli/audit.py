"""`hitl audit`."""

import io
import sys

import click

from bot.cli.database import open_session
from hitl.display import one_line, visible


@click.group()
def audit() -> None:
    """Export and verify the audit log."""


@audit.command()
@click.option("--format", "form", type=click.Choice(["jsonl", "csv"]), default="jsonl", show_default=True)
def export(form: str) -> None:
    """Write every record to standard output, oldest first."""
    from bot.audit_export import write_csv, write_jsonl
    from storage.audit import all_records

    with open_session() as session, io.TextIOWrapper(sys.stdout.buffer, "utf-8", newline="") as out:
        (write_csv if form == "csv" else write_jsonl)(all_records(session), out)


@audit.command()
def verify() -> None:
    """Exit 1 if a record has been edited, removed or reordered."""
    from storage import verification

    intact = True
    with open_session() as session:
        for problem in verification.problems(session):
            click.echo(one_line(visible(problem)))
            intact = False
        click.echo(
            f"intact: {verification.summary(session)}" if intact else "the audit log has been tampered with"
        )
    sys.exit(not intact)

"""`hitl reload`."""

import sys

import click

from hitl.cli.output import tell
from hitl.shared.safe_text import safe


@click.command()
@click.option(
    "--timeout",
    default=20,
    type=click.FloatRange(0, 60, min_open=True),
    metavar="SECONDS",
    show_default=True,
    help="How long the servers have to answer.",
)
def reload(timeout: float) -> None:
    """Have every running server read its config again. A bad config changes nothing."""
    from bot.cli.reload_servers import reload_servers
    from bot.config.settings import load_settings
    from storage.db.database import Database

    database = Database(load_settings().hitl_database_url, create=False, migrate=False)
    report = reload_servers(database, timeout)
    for line in report.results:
        click.echo(safe(line))
    for line in (*(f"warning: {each}" for each in report.warnings), *report.problems):
        tell(line)
    sys.exit(1 if report.problems else 0)

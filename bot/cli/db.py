"""`hitl db`."""

from pathlib import Path

import click

from bot.cli.db_session import open_session


@click.group()
def db() -> None:
    """Move the database, back it up, or say that it has been restored."""


@db.command()
@click.argument("target", metavar="URL")
def copy(target: str) -> None:
    """Copy the database of HITL_DATABASE_URL into an empty one. Stop the server first."""
    from bot.config.settings import load_settings
    from storage.backup.copying import move
    from storage.db.database import Database

    source = Database(load_settings().hitl_database_url, create=False)
    click.echo(f"copied: {move(source, Database(target, setting='the target'))}")
    click.echo(
        "Set HITL_DATABASE_URL to the copy. Never serve from the original again: "
        "an approval could be spent in both.",
        err=True,
    )


@db.command()
@click.argument("file", type=click.Path(path_type=Path))
def backup(file: Path) -> None:
    """Write the database to a new SQLite file. It is safe while servers run."""
    from bot.config.settings import load_settings
    from storage.backup.copying import back_up

    back_up(load_settings().hitl_database_url, file)
    click.echo(f"Wrote {file}. It holds callers' args unmasked.", err=True)


@db.command()
def restored() -> None:
    """Have the database treated as a backup. Run this after going back to a snapshot of its disk."""
    from storage.backup import restore_detection

    with open_session(writes=True) as session:
        restore_detection.mark_as_backup(session)
    click.echo("At the next start, unspent approvals lapse, and people's tokens and sign-ins end.", err=True)

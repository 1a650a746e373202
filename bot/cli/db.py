"""`hitl db`."""

from pathlib import Path

import click


@click.group()
def db() -> None:
    """Move the database, or back it up."""


@db.command()
@click.argument("target", metavar="URL")
def copy(target: str) -> None:
    """Copy the database of HITL_DATABASE_URL into an empty one. Stop the server first."""
    from bot.settings import load_settings
    from storage.copying import move
    from storage.database import Database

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
    from bot.settings import load_settings
    from storage.copying import back_up

    back_up(load_settings().hitl_database_url, file)
    click.echo(f"Wrote {file}. It holds callers' args unmasked.", err=True)

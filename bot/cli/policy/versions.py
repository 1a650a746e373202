"""`hitl policy versions`, `show` and `diff`: the configs that servers have run with."""

from typing import TYPE_CHECKING

import click

from bot.cli.db_session import read_session
from bot.errors import OperatorError
from hitl.cli.output import tell
from hitl.shared.safe_text import visible

if TYPE_CHECKING:
    from storage.db.session import Session

_COLOURS = {"+": "green", "-": "red", "@": "cyan"}


@click.command()
def versions() -> None:
    """List the versions of the config that have been in force, newest first."""
    from engine.encoding import timestamp_in_seconds
    from storage import config_versions

    with read_session() as session:
        periods = config_versions.history(session)
    if not periods:
        tell("no version is stored yet; a server stores its config when it starts")
    for each in periods:
        until = "now" if each.until is None else timestamp_in_seconds(each.until)
        click.echo(f"{each.version}  from {timestamp_in_seconds(each.since)}  until {until}")


@click.command()
@click.argument("version", required=False)
def show(version: str | None) -> None:
    """Print a stored VERSION of the config, by default the one in force. Secrets are left out."""
    with read_session() as session:
        version, text = _stored(session, version)
    click.echo(f"# Version {version}. Durations are in seconds.\n{visible(text)}", nl=False)


@click.command()
@click.argument("versions", nargs=-1, metavar="[[OLD] NEW]")
def diff(versions: tuple[str, ...]) -> None:
    """Compare two stored versions of the config.

    NEW is by default the one in force, and OLD the one that came before NEW.
    """
    from storage import config_versions

    if len(versions) > 2:
        raise click.UsageError("give at most two versions")
    with read_session() as session:
        new, new_text = _stored(session, versions[-1] if versions else None)
        before = next(each.previous for each in config_versions.history(session) if each.version == new)
        if len(versions) < 2 and before is None:
            raise OperatorError(f"{new} is the first version that was stored, so none came before it")
        old, old_text = _stored(session, versions[0] if len(versions) == 2 else before)
    lines = config_versions.compare(old, old_text, new, new_text)
    if not lines:
        tell("they are the same version" if old == new else "they differ only in masked values")
    for line in lines:
        click.secho(visible(line), fg=_COLOURS.get(line[:1]))


def _stored(session: "Session", typed: str | None) -> tuple[str, str]:
    """The version that begins with what was typed, and its text."""
    from storage import config_versions

    known = [each.version for each in config_versions.history(session)]
    # A spreadsheet's cell may have an apostrophe before the version.
    start = (typed or "").strip("' ").lower()
    found = set(known[:1] if typed is None else (each for each in known if each.startswith(start)))
    if len(found) != 1:
        problem = "several stored versions begin" if found else "no stored version begins"
        raise OperatorError(
            f"{problem} with {typed!r:.40}; see `hitl policy versions`" if typed else "no version is stored"
        )
    (version,) = found
    return version, config_versions.text_of(session, version) or ""

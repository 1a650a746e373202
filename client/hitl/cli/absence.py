"""`hitl away`, `back` and `handover`, which need a person's token."""

import json

import click

from hitl.cli.output import json_option
from hitl.client import Client
from hitl.shared.absence_words import read_away

_RIGHTS = {
    "stands_in_under": "stands in for you under",
    "approver_under": "already approves, and gains no right, under",
    "no_right_under": "is not among the delegates, and cannot stand in, under",
}


@click.command()
@click.argument("words", nargs=-1, metavar="[3d | until DATE] [PERSON]")
@json_option
def away(words: tuple[str, ...], as_json: bool) -> None:
    """Go away, and name a stand-in by email or @name. Without arguments, list who is away."""
    if not words:
        absences = Client().absences()
        lines = [
            f"{each['person']}  until {each['until']}  stand-in: {each['stand_in'] or 'none'}"
            for each in absences
        ]
        click.echo(json.dumps(absences) if as_json else "\n".join(lines) or "Nobody you work with is away.")
        return
    absence = Client().away(*read_away(" ".join(words)))
    lines = [f"You are away {absence['until_in_words']}."]
    if stand_in := absence["stand_in"]:
        lines += [f"{stand_in} {_RIGHTS[key]}: {', '.join(absence[key])}" for key in _RIGHTS if absence[key]]
    click.echo(json.dumps(absence) if as_json else "\n".join(lines))


@click.command()
def back() -> None:
    """End your absence."""
    click.echo("You are back." if Client().back() else "You were not marked as away.")


@click.command()
@click.argument("id")
@click.argument("person")
def handover(id: str, person: str) -> None:
    """Hand an open request to a colleague who may decide it."""
    click.echo(f"{id} is handed to {Client().hand_over(id, person)}.")


COMMANDS = (away, back, handover)

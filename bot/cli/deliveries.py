"""`hitl deliveries`."""

import json
import time
from operator import itemgetter
from typing import TYPE_CHECKING, Any

import click

from bot.cli.db_session import open_session
from bot.errors import OperatorError
from hitl.cli.output import print_table, tell

if TYPE_CHECKING:
    from storage.outbox.dead_letters import Failure
    from storage.queries.refused_cards import RefusedCard

_MAX_ID = 2**63 - 1
# How many are resent in one transaction. It is kept small, as a running server waits for each one.
_BATCH_SIZE = 500


@click.group()
def deliveries() -> None:
    """List failed deliveries, and send them again."""


@deliveries.command("list")
@click.option("--limit", type=click.IntRange(1, _MAX_ID - 1), default=100, show_default=True, metavar="N")
@click.option("--json", "as_json", is_flag=True, help="One JSON object a line.")
def list_(limit: int, as_json: bool) -> None:
    """List those that are being retried, were given up or were refused by Slack, newest first."""
    from engine.encoding import timestamp_in_seconds
    from storage.outbox import dead_letters
    from storage.queries.refused_cards import refused_cards

    with open_session() as session:
        failures = dead_letters.newest(session, limit + 1)
        refused, searched_to = refused_cards(
            session, {(each.about, each.lane) for each in failures}, limit + 1
        )
    found = [*map(_view, failures), *map(_view_of_refused, refused)]
    views = sorted(found, key=itemgetter("since"), reverse=True)[:limit]
    if as_json:
        for view in views:
            click.echo(json.dumps(view))
    elif views:
        columns = ("id", "since", "about", "what", "to", "state", "attempts", "error")
        rows = [tuple("-" if view[c] is None else str(view[c]) for c in columns) for view in views]
        print_table(tuple(map(str.upper, columns)), rows)
    else:
        tell("none is being retried, was given up or was refused")
    if len(found) > limit:
        tell("there are more; raise --limit")
    elif searched_to:
        before = timestamp_in_seconds(searched_to)
        tell(f"cards that Slack refused before {before} are only in the audit log")


@deliveries.command()
@click.argument("ids", nargs=-1, type=click.IntRange(0, _MAX_ID), metavar="[ID]...")
@click.option("--all", "everything", is_flag=True, help="Every failed delivery.")
def resend(ids: tuple[int, ...], everything: bool) -> None:
    """Send them again. A running server takes them up within ten seconds."""
    from storage.outbox import dead_letters

    if bool(ids) == everything:
        raise click.UsageError("give ids from `hitl deliveries list`, or else --all")
    with open_session() as session:
        chosen = dead_letters.every_id(session) if everything else sorted(set(ids))
        if missing := [id for id in ids if dead_letters.get(session, id) is None]:
            raise OperatorError(
                f"no failed delivery has the id {missing[0]}, so none was sent; see `hitl deliveries list`"
            )
    sent = 0
    for start in range(0, len(chosen), _BATCH_SIZE):
        with open_session(writes=True) as session:
            batch = chosen[start : start + _BATCH_SIZE]
            sent += sum(dead_letters.send_again(session, id, time.time()) for id in batch)
    tell(f"{sent} will be sent again")


def _view(failure: "Failure") -> dict[str, Any]:
    from engine.encoding import timestamp_in_seconds

    return {
        "id": failure.id,
        "since": timestamp_in_seconds(failure.created_at),
        "about": failure.about,
        "what": failure.what,
        "to": failure.where,
        "state": "retrying" if failure.given_up_at is None else "given up",
        "attempts": failure.failures,
        "error": failure.error,
    }


def _view_of_refused(card: "RefusedCard") -> dict[str, Any]:
    """A refused card has no id, because it cannot be sent again."""
    return {
        "id": None,
        "since": card.at[:19] + "Z",
        "about": card.about,
        "what": "card",
        "to": f"Slack {card.to}",
        "state": "refused, sent elsewhere" if card.shown_elsewhere else "refused",
        "attempts": None,
        "error": card.error,
    }

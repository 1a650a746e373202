"""`hitl deliveries`."""

import json
import time
from typing import TYPE_CHECKING, Any

import click

from bot.cli.db_session import open_session
from bot.errors import OperatorError
from hitl.cli.output import print_table, tell

if TYPE_CHECKING:
    from storage.outbox.dead_letters import Failure

_MAX_ID = 2**63 - 1
# A running server waits for each of these transactions.
_AT_ONCE = 500


@click.group()
def deliveries() -> None:
    """List failed deliveries, and send them again."""


@deliveries.command("list")
@click.option("--limit", type=click.IntRange(1, _MAX_ID - 1), default=100, show_default=True, metavar="N")
@click.option("--json", "as_json", is_flag=True, help="One JSON object a line.")
def list_(limit: int, as_json: bool) -> None:
    """List those that are being retried or were given up, newest first."""
    from storage.outbox import dead_letters

    with open_session() as session:
        failures = dead_letters.newest(session, limit + 1)
    views = [_view(each) for each in failures[:limit]]
    if as_json:
        for view in views:
            click.echo(json.dumps(view))
    elif views:
        columns = ("id", "since", "about", "what", "to", "state", "attempts", "error")
        print_table(tuple(map(str.upper, columns)), [tuple(str(view[c]) for c in columns) for view in views])
    else:
        tell("none is being retried or was given up; the dashboard also lists cards that Slack refused")
    if len(failures) > limit:
        tell("there are more; raise --limit")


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
    for start in range(0, len(chosen), _AT_ONCE):
        with open_session(writes=True) as session:
            batch = chosen[start : start + _AT_ONCE]
            sent += sum(dead_letters.send_again(session, id, time.time()) for id in batch)
    tell(f"{sent} will be sent again")


def _view(failure: "Failure") -> dict[str, Any]:
    from engine.encoding import timestamp

    return {
        "id": failure.id,
        "since": timestamp(failure.created_at)[:19] + "Z",
        "about": failure.about,
        "what": failure.what,
        "to": failure.where,
        "state": "retrying" if failure.given_up_at is None else "given up",
        "attempts": failure.failures,
        "error": failure.error,
    }

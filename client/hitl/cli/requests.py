"""`hitl pending`, `show`, `wait` and `cancel`."""

import json
import sys

import click

from hitl.cli.ask import wait_while_task_paused
from hitl.cli.exit_codes import STILL_OPEN, exit_code
from hitl.cli.output import WaitingLine, describe, json_option, print_outcome, print_table, tell, time_left
from hitl.cli.questions import on_question_option
from hitl.client import Client
from hitl.decision import Decision
from hitl.questions import OnQuestion
from hitl.shared.safe_text import safe

_MAX_COLUMN_WIDTH = 60


@click.command()
@json_option
def pending(as_json: bool) -> None:
    """List open requests: this token's own, or those that this person may decide."""
    found = sorted(Client().pending(), key=lambda each: each.request.get("deadline") or "never")
    if as_json:
        click.echo(json.dumps({"items": [each.request for each in found]}))
        return
    if found:
        print_table(("ID", "STATUS", "LEFT", "TITLE", "OPTIONS", "ABOUT"), map(_row, found))
    else:
        tell("nothing is waiting")


def _row(each: Decision) -> tuple[str, ...]:
    request = each.request
    # Mask before truncating, because half a secret would not be recognised.
    about = " ".join(safe((request["details"] or request["reason"])[:2000]).split())
    options = "/".join(option["id"] for option in request["options"])
    title = safe(request["title"])
    if request["edited_by"]:
        title = f"(edited) {title}"
    return each.id, each.status, time_left(each), _truncate(title), _truncate(options), _truncate(about)


def _truncate(text: str) -> str:
    return text if len(text) <= _MAX_COLUMN_WIDTH else text[: _MAX_COLUMN_WIDTH - 1] + "…"


@click.command()
@click.argument("id")
@click.option(
    "--reveal", is_flag=True, help="Show masked values too. It is audited, and needs a person's token."
)
@json_option
def show(id: str, reveal: bool, as_json: bool) -> None:
    """Print one request in full."""
    decision = Client().reveal(id, passwords=True) if reveal else Client().get(id)
    click.echo(json.dumps(decision.request) if as_json else describe(decision, reveal))


@click.command()
@click.argument("id")
@click.option("--timeout", metavar="DURATION", help="Stop waiting after this long; the request stays open.")
@click.option("--claim", is_flag=True, help="Spend the approval, as `ask` does. Use it before acting.")
@on_question_option
@json_option
def wait(id: str, timeout: str | None, claim: bool, on_question: OnQuestion | None, as_json: bool) -> None:
    """Wait for a request to end. Exits 0 only if it is approved."""
    client = Client()
    try:
        with WaitingLine() as waiting:
            # Read it once first, so that a wrong URL fails instead of being retried as an outage.
            waiting(decision := client.get(id))
            if decision.is_open:
                decision = client.wait(id, timeout, waiting, on_question)
    except KeyboardInterrupt:
        sys.exit(STILL_OPEN)
    if decision.unusable:
        decision = decision.failed(decision.unusable, "it was approved, but can no longer be acted on")
    elif decision and claim:
        decision = wait_while_task_paused(client, client.claim(id), decision.request.get("task_id"))
    print_outcome(decision, as_json)
    sys.exit(exit_code(decision))


@click.command()
@click.argument("id")
@click.option("--reason", help="Shown on the card.")
@json_option
def cancel(id: str, reason: str | None, as_json: bool) -> None:
    """Withdraw a request."""
    print_outcome(Client().cancel(id, reason), as_json)


COMMANDS = (pending, show, wait, cancel)

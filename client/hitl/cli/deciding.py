"""`hitl approve`, `reject`, `modify` and `resolve`, which need a person's token."""

import click

from hitl.cli.output import describe, json_option, print_outcome
from hitl.client import Client
from hitl.errors import Refused

_digest_option = click.option("--digest", help="Refuse unless the request still has this digest.")


def _decide(id: str, choice: str, comment: str | None, digest: str | None, as_json: bool) -> None:
    client = Client()
    try:
        shown = client.get(id)
    except Refused:
        # The attempt is made all the same, to be audited. With no digest that could match, it cannot succeed.
        client.decide(id, choice, comment, digest="unseen")
        raise
    if shown.is_open:
        click.echo(describe(shown) + "\n", err=True)
    ids = [option["id"] for option in shown.request.get("options", ())]
    if choice not in ids:
        numbered = {str(number): id for number, id in enumerate(ids, 1)}
        choice = numbered.get(choice, choice.lower())
    print_outcome(client.decide(id, choice, comment, digest or shown.request["digest"]), as_json)


@click.command()
@click.argument("id")
@click.option("--notes", help="Recorded with the approval.")
@_digest_option
@json_option
def approve(id: str, notes: str | None, digest: str | None, as_json: bool) -> None:
    """Approve a request."""
    _decide(id, "approve", notes, digest, as_json)


@click.command()
@click.argument("id")
@click.option("--reason", required=True)
@_digest_option
@json_option
def reject(id: str, reason: str, digest: str | None, as_json: bool) -> None:
    """Reject a request."""
    _decide(id, "reject", reason, digest, as_json)


@click.command()
@click.argument("id")
@click.option("--feedback", required=True)
@_digest_option
@json_option
def modify(id: str, feedback: str, digest: str | None, as_json: bool) -> None:
    """Request changes."""
    _decide(id, "modify", feedback, digest, as_json)


@click.command()
@click.argument("id")
@click.option(
    "--decision", required=True, metavar="OPTION", help="An option's id, or its number in `hitl show`."
)
@click.option("--notes")
@_digest_option
@json_option
def resolve(id: str, decision: str, notes: str | None, digest: str | None, as_json: bool) -> None:
    """Answer a request with any of its options."""
    _decide(id, decision, notes, digest, as_json)


COMMANDS = (approve, reject, modify, resolve)

"""`hitl approve`, `reject`, `modify`, `resolve`, `edit` and `withdraw`, which need a person's token."""

import json
import sys
from functools import partial

import click

from hitl.cli.options import parse_pairs
from hitl.cli.output import describe, json_option, print_outcome, stage_lines, tell
from hitl.client import Client
from hitl.errors import Refused
from hitl.shared.constants import Code

_digest_option = click.option("--digest", help="Refuse unless the request still has this digest.")


def _decide(
    id: str,
    choice: str | None,
    comment: str | None,
    digest: str | None,
    as_json: bool,
    values: dict[str, str] | None = None,
) -> None:
    client = Client()
    try:
        shown = client.get(id)
    except Refused:
        # Send the decision anyway, so that the refused attempt is audited. This digest can never match.
        client.decide(id, choice or "-", comment, digest="unseen")
        raise
    if shown.is_open:
        click.echo(describe(shown) + "\n", err=True)
    if choice is None:
        choice = click.prompt("Option", err=True).strip()
    ids = [option["id"] for option in shown.request["options"]]
    choice = choice if choice in ids else choice.lower()
    digest = digest or shown.request["digest"]
    decide = partial(client.decide, id, choice, comment, digest, values or None, shown.request.get("stage"))
    try:
        decision = decide()
    except Refused as refusal:
        if refusal.code != Code.NOT_SHOWN:
            raise
        if not sys.stdin.isatty():
            advice = f"part of this request is masked; read it with `hitl show {id} --reveal`, then approve"
            raise Refused(refusal.code, advice) from None
        revealed = describe(client.reveal(id, digest=digest), revealed=True)
        click.echo(f"With its masked values:\n\n{revealed}\n", err=True)
        click.confirm("Approve this?", abort=True, err=True)
        decision = decide()
    print_outcome(decision, as_json)
    if decision.is_open and not as_json:
        for line in stage_lines(decision):
            tell(line)


@click.command()
@click.argument("id")
@click.option("--notes", "--reason", "notes", help="Recorded with the approval. A policy may require it.")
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
@click.option("--decision", metavar="OPTION", help="An option's id or number. Without it, you are asked.")
@click.option("--notes")
@click.option(
    "--value", "values", multiple=True, callback=parse_pairs, metavar="NAME=TEXT", help="A field of its form."
)
@_digest_option
@json_option
def resolve(
    id: str,
    decision: str | None,
    notes: str | None,
    values: dict[str, str],
    digest: str | None,
    as_json: bool,
) -> None:
    """Answer a request with any of its options."""
    _decide(id, decision, notes, digest, as_json, values)


@click.command()
@click.argument("id")
@click.option("--arg", "args", multiple=True, required=True, callback=parse_pairs, metavar="NAME=TEXT")
@_digest_option
@json_option
def edit(id: str, args: dict[str, str], digest: str | None, as_json: bool) -> None:
    """Change a request's editable arguments. This does not approve it."""
    edited = Client().edit(id, args, digest)
    click.echo(json.dumps(edited.request) if as_json else describe(edited))


@click.command()
@click.argument("id")
@json_option
def withdraw(id: str, as_json: bool) -> None:
    """Take back your approval of a request that is still open."""
    request = Client().withdraw_vote(id)
    click.echo(json.dumps(request.request) if as_json else describe(request))


COMMANDS = (approve, reject, modify, resolve, edit, withdraw)

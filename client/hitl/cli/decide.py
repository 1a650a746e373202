"""`hitl approve`, `reject`, `modify`, `resolve`, `edit` and `withdraw`, which need a person's token."""

import json
import sys
from collections.abc import Callable
from functools import partial

import click

from hitl.cli.options import parse_pairs
from hitl.cli.output import describe, json_option, print_outcome, question_lines, stage_lines, tell
from hitl.client import Client
from hitl.decision import Decision
from hitl.errors import Refused
from hitl.shared.constants import Code

_digest_option = click.option("--digest", help="Refuse unless the request still has this digest.")
_questions_seen_option = click.option(
    "--questions-seen",
    type=int,
    default=0,
    metavar="N",
    help="The number of the last question that you read.",
)


def _decide(
    id: str,
    choice: str | None,
    comment: str | None,
    digest: str | None,
    as_json: bool,
    values: dict[str, str] | None = None,
    questions_seen: int = 0,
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
    decision = _decide_once_shown(client, id, digest, decide, questions_seen)
    print_outcome(decision, as_json)
    if decision.is_open and not as_json:
        for line in stage_lines(decision):
            tell(line)


def _decide_once_shown(
    client: Client, id: str, digest: str, decide: Callable[[int], Decision], questions_seen: int
) -> Decision:
    """At a terminal, shows whatever must be seen before an approval counts, and asks again."""
    while True:
        try:
            return decide(questions_seen)
        except Refused as refusal:
            if refusal.code == Code.NOT_SHOWN:
                _show_masked(client, id, digest)
            elif refusal.code == Code.UNSEEN_QUESTION:
                questions_seen = _show_questions(client, id)
            else:
                raise
        click.confirm("Approve this?", abort=True, err=True)


def _show_masked(client: Client, id: str, digest: str) -> None:
    if not sys.stdin.isatty():
        advice = f"part of this request is masked; read it with `hitl show {id} --reveal`, then approve"
        raise Refused(Code.NOT_SHOWN, advice)
    revealed = describe(client.reveal(id, digest=digest), revealed=True)
    click.echo(f"With its masked values:\n\n{revealed}\n", err=True)


def _show_questions(client: Client, id: str) -> int:
    """Returns the number of the last one."""
    questions = client.get(id).request["questions"]
    last: int = max((each["number"] for each in questions), default=0)
    if not sys.stdin.isatty():
        advice = f"read the questions with `hitl show {id}`, then approve with --questions-seen {last}"
        raise Refused(Code.UNSEEN_QUESTION, f"somebody has asked about this request; {advice}")
    click.echo("\n".join(["Read this first:", *question_lines(questions), ""]), err=True)
    return last


@click.command()
@click.argument("id")
@click.option("--notes", "--reason", "notes", help="Recorded with the approval. A policy may require it.")
@_digest_option
@_questions_seen_option
@json_option
def approve(id: str, notes: str | None, digest: str | None, questions_seen: int, as_json: bool) -> None:
    """Approve a request."""
    _decide(id, "approve", notes, digest, as_json, questions_seen=questions_seen)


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
@_questions_seen_option
@json_option
def resolve(
    id: str,
    decision: str | None,
    notes: str | None,
    values: dict[str, str],
    digest: str | None,
    questions_seen: int,
    as_json: bool,
) -> None:
    """Answer a request with any of its options."""
    _decide(id, decision, notes, digest, as_json, values, questions_seen)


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

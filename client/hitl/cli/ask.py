"""`hitl ask` and `hitl check`, and what `hitl run` shares with them."""

import signal
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import IO, Any

import click

from hitl._http.task_pauses import wait_for_task
from hitl.cli.exit_codes import STILL_OPEN, exit_code
from hitl.cli.options import json_object, parse_pairs, policy_option, requested_by_option
from hitl.cli.output import WaitingLine, json_option, print_outcome, tell
from hitl.cli.questions import on_question_option
from hitl.client import Client
from hitl.decision import Decision
from hitl.errors import HitlError
from hitl.shared.constants import DETAILS_FORMATS, MAX_CALL_BYTES, Status

# Windows has no SIGHUP, and nohup asks for it to be ignored.
TERMINATION_SIGNALS = [
    each
    for each in signal.Signals
    if each.name in ("SIGTERM", "SIGHUP") and signal.getsignal(each) != signal.SIG_IGN
]


def request_options(command: Callable[..., None]) -> Callable[..., None]:
    options = [
        click.option("--details", help="Text to show on the card."),
        click.option(
            "--details-file",
            type=click.File(encoding="utf-8-sig"),
            help="The same from a file; - is standard input.",
        ),
        click.option(
            "--details-format", type=click.Choice(DETAILS_FORMATS), help="How to show it.  [default: text]"
        ),
        click.option(
            "--attach", "attachments", multiple=True, metavar="FILE", help="An image, a PDF or a log to show."
        ),
        click.option("--reason", help="Why a person is needed."),
        click.option(
            "--link", "links", multiple=True, callback=parse_pairs, metavar="LABEL=URL", help="A link button."
        ),
        policy_option,
        click.option("--key", help="Asking again with this key finds the same request."),
        click.option(
            "--withdraw", is_flag=True, help="If interrupted, withdraw it even though it has a key."
        ),
        click.option("--timeout", metavar="DURATION", help="Expire after this long, such as 30m."),
        requested_by_option,
        on_question_option,
        click.option(
            "--takes-questions",
            is_flag=True,
            default=None,
            help="Print people's questions, for `hitl answer`.",
        ),
        click.option("--revises", metavar="ID", help="The request that this one replaces."),
        click.option("--task", "task_id", metavar="ID", help="The task that it belongs to."),
        click.option("--workflow-id", help="Recorded in the audit log."),
        click.option("--packet-id", help="Recorded in the audit log."),
    ]
    for option in reversed(options):
        command = option(command)
    return command


def read_details(details: str | None, details_file: IO[str] | None) -> str | None:
    if not details_file:
        return details
    if details is not None:
        raise click.UsageError("give --details or --details-file, not both")
    try:
        return details_file.read(MAX_CALL_BYTES + 1)
    except UnicodeDecodeError:
        raise click.UsageError(f"{details_file.name} is not UTF-8 text; save it as UTF-8") from None


def ask_and_wait(
    ask_function: Callable[..., Decision], title: str, withdraw: bool, **fields: Any
) -> Decision:
    for signal_number in TERMINATION_SIGNALS:
        signal.signal(signal_number, signal.default_int_handler)
    waiting = WaitingLine()
    try:
        with waiting:
            return ask_function(title, progress=waiting, **fields)
    except KeyboardInterrupt:
        latest = waiting.latest
        if withdraw and latest is not None and latest.is_open:
            with suppress(HitlError):
                latest = Client().cancel(latest.id, "The caller stopped waiting.")
        if latest is not None and not latest.is_open and latest.status != Status.APPROVED:
            return latest
        tell(f"interrupted; {latest.id if latest is not None else 'the request'} was not withdrawn")
        sys.exit(STILL_OPEN)


def wait_while_task_paused(client: Client, decision: Decision, task_id: str | None) -> Decision:
    try:
        return client._run(wait_for_task(client._flows, decision, task_id))
    except KeyboardInterrupt:
        return decision.failed(Status.CANCELLED, f"it was interrupted while {task_id} was paused")


def _question_options(command: Callable[..., None]) -> Callable[..., None]:
    options: list[Callable[[Callable[..., None]], Callable[..., None]]] = [
        click.argument("title"),
        click.option("--tool", metavar="NAME", help="What will run with the arguments. Rules match it."),
        click.option(
            "--arg", "pairs", multiple=True, callback=parse_pairs, metavar="NAME=TEXT", help="One argument."
        ),
        click.option(
            "--args", callback=json_object, metavar="JSON", help="Arguments, as an object or @FILE."
        ),
        click.option("--editable", multiple=True, metavar="NAME", help="An argument that people may edit."),
        click.option("--kind", help="Such as spec_review or anomaly."),
        click.option("--facts", callback=json_object, metavar="JSON", help="Facts, as an object or @FILE."),
        request_options,
        json_option,
    ]
    for option in reversed(options):
        command = option(command)
    return command


def _ask_and_exit(
    ask_function: Callable[..., Decision], pairs: dict[str, str], as_json: bool, **fields: Any
) -> None:
    if fields["editable"] and not as_json:
        raise click.UsageError("--editable needs --json, or the script could not see the edited args")
    fields["args"] = (fields["args"] or {}) | pairs
    fields["details"] = read_details(fields["details"], fields.pop("details_file"))
    decision = ask_and_wait(ask_function, **fields)
    if fields.get("claim", True) or as_json:
        print_outcome(decision, as_json)
    else:
        # Standard output holds the id alone, for `id=$(hitl ask --no-claim ...)`.
        tell(str(decision))
        if decision:
            click.echo(decision.id)
    sys.exit(exit_code(decision))


@click.command()
@_question_options
@click.option(
    "--option", "options", multiple=True, metavar="LABEL", help="An answer to offer, or one as JSON."
)
@click.option(
    "--schema", callback=json_object, metavar="JSON", help="A question's form, as a schema or @FILE."
)
@click.option(
    "--claim/--no-claim",
    default=True,
    help="--no-claim leaves the approval for a service to redeem, and prints its id.",
)
@click.pass_context
def ask(context: click.Context, /, options: tuple[str, ...], **fields: Any) -> None:
    """Ask, and wait for the answer. Exits 0 only if it is approved."""
    offered = [json_object(context, None, each) if each.startswith("{") else each for each in options]
    if not (fields["claim"] or fields["tool"]):
        raise click.UsageError("--no-claim needs --tool, since a redemption compares the tool and the args")
    client = Client()
    _ask_and_exit(client.ask, options=offered or None, **fields)


@click.command()
@_question_options
def check(**fields: Any) -> None:
    """Ask only if the facts fire a trigger. Exits 0 if none does, or if it is approved."""
    client = Client()
    _ask_and_exit(client.check, **fields)


COMMANDS = (ask, check)

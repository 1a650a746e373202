"""`hitl ask`, `check` and `run`."""

import os
import shlex
import shutil
import signal
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

import click

from hitl.cli.exits import STILL_OPEN, exit_code
from hitl.cli.options import json_object, pairs_of, policy_option, requested_by_option
from hitl.cli.output import WaitingLine, json_option, print_outcome, tell
from hitl.client import Client
from hitl.decision import Decision
from hitl.endpoint import child_environment
from hitl.errors import HitlError
from hitl.vocabulary import MAX_CALL_BYTES, Status

NOT_RUNNABLE = 127
_TITLE_COMMAND_WIDTH = 100
# Windows has no SIGHUP, and nohup asks for it to be ignored.
_ENDINGS = [
    each
    for each in signal.Signals
    if each.name in ("SIGTERM", "SIGHUP") and signal.getsignal(each) != signal.SIG_IGN
]


def _request_options(command: Callable[..., None]) -> Callable[..., None]:
    options = [
        click.option("--details", help="Text to show on the card."),
        click.option(
            "--details-file",
            type=click.File(encoding="utf-8-sig"),
            help="The same from a file; - is standard input.",
        ),
        click.option("--reason", help="Why a person is needed."),
        click.option(
            "--link", "links", multiple=True, callback=pairs_of, metavar="LABEL=URL", help="A link button."
        ),
        policy_option,
        click.option("--key", help="Asking again with this key finds the same request."),
        click.option(
            "--withdraw", is_flag=True, help="If interrupted, withdraw it even though it has a key."
        ),
        click.option("--timeout", metavar="DURATION", help="Expire after this long, such as 30m."),
        requested_by_option,
        click.option("--revises", metavar="ID", help="The request that this one replaces."),
        click.option("--task", "task_id", metavar="ID", help="The task that it belongs to."),
        click.option("--workflow-id", help="Recorded in the audit log."),
        click.option("--packet-id", help="Recorded in the audit log."),
    ]
    for option in reversed(options):
        command = option(command)
    return command


def _ask(
    asking: Callable[..., Decision], title: str, details_file: IO[str] | None, withdraw: bool, **fields: Any
) -> Decision:
    if details_file:
        if fields["details"] is not None:
            raise click.UsageError("give --details or --details-file, not both")
        try:
            fields["details"] = details_file.read(MAX_CALL_BYTES + 1)
        except UnicodeDecodeError:
            raise click.UsageError(f"{details_file.name} is not UTF-8 text; save it as UTF-8") from None
    for ending in _ENDINGS:
        signal.signal(ending, signal.default_int_handler)
    waiting = WaitingLine()
    try:
        with waiting:
            return asking(title, progress=waiting, **fields)
    except KeyboardInterrupt:
        latest = waiting.latest
        if withdraw and latest is not None and latest.is_open:
            with suppress(HitlError):
                latest = Client().cancel(latest.id, "The caller stopped waiting.")
        if latest is not None and not latest.is_open and latest.status != Status.APPROVED:
            return latest
        tell(f"interrupted; {latest.id if latest is not None else 'the request'} was not withdrawn")
        sys.exit(STILL_OPEN)


def _question_options(command: Callable[..., None]) -> Callable[..., None]:
    options: list[Callable[[Callable[..., None]], Callable[..., None]]] = [
        click.argument("title"),
        click.option(
            "--arg", "pairs", multiple=True, callback=pairs_of, metavar="NAME=TEXT", help="One argument."
        ),
        click.option(
            "--args", callback=json_object, metavar="JSON", help="Arguments, as an object or @FILE."
        ),
        click.option("--editable", multiple=True, metavar="NAME", help="An argument that people may edit."),
        click.option("--kind", help="Such as spec_review or anomaly."),
        click.option("--facts", callback=json_object, metavar="JSON", help="Facts, as an object or @FILE."),
        _request_options,
        json_option,
    ]
    for option in reversed(options):
        command = option(command)
    return command


def _ask_and_exit(
    asking: Callable[..., Decision], pairs: dict[str, str], as_json: bool, **fields: Any
) -> None:
    if fields["editable"] and not as_json:
        raise click.UsageError("--editable needs --json, or the script could not see the edited args")
    fields["args"] = (fields["args"] or {}) | pairs
    decision = _ask(asking, **fields)
    print_outcome(decision, as_json)
    sys.exit(exit_code(decision))


@click.command()
@_question_options
@click.option(
    "--option", "options", multiple=True, metavar="LABEL", help="An answer to offer, or one as JSON."
)
@click.option(
    "--schema", callback=json_object, metavar="JSON", help="A question's form, as a schema or @FILE."
)
@click.pass_context
def ask(context: click.Context, /, options: tuple[str, ...], **fields: Any) -> None:
    """Ask, and wait for the answer. Exits 0 only if it is approved."""
    offered = [json_object(context, None, each) if each.startswith("{") else each for each in options]
    _ask_and_exit(Client().ask, options=offered or None, **fields)


@click.command()
@_question_options
def check(**fields: Any) -> None:
    """Ask only if the facts fire a trigger. Exits 0 if none does, or if it is approved."""
    _ask_and_exit(Client().check, **fields)


@click.command(context_settings={"allow_interspersed_args": False})
@click.option("--title", help="The card's title.  [default: the command]")
@_request_options
@click.argument("command", nargs=-1, required=True)
def run(title: str | None, command: tuple[str, ...], **fields: Any) -> None:
    """Show COMMAND, run it once if it is approved, and pass on its exit code."""
    if not shutil.which(command[0]):
        tell(f"{command[0]} is not a command that can be run, so nobody was asked")
        sys.exit(NOT_RUNNABLE)
    line = shlex.join(command)
    title = title or (f"Run {line}" if len(line) <= _TITLE_COMMAND_WIDTH else f"Run {Path(command[0]).name}")
    client = Client()
    decision = _ask(
        client.ask,
        title,
        args={"command": line, "directory": str(Path.cwd())},
        facts={"commands": [line]},
        **fields,
    )
    if not decision:
        tell(f"{decision}; the command was not run")
        sys.exit(exit_code(decision))
    tell(f"{decision}; running {line}")
    code, ending = _execute(command)
    tell(f"the command {ending}")
    with suppress(HitlError):
        client.result(decision.id, f"The command {ending}.", ok=code == 0)
    sys.exit(code)


def _execute(command: tuple[str, ...]) -> tuple[int, str]:
    try:
        child = subprocess.Popen(command, env=child_environment(), close_fds=False)
    except OSError as error:
        return NOT_RUNNABLE, f"could not start: {error.strerror}"
    for ending in _ENDINGS:
        signal.signal(ending, lambda number, _: child.send_signal(number))
    # A terminal sends Ctrl-C to the child itself, and a second one makes many tools quit uncleanly.
    signal.signal(signal.SIGINT, lambda number, _: None if os.isatty(0) else child.send_signal(number))
    code = child.wait()
    return (code, f"exited with {code}") if code >= 0 else (128 - code, f"was ended by signal {-code}")


COMMANDS = (ask, check, run)

"""`hitl run`."""

import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

import click

from hitl._http.base_client import child_environment
from hitl._http.request_calls import Progress
from hitl._workspace.describe import project_root, workspace_of
from hitl.cli.ask import (
    TERMINATION_SIGNALS,
    ask_and_wait,
    read_details,
    request_options,
    wait_while_task_paused,
)
from hitl.cli.exit_codes import CHANGED, exit_code
from hitl.cli.output import tell
from hitl.cli.run.bound_files import BoundFiles
from hitl.cli.run.bound_input import Input, may_be_secret, standard_input
from hitl.client import Client
from hitl.decision import Decision
from hitl.errors import HitlError, Refused
from hitl.shared.actions import command_title
from hitl.shared.constants import Code, Status

NOT_RUNNABLE = 127
STANDARD_INPUT = "-"
# How long to wait for an empty pipe before asking. A request with a key cannot be replaced if input arrives
# later, so it waits longer.
_INPUT_SECONDS, _INPUT_SECONDS_WITH_KEY = 0.5, 3.0


@click.command(context_settings={"allow_interspersed_args": False})
@click.option("--title", help="The card's title.  [default: the command]")
@click.option("--tool", metavar="NAME", default="shell", show_default=True, help="The name that rules match.")
@click.option(
    "--bind",
    multiple=True,
    metavar="PATH",
    help="Another file or folder that must not change; - waits for standard input, however long it takes.",
)
@click.option(
    "--no-bind",
    multiple=True,
    metavar="PATH",
    help="A file or folder that may change; - passes standard input on unread. The card says so.",
)
@request_options
@click.argument("command", nargs=-1, required=True)
def run(
    title: str | None,
    command: tuple[str, ...],
    bind: tuple[str, ...],
    no_bind: tuple[str, ...],
    details: str | None,
    details_file: IO[str] | None,
    **fields: Any,
) -> None:
    """Show COMMAND, run it once if it is approved, and pass on its exit code.

    Its program, its input, and the files and folders among its arguments must not change meanwhile.
    """
    if not shutil.which(command[0]):
        tell(f"{command[0]} is not a command that can be run, so nobody was asked")
        sys.exit(NOT_RUNNABLE)
    if STANDARD_INPUT in bind and STANDARD_INPUT in no_bind:
        raise click.UsageError("- is given to both --bind and --no-bind")
    client = Client()
    fields["details"] = read_details(details, details_file)
    action = _Action(command, bind, no_bind)
    action.read(_INPUT_SECONDS_WITH_KEY if fields["key"] else _INPUT_SECONDS)
    decision = _ask(client, title, action, fields)
    was_withdrawn = decision.status in (Status.CANCELLED, Code.LAPSED)
    if action.stdin.arrived_late() and not fields["key"] and (decision or was_withdrawn):
        tell("the command's input began after it was shown without any; asking again")
        _report(client, decision, "The command was not run: it is shown again, with its input.", ok=False)
        action.read(_INPUT_SECONDS)
        decision = _ask(client, title, action, fields)
    change = None
    while decision := wait_while_task_paused(client, decision, fields["task_id"]):
        change = action.change()
        # Hashing takes time, in which the task may have been paused again.
        if change or not fields["task_id"] or _task_may_continue(client, fields["task_id"]):
            break
    if not decision:
        tell(f"{decision}; the command was not run")
        if decision.claimed:
            _report(client, decision, f"The command was not run: {decision.error}.", ok=False)
        sys.exit(exit_code(decision))
    if change:
        tell(f"{decision}, but the command was not run: {change}")
        _report(client, decision, f"The command was not run: {change}.", ok=False)
        sys.exit(CHANGED)
    if action.stdin.is_silent():
        tell("nothing came on standard input, so the command gets none; --bind - waits for it")
    tell(f"{decision}; running {action.line}")
    code, ending = _execute(command, action.stdin.for_command())
    tell(f"the command {ending}")
    _report(client, decision, f"The command {ending}.", ok=code == 0)
    sys.exit(code)


class _Action:
    """A command, with the files and the input that it depends on."""

    def __init__(self, command: tuple[str, ...], bind: tuple[str, ...], no_bind: tuple[str, ...]) -> None:
        self.command = command
        self.line = shlex.join(command)
        self.stdin = Input() if STANDARD_INPUT in no_bind else standard_input()
        self._bind = bind
        self._no_bind = no_bind

    def read(self, input_seconds: float) -> None:
        # Read the input first, because whatever writes to the pipe may also be writing the files.
        self.stdin.read(None if STANDARD_INPUT in self._bind else input_seconds)
        self._files = BoundFiles(self.command, _paths(self._bind), _paths(self._no_bind), self.stdin.text)

    def args(self) -> dict[str, Any]:
        args: dict[str, Any] = {"command": self.line, "directory": str(Path.cwd())}
        if self.stdin.text:
            # The server masks an argument of this name in the channel, and shows it to approvers in private.
            args["input_secret" if may_be_secret(self.command) else "input"] = self.stdin.text
        elif self.stdin.summary:
            args["input_not_shown"] = self.stdin.summary
        if self._files.descriptions:
            args["files"] = self._files.descriptions
        if self._no_bind:
            args["not_checked"] = ["its input" if each == STANDARD_INPUT else each for each in self._no_bind]
        return args

    def as_script(self) -> str:
        """The command with its input attached, so that the triggers can read a piped script or SQL."""
        text = self.stdin.text
        if text and not may_be_secret(self.command):
            end = "END"
            while end in text:
                end += end
            lines = text.removesuffix("\n")
            return f"{self.line} <<'{end}'\n{lines}\n{end}"
        if self.stdin.summary or STANDARD_INPUT in self._no_bind:
            return f"cat - | {self.line}"
        return self.line

    def change(self) -> str | None:
        change = self.stdin.change() or self._files.change()
        if not change and self.stdin.arrived_late():
            return "its input began after it was shown without any (--bind - waits for it)"
        return change


def _paths(given: tuple[str, ...]) -> list[str]:
    return [each for each in given if each != STANDARD_INPUT]


def _ask(client: Client, title: str | None, action: _Action, fields: dict[str, Any]) -> Decision:
    title = title or command_title(action.line)
    watched = False

    def withdraw(id: str) -> None:
        with suppress(HitlError):
            client.cancel(id, "The command's input has begun, so it will be shown again with it.")

    def ask_function(title: str, progress: Progress, **fields: Any) -> Decision:
        def on_progress(decision: Decision) -> None:
            nonlocal watched
            progress(decision)
            if action.stdin.is_silent() and not (watched or fields["key"]):
                watched = True
                action.stdin.on_arrival(lambda: withdraw(decision.id))

        return client.ask(title, progress=on_progress, **fields)

    args = action.args()
    workspace = workspace_of(fields["tool"], args, args["directory"], project_root(args["directory"]))
    fields = fields | {"workspace": workspace}
    try:
        return ask_and_wait(
            ask_function, title, args=args, facts={"commands": [action.as_script()]}, **fields
        )
    except Refused as refusal:
        if refusal.code == Code.KEY_CONFLICT and (
            earlier := _request_with_other_files(client, refusal, args)
        ):
            tell(f"the command was not run: its files or input are not those of {earlier}; use a new key")
            sys.exit(CHANGED)
        raise


def _request_with_other_files(client: Client, conflict: Refused, args: dict[str, Any]) -> str | None:
    """The id of the key's request, if that is for the same command with other files or input."""
    if not (id := re.search(r"\breq_\w+", conflict.message)):
        return None
    earlier = client.get(id[0]).args
    is_same_command = all(earlier.get(name) == args[name] for name in ("command", "directory"))
    return id[0] if is_same_command and earlier != args else None


def _task_may_continue(client: Client, task_id: str) -> bool:
    with suppress(HitlError):
        task = client.task_status(task_id)
        return task.get("blocked") is False and task.get("status") in ("running", "waiting")
    return False


def _report(client: Client, decision: Decision, text: str, ok: bool) -> None:
    if decision.claimed:
        with suppress(HitlError):
            client.result(decision.id, text, ok)


def _execute(command: tuple[str, ...], stdin: int | None) -> tuple[int, str]:
    try:
        child = subprocess.Popen(command, stdin=stdin, env=child_environment(), close_fds=False)
    except OSError as error:
        return NOT_RUNNABLE, f"could not start: {error.strerror}"
    for signal_number in TERMINATION_SIGNALS:
        signal.signal(signal_number, lambda number, _: child.send_signal(number))
    # A terminal sends Ctrl-C to the child itself, and a second one makes many tools quit uncleanly.
    signal.signal(signal.SIGINT, lambda number, _: None if os.isatty(0) else child.send_signal(number))
    code = child.wait()
    if code < 0:
        return 128 - code, f"was ended by signal {-code}"
    return code, f"exited with {code}"


COMMANDS = (run,)

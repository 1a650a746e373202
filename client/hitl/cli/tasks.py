"""`hitl tasks`, `steer` and `checkpoints`."""

import json
import sys
import time
from collections.abc import Callable
from typing import Any

import click

from hitl._http.request_calls import nonce
from hitl.cli.output import json_option, print_table, tell
from hitl.client import Client
from hitl.shared.constants import STEERING
from hitl.shared.durations import format_duration
from hitl.shared.phrases import format_amount

_POLL_SECONDS = 0.5
_FAILURES = {
    "instruction_missed": "the task finished without picking it up",
    "instruction_conflict": "a later instruction overrode it before the task picked it up",
}


def limit_options(command: Callable[..., None]) -> Callable[..., None]:
    """Options for commands that start a task. They are named after the keys of its `limits`."""
    options = [
        click.option("--max-iterations", type=click.IntRange(min=1), help="Ask a person after this many."),
        click.option(
            "--max-duration", metavar="DURATION", help="Ask a person after this much work, such as 45m."
        ),
        click.option(
            "--stuck-threshold", type=click.IntRange(min=2), help="Ask after this many alike errors."
        ),
        click.option(
            "--no-escalation", is_flag=True, default=None, help="Never ask; a limit that is given ends it."
        ),
    ]
    for option in reversed(options):
        command = option(command)
    return command


@click.command()
@click.argument("id", required=False)
@json_option
def tasks(id: str | None, as_json: bool) -> None:
    """List the running tasks, or with an ID, print that task's log."""
    items = Client().task_events(id) if id else Client().tasks()
    if as_json:
        click.echo(json.dumps({"items": items}))
    elif id:
        print_table(("TIME", "EVENT", "CHECKPOINT", "ACTION", "EFFECT"), map(_log_row, items))
    elif items:
        print_table(("ID", "STATUS", "ITERATION", "WORKED", "COST", "TITLE"), map(_task_row, items))
    else:
        tell("no task is running")


def _task_row(task: dict[str, Any]) -> tuple[object, ...]:
    worked = format_duration(task["elapsed"])
    return task["id"], task["status"], task["iteration"], worked, format_amount(task["cost"]), task["title"]


def _log_row(event: dict[str, Any]) -> tuple[object, ...]:
    action = event.get("action") or event.get("choice") or event.get("condition")
    effect = event.get("effect") or event.get("reason") or event.get("message") or event.get("text")
    return (
        event["timestamp"][:19] + "Z",
        event["type"],
        event.get("checkpoint") or "",
        action or "",
        effect or "",
    )


@click.command()
@click.argument("first", metavar="TASK_ID")
@click.argument("second", metavar="ACTION")
@click.argument("text", nargs=-1)
@click.option("--rollback", is_flag=True, help="With abort: return to the state before the task began.")
@click.option("--wait", is_flag=True, help="Wait until the task has picked it up.")
def steer(first: str, second: str, text: tuple[str, ...], rollback: bool, wait: bool) -> None:
    """Tell a task something, with a person's token.

    ACTION is abort, redirect, pause, resume, skip-phase, feedback, approve, priority or context.
    """
    # In Slack the action comes first, and people will type it so here too.
    id, action = (second, first) if first.replace("_", "-") in STEERING else (first, second)
    client, ref = Client(), nonce()
    task = client.steer(id, action, " ".join(text), rollback, call_id=ref)
    if action == "approve":
        tell("only a decision on a request approves; the task's open requests are:")
        click.echo("\n".join(task["open_requests"]) or "none")
        return
    if task["delay"] and action != "pause":
        tell(task["delay"])
    if not wait:
        click.echo("sent")
        return

    def is_waiting() -> bool:
        return any(each["action"] == action.replace("_", "-") for each in task["waiting_instructions"])

    while is_waiting() and task["status"] != "finished":
        time.sleep(_POLL_SECONDS)
        task = client.task_status(id)
    # An instruction leaves the queue both when it is received and when it is dropped. The log says which.
    events = [event for event in client.task_events(id) if event.get("ref") == ref]
    if any(event["type"] == "instruction_received" or event.get("received") for event in events):
        click.echo("picked up")
    elif failures := [_FAILURES[event["type"]] for event in events if event["type"] in _FAILURES]:
        tell(failures[0])
        sys.exit(1)
    else:
        click.echo("sent")


@click.group()
def checkpoints() -> None:
    """List a task's checkpoints, and send it back to one."""


@checkpoints.command("list")
@click.option("--task", "task_id", required=True, metavar="ID")
@json_option
def list_(task_id: str, as_json: bool) -> None:
    """List them, oldest first."""
    items = Client().checkpoints(task_id)
    if as_json:
        click.echo(json.dumps({"items": items}))
    else:
        rows = ((each["id"], each["type"], each["created_at"][:19] + "Z", each["name"]) for each in items)
        print_table(("ID", "TYPE", "CREATED", "NAME"), rows)


@checkpoints.command()
@click.argument("id")
@click.option("--reason", default="")
def restore(id: str, reason: str) -> None:
    """The task gets the checkpoint's state at its next report."""
    click.echo(f"sent to {Client().restore(id, reason)['id']}")


COMMANDS = (tasks, steer, checkpoints)

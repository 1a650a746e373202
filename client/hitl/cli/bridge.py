"""`hitl bridge`."""

import signal
import time
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from hitl._http.base_client import default_token
from hitl.cli.output import tell
from hitl.cli.tasks import limit_options
from hitl.client import Client
from hitl.errors import Aborted, Refused
from hitl.shared.constants import PERSON_TOKEN_PREFIX, Code

if TYPE_CHECKING:
    from hitl.bridge.bridge import Bridge

_POLL_SECONDS = 0.5
# Kept short, because the next poll tries again and signals are not handled during a call.
_PATIENCE = 2


@click.command()
@click.argument("root", metavar="DIR", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--task", "task_id", metavar="ID", help="The agent's own task, which takes its instructions.")
@click.option("--title", help="Of the task that the bridge runs. By default, the name of DIR.")
@click.option("--policy", help="Of the task that the bridge runs.")
@click.option(
    "--queue",
    type=click.Path(path_type=Path),
    default=".ai-sdd/state/hil",
    show_default=True,
    help="The folder of JSON requests, from DIR.",
)
@limit_options
def bridge(
    root: Path, task_id: str | None, title: str | None, policy: str | None, queue: Path, **limits: Any
) -> None:
    """Connect an agent that only reads and writes files in DIR to people in Slack."""
    from hitl.bridge.attached_task import AttachedTask
    from hitl.bridge.bridge import Bridge
    from hitl.bridge.folder import Folder
    from hitl.bridge.managed_task import ManagedTask

    limits = {name: value for name, value in limits.items() if value is not None}
    if task_id is not None and (title or policy or limits):
        raise click.UsageError("--task names a task that already has its title, policy and limits")
    # With a person's token the server would refuse every file, and the bridge would archive them all.
    if default_token().startswith(PERSON_TOKEN_PREFIX):
        raise Refused(Code.FORBIDDEN, "the bridge needs a token made without --person")
    client = Client(patience=_PATIENCE)
    try:
        folder = Folder(root, tell)
        task = (
            ManagedTask(client, folder, title or folder.root.name, {"policy": policy, "limits": limits})
            if task_id is None
            else AttachedTask(client, task_id)
        )
        _run(Bridge(client, folder, task, queue))
    except OSError as error:
        raise Refused(Code.INVALID, f"cannot work in {root}: {error}") from None
    except Aborted as stop:
        if stop.code != "finished":
            raise
        tell("the task has finished")


def _run(bridge: "Bridge") -> None:
    # Signals are handled between polls, so that no step is left half done.
    signals: list[int] = []
    for each in (signal.SIGINT, signal.SIGTERM):
        signal.signal(each, lambda number, _: signals.append(number))
    while not signals:
        bridge.poll()
        time.sleep(_POLL_SECONDS)
    bridge.close()


COMMANDS = (bridge,)

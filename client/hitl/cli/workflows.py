"""`hitl workflow`."""

import sys
from pathlib import Path
from typing import Any

import click

from hitl.cli.exit_codes import USAGE
from hitl.cli.output import tell
from hitl.cli.tasks import limit_options


@click.group()
def workflow() -> None:
    """Run shell commands in order, with people asked in between."""


@workflow.command()
@click.argument("file", type=click.Path(path_type=Path))
@click.option("--jobs", type=click.IntRange(min=1), default=4, show_default=True, help="Commands at once.")
@click.option("--policy", help="In place of the file's policy.")
@limit_options
def run(file: Path, **options: Any) -> None:
    """Run the workflow in FILE, or go on with its unfinished run."""
    import asyncio

    from hitl.workflow.context import Options
    from hitl.workflow.definition import read_workflow
    from hitl.workflow.runner import run_workflow

    try:
        definition = read_workflow(file)
    except (OSError, ValueError) as error:
        tell(str(error))
        sys.exit(USAGE)
    try:
        sys.exit(asyncio.run(run_workflow(definition, Options(**options))))
    except OSError as error:
        tell(str(error))
        sys.exit(USAGE)


COMMANDS = (workflow,)

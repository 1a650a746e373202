"""`hitl workflow`."""

import click

COMMANDS: tuple[click.Command, ...] = ()

"""`hitl bridge`."""

import click

COMMANDS: tuple[click.Command, ...] = ()

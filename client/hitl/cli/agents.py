"""`hitl hook` and `hitl mcp`."""

import click

COMMANDS: tuple[click.Command, ...] = ()

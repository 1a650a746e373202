"""The `hitl` command, as far as it only needs HTTP."""

import sys
from typing import Any

import click

from hitl import __version__
from hitl.cli import agents, asking, bridging, deciding, inspecting, supervising, workflows
from hitl.cli.exits import USAGE, exit_code_of_error
from hitl.cli.output import tell
from hitl.errors import HitlError


class _Group(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except HitlError as error:
            tell(error.message)
            sys.exit(exit_code_of_error(error))


@click.group(cls=_Group, invoke_without_command=True)
@click.version_option(__version__, prog_name="hitl")
@click.pass_context
def main(ctx: click.Context) -> None:
    """Ask people in Slack before acting. Reads HITL_URL and HITL_TOKEN."""
    if ctx.invoked_subcommand is None:
        # `hitl $UNSET && deploy` must not look like a yes.
        click.echo(ctx.get_help(), err=True)
        sys.exit(USAGE)


for _module in (asking, inspecting, deciding, supervising, bridging, workflows, agents):
    for _command in _module.COMMANDS:
        main.add_command(_command)

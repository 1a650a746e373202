"""The `hitl` command's client-side subcommands. The server package adds its own."""

import sys
from importlib import import_module
from typing import Any

import click

from hitl import __version__
from hitl.cli.exit_codes import USAGE, exit_code_of_error
from hitl.errors import HitlError

# Each module defines `COMMANDS`. They are imported in order until the command is found, so those whose start-
# up time matters most come first.
_MODULES = (
    "ask",
    "run.command",
    "hook",
    "requests",
    "decide",
    "absence",
    "questions",
    "tasks",
    "bridge",
    "workflows",
    "mcp",
)


class _LazyGroup(click.Group):
    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        self._load_until(cmd_name)
        return super().get_command(ctx, cmd_name)

    def list_commands(self, ctx: click.Context) -> list[str]:
        self._load_until(None)
        return super().list_commands(ctx)

    def _load_until(self, name: str | None) -> None:
        for module in _MODULES:
            if name in self.commands:
                return
            for command in import_module(f"hitl.cli.{module}").COMMANDS:
                self.add_command(command)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except HitlError as error:
            from hitl.cli.output import tell

            tell(error.message)
            sys.exit(exit_code_of_error(error))


@click.group(cls=_LazyGroup, invoke_without_command=True)
@click.version_option(__version__, prog_name="hitl")
@click.pass_context
def main(ctx: click.Context) -> None:
    """Ask people in Slack before acting. Reads HITL_URL, and HITL_TOKEN or HITL_TOKEN_FILE."""
    if ctx.invoked_subcommand is None:
        # `hitl $UNSET && deploy` must not look like a yes.
        click.echo(ctx.get_help(), err=True)
        sys.exit(USAGE)

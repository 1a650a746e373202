"""`hitl hook`."""

import json
import math
from typing import TYPE_CHECKING

import click

from hitl._http.base_client import setting
from hitl.adapters.claude_code.command_line import HOST_TIMEOUT, MIN_HOST_TIMEOUT
from hitl.adapters.claude_code.protocol import EVENTS
from hitl.cli.options import duration_seconds, policy_option, requested_by_option

if TYPE_CHECKING:
    from hitl.adapters.core import Settings


class _DenyingCommand(click.Command):
    """A usage error has to be a denial too, or a typo in the settings would let tools through."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        given = list(args)
        try:
            return super().parse_args(ctx, args)
        except click.UsageError as error:
            if "--print-config" in given:
                raise
            from hitl.adapters.claude_code.hook import Hook

            event = next((each for each in EVENTS if each in " ".join(given)), EVENTS[0])
            Hook(event, HOST_TIMEOUT).refuse(
                f"bad usage of `hitl hook`: {error.format_message().rstrip('.')}"
            )
            ctx.exit(0)


def _host_seconds(context: click.Context, parameter: click.Parameter, given: str) -> int:
    seconds = math.floor(duration_seconds(context, parameter, given) or 0)
    if seconds < MIN_HOST_TIMEOUT:
        raise click.BadParameter(f"must be at least {MIN_HOST_TIMEOUT}s")
    return seconds


@click.command(cls=_DenyingCommand)
@click.argument("host", type=click.Choice(["claude-code"]), expose_value=False)
@click.option("--print-config", is_flag=True, help="Print the settings that install this hook.")
@click.option("--matcher", help="With --print-config: which tools it covers, such as 'Bash|Write'.")
@click.option(
    "--include-reads",
    is_flag=True,
    help="With --print-config: cover Read, Glob and Grep too. Use it when a rule allows ordinary reads.",
)
@click.option(
    "--event",
    type=click.Choice(EVENTS),
    default=EVENTS[0],
    show_default=True,
    help="Where it is installed.",
)
@click.option(
    "--host-timeout",
    metavar="DURATION",
    default=f"{HOST_TIMEOUT}s",
    show_default=True,
    callback=_host_seconds,
    help="The hook's timeout in Claude Code. The call is denied before then.",
)
@click.option("--editable", is_flag=True, help="Let people edit the arguments. PreToolUse only.")
@click.option(
    "--token-file",
    metavar="PATH",
    help="A file that holds the token. --print-config takes HITL_TOKEN_FILE if this is left out.",
)
@policy_option
@requested_by_option
def hook(
    print_config: bool,
    matcher: str | None,
    include_reads: bool,
    event: str,
    host_timeout: int,
    editable: bool,
    token_file: str | None,
    policy: str | None,
    requested_by: str | None,
) -> None:
    """Ask people about the tool call on standard input. Whatever goes wrong, print a denial."""
    settings: Settings = {"editable": editable, "policy": policy, "requested_by": requested_by}
    if not print_config:
        from hitl.adapters.claude_code.hook import Hook

        Hook(event, host_timeout).ask(settings, token_file)
        return
    from hitl.adapters.claude_code.config import hook_config
    from hitl.cli.output import tell

    if editable and event != EVENTS[0]:
        raise click.UsageError(f"--editable needs {EVENTS[0]}, as {event} cannot tell the model of an edit")
    if include_reads and (matcher or event != EVENTS[0]):
        raise click.UsageError(f"--include-reads widens the default matcher of {EVENTS[0]}, and no other")
    token_file = token_file or setting("HITL_TOKEN_FILE")
    config = hook_config(event, host_timeout, matcher, settings, token_file, include_reads)
    click.echo(json.dumps(config, indent=2))
    if not token_file:
        tell("every command that the agent runs can read HITL_TOKEN; --token-file keeps the token from them")


COMMANDS = (hook,)

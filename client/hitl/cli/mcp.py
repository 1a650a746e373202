"""`hitl mcp` and `hitl mcp proxy`."""

from collections.abc import Iterator
from contextlib import contextmanager

import click

from hitl._http.base_client import default_token
from hitl.cli.options import duration_seconds, parse_pairs, policy_option, requested_by_option
from hitl.errors import Refused
from hitl.shared.constants import Code

_timeout_option = click.option(
    "--timeout", metavar="DURATION", callback=duration_seconds, help="Requests expire after this long."
)


@contextmanager
def _needs_the_sdk() -> Iterator[None]:
    try:
        yield
    except ImportError as error:
        if (error.name or "").partition(".")[0] not in ("mcp", "mcp_types", "pydantic"):
            raise
        raise Refused(Code.INVALID, "this needs the MCP SDK: pip install 'mcp>=2.4,<3'") from None


@click.group(invoke_without_command=True)
@policy_option
@requested_by_option
@_timeout_option
@click.pass_context
def mcp(context: click.Context, policy: str | None, requested_by: str | None, timeout: float | None) -> None:
    """Serve MCP tools for asking people and reporting on tasks, over standard input and output."""
    import asyncio

    if context.invoked_subcommand:
        # Ignoring a policy would send the calls to other approvers.
        if any(each is not None for each in (policy, requested_by, timeout)):
            raise click.UsageError(f"put the options after `{context.invoked_subcommand}`")
        return
    with _needs_the_sdk():
        from hitl.adapters.mcp.server import serve
    asyncio.run(serve({"policy": policy, "requested_by": requested_by, "timeout": timeout}))


@mcp.command(context_settings={"allow_interspersed_args": False})
@click.argument("command", nargs=-1, type=click.UNPROCESSED)
@click.option("--url", help="The upstream's streamable HTTP address, in place of a COMMAND.")
@click.option(
    "--header-env",
    metavar="HEADER=VARIABLE",
    multiple=True,
    callback=parse_pairs,
    help="With --url: send a header whose value is in that variable. HITL_UPSTREAM_TOKEN is a bearer token.",
)
@click.option("--name", help="What cards call the upstream.  [default: its host, or its own name]")
@policy_option
@requested_by_option
@_timeout_option
@click.option("--editable", is_flag=True, help="Let people edit the arguments.")
@click.option("--workflow-id", help="The run that grants apply to.  [default: one for each upstream]")
@click.option(
    "--wait",
    metavar="DURATION",
    default="50s",
    show_default=True,
    callback=duration_seconds,
    help="A call answers that it is pending after this long. Keep it under the host's limit.",
)
@click.option(
    "--upstream-timeout",
    metavar="DURATION",
    default="5m",
    show_default=True,
    callback=duration_seconds,
    help="A call fails when the upstream has sent neither an answer nor progress for this long.",
)
@click.option(
    "--listen",
    metavar="[HOST:]PORT",
    help="Serve HTTP at /mcp, to hosts that send HITL_PROXY_TOKEN. HOST is 127.0.0.1 if left out.",
)
@click.option(
    "--allow-host", metavar="NAME", multiple=True, help="With --listen: a name that hosts call it by."
)
def proxy(
    command: tuple[str, ...],
    url: str | None,
    header_env: dict[str, str],
    name: str | None,
    policy: str | None,
    requested_by: str | None,
    timeout: float | None,
    editable: bool,
    workflow_id: str | None,
    wait: float,
    upstream_timeout: float,
    listen: str | None,
    allow_host: tuple[str, ...],
) -> None:
    """Stand in front of another MCP server, and pass on only the tool calls that are allowed or approved."""
    import asyncio

    from hitl.adapters.core import Approvals
    from hitl.adapters.mcp.proxy.options import Command, Listen, Options, Url

    if bool(command) == bool(url):
        raise click.UsageError("give the upstream either as `-- COMMAND...` or as --url")
    if header_env and not url:
        raise click.UsageError("--header-env needs --url; a command inherits the environment")
    if allow_host and listen is None:
        raise click.UsageError("--allow-host needs --listen")
    hitl_token = default_token()
    address = None if listen is None else Listen.read(listen, allow_host, hitl_token)
    secrets = [hitl_token, address.token] if address else [hitl_token]
    upstream = (
        Url.with_credentials(url, header_env, secrets) if url else Command.without_secrets(command, secrets)
    )
    approvals = Approvals("mcp", policy=policy, requested_by=requested_by, timeout=timeout, editable=editable)
    with _needs_the_sdk():
        from hitl.adapters.mcp.proxy.main import serve
    options = Options(upstream, address, name, workflow_id, wait, upstream_timeout, hitl_token)
    asyncio.run(serve(options, approvals))


COMMANDS = (mcp,)

"""`hitl serve`, `demo`, `init`, `doctor` and `manifest`."""

import json
import logging
import sys

import click

from hitl.shared.safe_text import safe

_MARKS = {"ok": ("✓", "green"), "warning": ("!", "yellow"), "error": ("✗", "red")}
_public_url = click.option(
    "--public-url", help="This server's https address, to use signed HTTP and no socket."
)
_NEXT_FOR_A_CODING_AGENT = """
# Next, in this folder, make the agent's token and start the server:
mkdir -p ~/.config/hitl && (umask 077 && hitl token create claude > ~/.config/hitl/token)
hitl doctor
hitl serve

# Then, in another terminal, print the hook's settings, and merge them into
# your project's .claude/settings.json:
hitl hook claude-code --print-config --include-reads --token-file ~/.config/hitl/token"""


@click.command()
def serve() -> None:
    """Run the server. SIGHUP reloads its config."""
    from bot.runtime.process import Hangups, run_until_signalled

    # This comes before the slow imports, since until now the signal would end the process.
    hangups = Hangups()

    from bot.config.loader import load_config
    from bot.config.settings import load_settings

    settings = load_settings()
    settings.require_slack()
    config = load_config(settings.hitl_config)

    # These take most of the start-up time, so a mistake in the settings is reported before them.
    from bot.observability.logs import start_logging
    from bot.server import running

    start_logging(format=settings.hitl_log_format)

    async def run() -> None:
        async with running(settings, config, reload_wanted=hangups.take) as server:
            logging.getLogger(__name__).info("serving at %s", server.url, extra={"url": server.url})
            await server.failed

    run_until_signalled(run())


@click.command()
@click.option("--auto", is_flag=True, help="Play the people too, print the story and exit.")
@click.option("--port", default=0, type=click.IntRange(0, 65535), help="For the page.  [default: a free one]")
def demo(auto: bool, port: int) -> None:
    """Try it without Slack: the real server, a stand-in Slack and a sample agent."""
    from bot.demo.run import run_demo
    from bot.observability.logs import start_logging
    from bot.runtime.process import run_until_signalled

    start_logging(logging.WARNING)
    run_until_signalled(run_demo(auto, port))


@click.command()
@_public_url
@click.option("--channel")
@click.option("--approvers", help="Emails, member ids or @groups, with commas between.")
@click.option("--lead", help="Who gets a DM when nobody answers.")
@click.option("--coding-agent", is_flag=True, help="Set up for one developer: rules, and cards by DM.")
@click.option("--email", help="With --coding-agent: your email in Slack.")
@click.option("--tests", help="With --coding-agent: test commands to allow, with commas between.")
def init(
    public_url: str | None,
    channel: str | None,
    approvers: str | None,
    lead: str | None,
    coding_agent: bool,
    email: str | None,
    tests: str | None,
) -> None:
    """Set up a Slack app, .env, hitl.yaml and a first token."""
    from bot.cli.init import set_up, set_up_coding_agent, wants_coding_agent

    for_a_team = (channel, approvers, lead) != (None, None, None)
    coding_agent = coding_agent or (email, tests) != (None, None)
    if for_a_team and coding_agent:
        raise click.UsageError("--channel, --approvers and --lead are for a team, not for --coding-agent")
    if coding_agent or (not for_a_team and wants_coding_agent()):
        set_up_coding_agent(public_url, email, tests)
        click.echo(_NEXT_FOR_A_CODING_AGENT)
        return
    token = set_up(public_url, channel, approvers, lead)
    click.echo(
        "\nNext run `hitl doctor` and `hitl serve`. Then, in another terminal, enter the line below\n"
        '(the token is shown only now) and: hitl ask "Does this work?"\n',
        err=True,
    )
    click.echo(f"export HITL_TOKEN={token}")


@click.command()
def doctor() -> None:
    """Check the tokens, scopes, channels and people."""
    import asyncio

    from bot.cli.doctor import KEEP_FILES_APART, examine
    from bot.config.settings import load_settings

    async def report() -> bool:
        failed = False
        async for finding in examine(load_settings()):
            mark, colour = _MARKS[finding.level]
            click.echo(f"{click.style(mark, fg=colour)} {safe(finding.text)}")
            failed |= finding.level == "error"
        return failed

    failed = asyncio.run(report())
    click.echo(f"\n{KEEP_FILES_APART}")
    sys.exit(failed)


@click.command()
@_public_url
def manifest(public_url: str | None) -> None:
    """Print the Slack app's manifest."""
    from bot.slack.manifest import manifest

    click.echo(json.dumps(manifest(public_url), indent=2))


COMMANDS = (serve, demo, init, doctor, manifest)

"""Sets up the demo and runs its agent."""

import asyncio
import os
import sys
import time
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack, suppress
from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryDirectory

import click

from bot.config.settings import Settings
from bot.demo import sample_workspace
from bot.demo.autoplay import SPEAKER_WIDTH, Output, People
from bot.errors import OperatorError
from bot.sandbox import Sandbox
from bot.server import running
from bot.slack.client.rate_limiter import SlackRateLimiter
from storage import tokens
from storage.audit import verification
from storage.db.database import Database

_SECONDS_BETWEEN_RUNS = 20
# With --auto, Slack's rate limits and the agents' pauses run this many times faster.
_AUTO_SPEED = 10
_RELEASE, _CODING, _STUCK, _TOUR = "release_agent.py", "coding_agent.py", "stuck_agent.py", "every_kind.py"
# What each agent is called in the output, and the channel that it asks in.
_AGENTS = {
    _RELEASE: ("release agent", sample_workspace.CHANNEL),
    _CODING: ("coding agent", sample_workspace.CODING_CHANNEL),
    _STUCK: ("stuck agent", sample_workspace.TASK_CHANNEL),
    _TOUR: ("tour agent", sample_workspace.TOUR_CHANNEL),
}


async def run_demo(auto: bool, port: int) -> None:
    # Slack's SDK would send even loopback calls through a proxy.
    for name in ("HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy"):
        os.environ.pop(name, None)
    speed = _AUTO_SPEED if auto else 1
    slack = sample_workspace.workspace(throttle=not auto)
    async with AsyncExitStack() as stack:
        try:
            await slack.start(port)
        except OSError as error:
            raise OperatorError(
                f"cannot listen on port {port} ({error.strerror}); choose another --port"
            ) from None
        stack.push_async_callback(slack.stop)
        # Built without reading the environment, which may hold a real workspace's tokens.
        settings = Settings.model_construct(
            slack_bot_token=slack.bot_token,
            slack_app_token=slack.app_token,
            slack_signing_secret=slack.signing_secret,
            hitl_slack_api_url=slack.api_url,
            hitl_database_url=f"sqlite:///{stack.enter_context(TemporaryDirectory(prefix='hitl-demo-'))}/hitl.db",
            hitl_port=0,
        )
        database = Database(settings.hitl_database_url)
        config = sample_workspace.config(unit=1 if auto else 10)
        with database.session(writes=True) as session:
            token = tokens.create(session, "demo-agent", time.time(), policies=tuple(config.policies))
        server = await stack.enter_async_context(
            running(settings, config, rate_limiter=SlackRateLimiter(speed))
        )
        environment = {**os.environ, "HITL_URL": server.url, "HITL_TOKEN": token, "PYTHONIOENCODING": "utf-8"}
        environment["DEMO_SPEED"] = str(speed)
        if auto:
            await _play(slack, environment)
            await server.services.audit.seal()
            _check_audit(database)
            return
        click.echo(f"Open {slack.url} and answer the card. Ctrl-C ends the demo.\n")
        await asyncio.gather(*(_run_repeatedly(slack, environment, name) for name in _AGENTS))


async def _play(slack: Sandbox, environment: dict[str, str]) -> None:
    """Runs the scenarios concurrently, and prints their output one scenario after another."""

    modal_lock = asyncio.Lock()

    async def play(name: str, scenario: Callable[[People], Awaitable[None]], lines: list[str]) -> None:
        await asyncio.gather(
            _run_agent(slack, environment, name, lines.append),
            scenario(People(slack, lines.append, modal_lock)),
        )

    scenarios = {
        _RELEASE: People.release,
        _CODING: People.allow_deploys,
        _STUCK: People.unstick,
        _TOUR: People.tour,
    }
    lines: dict[str, list[str]] = {name: [] for name in scenarios}
    tasks = {name: asyncio.create_task(play(name, scenarios[name], lines[name])) for name in scenarios}
    for name, task in tasks.items():
        try:
            await task
        finally:
            click.echo("\n".join(lines[name]))


async def _run_repeatedly(slack: Sandbox, environment: dict[str, str], name: str) -> None:
    while True:
        await _run_agent(slack, environment, name)
        _show(slack, name, f"(starts again in {_SECONDS_BETWEEN_RUNS} s, so that you can try other answers)")
        await asyncio.sleep(_SECONDS_BETWEEN_RUNS)


async def _run_agent(
    slack: Sandbox, environment: dict[str, str], name: str, output: Output = click.echo
) -> None:
    agent = await asyncio.create_subprocess_exec(
        sys.executable,
        "-u",
        _agent_path(name),
        env=environment,
        stdout=asyncio.subprocess.PIPE,
        start_new_session=True,
    )
    assert agent.stdout is not None
    try:
        async for line in agent.stdout:
            _show(slack, name, line.decode().rstrip(), output)
        if await agent.wait():
            raise OperatorError(f"the sample agent failed with exit code {agent.returncode}")
    finally:
        with suppress(ProcessLookupError):
            agent.terminate()
        await agent.wait()


def _agent_path(name: str) -> str:
    in_checkout = Path(__file__).parents[2] / "examples" / name
    return str(in_checkout if in_checkout.exists() else files("hitl_examples") / name)


def _show(slack: Sandbox, name: str, line: str, output: Output = click.echo) -> None:
    agent, channel = _AGENTS[name]
    slack.log(line, agent, channel)
    output(f"{agent:<{SPEAKER_WIDTH}} | {line}")


def _check_audit(database: Database) -> None:
    with database.session() as session:
        for problem in verification.problems(session):
            raise OperatorError(f"the audit log does not verify: {problem}")
        click.echo(f"{'audit':<{SPEAKER_WIDTH}} | intact: {verification.summary(session)}")

"""Runs the real Claude Code offline, with a model on loopback."""

import asyncio
import os
from contextlib import asynccontextmanager

from devserver.environment import clean_environment
from tests.support.databases import absent
from tests.support.world import finish

OFFLINE = (
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC",
    "DISABLE_TELEMETRY",
    "DISABLE_ERROR_REPORTING",
    "DISABLE_AUTOUPDATER",
)


@asynccontextmanager
async def claude_session(world, project, model_url, *options):
    """Gives a task that ends when the session does."""
    # A developer's own `claude` is not used, as its version is not the one that the tests are written for.
    claude = os.environ.get("TEST_CLAUDE_CODE") or absent(
        "TEST_CLAUDE_CODE does not name a Claude Code executable; .ci/run installs one"
    )
    (home := world.folder / "home").mkdir(exist_ok=True)
    # Nothing else is inherited, so that no real account or setting can reach the session.
    environment = {name: clean_environment()[name] for name in ("PATH", "PYTHONPATH")}
    environment |= dict.fromkeys(OFFLINE, "1") | {"HOME": str(home), "TMPDIR": str(home)}
    environment |= {"ANTHROPIC_BASE_URL": model_url, "ANTHROPIC_API_KEY": "made-up", "HITL_URL": world.url}
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), asyncio.subprocess.PIPE)
    session = await asyncio.create_subprocess_exec(
        claude, "-p", "Ship it.", *options, cwd=project, env=environment, **pipes
    )
    try:
        yield asyncio.create_task(finish(session))
    finally:
        if session.returncode is None:
            session.terminate()
            await session.wait()

"""`hitl serve` in a process of its own, with the stand-in Slack in this one."""

import asyncio
import json
import os
import sys
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from bot.sandbox import Sandbox
from bot.slack.manifest import SCOPES
from storage import tokens
from storage.database import Database

APPROVER = "U0ANA"
# A channel takes one card a second, so each lane has its own.
LANES = 10


def policy_of(lane: int) -> str:
    return f"lane{lane % LANES}"


def channel_of(lane: int) -> str:
    return f"C0LANE{lane % LANES}"


@dataclass(frozen=True)
class Rig:
    url: str
    caller_token: str
    person_token: str
    slack: Sandbox
    pid: int


@asynccontextmanager
async def rig() -> AsyncIterator[Rig]:
    slack = Sandbox(scopes=list(SCOPES))
    slack.add_user(APPROVER, "Ana")
    for lane in range(LANES):
        slack.add_channel(channel_of(lane), policy_of(lane), members=[APPROVER])
    policies = {
        policy_of(lane): {"channel": channel_of(lane), "approvers": [APPROVER]} for lane in range(LANES)
    }
    await slack.start()
    # Beside the checkout, since the system's temporary folder may be in memory, where fsync is free.
    with TemporaryDirectory(prefix=".bench-", dir=".") as folder:
        Path(folder, "hitl.yaml").write_text(json.dumps({"policies": policies}))
        with Database(f"sqlite:///{folder}/hitl.db").session(writes=True) as session:
            caller = tokens.create(session, "bench", time.time(), policies=tuple(policies))
            person = tokens.create(session, "ana", time.time(), person=APPROVER)
        environment = {
            "PATH": os.environ["PATH"],
            "SLACK_BOT_TOKEN": slack.bot_token,
            "SLACK_APP_TOKEN": slack.app_token,
            "HITL_SLACK_API_URL": slack.api_url,
            "HITL_PORT": "0",
        }
        server = await asyncio.create_subprocess_exec(
            sys.executable, "-m", "bot", "serve", cwd=folder, env=environment, stderr=asyncio.subprocess.PIPE
        )
        assert server.stderr is not None
        first_line = (await server.stderr.readline()).decode()
        log = asyncio.create_task(server.stderr.read())
        try:
            if "serving at" not in first_line:
                raise RuntimeError(f"the server did not start: {first_line}")
            yield Rig(first_line.split()[-1], caller, person, slack, server.pid)
        finally:
            if server.returncode is None:
                server.terminate()
            await server.wait()
            await slack.stop()
            sys.stderr.write((await log).decode())

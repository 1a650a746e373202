"""`hitl serve` in a process of its own, with the stand-in Slack in this one."""

import asyncio
import base64
import json
import os
import subprocess
import sys
import threading
import time
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

from benchmarks.measures import LANES
from bot.sandbox import Sandbox
from bot.slack.manifest import SCOPES
from chaos.rig import ROOT, free_port
from engine.config.root import Config
from storage import tokens
from storage.db.database import Database

APPROVER = "U0ANA"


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
    server: psutil.Process
    # For `hitl` commands, of the client and on the database.
    environment: dict[str, str]


@contextmanager
def scratch() -> Iterator[Path]:
    """Beside the checkout, since the system's temporary folder may be in memory, where fsync is free."""
    with TemporaryDirectory(prefix=".bench-", dir=ROOT) as folder:
        yield Path(folder)


@contextmanager
def postgres() -> Iterator[str]:
    """A new server with its default settings, fsync among them."""
    script = ROOT / ".ci/postgres"
    with scratch() as folder:
        url = subprocess.check_output([script, "start", folder, str(free_port())], text=True).strip()
        try:
            yield url
        finally:
            subprocess.check_call([script, "stop", folder])


@asynccontextmanager
async def _running(slack: Sandbox, apart: bool) -> AsyncIterator[None]:
    loop = asyncio.new_event_loop() if apart else asyncio.get_running_loop()
    if apart:
        threading.Thread(target=loop.run_forever, daemon=True).start()
    await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(slack.start(), loop))
    try:
        yield
    finally:
        await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(slack.stop(), loop))
        if apart:
            loop.call_soon_threadsafe(loop.stop)


@asynccontextmanager
async def rig(
    on_postgres: bool = False,
    fill: Callable[[Database, Config], None] | None = None,
    members: int = 0,
    webhook: str = "",
    slack_apart: bool = False,
    max_files: int | None = None,
) -> AsyncIterator[Rig]:
    """With `members`, the approvers are everybody in a channel of that size.

    With `slack_apart`, the stand-in has a thread of its own, so that no caller queues behind its work.
    """
    slack = Sandbox(scopes=list(SCOPES))
    people = [APPROVER, *(f"U0M{number}" for number in range(1, members))]
    for id in people:
        slack.add_user(id, id[2:].title())
    for lane in range(LANES):
        slack.add_channel(channel_of(lane), policy_of(lane), members=[APPROVER] if lane else people)
    approvers = ["channel" if members else APPROVER]
    notify = [{"webhook": webhook, "secret_env": "SECRET", "events": ["asked"]}] if webhook else []
    policies = {
        policy_of(lane): {"channel": channel_of(lane), "approvers": approvers, "notify": notify}
        for lane in range(LANES)
    }
    async with _running(slack, slack_apart), AsyncExitStack() as stack:
        folder = stack.enter_context(scratch())
        url = stack.enter_context(postgres()) if on_postgres else f"sqlite:///{folder}/hitl.db"
        (folder / "hitl.yaml").write_text(json.dumps({"policies": policies}))
        database = Database(url)
        if fill:
            fill(database, Config.model_validate({"policies": policies}))
        with database.session(writes=True) as session:
            caller = tokens.create(session, "bench", time.time(), policies=tuple(policies))
            person = tokens.create(session, "ana", time.time(), person=APPROVER)
        port = free_port()
        environment = {
            **{name: os.environ[name] for name in ("PATH", "PYTHONPATH") if name in os.environ},
            "SLACK_BOT_TOKEN": slack.bot_token,
            "SLACK_APP_TOKEN": slack.app_token,
            "HITL_SLACK_API_URL": slack.api_url,
            "HITL_DATABASE_URL": url,
            "SECRET": "whsec_" + base64.b64encode(os.urandom(32)).decode(),
            "HITL_PORT": str(port),
            "HITL_URL": f"http://127.0.0.1:{port}",
            "HITL_TOKEN": caller,
        }
        log = folder / "log"
        with log.open("w") as errors:
            server = await asyncio.create_subprocess_exec(
                *(("prlimit", f"--nofile={max_files}") if max_files else ()),
                *(sys.executable, "-m", "bot", "serve"),
                cwd=folder,
                env=environment,
                stderr=errors,
            )
        try:
            while "serving at" not in log.read_text():
                if server.returncode is not None:
                    raise RuntimeError(f"the server did not start: {log.read_text()}")
                await asyncio.sleep(0.05)
            yield Rig(environment["HITL_URL"], caller, person, slack, psutil.Process(server.pid), environment)
        finally:
            if server.returncode is None:
                server.terminate()
            await server.wait()
            sys.stderr.writelines(
                line for line in log.read_text().splitlines(True) if "info" not in line[:80].lower()
            )

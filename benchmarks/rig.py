"""`hitl serve` in a process of its own, with the stand-in Slack in this one."""

import asyncio
import base64
import json
import os
import sys
import threading
import time
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import psutil

from benchmarks.measures import LANES
from bot.sandbox import Sandbox
from bot.slack.manifest import SCOPES
from devserver import ROOT
from devserver.environment import server_environment
from devserver.ports import free_port
from devserver.postgres import temporary_postgres
from devserver.process import spawn_hitl, wait_until_serving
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
    redeem_token: str
    slack: Sandbox
    server: psutil.Process
    # An environment in which both client and database commands of `hitl` work.
    environment: dict[str, str]


@contextmanager
def temporary_folder() -> Iterator[Path]:
    """A temporary folder in the checkout. The system's may be in memory, where fsync costs nothing."""
    with TemporaryDirectory(prefix=".bench-", dir=ROOT) as folder:
        yield Path(folder)


@contextmanager
def postgres() -> Iterator[str]:
    """The URL of a new PostgreSQL server."""
    with temporary_folder() as folder, temporary_postgres(folder) as server:
        yield server.url


@asynccontextmanager
async def _running_slack(slack: Sandbox, in_thread: bool) -> AsyncIterator[None]:
    loop = asyncio.new_event_loop() if in_thread else asyncio.get_running_loop()
    if in_thread:
        threading.Thread(target=loop.run_forever, daemon=True).start()
    await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(slack.start(), loop))
    try:
        yield
    finally:
        await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(slack.stop(), loop))
        if in_thread:
            loop.call_soon_threadsafe(loop.stop)


@asynccontextmanager
async def rig(
    on_postgres: bool = False,
    fill: Callable[[Database, Config], None] | None = None,
    members: int = 0,
    webhook: str = "",
    slack_in_thread: bool = False,
    max_files: int | None = None,
    rules: Sequence[dict[str, Any]] = (),
    grants: dict[str, str] | None = None,
    stages: Sequence[dict[str, Any]] = (),
    throttle: bool = False,
) -> AsyncIterator[Rig]:
    """Starts a server and the stand-in Slack.

    With `members`, the approvers are everybody in a channel of that size. With `slack_in_thread`, the
    stand-in has its own thread, so that its work does not delay the callers. With `throttle`, it refuses
    calls past Slack's rate limits. `rules`, `grants` and `stages` are those of the first policy.
    """
    slack = Sandbox(scopes=list(SCOPES), throttle=throttle)
    people = [APPROVER, *(f"U0M{number}" for number in range(1, members))]
    for id in people:
        slack.add_user(id, id[2:].title())
    for lane in range(LANES):
        slack.add_channel(channel_of(lane), policy_of(lane), members=[APPROVER] if lane else people)
    approvers = ["channel" if members else APPROVER]
    notify = [{"webhook": webhook, "secret_env": "SECRET", "events": ["asked"]}] if webhook else []
    policies: dict[str, dict[str, Any]] = {
        policy_of(lane): {"channel": channel_of(lane), "approvers": approvers, "notify": notify}
        for lane in range(LANES)
    }
    policies[policy_of(0)]["rules"] = list(rules)
    if grants:
        policies[policy_of(0)]["grants"] = grants
    if stages:
        policies[policy_of(0)] = {"channel": channel_of(0), "stages": list(stages)}
    async with _running_slack(slack, slack_in_thread), AsyncExitStack() as stack:
        folder = stack.enter_context(temporary_folder())
        url = stack.enter_context(postgres()) if on_postgres else f"sqlite:///{folder}/hitl.db"
        (folder / "hitl.yaml").write_text(json.dumps({"policies": policies}))
        database = Database(url)
        if fill:
            fill(database, Config.model_validate({"policies": policies}))
        with database.session(writes=True) as session:
            caller = tokens.create(session, "bench", time.time(), policies=tuple(policies))
            person = tokens.create(session, "ana", time.time(), person=APPROVER)
            redeem = tokens.create(session, "service", time.time(), redeems=tuple(policies))
        port = free_port()
        environment = server_environment(
            slack,
            url,
            SECRET="whsec_" + base64.b64encode(os.urandom(32)).decode(),
            HITL_PORT=str(port),
            HITL_URL=f"http://127.0.0.1:{port}",
            HITL_TOKEN=caller,
        )
        log = folder / "log"
        server = await spawn_hitl("serve", cwd=folder, env=environment, log=log, max_files=max_files)
        try:
            await wait_until_serving(server, log)
            process = psutil.Process(server.pid)
            yield Rig(environment["HITL_URL"], caller, person, redeem, slack, process, environment)
        finally:
            if server.returncode is None:
                server.terminate()
            await server.wait()
            sys.stderr.writelines(
                line for line in log.read_text().splitlines(True) if "info" not in line[:80].lower()
            )

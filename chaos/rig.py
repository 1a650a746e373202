"""The processes: servers that are started again when they stop, and a PostgreSQL of their own."""

import asyncio
import json
import os
import signal
import socket
import sys
import time
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import aiohttp
import psycopg

from bot.runtime.background import Background
from bot.sandbox import Sandbox
from chaos import workspace
from storage import tokens
from storage.db.database import Database

ROOT = Path(__file__).parent.parent
CALLER = "caller"
_START_SECONDS = 120


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


async def _output_of(*command: str | Path, env: dict[str, str] | None = None) -> tuple[int, str]:
    process = await asyncio.create_subprocess_exec(
        *command, env=env, stdout=asyncio.subprocess.PIPE, stderr=asyncio.subprocess.STDOUT
    )
    output, _ = await process.communicate()
    return await process.wait(), output.decode().strip()


class Server:
    def __init__(self, folder: Path, number: int, environment: dict[str, str], did: Counter[str]) -> None:
        port = free_port()
        self.url = f"http://127.0.0.1:{port}"
        self._log = folder / f"server{number}.log"
        self._environment = environment | {"HITL_PORT": str(port)}
        self._did = did
        self._process: asyncio.subprocess.Process | None = None

    async def keep_running(self) -> None:
        """As systemd would."""
        with self._log.open("ab") as log:
            while True:
                self._process = process = await asyncio.create_subprocess_exec(
                    *(sys.executable, "-m", "chaos.fast_server", "serve"),
                    cwd=self._log.parent,
                    env=self._environment,
                    stdout=log,
                    stderr=log,
                )
                try:
                    code = await process.wait()
                finally:
                    with suppress(ProcessLookupError):
                        process.kill()
                    await process.wait()
                if code == -signal.SIGKILL:
                    self._did["kills"] += 1
                elif b"cannot reach" in self._log.read_bytes()[-500:]:
                    self._did["starts refused, with Slack or the database away"] += 1
                else:
                    self._did["crashes"] += 1

    async def answers(self, path: str) -> bool:
        with suppress(aiohttp.ClientError, TimeoutError):
            async with asyncio.timeout(1), aiohttp.request("GET", self.url + path) as response:
                return response.ok
        return False

    async def until(self, path: str) -> None:
        async with asyncio.timeout(_START_SECONDS):
            while not await self.answers(path):
                await asyncio.sleep(0.1)

    async def kill(self) -> None:
        process = await self._signal(signal.SIGKILL)
        await process.wait()

    async def freeze(self, seconds: float) -> None:
        process = await self._signal(signal.SIGSTOP)
        _, answered = await asyncio.gather(asyncio.sleep(seconds), self.answers("/healthz"))
        self._did["freezes"] += not answered
        with suppress(ProcessLookupError):
            process.send_signal(signal.SIGCONT)

    async def _signal(self, number: signal.Signals) -> asyncio.subprocess.Process:
        await self.until("/healthz")
        assert self._process is not None
        self._process.send_signal(number)
        return self._process


class Postgres:
    def __init__(self, folder: str) -> None:
        self._folder = folder
        self.url = ""

    async def start(self) -> None:
        self.url = await self._script("start", str(free_port()))

    async def stop(self) -> None:
        # It fails where the start did, or where the run was cut short during a restart.
        with suppress(RuntimeError):
            await self._script("stop")

    async def restart(self, away_for: float) -> bool:
        """As after a crash. True if it is indeed another process."""
        before = await self._started_at()
        await self._script("stop")
        await asyncio.sleep(away_for)
        await self._script("restart")
        return await self._started_at() != before

    async def _started_at(self) -> object:
        async with await psycopg.AsyncConnection.connect(self.url) as connection:
            return await (await connection.execute("SELECT pg_postmaster_start_time()")).fetchone()

    async def _script(self, verb: str, *more: str) -> str:
        code, output = await _output_of(ROOT / ".ci/postgres", verb, self._folder, *more)
        if code:
            raise RuntimeError(f"`.ci/postgres {verb}` failed; is PostgreSQL installed? {output}")
        return output


@dataclass(frozen=True)
class Rig:
    slack: Sandbox
    servers: list[Server]
    postgres: Postgres | None
    # By person, and the callers'.
    tokens: dict[str, str]
    environment: dict[str, str]
    # Each fault, counted when it was seen to happen.
    did: Counter[str]

    async def until_ready(self) -> None:
        await asyncio.gather(*(server.until("/readyz") for server in self.servers))

    async def verify_audit_log(self) -> tuple[int, str]:
        return await _output_of(sys.executable, "-m", "bot", "audit", "verify", env=self.environment)


@asynccontextmanager
async def rigged(folder: Path, on_postgres: bool, plant: str | None) -> AsyncIterator[Rig]:
    async with AsyncExitStack() as stack:
        postgres = None
        if on_postgres:
            postgres = Postgres(stack.enter_context(TemporaryDirectory(prefix="hitl-chaos-")))
            stack.push_async_callback(postgres.stop)
            await postgres.start()
        database_url = postgres.url if postgres else f"sqlite:///{folder}/hitl.db"
        with Database(database_url).session(writes=True) as session:
            now = time.time()
            secrets = {id: tokens.create(session, id, now, person=id) for id in workspace.EVERYBODY}
            secrets[CALLER] = tokens.create(session, CALLER, now, policies=tuple(workspace.POLICIES))
        (folder / "hitl.yaml").write_text(json.dumps(workspace.config()))
        slack = workspace.workspace()
        await slack.start()
        stack.push_async_callback(slack.stop)
        environment = {
            "PATH": os.environ["PATH"],
            "PYTHONPATH": os.pathsep.join([str(ROOT), str(ROOT / "client")]),
            "SLACK_BOT_TOKEN": slack.bot_token,
            "SLACK_APP_TOKEN": slack.app_token,
            "HITL_SLACK_API_URL": slack.api_url,
            "HITL_DATABASE_URL": database_url,
            "HITL_CONFIG": str(folder / "hitl.yaml"),
            "CHAOS_PLANT": plant or "",
        }
        did: Counter[str] = Counter()
        servers = [Server(folder, number, environment, did) for number in range(2 if postgres else 1)]
        running = Background()
        stack.push_async_callback(running.stop)
        for server in servers:
            running.spawn(server.keep_running())
        rig = Rig(slack, servers, postgres, secrets, environment, did)
        await rig.until_ready()
        yield rig

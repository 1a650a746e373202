"""The processes of a chaos run: servers that are restarted when they exit, and optionally PostgreSQL."""

import asyncio
import json
import signal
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
from chaos.observers.webhooks import WebhookReceiver
from devserver import ROOT
from devserver.environment import server_environment
from devserver.ports import free_port
from devserver.postgres import Postgres, temporary_postgres
from devserver.process import spawn_hitl
from storage import tokens
from storage.db.database import Database

CALLER, SERVICE = "caller", "service"
_START_SECONDS = 120


class Server:
    def __init__(
        self, folder: Path, number: int, environment: dict[str, str], fault_counts: Counter[str]
    ) -> None:
        port = free_port()
        self.url = f"http://127.0.0.1:{port}"
        self._log = folder / f"server{number}.log"
        self._port = port
        # It is read at each start, so that a run can change it.
        self._environment = environment
        self._fault_counts = fault_counts
        self._process: asyncio.subprocess.Process | None = None

    async def keep_running(self) -> None:
        """Starts the server again whenever it exits, as systemd would."""
        while True:
            environment = self._environment | {"HITL_PORT": str(self._port)}
            self._process = process = await spawn_hitl(
                "serve", cwd=self._log.parent, env=environment, module="chaos.server", log=self._log
            )
            try:
                code = await process.wait()
            finally:
                with suppress(ProcessLookupError):
                    process.kill()
                await process.wait()
            if code == -signal.SIGKILL:
                self._fault_counts["kills"] += 1
            elif b"cannot reach" in self._log.read_bytes()[-500:]:
                self._fault_counts["starts refused, with Slack or the database away"] += 1
            else:
                self._fault_counts["crashes"] += 1

    async def responds(self, path: str) -> bool:
        with suppress(aiohttp.ClientError, TimeoutError):
            async with asyncio.timeout(1), aiohttp.request("GET", self.url + path) as response:
                return response.ok
        return False

    async def wait_for_ok(self, path: str) -> None:
        async with asyncio.timeout(_START_SECONDS):
            while not await self.responds(path):
                await asyncio.sleep(0.1)

    async def kill(self) -> None:
        process = await self._send_signal(signal.SIGKILL)
        await process.wait()

    async def freeze(self, seconds: float) -> None:
        process = await self._send_signal(signal.SIGSTOP)
        _, answered = await asyncio.gather(asyncio.sleep(seconds), self.responds("/healthz"))
        if not answered:
            self._fault_counts["freezes"] += 1
        with suppress(ProcessLookupError):
            process.send_signal(signal.SIGCONT)

    async def _send_signal(self, number: signal.Signals) -> asyncio.subprocess.Process:
        await self.wait_for_ok("/healthz")
        assert self._process is not None
        self._process.send_signal(number)
        return self._process


async def restart_postgres(postgres: Postgres, down_seconds: float) -> bool:
    """Stops it as a crash would, and starts it again. Returns True if a new process then answers."""
    before = await _start_time(postgres)
    await asyncio.to_thread(postgres.stop)
    await asyncio.sleep(down_seconds)
    await asyncio.to_thread(postgres.restart)
    return await _start_time(postgres) != before


async def _start_time(postgres: Postgres) -> object:
    async with await psycopg.AsyncConnection.connect(postgres.url) as connection:
        cursor = await connection.execute("SELECT pg_postmaster_start_time()")
        return await cursor.fetchone()


@dataclass(frozen=True)
class Rig:
    slack: Sandbox
    webhooks: WebhookReceiver
    servers: list[Server]
    postgres: Postgres | None
    # API tokens by person's id, and under the keys CALLER and SERVICE.
    tokens: dict[str, str]
    environment: dict[str, str]
    # How often each kind of fault was seen to happen.
    fault_counts: Counter[str]

    async def wait_for_ok(self, path: str) -> None:
        await asyncio.gather(*(server.wait_for_ok(path) for server in self.servers))

    async def hitl(self, *args: str) -> tuple[int, str]:
        """The exit code and the output of an operator's command."""
        process = await spawn_hitl(*args, cwd=ROOT, env=self.environment)
        try:
            output, errors = await process.communicate()
        finally:
            with suppress(ProcessLookupError):
                process.kill()
        return await process.wait(), (output + errors).decode().strip()

    def write_config(self, version: str) -> None:
        """It is replaced in one step, since a server may be starting."""
        path = Path(self.environment["HITL_CONFIG"])
        draft = path.with_suffix(".new")
        draft.write_text(json.dumps(workspace.config(version, self.webhooks.url)))
        draft.replace(path)


@asynccontextmanager
async def start_rig(folder: Path, on_postgres: bool, bug: str | None) -> AsyncIterator[Rig]:
    async with AsyncExitStack() as stack:
        postgres = None
        if on_postgres:
            data = Path(stack.enter_context(TemporaryDirectory(prefix="hitl-chaos-")))
            # In a thread, because another run may share this event loop.
            postgres = await asyncio.to_thread(stack.enter_context, temporary_postgres(data))
        database_url = postgres.url if postgres else f"sqlite:///{folder}/hitl.db"
        with Database(database_url).session(writes=True) as session:
            now = time.time()
            api_tokens = {id: tokens.create(session, id, now, person=id) for id in workspace.EVERYBODY}
            api_tokens[CALLER] = tokens.create(session, CALLER, now, policies=tuple(workspace.POLICIES))
            api_tokens[SERVICE] = tokens.create(session, SERVICE, now, redeems=tuple(workspace.POLICIES))
        webhooks = WebhookReceiver()
        await webhooks.start()
        stack.push_async_callback(webhooks.stop)
        slack = workspace.workspace()
        await slack.start()
        stack.push_async_callback(slack.stop)
        environment = server_environment(
            slack, database_url, HITL_CONFIG=str(folder / "hitl.yaml"), CHAOS_BUG=bug or ""
        )
        environment[workspace.WEBHOOK_SECRET_NAME] = webhooks.secret
        fault_counts: Counter[str] = Counter()
        servers = [
            Server(folder, number, environment, fault_counts) for number in range(2 if postgres else 1)
        ]
        rig = Rig(slack, webhooks, servers, postgres, api_tokens, environment, fault_counts)
        rig.write_config(workspace.VERSIONS[0])
        running = Background()
        stack.push_async_callback(running.stop)
        for server in servers:
            running.spawn(server.keep_running())
        await rig.wait_for_ok("/readyz")
        yield rig

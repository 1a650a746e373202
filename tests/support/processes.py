"""`hitl serve` and its commands as processes."""

import asyncio
import time

import pytest

from chaos.rig import free_port
from tests.support.world import ANA, clean_environment, finish, spawn_hitl

CONFIG = f'policies:\n  default:\n    channel: "#approvals"\n    approvers: [{ANA}]\n'


@pytest.fixture
async def host(world):
    """Runs commands in the server's folder."""

    class Host:
        port = free_port()
        url = f"http://127.0.0.1:{port}"
        slack_settings = {"SLACK_BOT_TOKEN": world.slack.bot_token, "SLACK_APP_TOKEN": world.slack.app_token}  # noqa: RUF012

        async def spawn(self, *args, hurried=False, **env):
            base = {"HITL_SLACK_API_URL": world.slack.api_url, "HITL_PORT": str(self.port)}
            if world.on_postgres:
                base["HITL_DATABASE_URL"] = world.database_url
            processes.append(
                await spawn_hitl(
                    *args, cwd=world.folder, env=clean_environment(**base | env), hurried=hurried
                )
            )
            return processes[-1]

        async def run(self, *args, stdin="", **env):
            return await finish(await self.spawn(*args, **env), stdin)

        async def serve(self, **env):
            process = await self.spawn("serve", **env)
            while b"serving at" not in (line := await asyncio.wait_for(process.stderr.readline(), 30)):
                assert line, "the server stopped"
            return process

        def configure(self, config=CONFIG):
            (world.folder / "hitl.yaml").write_text(config)

    processes = []
    world.now, world.slack_clock = time.time(), time.time
    yield Host()
    for process in processes:
        if process.returncode is None:
            process.kill()
        await process.communicate()

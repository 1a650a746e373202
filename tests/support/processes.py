"""`hitl serve` and its commands as processes."""

import time

import pytest

from devserver.environment import clean_environment, slack_tokens
from devserver.ports import free_port
from devserver.process import HITL, spawn_hitl, wait_until_serving
from tests.support.world import ANA, finish

CONFIG = f'policies:\n  default:\n    channel: "#approvals"\n    approvers: [{ANA}]\n'


@pytest.fixture
async def host(world):
    """Runs commands in the server's folder."""

    class Host:
        port = free_port()
        url = f"http://127.0.0.1:{port}"
        slack_settings = slack_tokens(world.slack)

        async def spawn(self, *args, module=HITL, **env):
            base = {"HITL_SLACK_API_URL": world.slack.api_url, "HITL_PORT": str(self.port)}
            if world.on_postgres:
                base["HITL_DATABASE_URL"] = world.database_url
            processes.append(
                await spawn_hitl(*args, cwd=world.folder, env=clean_environment(**base | env), module=module)
            )
            return processes[-1]

        async def run(self, *args, stdin="", **env):
            return await finish(await self.spawn(*args, **env), stdin)

        async def serve(self, **env):
            process = await self.spawn("serve", **env)
            await wait_until_serving(process)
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

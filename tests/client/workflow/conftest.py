import asyncio
import subprocess

import pytest
import yaml

from devserver.environment import clean_environment
from tests.support.world import finish


class Project:
    """A folder with a workflow. Its commands write to $LOG, which no rollback reaches."""

    def __init__(self, world):
        self.world = world
        self.top = self.folder = world.folder / "project"
        self.folder.mkdir()
        self.log_file = world.folder / "log"
        self.log_file.touch()
        self.processes = []

    def write(self, **tasks):
        self.folder.mkdir(exist_ok=True)
        (self.folder / "flow.yaml").write_text(yaml.dump({"name": "spec", "tasks": tasks}, sort_keys=False))

    async def start(self, *options, **env):
        reach = {"LOG": str(self.log_file), "GIT_CEILING_DIRECTORIES": str(self.world.folder)}
        file = str(self.folder / "flow.yaml")
        self.processes.append(await self.world.spawn("workflow", "run", file, *options, **reach | env))
        return self.processes[-1]

    async def run(self, *options, **env):
        return await finish(await self.start(*options, **env))

    @property
    def log(self):
        return self.log_file.read_text().splitlines()

    async def logged(self, line):
        await self.world.slack.until(lambda: line in self.log, 20)

    async def said(self, process, words):
        await asyncio.wait_for(process.stderr.readuntil(words.encode()), 20)

    async def task_id(self):
        return next(task["id"] for task in await self.world.client.tasks() if not task["parent"])

    def git(self, *args):
        identity = ("-c", "user.name=Ana", "-c", "user.email=ana@example.com")
        return subprocess.check_output(
            ["git", *identity, *args], cwd=self.top, env=clean_environment(), text=True
        )


@pytest.fixture
async def project(world):
    project = Project(world)
    yield project
    for process in project.processes:
        if process.returncode is None:
            process.terminate()
            await finish(process)

"""Servers that keep running while PostgreSQL restarts, fails over or is restored."""

import asyncio
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from devserver.ports import free_port
from tests.storage.test_restores import back_up_with_other_tools
from tests.support.databases import UNPRIVILEGED, postgres_program
from tests.support.world import ANA, BEN


@pytest.fixture
def cluster():
    """A PostgreSQL of the test's own. Whichever copy of it runs has the same address."""

    class Cluster:
        port = free_port()
        url = f"postgresql://postgres@127.0.0.1:{port}/postgres"
        running = None

        def run(self, program, *args):
            command = [postgres_program(program), *args]
            subprocess.run(command, check=True, cwd=folder, stdout=subprocess.DEVNULL, **UNPRIVILEGED)

        def start(self, name):
            options = f"-p {self.port} -h 127.0.0.1 -k {folder} -c fsync=off"
            self.run("pg_ctl", "-D", name, "-l", "log", "-o", options, "start")
            self.running = name

        def crash(self):
            self.run("pg_ctl", "-D", self.running, "-m", "immediate", "stop")

    folder, cluster = Path(tempfile.mkdtemp()), Cluster()
    if UNPRIVILEGED:
        shutil.chown(folder, **UNPRIVILEGED)
    cluster.run("initdb", "-D", "primary", "-U", "postgres", "-A", "trust", "-E", "UTF8", "--no-locale", "-N")
    cluster.start("primary")
    yield cluster
    cluster.crash()
    shutil.rmtree(folder)


async def test_a_failover_lapses_approvals_on_every_replica_and_a_restart_does_not(cluster, world, caplog):
    world.use(cluster.url)
    world.token, world.expects_errors = world.make_token("shop"), True
    await world.start()
    async with world.replica() as other:
        world.others.append(other)
        ben = world.make_token("ben", person=BEN)
        id, card = await world.ask()
        await world.click(ANA, card, "Approve")
        await asyncio.to_thread(
            cluster.run, "pg_basebackup", "-d", cluster.url, "-D", "standby", "-R", "-c", "fast", "-N"
        )

        await asyncio.to_thread(cluster.crash)
        await asyncio.to_thread(cluster.start, "primary")
        assert await world.client.claim(id)

        await asyncio.to_thread(cluster.crash)
        await asyncio.to_thread(cluster.start, "standby")
        assert (await world.http("POST", f"/v1/requests/{id}/claim"))[0] == 503
        await asyncio.to_thread(cluster.run, "pg_ctl", "-D", "standby", "promote")
        first = world.client
        world.url = other.url
        claims = await asyncio.gather(first.claim(id), world.client_for(world.token).claim(id))
        assert [each.status for each in claims] == ["lapsed", "lapsed"]
        assert (await world.http("GET", "/v1/requests", ben))[0] == 401
        assert caplog.text.count("has been restored") == 1
    assert world.audit_problems() == []


@pytest.mark.only_on("postgresql")
async def test_a_dump_that_is_loaded_under_a_running_server_is_noticed(world, caplog):
    await world.start()
    world.expects_errors = True
    id, card = await world.ask()
    await world.click(ANA, card, "Approve")
    restore = back_up_with_other_tools(world)
    assert await world.client.claim(id)
    await asyncio.to_thread(restore)
    await world.slack.until(lambda: "has been restored" in caplog.text)
    assert (await world.client.claim(id)).status == "lapsed"

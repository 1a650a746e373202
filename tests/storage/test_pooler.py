"""The real PgBouncer in front of PostgreSQL."""

import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from devserver.ports import free_port
from storage import DatabaseError
from storage.db.database import Database
from storage.db.health_check import probe
from tests.support.databases import UNPRIVILEGED, program
from tests.support.world import ANA

pytestmark = pytest.mark.only_on("postgresql")


@contextmanager
def pgbouncer(url, settings):
    real, port = urlsplit(url), free_port()
    password = f" password={real.password}" if real.password else ""
    with tempfile.NamedTemporaryFile("w") as config:
        config.write(
            f"[databases]\n* = host={real.hostname} port={real.port or 5432} user={real.username}{password}\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n"
            f"auth_type = any\n{settings}\n"
        )
        config.flush()
        Path(config.name).chmod(0o644)
        with subprocess.Popen([program("pgbouncer"), "-q", config.name], **UNPRIVILEGED) as process:
            try:
                while not is_listening(port):
                    assert process.poll() is None
                    time.sleep(0.01)
                yield f"postgresql://{real.username}@127.0.0.1:{port}{real.path}"
            finally:
                process.kill()


def is_listening(port):
    with socket.socket() as attempt:
        return attempt.connect_ex(("127.0.0.1", port)) == 0


@pytest.mark.parametrize(
    "settings",
    [
        "pool_mode = transaction",
        "pool_mode = statement",
        "pool_mode = transaction\nserver_round_robin = 1\nmin_pool_size = 2",
    ],
)
def test_transaction_pooling_is_refused_with_its_remedy_at_the_start_and_by_the_doctor(
    database_url, settings
):
    with pgbouncer(database_url, settings) as url:
        for attempt in (Database, probe):
            with pytest.raises(DatabaseError, match="pool_mode=session"):
                attempt(url)


async def test_session_pooling_works(world):
    with pgbouncer(world.database_url, "pool_mode = session") as url:
        assert probe(url).endswith("can be opened")
        world.database_url = url
        await world.start()
        id, card = await world.ask()
        await world.click(ANA, card, "Approve")
        await world.restart()
        assert await world.client.claim(id)
        await world.stop()

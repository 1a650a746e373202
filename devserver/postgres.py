"""A throwaway PostgreSQL server, run by the script `.ci/postgres`."""

import subprocess
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from devserver import ROOT
from devserver.ports import free_port


class Postgres:
    """Each method blocks until the server has started or stopped."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self.url = ""

    def start(self) -> None:
        self.url = self._run_script("start", str(free_port()))

    def stop(self) -> None:
        """Stops the server without a clean shutdown, as a crash would."""
        self._run_script("stop")

    def restart(self) -> None:
        """Starts the server again, on the same port and with the same data."""
        self._run_script("restart")

    def _run_script(self, verb: str, *args: str) -> str:
        script = subprocess.run(
            [ROOT / ".ci/postgres", verb, self._folder, *args], capture_output=True, text=True
        )
        if script.returncode:
            raise RuntimeError(f"`.ci/postgres {verb}` failed; is PostgreSQL installed? {script.stderr}")
        return script.stdout.strip()


@contextmanager
def temporary_postgres(folder: Path) -> Iterator[Postgres]:
    """A new server that keeps its data in `folder`. It has the default durability settings, so it fsyncs."""
    postgres = Postgres(folder)
    try:
        postgres.start()
        yield postgres
    finally:
        # Stopping fails if the server never started, or if the caller has stopped it already.
        with suppress(RuntimeError):
            postgres.stop()

"""Installing and starting the peers."""

import asyncio
import json
import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from benchmarks.measures import Figures, Measurer
from benchmarks.rig import postgres, temporary_folder
from devserver import ROOT
from devserver.ports import free_port

PACKAGES = {"dbos": "dbos==3.9.0", "awaithumans": "awaithumans[server]==0.1.12", "fastmcp": "fastmcp==4.2.12"}


def python_of(peer: str) -> Path:
    folder = ROOT / f".venv-{peer}"
    if not (installed := folder / PACKAGES[peer]).exists():
        subprocess.check_call([sys.executable, "-m", "venv", "--clear", folder])
        subprocess.check_call([folder / "bin/pip", "install", "-q", PACKAGES[peer]])
        installed.touch()
    return folder / "bin/python"


@contextmanager
def dbos() -> Iterator[Measurer]:
    with postgres() as url, _started("dbos", url) as process:

        def measure(name: str, *args: float) -> Any:
            assert process.stdin and process.stdout
            print(json.dumps([name, *args]), file=process.stdin, flush=True)
            return json.loads(process.stdout.readline())

        yield lambda function, *args: asyncio.to_thread(measure, function.__name__, *args)


def awaithumans(samples: int, seconds: float) -> Figures:
    with _started("awaithumans", free_port(), samples, seconds) as process:
        return Figures(*json.loads(process.communicate()[0].splitlines()[-1]))


@contextmanager
def _started(peer: str, *args: object) -> Iterator[subprocess.Popen[str]]:
    with temporary_folder() as home:
        environment = {
            "PATH": os.environ["PATH"],
            "HOME": str(home),
            "PYTHONPATH": str(ROOT),
            "DO_NOT_TRACK": "1",
        }
        command = [str(python_of(peer)), "-m", f"benchmarks.peers.on_{peer}", *map(str, args)]
        with subprocess.Popen(
            command, cwd=home, env=environment, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        ) as process:
            yield process

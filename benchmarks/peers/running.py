"""Installing and starting the peers."""

import json
import os
import subprocess
import sys
from pathlib import Path

from benchmarks.measures import Figures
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


def dbos(samples: int, seconds: float) -> Figures:
    with postgres() as url:
        return _run("dbos", url, samples, seconds)


def awaithumans(samples: int, seconds: float) -> Figures:
    return _run("awaithumans", free_port(), samples, seconds)


def _run(peer: str, *args: object) -> Figures:
    with temporary_folder() as home:
        environment = {
            "PATH": os.environ["PATH"],
            "HOME": str(home),
            "PYTHONPATH": str(ROOT),
            "DO_NOT_TRACK": "1",
        }
        command = [str(python_of(peer)), "-m", f"benchmarks.peers.on_{peer}", *map(str, args)]
        return Figures(
            *json.loads(subprocess.check_output(command, cwd=home, env=environment).splitlines()[-1])
        )

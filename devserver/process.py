"""Starting `hitl` as a child process, and waiting until `hitl serve` is serving."""

import asyncio
import sys
from asyncio.subprocess import PIPE, Process
from pathlib import Path

# Modules that `spawn_hitl` can run.
HITL = "bot"
FAST_HITL = "devserver.fast_server"
_SERVING = b"serving at"
_START_SECONDS = 60


async def spawn_hitl(
    *args: str,
    cwd: Path,
    env: dict[str, str],
    module: str = HITL,
    stdin: int = PIPE,
    log: Path | None = None,
    max_files: int | None = None,
) -> Process:
    """Starts `hitl ARGS`. Its output is appended to the file `log`, or goes to pipes if there is none."""
    command = [sys.executable, "-m", module, *args]
    if max_files:
        command = ["prlimit", f"--nofile={max_files}", *command]
    if log is None:
        return await asyncio.create_subprocess_exec(
            *command, cwd=cwd, env=env, stdin=stdin, stdout=PIPE, stderr=PIPE
        )
    with log.open("ab") as output:
        return await asyncio.create_subprocess_exec(
            *command, cwd=cwd, env=env, stdin=stdin, stdout=output, stderr=output
        )


async def wait_until_serving(server: Process, log: Path | None = None) -> None:
    """Raises, with the server's output, if it exits first. `log` is the file that `spawn_hitl` was given."""
    async with asyncio.timeout(_START_SECONDS):
        output = await (_read_log(server, log) if log else _read_pipe(server))
    if _SERVING not in output:
        raise RuntimeError(f"the server did not start: {output.decode()}")


async def _read_pipe(server: Process) -> bytes:
    assert server.stderr is not None
    output = b""
    while _SERVING not in output and (line := await server.stderr.readline()):
        output += line
    return output


async def _read_log(server: Process, log: Path) -> bytes:
    while _SERVING not in log.read_bytes() and server.returncode is None:
        await asyncio.sleep(0.05)
    return log.read_bytes()

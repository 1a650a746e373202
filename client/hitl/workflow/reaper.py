"""Ends a run's commands if its runner is killed, so that no work goes on where nobody can stop it.

This file is also the program that does so. It reads a pipe, which the system closes when the runner dies.
"""

import os
import signal
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

GRACE_SECONDS = 3


class Reaper:
    def __init__(self, pipe: int) -> None:
        self.pipe = pipe

    def watched(self, command: str) -> str:
        """Wraps a command so that it first writes its process group to the reaper.

        Run it with `pipe` as input.
        """
        return f"echo +$$ >&0; exec </dev/null; {command}"

    def release(self, group: int) -> None:
        """Stops watching a finished command.

        Its background processes may stay, and its group id may be reused.
        """
        with suppress(BlockingIOError):
            os.write(self.pipe, b"-%d\n" % group)


@contextmanager
def running_reaper() -> Iterator[Reaper]:
    # Imported here, because this file also runs as a script without the package.
    import subprocess

    from hitl._http.base_client import child_environment

    reading, writing = os.pipe()
    # The pipe is non-blocking and its read end stays open here, so commands still run if the reaper is
    # killed.
    os.set_blocking(writing, False)
    with subprocess.Popen(
        [sys.executable, "-I", "-S", __file__],
        stdin=reading,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        env=child_environment(),
        start_new_session=True,
    ):
        try:
            yield Reaper(writing)
        finally:
            os.close(writing)
            os.close(reading)


def signal_group(group: int, number: int) -> bool:
    """Signals a process group, and returns whether it still exists."""
    try:
        os.killpg(group, number)
    except (ProcessLookupError, PermissionError):
        return False
    return True


def _reap() -> None:
    groups: set[int] = set()
    for number in map(int, sys.stdin):
        # A line reads +GROUP when a command starts, and -GROUP when it has finished.
        if number > 0:
            groups.add(number)
        else:
            groups.discard(-number)
    until = time.monotonic() + GRACE_SECONDS
    left = [group for group in groups if signal_group(group, signal.SIGTERM)]
    while (left := [group for group in left if signal_group(group, 0)]) and time.monotonic() < until:
        time.sleep(0.05)
    for group in left:
        signal_group(group, signal.SIGKILL)


if __name__ == "__main__":
    _reap()

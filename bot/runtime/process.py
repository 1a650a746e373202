"""What a long-running command needs from its process."""

import asyncio
import ctypes
import gc
import signal
import sys
from collections.abc import Coroutine
from contextlib import suppress
from typing import Any

# From glibc's malloc.h.
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8


def open_file_limit() -> int:
    if sys.platform == "win32":
        return sys.maxsize
    import resource

    limit = resource.getrlimit(resource.RLIMIT_NOFILE)[0]
    return sys.maxsize if limit == resource.RLIM_INFINITY else limit


class Hangups:
    """Notes SIGHUP from now on. Several that come close together count as one."""

    def __init__(self) -> None:
        self._has_come = False
        if sys.platform != "win32":
            signal.signal(signal.SIGHUP, self._note)

    def take(self) -> bool:
        """Whether one has come since the last call."""
        if not self._has_come:
            return False
        self._has_come = False
        return True

    def _note(self, *_: object) -> None:
        self._has_come = True


def run_until_signalled(main: Coroutine[Any, Any, None]) -> None:
    """SIGTERM and Ctrl-C cancel `main`, which unwinds as usual."""

    async def guarded() -> None:
        task = asyncio.ensure_future(main)

        def stop() -> None:
            if not task.cancelling():
                task.cancel()

        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: task.get_loop().call_soon_threadsafe(stop))
        with suppress(asyncio.CancelledError):
            await task

    # Imported objects are never freed, so the garbage collector need not scan them.
    gc.freeze()
    # Serving makes next to no cycles, and a pass over 10,000 waiting calls takes a third of a second.
    gc.set_threshold(100_000, 20, 100)
    # The loop gives up the GIL at every system call. While a thread masks a long text, each would cost 5 ms.
    sys.setswitchinterval(0.0005)
    if sys.platform == "win32":
        asyncio.run(guarded())
        return
    import resource

    import uvloop

    _release_large_allocations()
    # Every waiting caller holds a connection.
    with suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    uvloop.run(guarded())


def _release_large_allocations() -> None:
    """By default glibc keeps what a large call has freed, and in a separate heap for each thread."""
    if sys.platform == "linux" and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        mallopt(_M_ARENA_MAX, 1)
        mallopt(_M_MMAP_THRESHOLD, 2**20)
        mallopt(_M_TRIM_THRESHOLD, 4 * 2**20)

"""What a long-running command needs from its process."""

import asyncio
import gc
import signal
import sys
from collections.abc import Coroutine
from contextlib import suppress
from typing import Any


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

    # What has been imported lives for ever, and the collector would otherwise walk it again and again.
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

    # Every waiting caller holds a connection.
    with suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    uvloop.run(guarded())

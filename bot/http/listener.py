"""Serving the app on its port."""

import asyncio
from contextlib import AsyncExitStack
from functools import partial

from aiohttp import web

from bot.config.settings import Settings
from bot.errors import OperatorError
from bot.http.body_budget import BodyBudget
from bot.http.call_limits import BUDGET, CONNECTIONS, LimitedRequest, limit_calls
from bot.http.connections import READ_CHUNK_BYTES, Connection, Connections
from bot.runtime.process import open_file_limit
from bot.runtime.scheduler import Scheduler

_SWEEP_SECONDS = 1


async def serve(app: web.Application, settings: Settings, stack: AsyncExitStack) -> str:
    connections = app[CONNECTIONS] = Connections(open_file_limit())
    app[BUDGET] = BodyBudget()
    # First, so that it sees the answer to every call, errors included.
    app.middlewares.insert(0, limit_calls)
    runner = web.AppRunner(
        app, access_log=None, handler_cancellation=True, shutdown_timeout=5, read_bufsize=READ_CHUNK_BYTES
    )
    await runner.setup()
    stack.push_async_callback(runner.cleanup)
    loop, http = asyncio.get_running_loop(), runner.server
    assert http is not None
    http.request_factory = partial(LimitedRequest, loop=loop)
    host = settings.hitl_host
    try:
        listener = await loop.create_server(
            lambda: Connection(connections, http()), host, settings.hitl_port, backlog=4096
        )
    except OSError as error:
        where = f"{host}:{settings.hitl_port}"
        raise OperatorError(
            f"cannot listen on {where} ({error.strerror}); change HITL_HOST or HITL_PORT"
        ) from None
    stack.callback(listener.close)
    scheduler = Scheduler()
    scheduler.start()
    scheduler.every(_SWEEP_SECONDS, connections.drop_overdue)
    stack.push_async_callback(scheduler.stop)
    url_host = f"[{host}]" if ":" in host else host
    port = listener.sockets[0].getsockname()[1]
    return f"http://{url_host}:{port}"

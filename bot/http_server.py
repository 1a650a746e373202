"""Serving the app on its port."""

from contextlib import AsyncExitStack

from aiohttp import web

from bot.problem import Problem
from bot.settings import Settings


async def serve(app: web.Application, settings: Settings, stack: AsyncExitStack) -> str:
    runner = web.AppRunner(app, access_log=None, handler_cancellation=True, shutdown_timeout=5)
    await runner.setup()
    stack.push_async_callback(runner.cleanup)
    host = settings.hitl_host
    try:
        await web.TCPSite(runner, host, settings.hitl_port, backlog=4096).start()
    except OSError as error:
        where = f"{host}:{settings.hitl_port}"
        raise Problem(f"cannot listen on {where} ({error.strerror}); change HITL_HOST or HITL_PORT") from None
    return f"http://{f'[{host}]' if ':' in host else host}:{runner.addresses[0][1]}"

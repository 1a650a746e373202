"""`hitl serve` with Slack's limits a thousand times as wide, so that a test can post thousands of cards."""

import asyncio
import logging

from bot.config_file import load_config
from bot.logs import start_logging
from bot.process import run_until_signalled
from bot.server import running
from bot.settings import load_settings
from bot.slack.pacing import Pacing


async def serve():
    settings = load_settings()
    async with running(settings, load_config(settings.hitl_config), pacing=Pacing(1000)) as server:
        logging.info("serving at %s", server.url)
        await asyncio.Event().wait()


start_logging()
run_until_signalled(serve())

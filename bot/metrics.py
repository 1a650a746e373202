"""`/metrics`."""

from aiohttp import web

from bot.service import Service
from bot.settings import Settings
from bot.slack.pacing import Pacing
from bot.timers import Timers


def mount_metrics(
    app: web.Application, service: Service, timers: Timers, pacing: Pacing, settings: Settings
) -> None:
    pass

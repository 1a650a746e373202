"""The dashboard's routes."""

from aiohttp import web

from bot.service import Service
from bot.slack.directory import Directory
from bot.slack.gateway import Identity
from bot.subjects import Subjects


def mount_dashboard(
    app: web.Application, service: Service, subjects: Subjects, directory: Directory, identity: Identity
) -> None:
    pass

"""Serving from a database that has been restored. What it has forgotten must not turn into a yes."""

from bot.services.core import Service
from bot.services.unit_of_work import UnitOfWork
from engine.requests.commands import Restored
from storage import requests
from storage.db.session import Session


async def recover_from_restores(service: Service) -> None:
    """Checks the database now, and again whenever the server connects to it anew, as after a failover."""

    def recover(session: Session) -> None:
        work = UnitOfWork(session, service.context)
        for id in requests.unfinished(session, service.clock()):
            work.on_request(id, Restored())

    await service.store.watch_for_restores(recover, service.clock)

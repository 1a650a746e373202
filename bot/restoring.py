"""The first start on a backup. What it has forgotten must not turn into a yes."""

import asyncio
import logging
from functools import partial

from bot.service import Service
from engine.commands import Restored
from storage import marks, requests
from storage.copying import BACKED_UP

log = logging.getLogger(__name__)


async def distrust_a_backup(service: Service) -> None:
    store = service.store
    if (taken_at := await store.read(partial(marks.get, name=BACKED_UP))) is None:
        return
    ids = await store.scan(partial(requests.unfinished, now=service.clock()))
    await asyncio.gather(*(service.apply(id, Restored()) for id in ids))
    await store.write(partial(marks.remove, name=BACKED_UP, at=taken_at))
    log.warning(
        "this database is a backup: unspent approvals have lapsed, and silence approves no open request"
    )

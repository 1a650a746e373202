"""Doing a piece of work on one replica at a time."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial

from storage.cluster import leases
from storage.db.store import Store


@asynccontextmanager
async def lease(store: Store, name: str) -> AsyncIterator[bool]:
    """Yields whether this replica got the lease. A single server always gets it."""
    if not store.shared:
        yield True
    elif await store.write(partial(leases.take, name=name, replica=store.replica)):
        try:
            yield True
        finally:
            await store.write(partial(leases.give_up, name=name, replica=store.replica))
    else:
        yield False


async def holds(store: Store, name: str) -> bool:
    """A replica that loses the database for a moment may lose its leases with it."""
    return not store.shared or await store.read(partial(leases.holds, name=name, replica=store.replica))

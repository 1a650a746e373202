"""Requests on which a person acted while the write failed. Silence must not approve them."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from bot.services.transactions import Transactions
from bot.services.unit_of_work import UnitOfWork
from engine.errors import Refusal
from engine.requests.commands import Doubt


class UnrecordedAnswers:
    def __init__(self, transactions: Transactions) -> None:
        self._transactions = transactions
        self._ids: set[str] = set()

    def __contains__(self, id: str) -> bool:
        return id in self._ids

    def __bool__(self) -> bool:
        return bool(self._ids)

    def add(self, *ids: str) -> None:
        self._ids.update(ids)

    @contextmanager
    def if_this_fails(self, id: str) -> Iterator[None]:
        """A refusal is an answer that was recorded, so it does not count as a failure."""
        try:
            yield
        except Refusal:
            raise
        except Exception:
            self._ids.add(id)
            raise

    async def flush(self) -> None:
        """Marks the requests in the database, so that a restart does not forget them."""
        for id in list(self._ids):
            await self._transactions.run(partial(UnitOfWork.on_request, id=id, command=Doubt()))
            self._ids.discard(id)

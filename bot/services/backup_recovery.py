"""Recovery after a database restore, so that a lost rejection or claim cannot lead to an approval."""

from bot.runtime.clock import Clock
from bot.services.transactions import Transactions
from bot.services.unit_of_work import UnitOfWork
from engine.requests.commands import Restored
from storage import grants, requests
from storage.db.session import Session
from storage.db.store import Store
from storage.people import absences


async def recover_from_restores(store: Store, clock: Clock, transactions: Transactions) -> None:
    """Checks the database now, and again whenever the server connects to it anew, as after a failover."""

    def recover(session: Session) -> None:
        absences.drop_stand_ins(session, clock())
        work = UnitOfWork(session, transactions.context)
        for id in dict.fromkeys([*requests.unfinished(session, clock()), *grants.request_ids(session)]):
            work.on_request(id, Restored())

    await store.watch_for_restores(recover, clock)

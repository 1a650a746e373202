"""Deliveries to Slack, by email and by webhook that have failed, and sending them again."""

from functools import partial

from aiohttp import web

from bot.web.visit import Visit
from engine.transition import Refusal
from hitl.vocabulary import Code
from storage import overview, undelivered
from storage.statement import Session
from storage.undelivered import Failure

_PER_PAGE, _MOST_LOOKED_AT = 30, 2000
_LAST_ID = 2**63 - 1
_GONE = "there is no such failed delivery that you may see; it may have gone through since"


async def show(visit: Visit) -> web.Response:
    before = visit.number("before", _LAST_ID, _LAST_ID)

    def gather(session: Session) -> dict[str, object]:
        failures = undelivered.newest(session, _MOST_LOOKED_AT, before)
        rows: list[tuple[Failure, bool]] = []
        for failure in failures:
            sees, may_send = _rights(visit, session, failure)
            rows += [(failure, may_send)] * sees
            if len(rows) == _PER_PAGE:
                break
        more = bool(failures) and (failure is not failures[-1] or len(failures) == _MOST_LOOKED_AT)
        titles = overview.titles(session, (each.about for each, _ in rows))
        return {"rows": rows, "titles": titles, "before": failure.id if more else None}

    return await visit.page("deliveries", **await visit.service.store.scan(gather))


async def send_again(visit: Visit) -> web.Response:
    service, id = visit.service, visit.number("id", 0, _LAST_ID)
    failure = await service.store.read(partial(undelivered.get, id=id))
    if failure is None:
        raise Refusal(Code.NOT_FOUND, _GONE)
    sees, may_send = await service.store.read(partial(_rights, visit, failure=failure))
    if not may_send:
        refusal = Refusal(Code.FORBIDDEN, "only somebody who may decide it can send this again")
        await service.audit_refusal(visit.actor, "send_again", refusal)
        raise refusal if sees else Refusal(Code.NOT_FOUND, _GONE)
    if not await service.store.write(
        partial(undelivered.send_again, id=id, now=service.clock(), by=visit.actor)
    ):
        raise Refusal(Code.NOT_FOUND, _GONE)
    return visit.done("resent", visit.call.path)


def _rights(visit: Visit, session: Session, failure: Failure) -> tuple[bool, bool]:
    """Whether the person may see it, and whether they may send it again."""
    service, standing = visit.service, overview.standings(session, [failure.about]).get(failure.about)
    if standing is None:
        return service.sees_everything(visit.actor), False
    return service.may_see(visit.actor, standing), service.may_act(visit.actor, standing)

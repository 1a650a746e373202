"""Deliveries to Slack, by email and by webhook that have failed, and sending them again."""

from functools import partial

from aiohttp import web

from bot.web.notices import Done
from bot.web.page_context import PageContext
from bot.web.pages.audit import visible_step
from engine.errors import Refusal
from hitl.shared.constants import Code
from storage.audit import search
from storage.audit.search import Search
from storage.db.session import Session
from storage.outbox import dead_letters
from storage.outbox.dead_letters import Failure
from storage.queries import dashboard
from storage.queries.dashboard import Record
from storage.queries.refused_cards import refused_cards

_PER_PAGE, _MAX_SCANNED = 30, 2000
_LAST_ID = 2**63 - 1
_GONE = "there is no such failed delivery that you may see; it may have gone through since"


async def show(ctx: PageContext) -> web.Response:
    before = ctx.number("before", _LAST_ID, _LAST_ID)

    def visible(wanted: Search, session: Session, ids: range, limit: int) -> tuple[list[Record], range]:
        return visible_step(ctx, wanted, ids, limit, session)

    def gather(session: Session) -> dict[str, object]:
        failures = dead_letters.newest(session, _MAX_SCANNED, before)
        rows: list[tuple[Failure, bool]] = []
        for failure in failures:
            sees, may_send = _rights(ctx, session, failure)
            if sees:
                rows.append((failure, may_send))
            if len(rows) == _PER_PAGE:
                break
        more = bool(failures) and (failure is not failures[-1] or len(failures) == _MAX_SCANNED)
        retrying = {(each.about, each.lane) for each, _ in rows}
        refused, searched_to = (
            refused_cards(session, retrying, _PER_PAGE, visible) if before == _LAST_ID else ([], None)
        )
        return {
            "rows": rows,
            "refused": refused,
            "searched_to": searched_to,
            "titles": dashboard.titles(
                session, [*(each.about for each, _ in rows), *(r.about for r in refused)]
            ),
            "before": failure.id if more else None,
        }

    return await ctx.page("deliveries", **await ctx.site.store.scan(gather))


async def send_again(ctx: PageContext) -> web.Response:
    id = ctx.number("id", 0, _LAST_ID)
    failure = await ctx.site.store.read(partial(dead_letters.get, id=id))
    if failure is not None:
        sees, may_send = await ctx.site.store.read(partial(_rights, ctx, failure=failure))
        if not may_send:
            refusal = Refusal(Code.FORBIDDEN, "only somebody who may decide it can send this again")
            await ctx.site.audit.record_refusal(ctx.actor, "send_again", refusal)
            raise refusal if sees else Refusal(Code.NOT_FOUND, _GONE)
    resend = partial(dead_letters.send_again, id=id, now=ctx.site.clock(), by=ctx.actor)
    sent = failure is not None and await ctx.site.store.write(resend)
    if not (sent or await ctx.site.store.scan(partial(_was_just_resent, ctx, id))):
        raise Refusal(Code.NOT_FOUND, _GONE)
    return ctx.done(Done("resent"), ctx.http_request.path)


def _was_just_resent(ctx: PageContext, id: int, session: Session) -> bool:
    """Whether a double click or a colleague has already sent it again."""
    newest_first = search.all_ids(session)[::-1]
    records = (
        Search(type="delivery_resent").step(session, newest_first, _MAX_SCANNED)[0] if newest_first else []
    )
    about = next((each.get("about") for each in records if each.get("delivery") == id), None)
    standing = dashboard.standings(session, [about]).get(about) if about else None
    return standing is not None and ctx.site.access.may_act(ctx.actor, standing)


def _rights(ctx: PageContext, session: Session, failure: Failure) -> tuple[bool, bool]:
    """Whether the person may see it, and whether they may send it again."""
    standing = dashboard.standings(session, [failure.about]).get(failure.about)
    if standing is None:
        return ctx.site.access.sees_everything(ctx.actor), False
    return ctx.site.access.may_see(ctx.actor, standing), ctx.site.access.may_act(ctx.actor, standing)

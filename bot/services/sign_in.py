"""Dashboard sign-in. A session identifies a person, and carries no permissions."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from bot.runtime.clock import Clock
from bot.services.audit_service import AuditService
from bot.services.shared.people import PATIENT_SECONDS, People
from engine.errors import Refusal
from engine.events import Event, EventType
from engine.permissions import Actor
from hitl.shared.constants import Code
from storage import tokens
from storage.audit import audit_log
from storage.db.session import Session
from storage.db.store import Store
from storage.people import web_sessions
from storage.people.web_sessions import Login

SURFACE = "dashboard"
LOGIN_PATH = "/dashboard/login"
LINK_SECONDS = 300
# A second click on the button cancels the first, whose answer held the session.
_REPEAT_SECONDS = 15
SESSION_SECONDS = 12 * 3600
_DEAD_LINK = "That link has been used or has expired. Get a new one from Slack."


class SignIn:
    def __init__(
        self, store: Store, clock: Clock, people: People, audit: AuditService, public_url: Callable[[], str]
    ) -> None:
        self._store = store
        self._clock = clock
        self._people = people
        self._audit = audit
        self._public_url = public_url

    async def make_link(self, person: str) -> str:
        secret = await self._store.write(
            partial(
                web_sessions.add, kind="link", login=Login(person), now=self._clock(), seconds=LINK_SECONDS
            )
        )
        return f"{self._public_url()}{LOGIN_PATH}?code={secret}"

    async def whose_link(self, secret: str) -> str:
        link = await self._store.read(
            partial(web_sessions.find, kind="link", secret=secret, now=self._clock())
        )
        if link is None:
            raise Refusal(Code.UNAUTHENTICATED, _DEAD_LINK)
        return link.person

    async def with_link(self, secret: str, browser: str) -> str:
        """Returns the session's secret. For a few seconds, the same browser may use the link again."""
        now, repeat = self._clock(), f"{secret} {browser}"

        def exchange(session: Session) -> str | None:
            if link := web_sessions.take(session, "link", secret, now):
                web_sessions.add(session, "spent", link, now, _REPEAT_SECONDS, secret=repeat)
            else:
                link = web_sessions.find(session, "spent", repeat, now)
            return _begin(session, link, now, how="link") if link else None

        if begun := await self._store.write(exchange):
            return begun
        raise Refusal(Code.UNAUTHENTICATED, _DEAD_LINK)

    async def with_token(self, secret: str) -> str:
        now, token = self._clock(), await self._store.read(partial(tokens.find, secret=secret.strip()))
        if token is None:
            # Not audited, or anybody who can reach the port could fill the disk.
            raise Refusal(Code.UNAUTHENTICATED, "This server does not know that token.")
        await self._people.check([token.person] if token.person else [], PATIENT_SECONDS)
        if not token.person or token.state(now) != "active":
            cannot = f"A token that {'redeems' if token.redeems else 'asks'} cannot sign in."
            problem = f"That token is {token.state(now)}." if token.person else cannot
            problem += " Use `hitl token create NAME --person ID`."
        elif self._people.has_left(token.person):
            problem = "That token's Slack account is deactivated."
        else:
            login = Login(token.person, token.hash)
            return await self._store.write(partial(_begin, login=login, now=now, how="token", token=token.id))
        refusal = Refusal(Code.UNAUTHENTICATED, problem)
        await self._audit.record_refusal(replace(token.actor, surface=SURFACE), "sign_in", refusal)
        raise refusal

    async def actor_of(self, secret: str) -> Actor | None:
        now = self._clock()

        def look(session: Session) -> Actor | None:
            login = web_sessions.find(session, "session", secret, now)
            if login is None or login.token is None:
                return Actor("user", login.person, SURFACE) if login else None
            token = tokens.with_hash(session, login.token)
            return replace(token.actor, surface=SURFACE) if token and token.state(now) == "active" else None

        return await self._store.read(look)

    async def sign_out(self, secret: str) -> None:
        now = self._clock()

        def end(session: Session) -> None:
            if login := web_sessions.take(session, "session", secret, now):
                audit_log.append_lone(
                    session, Event.by(Actor("user", login.person, SURFACE), EventType.SIGNED_OUT, now)
                )

        await self._store.write(end)


def _begin(session: Session, login: Login, now: float, **facts: str) -> str:
    audit_log.append_lone(
        session, Event.by(Actor("user", login.person, SURFACE), EventType.SIGNED_IN, now, **facts)
    )
    return web_sessions.add(session, "session", login, now, SESSION_SECONDS)

"""Going away, coming back, and seeing who is away."""

from collections.abc import Awaitable, Callable
from functools import partial

from blocks.viewmodel.absences import Departure
from bot.config.provider import ConfigProvider
from bot.runtime.clock import Clock
from bot.services.absence.calendar import AbsenceCalendar
from bot.services.audit_service import AuditService
from bot.services.shared.people import People
from bot.services.shared.profiles import Profiles
from engine.absence.model import Absence
from engine.absence.periods import end_of_absence
from engine.deliveries import TellWhatIsOpen
from engine.errors import Refusal
from engine.permissions import SYSTEM, Actor, may_go_away, may_see_absence
from hitl.shared.constants import Code
from storage.db.session import Session
from storage.db.store import Store
from storage.outbox import jobs
from storage.people import absences


class AbsenceService:
    def __init__(
        self,
        store: Store,
        clock: Clock,
        config: ConfigProvider,
        people: People,
        profiles: Profiles,
        calendar: AbsenceCalendar,
        audit: AuditService,
    ) -> None:
        self._store = store
        self._clock = clock
        self._config = config
        self._people = people
        self._profiles = profiles
        self._calendar = calendar
        self._audit = audit
        # Each is awaited after this replica has stored a change.
        self.listeners: list[Callable[[], Awaitable[None]]] = []

    async def go_away(
        self, actor: Actor, duration: str | None, until: str | None, stand_in: str | None
    ) -> Departure:
        """It replaces any earlier absence of the person's, with its stand-in."""
        await self._check(actor, "go_away")
        profile, now = await self._profiles.of(actor.id), self._clock()
        end = end_of_absence(duration, until, profile.zone, now)
        named = await self._stand_in(actor, stand_in) if stand_in else None
        await self._people.check([named] if named else [])
        absence = Absence(actor.id, end, named, profile.email)
        rosters = {name: self._people.roster(name) for name in self._config.current.policies}
        own = [name for name, roster in rosters.items() if actor.id in roster.approvers]
        delegated = tuple(name for name in own if named in rosters[name].delegates)
        shared = tuple(name for name in own if named in rosters[name].approvers and name not in delegated)

        def begin(session: Session) -> Absence | None:
            before = absences.begin(session, absence, actor, now)
            if named and (delegated or shared) and not (before and before.stand_in == named):
                jobs.put(session, named, TellWhatIsOpen(named, "stand_in", actor.id), now)
            return before

        replaced = await self._store.write(begin) not in (None, absence)
        await self._changed()
        others = tuple(name for name in own if name not in delegated + shared)
        return Departure(absence, profile.zone, replaced, delegated, shared, others)

    async def come_back(self, actor: Actor) -> bool:
        """False if the person was not away."""
        await self._check(actor, "come_back")
        ended = await self._store.write(partial(absences.end, person=actor.id, by=actor, now=self._clock()))
        await self._changed()
        return ended is not None

    async def visible_to(self, actor: Actor) -> list[Absence]:
        """Those who are back soonest come first."""
        if actor.type != "user":
            raise Refusal(Code.FORBIDDEN, "seeing who is away takes a person's token")
        await self._calendar.confirm()
        rosters = {name: self._people.roster(name) for name in self._config.current.policies}
        seen = (each for each in self._calendar.current().values() if may_see_absence(actor, each, rosters))
        return sorted(seen, key=lambda each: (each.until, each.person))

    async def end_those_run_out(self) -> None:
        if over := self._calendar.run_out():
            for person in over:
                await self._store.write(partial(absences.end, person=person, by=SYSTEM, now=self._clock()))
            await self._changed()

    async def _check(self, actor: Actor, attempt: str) -> None:
        if not may_go_away(actor):
            refusal = Refusal(
                Code.FORBIDDEN, "an absence takes a person's token that is not limited to policies"
            )
            await self._audit.record_refusal(actor, attempt, refusal)
            raise refusal

    async def _stand_in(self, actor: Actor, written: str) -> str:
        id = await self._profiles.id_of(written, "stand_in")
        if id == actor.id:
            raise Refusal(Code.INVALID, "stand_in: you cannot stand in for yourself")
        if await self._people.colleague(id) is None:
            raise Refusal(Code.INVALID, "stand_in: guests, bots and outside users cannot stand in")
        return id

    async def _changed(self) -> None:
        await self._calendar.load()
        for listener in self.listeners:
            await listener()

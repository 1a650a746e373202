"""Who is away now, kept in memory so that no request waits for a query about it."""

import asyncio
from collections.abc import Iterable, Mapping
from dataclasses import replace

from bot.runtime.clock import Clock
from bot.services.shared.people import CLICK_SECONDS, DisplayNames, People
from engine.absence.model import Absence
from engine.permissions import Roster
from storage.db.store import Store
from storage.people import absences


class AbsenceCalendar:
    def __init__(self, store: Store, clock: Clock) -> None:
        self._store = store
        self._clock = clock
        self._stored: Mapping[str, Absence] = {}
        self._loading = asyncio.Lock()

    def current(self) -> Mapping[str, Absence]:
        """An absence ends by the clock, whether or not its row has been removed yet."""
        stored, over = self._stored, self.run_out()
        return {person: each for person, each in stored.items() if person not in over} if over else stored

    def run_out(self) -> list[str]:
        now = self._clock()
        return [person for person, each in self._stored.items() if each.until <= now]

    async def load(self) -> None:
        # Without the lock, an older read could finish last.
        async with self._loading:
            stored = await self._store.read(absences.everybody)
            if stored != self._stored:
                self._stored = stored

    async def confirm(self) -> None:
        """Reads what another replica may have changed a moment ago."""
        if self._store.shared:
            await self.load()


class PeopleWithAbsences:
    """The workspace's people, with who is away added to every roster."""

    def __init__(self, people: People, calendar: AbsenceCalendar) -> None:
        self._people = people
        self._calendar = calendar
        # By policy: the roster as it was loaded, and the same with the absences.
        self._rosters: dict[str, tuple[Roster, Roster]] = {}
        self.handle_of, self.identify, self.colleague = people.handle_of, people.identify, people.colleague

    @property
    def names(self) -> DisplayNames:
        return self._people.names

    @property
    def workspace_url(self) -> str:
        return self._people.workspace_url

    def roster(self, policy: str) -> Roster:
        loaded, away = self._people.roster(policy), self._calendar.current()
        if not away:
            return loaded
        kept = self._rosters.get(policy)
        if kept is None or kept[0] is not loaded or kept[1].away is not away:
            kept = self._rosters[policy] = (loaded, replace(loaded, away=away))
        return kept[1]

    async def check(self, people: Iterable[str], seconds: float = CLICK_SECONDS) -> None:
        """A stand-in's right rests on that of the person who is away."""
        people = set(people)
        absent = (person for person, each in self._calendar.current().items() if each.stand_in in people)
        await self._people.check(people.union(absent), seconds)

    def has_left(self, person: str) -> bool:
        return self._people.has_left(person)

    async def check_patiently(self, person: str, since: float) -> bool:
        return await self._people.check_patiently(person, since)

    async def confirm(self, policy: str, since: float) -> None:
        await self._people.confirm(policy, since)
        await self._calendar.confirm()

"""One DM that says what is open, for somebody who has joined a group, come back, or become a stand-in."""

from functools import partial

from blocks.absences import REQUESTS_IN_A_SUMMARY, what_is_open
from blocks.viewmodel.list_query import Query
from bot.config.provider import ConfigProvider
from bot.runtime.clock import Clock
from bot.services.absence.calendar import AbsenceCalendar
from bot.services.requests.inbox import Inbox
from bot.services.shared.people import People
from bot.slack.delivery.idempotent_post import Poster
from bot.slack.directory.recipients import may_be_told
from engine.deliveries import TellWhatIsOpen
from engine.hours.calendar import next_open
from storage.db.store import Store
from storage.outbox import jobs


class OpenRequestNotes:
    def __init__(
        self,
        store: Store,
        clock: Clock,
        config: ConfigProvider,
        people: People,
        calendar: AbsenceCalendar,
        inbox: Inbox,
        poster: Poster,
    ) -> None:
        self._store = store
        self._clock = clock
        self._config = config
        self._people = people
        self._calendar = calendar
        self._inbox = inbox
        self._poster = poster

    async def tell(self, job: jobs.Job, note: TellWhatIsOpen) -> None:
        # Another replica may have queued this, and know more than this one does.
        await self._calendar.load()
        for name in self._config.current.policies if note.why == "joined" else ():
            if note.to not in self._people.roster(name).groups.get(note.about, [note.to]):
                await self._people.confirm(name, since=job.created_at)
        away = self._calendar.current()
        absence = away.get(note.about)
        if note.to in away or (note.why == "stand_in" and not (absence and absence.stand_in == note.to)):
            return
        if not await may_be_told(self._people, self._config.current.policies, note.to, self._clock()):
            return
        if absence:
            await self._people.check_patiently(absence.person, since=job.created_at)
        page = await self._inbox.page(note.to, Query("pending"), REQUESTS_IN_A_SUMMARY)
        now = self._clock()
        opening = min((next_open(row.request.timers.schedule.hours, now) for row in page.rows), default=now)
        if opening > now:
            await self._store.write(
                partial(jobs.put, about=job.about, delivery=note, now=now, rank=1, not_before=opening)
            )
        elif page.total or absence:
            await self._poster.note(job, note.to, None, partial(what_is_open, note, absence, page))

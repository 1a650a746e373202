"""This server's part in a reload: read the config, wait until every server has the same, then take it."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from functools import partial

from bot.config.provider import ConfigProvider
from bot.errors import OperatorError
from bot.runtime.clock import Clock
from engine.config.root import Config
from engine.permissions import SYSTEM
from hitl.shared.safe_text import one_line
from storage import config_versions
from storage.cluster import reloads
from storage.cluster.reloads import Answer, Reload, State
from storage.db.session import Session
from storage.db.store import Store

log = logging.getLogger(__name__)
POLL_SECONDS = 0.25
# `hitl reload` gives up sooner. This is for a signal, and for a command that was interrupted.
WAIT_FOR_OTHERS_SECONDS = 60


@dataclass(frozen=True)
class _Reading:
    config: Config | None
    answer: Answer
    at: float


class ConfigReloader:
    def __init__(
        self,
        store: Store,
        clock: Clock,
        config: ConfigProvider,
        place: str,
        read: Callable[[], Config],
        catch_up: Callable[[], Awaitable[list[str]]],
        was_signalled: Callable[[], bool],
    ) -> None:
        """`catch_up` brings people and open requests in line with a new config, and returns warnings."""
        self._store = store
        self._clock = clock
        self._config = config
        self._place = place
        self._read = read
        self._catch_up = catch_up
        self._was_signalled = was_signalled
        self._owes_a_reload = False
        self._finished = 0
        # What was read for the reload in hand. It outlasts a failure of the database.
        self._reading: _Reading | None = None
        self._checking = asyncio.Lock()

    async def start(self, finished: int) -> None:
        """`finished` is the latest reload from before this server could be asked to take part."""
        self._finished = finished
        config = self._config.current
        await self._store.write(await self._saver_of(config))
        await self._store.write(
            partial(reloads.record_version, version=config.version, actor=SYSTEM, now=self._clock())
        )

    async def _saver_of(self, config: Config) -> Callable[[Session], None]:
        text = await asyncio.to_thread(config_versions.as_text, config)
        return partial(config_versions.save, version=config.version, text=text, now=self._clock())

    async def check(self) -> None:
        async with self._checking:
            # A signal that comes while the database is away is kept until it is back.
            self._owes_a_reload |= self._was_signalled()
            if self._owes_a_reload:
                await self._store.write(self._ask_every_server)
                self._owes_a_reload = False
            latest = await self._store.read(reloads.latest)
            # Restoring a backup takes the numbers back.
            self._finished = min(self._finished, latest)
            while self._finished < latest:
                reload = await self._store.read(partial(reloads.get, number=self._finished + 1))
                if reload and not await self._take_part(reload):
                    return
                self._finished, self._reading = self._finished + 1, None

    def _ask_every_server(self, session: Session) -> None:
        reloads.begin(session, {self._store.replica, *session.replicas()}, "signal")

    async def _take_part(self, reload: Reload) -> bool:
        """Returns False while other servers have yet to answer."""
        number, mine = reload.number, reload.answer_of(self._store.replica)
        reading = self._reading = self._reading or await self._read_config()
        if mine and mine.state == State.ASKED:
            await self._answer(number, reading.answer)
        if time.monotonic() - reading.at > WAIT_FOR_OTHERS_SECONDS:
            await self._store.write(partial(reloads.give_up, number=number))
        updated = await self._store.read(partial(reloads.get, number=number))
        reload = updated or reload
        if not reload.is_answered:
            return False
        if reload.agreed_version is None:
            log.warning("the config was not reloaded: %s", "; ".join(why_not(reload)))
        elif reading.config and reading.config.version == reload.agreed_version:
            # This includes a replica that was cut off from the database, and so was not asked.
            await self._apply(number, reading.config, reading.answer)
        else:
            if self._config.current.version != reload.agreed_version:
                self._config.mark_outdated()
            log.error(
                "the other servers took config %s without this one, which %s; run `hitl reload`",
                reload.agreed_version,
                f"reads {reading.config.version}" if reading.config else "cannot read its own",
            )
        return True

    async def _read_config(self) -> _Reading:
        def read() -> tuple[Config, str]:
            # Computing the version of a large config is slow too, so it is done in this thread.
            return (config := self._read()), config.version

        answer = Answer(self._store.replica, State.FAILED, self._place, self._config.current.version)
        try:
            config, version = await asyncio.to_thread(read)
        except OperatorError as error:
            notes = "\n".join(map(one_line, error.problems))
        except Exception as error:
            log.exception("could not read the config")
            notes = f"reading the config failed with {type(error).__name__}; see the server's log"
        else:
            return _Reading(config, replace(answer, state=State.READY, version=version), time.monotonic())
        return _Reading(None, replace(answer, notes=notes), time.monotonic())

    async def _apply(self, number: int, config: Config, answer: Answer) -> None:
        # `then` runs between two batches of writes, so no transaction sees one config's policy together
        # with the other's people.
        await self._store.write(await self._saver_of(config), then=lambda _: self._config.replace(config))
        log.info("reloaded the config: version %s, was %s", config.version, answer.previous_version)
        warnings = "\n".join(map(one_line, await self._catch_up()))
        await self._answer(number, replace(answer, state=State.APPLIED, notes=warnings))

    async def _answer(self, number: int, answer: Answer) -> None:
        await self._store.write(partial(reloads.answer, number=number, given=answer, now=self._clock()))


def why_not(reload: Reload) -> list[str]:
    """Why the servers did not agree on a config, with a line for each cause."""
    answers = reload.answers
    causes = [
        f"{name_of(each)} did not answer in time; see its log"
        for each in answers
        if each.state == State.UNANSWERED
    ]
    for mistake in dict.fromkeys(line for each in answers for line in each.notes.splitlines()):
        where = [name_of(each) for each in answers if mistake in each.notes.splitlines()]
        causes.append(mistake if len(where) == len(answers) else f"on {', '.join(where)}: {mistake}")
    valid = [each for each in answers if each.is_valid]
    if len({each.version for each in valid}) > 1:
        causes += [f"{name_of(each)} reads version {each.version}" for each in valid]
        causes.append("the replicas read different configs; give them all the same files")
    return causes


def name_of(answer: Answer) -> str:
    name = f"replica {answer.replica}" if answer.replica else "the server"
    return f"{name} ({answer.place})" if answer.place else name

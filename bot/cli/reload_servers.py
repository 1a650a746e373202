"""Asks the running servers, through the database, to read their config again, and waits for them."""

import time
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass

from bot.workers.config_reloader import name_of, why_not
from storage import DatabaseError
from storage.cluster import reloads
from storage.cluster.reloads import Reload, State
from storage.db.database import Database
from storage.db.session import Session

_POLL_SECONDS = 0.05
# Once they agree, the servers still ask Slack about new people and bring open requests up to date.
_APPLY_SECONDS = 30


@dataclass(frozen=True)
class Report:
    results: Sequence[str] = ()
    warnings: Sequence[str] = ()
    problems: Sequence[str] = ()


def reload_servers(database: Database, timeout: float) -> Report:
    name = database.backend.name
    if not database.is_current:
        return Report(problems=[f"no server of this release has run on {name}; restart the server instead"])
    session = database.connect()
    with closing(session.connection):
        try:
            return _reload(session, lambda: database.backend.servers(session), name, timeout)
        except database.engine.dialect.loaded_dbapi.Error as error:
            cause = str(error).partition("\n")[0]
            raise DatabaseError(f"{name} failed during the reload ({cause}); run it again") from None


def _reload(session: Session, running: Callable[[], set[str]], database: str, timeout: float) -> Report:
    if not (servers := running()):
        return Report(problems=[f"no server is running on {database}; one reads the config when it starts"])
    with session.transaction():
        number = reloads.begin(session, servers, "cli")

    def wait_until(is_done: Callable[[Reload], bool], seconds: float) -> Reload:
        deadline = time.monotonic() + seconds
        while True:
            reload = reloads.get(session, number)
            assert reload is not None
            if is_done(reload) or time.monotonic() > deadline:
                return reload
            time.sleep(_POLL_SECONDS)

    try:
        wait_until(lambda reload: reload.is_answered, timeout)
    finally:
        # Also after Ctrl-C, so that the config does not change later, when nobody expects it.
        with session.transaction():
            reloads.give_up(session, number)

    def unfinished(reload: Reload) -> list[str]:
        servers = running()
        return [
            name_of(each) for each in reload.answers if each.state == State.READY and each.replica in servers
        ]

    reload = wait_until(lambda reload: not (reload.agreed_version and unfinished(reload)), _APPLY_SECONDS)
    if not reload.agreed_version:
        return Report(problems=[*why_not(reload), "nothing was changed"])
    applied = [each for each in reload.answers if each.state == State.APPLIED]
    problems = [
        f"{name} accepted the config, but has not finished with it; see its log"
        for name in unfinished(reload)
    ]
    if running() - servers:
        problems.append("another replica started meanwhile, and may have read older files; run this again")
    if not (applied or problems):
        problems.append("the server stopped meanwhile; it reads the config when it starts")
    results = [
        f"{name_of(each)} has version {each.version}, "
        + ("as before" if each.version == each.previous_version else f"in place of {each.previous_version}")
        for each in applied
    ]
    warnings = dict.fromkeys(line for each in applied for line in each.notes.splitlines())
    return Report(results, list(warnings), problems)

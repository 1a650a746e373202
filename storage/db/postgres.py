"""PostgreSQL: any number of servers, which coordinate through row locks and LISTEN/NOTIFY."""

import hashlib
import itertools
from collections import defaultdict
from collections.abc import Generator, Iterable
from contextlib import AbstractContextManager, nullcontext, suppress
from typing import Any

import psycopg
from psycopg import errors
from psycopg.conninfo import conninfo_to_dict
from sqlalchemy import Connection, Table
from sqlalchemy.dialects.postgresql.psycopg import PGDialect_psycopg

from storage import DatabaseError, DatabaseUnavailable
from storage.db.session import Row, Session, Statement

CHANNEL = "hitl"
# A replica counts as running while it has a connection whose application_name is this plus its name.
REPLICA_NAME_PREFIX = "hitl replica "
_OLDEST_VERSION = 14
_MAX_NOTIFY_BYTES = 7000
_MAX_UNSENT = 500
_DEFAULTS = {
    "application_name": "hitl",
    "connect_timeout": "5",
    # Without these, a call to a host that has vanished waits for a quarter of an hour.
    "keepalives_idle": "5",
    "keepalives_interval": "2",
    "keepalives_count": "3",
    "tcp_user_timeout": "10000",
}
_ENSURE_SYNCHRONOUS_COMMIT = (
    "SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'"
)
# Compiling a query takes 30 ms or more, which is longer than ours take to run.
_NO_JIT = "SET jit = off"
_SHORT_TIMEOUTS = (
    # Giving up soon and trying again undoes a deadlock ten times sooner than PostgreSQL would.
    "SET lock_timeout = '100ms'",
    # A replica that freezes must not keep its locks.
    "SET idle_in_transaction_session_timeout = '5s'",
)
_REPLICAS = """SELECT substr(application_name, %(from)s) FROM pg_stat_activity
    WHERE datname = current_database() AND starts_with(application_name, %(prefix)s)"""
# The cluster's id and its timeline, which a failover or a point-in-time recovery changes.
_CLUSTER = """(SELECT system_identifier FROM pg_control_system()) || '/' ||
    left(pg_walfile_name(pg_current_wal_lsn()), 8)"""
# The fallback for a hosted service that forbids those functions. There, every restart has to count as a
# failover.
_STARTED_AT = "extract(epoch FROM pg_postmaster_start_time())"
# Identifies the cluster, the database and the tables. It is NULL on a standby.
_LOCATION = """SELECT CASE WHEN NOT pg_is_in_recovery() THEN concat_ws('/', {cluster},
    (SELECT oid FROM pg_database WHERE datname = current_database()), 'marks'::regclass::oid) END"""
# Loading a dump into the existing tables changes none of those ids. It does change the id of the transaction
# that wrote the identity row.
_TRANSACTION = "SELECT pg_current_xact_id()::xid::text"
_WRITTEN_BY = "SELECT xmin::text FROM marks WHERE name LIKE %(name)s"
_LOCK_CONFLICTS = (errors.LockNotAvailable, errors.DeadlockDetected)


def _advisory_lock_key(*name: str) -> int:
    return int.from_bytes(hashlib.sha256(repr(name).encode()).digest()[:8], signed=True)


class PostgresSession(Session):
    dialect = PGDialect_psycopg(paramstyle="pyformat")  # type: ignore[no-untyped-call]
    connection: psycopg.Connection[Row]

    def __init__(self, connection: psycopg.Connection[Row], replica: str) -> None:
        super().__init__(connection)
        self._replica = replica
        self._messages: list[str] = []
        self._streams = itertools.count()
        # Statements whose results are not needed are queued, and pipelined with the next one whose result is.
        self._unsent: list[tuple[str, dict[str, Any]]] = []
        # One cursor for each statement, because a cursor repeats its last statement in half the time.
        self._cursors: defaultdict[str, psycopg.Cursor[Row]] = defaultdict(connection.cursor)

    def stream(self, statement: Statement, /, **values: Any) -> Generator[Row]:
        self._flush()
        with self.connection.cursor(f"stream_{next(self._streams)}") as cursor:
            cursor.itersize = 200
            yield from cursor.execute(*self._bound(statement, values))

    def load(self, table: Table, rows: Iterable[Row]) -> None:
        self._flush()
        columns = ", ".join(f'"{column.name}"' for column in table.columns)
        with self.connection.cursor().copy(f"COPY {table.name} ({columns}) FROM STDIN") as copy:
            for row in rows:
                copy.write_row([_without_nul(value) for value in row])
        # Without statistics, the first queries would be planned for an empty table.
        self.connection.execute(f"ANALYZE {table.name}")

    def number_after(self, table: Table, id: int) -> None:
        restart = "SELECT setval(pg_get_serial_sequence(%(table)s, 'id'), %(next)s, false)"
        self._execute(restart, {"table": table.name, "next": id + 1})

    def lock(self, *name: str) -> None:
        if self.writes:
            self._send("SELECT pg_advisory_xact_lock(%(key)s)", {"key": _advisory_lock_key(*name)})

    def announce(self, message: str) -> None:
        self._messages.append(message)

    def value_of(self, sql: str, **values: Any) -> Any:
        row = self._execute(sql, values).fetchone()
        return row[0] if row else None

    def replicas(self) -> Iterable[str]:
        rows = self._execute(_REPLICAS, {"from": len(REPLICA_NAME_PREFIX) + 1, "prefix": REPLICA_NAME_PREFIX})
        return [name for (name,) in rows]

    def may_try_again(self, error: Exception, attempts: int) -> bool:
        # The next attempt finds the row that another replica has just made, or has a fresh connection.
        may_succeed_next_time = isinstance(error, errors.UniqueViolation) or self.is_broken
        return not isinstance(error, DatabaseUnavailable) and (
            isinstance(error, _LOCK_CONFLICTS) or (may_succeed_next_time and attempts < 3)
        )

    @property
    def is_broken(self) -> bool:
        return self.connection.closed

    def _begin(self) -> None:
        self._messages.clear()
        level = "READ COMMITTED" if self.writes else "REPEATABLE READ, READ ONLY"
        self._send(f"BEGIN ISOLATION LEVEL {level}", {})

    def _commit(self) -> None:
        if self._unsent and self._unsent[0][0].startswith("BEGIN"):
            # Send BEGIN first. A connection that died while idle then fails here, where a retry is safe.
            self._flush()
        messages = list(dict.fromkeys(self._messages))
        per_notify = _MAX_NOTIFY_BYTES // (1 + max(map(len, messages), default=0))
        for start in range(0, len(messages), per_notify):
            payload = " ".join([self._replica, *messages[start : start + per_notify]])
            self._send("SELECT pg_notify(%(channel)s, %(payload)s)", {"channel": CHANNEL, "payload": payload})
        try:
            self._execute("COMMIT", {})
        except psycopg.Error:
            if self.is_broken:
                raise DatabaseUnavailable("the connection to PostgreSQL was lost during a commit") from None
            raise

    def _roll_back(self) -> None:
        self._unsent.clear()
        with suppress(psycopg.OperationalError):
            self.connection.rollback()

    def _send(self, sql: str, values: dict[str, Any]) -> None:
        if len(self._unsent) == _MAX_UNSENT:
            self._flush()
        self._unsent.append((sql, values))

    def _execute(self, sql: str, values: dict[str, Any]) -> Any:
        self._send(sql, values)
        self._flush()
        return self._cursors[sql]

    def _flush(self) -> None:
        unsent, self._unsent = self._unsent, []
        with self.connection.pipeline() if len(unsent) > 1 else nullcontext():
            for sql, values in unsent:
                self._execute_on(self._cursors[sql], sql, values)

    def _execute_on(self, cursor: psycopg.Cursor[Row], sql: str, values: dict[str, Any]) -> None:
        try:
            cursor.execute(sql, values)
        except psycopg.DataError as error:
            if error.sqlstate or "NUL" not in str(error):
                raise
            # PostgreSQL's text type cannot hold NUL. Values that must be exact are JSON, which escapes it.
            cursor.execute(sql, {name: _without_nul(value) for name, value in values.items()})


def _without_nul(value: Any) -> Any:
    return value.replace("\0", "\ufffd") if isinstance(value, str) else value


class Postgres:
    driver = "postgresql+psycopg://"
    shared = True

    def __init__(self, url: str, replica: str, setting: str) -> None:
        self.replica = replica
        self._setting = setting
        self.options: dict[str, Any] = _DEFAULTS | _parsed(url, setting) | {"client_encoding": "UTF8"}
        self.name = f"the PostgreSQL database {self.options.get('dbname', '')}".strip()
        # The SQL that identifies the cluster, chosen at the first connection.
        self._cluster: str | None = None

    def connect(self, short_lock_timeout: bool = False) -> PostgresSession:
        try:
            connection = psycopg.connect(**self.options, autocommit=True, prepare_threshold=0)
            if self._cluster is None:
                self._refuse_transaction_pooling(connection)
                self._cluster = _CLUSTER if _can_read_timeline(connection) else _STARTED_AT
            for setting in (
                _ENSURE_SYNCHRONOUS_COMMIT,
                _NO_JIT,
                *(_SHORT_TIMEOUTS if short_lock_timeout else ()),
            ):
                connection.execute(setting)
        except psycopg.OperationalError as error:
            cause = " ".join(str(error).split("\n")[0].split())
            raise DatabaseUnavailable(f"cannot reach {self.name}: {cause}; check {self._setting}") from None
        return PostgresSession(connection, self.replica)

    def begin_migrating(self, connection: Connection) -> None:
        version, encoding = connection.exec_driver_sql(
            "SELECT current_setting('server_version_num')::int / 10000, current_setting('server_encoding')"
        ).one()
        if version < _OLDEST_VERSION:
            raise DatabaseError(f"PostgreSQL {version} is too old; hitl needs {_OLDEST_VERSION} or later")
        if encoding != "UTF8":
            raise DatabaseError(f"{self.name} is in {encoding}; create it with ENCODING 'UTF8'")
        connection.exec_driver_sql("BEGIN ISOLATION LEVEL READ COMMITTED")
        connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({_advisory_lock_key('migrations')})")

    def serving(self) -> AbstractContextManager[None]:
        return nullcontext()

    def servers(self, session: Session) -> set[str]:
        return set(session.replicas())

    def identity(self, session: Session) -> str:
        assert isinstance(session, PostgresSession)
        return f"{self._location(session)} {session.value_of(_TRANSACTION)}"

    def is_original(self, session: Session, identity: str | None) -> bool:
        assert isinstance(session, PostgresSession)
        location = self._location(session)
        return (
            identity is None
            or identity == f"{location} {session.value_of(_WRITTEN_BY, name=f'%:{identity}')}"
        )

    def remember(self, session: Session) -> None:
        """Nothing is kept outside the database, because PostgreSQL's own ids reveal a restore."""

    def forget(self) -> None:
        """There is nothing outside the database."""

    def _location(self, session: PostgresSession) -> str:
        location: str | None = session.value_of(_LOCATION.format(cluster=self._cluster))
        if location is None:
            raise DatabaseUnavailable(f"{self.name} is a read-only standby; check {self._setting}")
        return location

    def _refuse_transaction_pooling(self, connection: psycopg.Connection[Row]) -> None:
        """Behind such a pooler, a client's statements go to different processes, or two clients share one."""

        def process_of(client: psycopg.Connection[Row]) -> int:
            ((pid,),) = client.execute("SELECT pg_backend_pid()", prepare=False).fetchall()
            return int(pid)

        first = process_of(connection)
        # A pooler gives its clients a made-up process id.
        if first != connection.info.backend_pid:
            with psycopg.connect(**self.options, autocommit=True) as other:
                others = {process_of(other), process_of(other)}
                is_pooled = first in others or len(others) > 1 or process_of(connection) != first
            if is_pooled:
                connection.close()
                raise DatabaseError(
                    f"{self.name} is behind a pooler in transaction or statement mode, where LISTEN and "
                    f"prepared statements do not work; point {self._setting} at PostgreSQL itself, "
                    "or give this database pool_mode=session in PgBouncer"
                )


def _can_read_timeline(connection: psycopg.Connection[Row]) -> bool:
    try:
        connection.execute(f"SELECT CASE WHEN NOT pg_is_in_recovery() THEN {_CLUSTER} END", prepare=False)
    except (errors.InsufficientPrivilege, errors.FeatureNotSupported, errors.ObjectNotInPrerequisiteState):
        return False
    return True


def _parsed(url: str, setting: str) -> dict[str, Any]:
    """Parses the URL. Errors never quote it, because an unescaped password can end up in any part."""
    with suppress(psycopg.ProgrammingError, UnicodeError):
        options = conninfo_to_dict("postgresql://" + url.partition("://")[2])
        host, port, name = (str(options.get(part, "")) for part in ("host", "port", "dbname"))
        if "@" not in host + name and all(each.isdecimal() for each in port.split(",") if each):
            return options
    raise DatabaseError(
        f"{setting} cannot be read; write postgresql://user@host:5432/name, "
        "with any @ / : or % in a password percent-encoded"
    )

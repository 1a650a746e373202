"""Core statements, compiled once and run on the driver's cursor.

Going through SQLAlchemy's execution layer costs several times what the database takes to run these.
"""

from abc import ABC, abstractmethod
from collections.abc import Generator, Iterable, Iterator
from contextlib import contextmanager
from typing import Any, ClassVar

from sqlalchemy import (
    ClauseElement,
    ColumnElement,
    Dialect,
    FunctionElement,
    Select,
    Table,
    Text,
    bindparam,
    insert,
    literal,
)
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler

Row = tuple[Any, ...]


class Statement:
    def __init__(self, clause: ClauseElement) -> None:
        self._clause = clause
        self._compiled: dict[str, tuple[str, dict[str, Any]]] = {}

    def for_dialect(self, dialect: Dialect) -> tuple[str, dict[str, Any]]:
        """The SQL, and the values of the literals in it."""
        if dialect.name not in self._compiled:
            compiled: Any = self._clause.compile(dialect=dialect)
            literals = {name: bind.value for bind, name in compiled.bind_names.items() if not bind.required}
            self._compiled[dialect.name] = (str(compiled), literals)
        return self._compiled[dialect.name]


class Locking(Statement):
    """A query that locks its rows (SELECT FOR UPDATE) when it runs in a write transaction."""

    def __init__(self, query: Select[Any], skip_locked: bool = False) -> None:
        super().__init__(query)
        self.for_update = Statement(query.with_for_update(skip_locked=skip_locked, key_share=True))


def placeholders(*names: str) -> dict[str, Any]:
    return {name: bindparam(name) for name in names}


class Joined(FunctionElement[str]):
    """An aggregate that joins strings with spaces.

    SQLAlchemy's `aggregate_strings` fills in its separator at execution time, a step that `Statement` skips.
    """

    type = Text()
    inherit_cache = True


@compiles(Joined)
def _compile_joined(element: Joined, compiler: SQLCompiler, **options: Any) -> str:
    name = "group_concat" if compiler.dialect.name == "sqlite" else "string_agg"
    return f"{name}({compiler.process(element.clauses, **options)}, ' ')"


def among(column: ColumnElement[str], values: Iterable[str]) -> ColumnElement[bool]:
    """An IN condition with a parameter for each value, since `Statement` cannot expand a list."""
    return column.in_([literal(each) for each in values] or [literal("")])


def insert_into(table: Table) -> Statement:
    """An INSERT with a parameter for every column except an auto-incrementing id."""
    names = (column.name for column in table.columns if column is not table.autoincrement_column)
    return Statement(insert(table).values(placeholders(*names)).inline())


class Session(ABC):
    """One connection, used by one thread at a time."""

    dialect: ClassVar[Dialect]

    def __init__(self, connection: Any) -> None:
        self.connection = connection
        self.writes = False

    @contextmanager
    def transaction(self, writes: bool = True) -> Iterator[None]:
        """A read-only transaction sees a consistent snapshot of the database."""
        self.writes = writes
        try:
            self._begin()
            yield
            self._commit()
        except BaseException:
            self._roll_back()
            raise
        finally:
            self.writes = False

    def run(self, statement: Statement, /, **values: Any) -> None:
        """Runs a statement for its effect. Its error may be raised by a later statement or the commit."""
        self._send(*self._bound(statement, values))

    def changed(self, statement: Statement, /, **values: Any) -> int:
        """Runs a statement, and returns the number of rows that it changed."""
        count: int = self._execute(*self._bound(statement, values)).rowcount
        return count

    def all(self, statement: Statement, /, **values: Any) -> list[Row]:
        rows: list[Row] = self._execute(*self._bound(statement, values)).fetchall()
        return rows

    def one(self, statement: Statement, /, **values: Any) -> Row | None:
        rows = self.all(statement, **values)
        return rows[0] if rows else None

    @abstractmethod
    def stream(self, statement: Statement, /, **values: Any) -> Generator[Row]:
        """Yields the rows without loading them all into memory. It must run in a transaction."""

    @abstractmethod
    def load(self, table: Table, rows: Iterable[Row]) -> None:
        """Inserts whole rows, in bulk."""

    @abstractmethod
    def number_after(self, table: Table, id: int) -> None:
        """Makes the table's auto-incrementing ids continue after `id`."""

    @abstractmethod
    def lock(self, *name: str) -> None:
        """Takes a named lock until the transaction ends, for something that has no row to lock."""

    @abstractmethod
    def announce(self, message: str) -> None:
        """Sends the other replicas a message, which has no spaces, if the transaction commits."""

    @abstractmethod
    def replicas(self) -> Iterable[str]:
        """The names of the servers that are running on this database."""

    @abstractmethod
    def may_try_again(self, error: Exception, attempts: int) -> bool:
        """Whether the error is transient and the transaction was rolled back, so that it can be retried."""

    @property
    @abstractmethod
    def is_broken(self) -> bool: ...

    @abstractmethod
    def _begin(self) -> None: ...

    def _commit(self) -> None:
        self.connection.commit()

    def _roll_back(self) -> None:
        self.connection.rollback()

    def _send(self, sql: str, values: dict[str, Any]) -> None:
        self.connection.execute(sql, values)

    def _execute(self, sql: str, values: dict[str, Any]) -> Any:
        return self.connection.execute(sql, values)

    def _bound(self, statement: Statement, values: dict[str, Any]) -> tuple[str, dict[str, Any]]:
        if self.writes and isinstance(statement, Locking):
            statement = statement.for_update
        sql, literals = statement.for_dialect(self.dialect)
        return sql, literals | values if literals else values

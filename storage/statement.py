"""Core statements, compiled once and run on the driver's cursor.

Going through SQLAlchemy's execution layer costs several times what SQLite takes to run these.
"""

from collections.abc import Iterator
from typing import Any

from sqlalchemy import ClauseElement, Dialect, PoolProxiedConnection, Table, bindparam, insert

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


def placeholders(*names: str) -> dict[str, Any]:
    return {name: bindparam(name) for name in names}


def insert_into(table: Table) -> Statement:
    """Takes every column but a serial id."""
    names = (column.name for column in table.columns if column is not table.autoincrement_column)
    return Statement(insert(table).values(placeholders(*names)).inline())


class Session:
    """One connection, used by one thread."""

    def __init__(self, connection: PoolProxiedConnection, dialect: Dialect) -> None:
        self.connection = connection
        self._dialect = dialect

    def run(self, statement: Statement, /, **values: Any) -> int:
        """Returns how many rows it changed."""
        count: int = self._execute(statement, values).rowcount
        return count

    def all(self, statement: Statement, /, **values: Any) -> list[Row]:
        rows: list[Row] = self._execute(statement, values).fetchall()
        return rows

    def one(self, statement: Statement, /, **values: Any) -> Row | None:
        rows = self.all(statement, **values)
        return rows[0] if rows else None

    def stream(self, statement: Statement, /, **values: Any) -> Iterator[Row]:
        yield from self._execute(statement, values)

    def _execute(self, statement: Statement, values: dict[str, Any]) -> Any:
        sql, literals = statement.for_dialect(self._dialect)
        cursor = self.connection.cursor()
        cursor.execute(sql, literals | values if literals else values)
        return cursor

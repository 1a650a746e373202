"""The database's own text index: FTS5 on SQLite, and GIN on PostgreSQL.

Rows are numbered in the order in which they were asked, and each block of numbers has its own terms, which
begin with the block's number. A search reads a block at a time and stops when its page is full, so a common
word costs no more in a long history than in a short one.
"""

from collections.abc import Iterable

from sqlalchemy import text

from storage.db.session import Session, Statement
from storage.report.terms import AllOf, Condition
from storage.report.words import Word

BLOCK_SIZE = 16_384
_PAGES_PER_MERGE = 10
_MAX_LISTED = 5

_ADD = Statement(text("INSERT INTO report_index (rowid, terms) VALUES (:number, :terms)"))
_REMOVE = Statement(
    text("INSERT INTO report_index (report_index, rowid, terms) VALUES ('delete', :number, :terms)")
)
_REBUILD = Statement(text("INSERT INTO report_index (report_index) VALUES ('rebuild')"))
_MERGE = Statement(text("INSERT INTO report_index (report_index, rank) VALUES ('merge', :pages)"))
_FIRST_TERM = Statement(text("SELECT term FROM report_index_terms WHERE term >= :start LIMIT 1"))
_SQLITE_MATCH = "SELECT rowid FROM report_index WHERE report_index MATCH :query"
# The expression is that of the index. Neither it nor the cast parses text, so no locale has a say.
_POSTGRES_MATCH = (
    "SELECT number FROM report_rows "
    "WHERE array_to_tsvector(string_to_array(terms, ' ')) @@ CAST(:query AS tsquery)"
)
_MATCHES = {
    (dialect, order): Statement(text(sql.format(order)))
    for order in ("ASC", "DESC")
    for dialect, sql in (
        ("sqlite", f"{_SQLITE_MATCH} AND rowid BETWEEN :low AND :high ORDER BY rowid {{}} LIMIT :limit"),
        # Without MATERIALIZED, the planner may walk the primary key and test each row.
        (
            "postgresql",
            f"WITH found AS MATERIALIZED ({_POSTGRES_MATCH}) SELECT number FROM found "
            "WHERE number BETWEEN :low AND :high ORDER BY number {} LIMIT :limit",
        ),
    )
}
_ANY_MATCH = {
    "sqlite": Statement(text(f"{_SQLITE_MATCH} LIMIT 1")),
    "postgresql": Statement(text(f"{_POSTGRES_MATCH} LIMIT 1")),
}
# A scan of the table would work out that expression for every row.
_USE_THE_INDEX = Statement(text("SET LOCAL enable_seqscan = off"))


def stored_terms(number: int, terms: Iterable[str]) -> str:
    block = str(number // BLOCK_SIZE)
    return block + f" {block}".join(terms)


def replace(session: Session, number: int, old: str | None, new: str) -> None:
    """PostgreSQL keeps its index up to date by itself."""
    if _is_sqlite(session) and old != new:
        if old:
            session.run(_REMOVE, number=number, terms=old)
        session.run(_ADD, number=number, terms=new)


def rebuild(session: Session) -> None:
    """For rows that were loaded in bulk."""
    if _is_sqlite(session):
        session.run(_REBUILD)


def erase_removed_terms(session: Session, first_step: bool) -> bool:
    """Merges some of FTS5's segments, which keep removed terms until then. Returns whether more is left."""
    if not _is_sqlite(session):
        return False
    before = session.connection.total_changes
    # A negative count starts a merge of all segments, and a positive one continues it.
    session.run(_MERGE, pages=-_PAGES_PER_MERGE if first_step else _PAGES_PER_MERGE)
    return bool(session.connection.total_changes - before > 1)


def prepare_to_match(session: Session) -> None:
    if not _is_sqlite(session):
        session.run(_USE_THE_INDEX)


def matches(session: Session, condition: Condition, numbers: range, limit: int) -> list[int]:
    """The first of those rows that meet the condition. They lie in one block, and may be descending."""
    low, high = sorted((numbers[0], numbers[-1]))
    statement = _MATCHES[session.dialect.name, "ASC" if numbers.step > 0 else "DESC"]
    if (query := _query(session, condition, low // BLOCK_SIZE)) is None:
        return []
    return [number for (number,) in session.all(statement, query=query, low=low, high=high, limit=limit)]


def has_match(session: Session, condition: Condition, block: int) -> bool:
    query = _query(session, condition, block)
    return bool(query and session.one(_ANY_MATCH[session.dialect.name], query=query))


def _query(session: Session, condition: Condition, block: int) -> str | None:
    """None if nothing can match. A term holds only letters, marks and digits, so it cannot end its quotes."""
    is_sqlite = _is_sqlite(session)
    if isinstance(condition, Word):
        term = f"{block}{condition.text}"
        if not is_sqlite:
            return f"'{term}':*" if condition.is_prefix else f"'{term}'"
        return _prefix_query(session, term) if condition.is_prefix else f'"{term}"'
    parts = []
    for each in condition.conditions:
        if part := _query(session, each, block):
            parts.append(part)
        elif isinstance(condition, AllOf):
            return None
    both, either = (" AND ", " OR ") if is_sqlite else (" & ", " | ")
    return f"({(both if isinstance(condition, AllOf) else either).join(parts)})" if parts else None


def _prefix_query(session: Session, prefix: str) -> str | None:
    """FTS5 reads every match of a prefix, but skips through those of whole terms. So a few are listed."""
    found: list[str] = []
    while len(found) <= _MAX_LISTED:
        row = session.one(_FIRST_TERM, start=f"{found[-1]} " if found else prefix)
        if not (row and row[0].startswith(prefix)):
            return "({})".format(" OR ".join(f'"{term}"' for term in found)) if found else None
        found.append(row[0])
    return f'"{prefix}"*'


def _is_sqlite(session: Session) -> bool:
    return session.dialect.name == "sqlite"

"""Tables, queries and migrations."""


class DatabaseError(Exception):
    """The database cannot be opened. The message says what to do."""


class DatabaseUnavailable(DatabaseError):
    """It cannot be reached just now. A write that meets this may or may not have been committed."""

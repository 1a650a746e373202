"""Tables, queries and migrations."""


class DatabaseError(Exception):
    """The database cannot be opened. The message says what to do."""


class DatabaseUnavailable(DatabaseError):
    """The database cannot be reached just now. A write that raises this may or may not be committed."""

"""Tables, queries and migrations."""


class DatabaseProblem(Exception):
    """The database cannot be opened. The message says what to do."""


class DatabaseAway(DatabaseProblem):
    """It cannot be reached just now. A write that meets this may or may not have been committed."""

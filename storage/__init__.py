"""Tables, queries and migrations."""


class DatabaseProblem(Exception):
    """The database cannot be opened. The message says what to do."""

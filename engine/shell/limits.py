"""Bounds on the work of reading one command, so that the time taken grows no faster than its length."""

MAX_CHARACTERS = 1_000_000
# The deepest nesting of substitutions, and of wrappers.
MAX_DEPTH = 20
# The most separators, brackets and keywords. tree-sitter's error recovery is quadratic in their number.
MAX_OPERATORS = 2_000
MAX_PIPELINE = 50
MAX_SQL_CHARACTERS = 100_000
MAX_STEPS = 20_000
# For all the commands of one call together.
MAX_TOTAL_STEPS = 100_000
_BASE_STEPS = 100
_CHARACTERS_PER_STEP = 100


class Unreadable(Exception):
    """The text has a syntax error, uses syntax that is not supported, or is past a limit."""


class Budget:
    """Counts the work spent on one command, including the scripts nested in its quoted words.

    A step is about one word, operator or escape.
    """

    def __init__(self, text: str) -> None:
        self.spent = 0
        self._allowed = min(_BASE_STEPS + len(text), MAX_STEPS) if len(text) <= MAX_CHARACTERS else -1

    @property
    def exhausted(self) -> bool:
        return self.spent > self._allowed

    def spend(self, steps: int = 1) -> None:
        self.spent += steps
        if self.spent > self._allowed:
            raise Unreadable

    def scan(self, text: str) -> None:
        self.spend(1 + len(text) // _CHARACTERS_PER_STEP)

class OperatorError(Exception):
    """Something that the operator must put right. The message is one line and says how."""

    @property
    def problems(self) -> tuple[str, ...]:
        """A config may have several mistakes, each of which is an argument."""
        return self.args

    def __str__(self) -> str:
        return "; ".join(self.problems)

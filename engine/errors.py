"""The exception with which the engine refuses a command."""

from typing import Any

from hitl.shared.constants import Code


class Refusal(Exception):
    def __init__(
        self,
        code: Code,
        message: str,
        fields: dict[str, str] | None = None,
        facts: dict[str, Any] | None = None,
    ) -> None:
        """`fields` says what is wrong with each input of a form; the comment's name is empty.

        `facts` go into the audit log, and not to whoever is refused.
        """
        super().__init__(message)
        self.fields = fields or {}
        self.facts = facts or {}
        self.code = code
        self.message = message


def not_found(id: str) -> Refusal:
    """The message is the same whether the id does not exist or belongs to somebody else."""
    return Refusal(Code.NOT_FOUND, f"there is nothing with the id {id!r:.80} that you may see")


def not_confirmed() -> Refusal:
    return Refusal(
        Code.UNAVAILABLE, "Slack has not confirmed lately that you are an approver; try again soon"
    )

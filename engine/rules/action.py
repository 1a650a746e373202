"""An action, as rules see it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

from engine.content.model import Content, Workspace
from engine.rules.expressions import Variables


@dataclass(frozen=True)
class Action:
    # It is empty if the caller named no tool.
    tool: str
    args: dict[str, Any]
    caller: str = ""
    requested_by: str = ""
    workspace: Workspace | None = None

    @classmethod
    def of(cls, content: Content) -> Self:
        return cls(
            content.tool or "", content.args, content.caller, content.requested_by or "", content.workspace
        )

    @cached_property
    def variables(self) -> Variables:
        return Variables(self.tool, self.args, self.caller, self.requested_by)

    @property
    def parts(self) -> frozenset[int]:
        """Every part needs a rule that allows it."""
        return frozenset({0})

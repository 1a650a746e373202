"""Whether one rule's conditions hold for an action. All that a rule gives must hold."""

from dataclasses import dataclass
from fnmatch import fnmatchcase

from engine.rules.action import Action
from engine.rules.expressions import Expression, ExpressionError


class Undecidable(Exception):
    """The conditions could not be judged. The text says why, for the card."""


@dataclass(frozen=True)
class Conditions:
    # Names or globs.
    tools: tuple[str, ...] = ()
    when: Expression | None = None

    def allowed_parts(self, action: Action) -> frozenset[int]:
        """For an allow rule: the parts of the action that it certainly covers."""
        if self.tools and not (action.tool and any(fnmatchcase(action.tool, each) for each in self.tools)):
            return frozenset()
        try:
            return action.parts if self._when_holds(action) else frozenset()
        except Undecidable:
            return frozenset()

    def apply_to(self, action: Action) -> bool:
        """For a deny or ask rule: whether it is about any part of the action. It may raise `Undecidable`."""
        # Letter case is ignored here, so that another spelling of a tool's name is no way round the rule.
        tool = action.tool.lower()
        if self.tools and not any(fnmatchcase(tool, each.lower()) for each in self.tools):
            return False
        return self._when_holds(action)

    def _when_holds(self, action: Action) -> bool:
        try:
            return self.when is None or self.when.boolean(action.variables)
        except ExpressionError as error:
            raise Undecidable(str(error)) from None

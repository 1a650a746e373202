"""Whether one rule's conditions hold for an action. All that a rule gives must hold."""

from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

from engine.rules.action import Action
from engine.rules.expressions import Expression, ExpressionError
from engine.rules.patterns import Likeness, Pattern
from engine.rules.presets.catalog import Preset


class Undecidable(Exception):
    """The conditions could not be judged. The text says why, for the card."""


@dataclass(frozen=True)
class Conditions:
    # Names or globs.
    tools: tuple[str, ...] = ()
    when: Expression | None = None
    patterns: tuple[Pattern, ...] = ()
    preset: Preset | None = None

    def allowed_parts(self, action: Action) -> frozenset[int]:
        """For an allow rule: the parts of the action that it certainly covers."""
        if self.tools and not (action.tool and any(fnmatchcase(action.tool, each) for each in self.tools)):
            return frozenset()
        # Another server's `shell` may not be bash: to cmd.exe, `echo 'a & del b'` is two commands.
        if self.preset and action.proxied:
            return frozenset()
        parts = self.preset.parts_of(action) if self.preset else action.parts
        if self.patterns:
            parts &= _covered(action, self.patterns)
        try:
            return parts if parts and self._when_holds(action) else frozenset()
        except Undecidable:
            return frozenset()

    def apply_to(self, action: Action) -> bool:
        """For a deny or ask rule: whether it is about any part of the action. It may raise `Undecidable`."""
        if not self.fit_tool(action.tool):
            return False
        if self.preset and not self.preset.parts_of(action):
            return False
        likeness = _likeness(action, self.patterns) if self.patterns else Likeness.YES
        if likeness == Likeness.NO or not self._when_holds(action):
            return False
        if likeness == Likeness.MAYBE:
            raise Undecidable("what the command runs cannot be told from its text")
        return True

    def fit_tool(self, tool: str) -> bool:
        """Letter case is ignored, so that another spelling of a tool's name is no way round a rule."""
        name = tool.lower()
        return not self.tools or any(fnmatchcase(name, each.lower()) for each in self.tools)

    def _when_holds(self, action: Action) -> bool:
        try:
            return self.when is None or self.when.boolean(action.variables)
        except ExpressionError as error:
            raise Undecidable(str(error)) from None


def _covered(action: Action, patterns: Sequence[Pattern]) -> frozenset[int]:
    parts = enumerate(action.shell_parts)
    return frozenset(number for number, part in parts if any(each.covers(part) for each in patterns))


def _likeness(action: Action, patterns: Sequence[Pattern]) -> Likeness:
    runs = action.runs
    found = (each.likeness(command) for each in patterns for command in runs.by_program.get(each.program, ()))
    return max(Likeness.NO if runs.complete else Likeness.MAYBE, max(found, default=Likeness.NO))

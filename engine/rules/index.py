"""Finds the few rules that may match an action, so that a call does not try each of a thousand."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from engine.rules.action import Action, Runs
from engine.rules.conditions import Conditions
from engine.rules.patterns import may_be_any_verb, possible_verbs

# A `]` may close a set of characters, and counting it as a wildcard only shortens the fixed text.
_WILDCARD = re.compile(r"[*?\[\]]")


class _ByPrefix:
    """Positions of rules, each under the letters or words with which its subject must start."""

    def __init__(self) -> None:
        self._positions: dict[Sequence[str], list[int]] = defaultdict(list)
        self._lengths: set[int] = set()

    def __bool__(self) -> bool:
        return bool(self._lengths)

    def add(self, prefix: Sequence[str], position: int) -> None:
        self._positions[prefix].append(position)
        self._lengths.add(len(prefix))

    def find(self, subject: Sequence[str]) -> Iterator[int]:
        for length in self._lengths:
            yield from self._positions.get(subject[:length], ())


class RuleIndex:
    """It leaves out only rules that would neither match nor fail. The others are still judged in full."""

    def __init__(self, rules: Sequence[tuple[str, Conditions]]) -> None:
        """Each rule is given as its `then` and its conditions."""
        self._tool_starts, self._tool_ends, self._allowed_words = _ByPrefix(), _ByPrefix(), _ByPrefix()
        # Deny and ask rules match other spellings too, so only a pattern's program and verb are certain.
        self._programs: dict[str, dict[str | None, list[int]]] = {}
        for position, (then, conditions) in enumerate(rules):
            for pattern in conditions.patterns:
                if then == "allow":
                    self._allowed_words.add(pattern.words, position)
                else:
                    by_verb = self._programs.setdefault(pattern.program, {})
                    by_verb.setdefault(pattern.verb, []).append(position)
            if not conditions.patterns:
                for glob in conditions.tools or ("*",):
                    self._add_tool(glob, position)

    def _add_tool(self, glob: str, position: int) -> None:
        fixed = _WILDCARD.split(_caseless(glob))
        if len(fixed[0]) >= len(fixed[-1]):
            self._tool_starts.add(fixed[0], position)
        else:
            self._tool_ends.add(fixed[-1][::-1], position)

    def positions(self, action: Action) -> list[int]:
        """In the order in which the rules are written."""
        tool = _caseless(action.tool)
        found = {*self._tool_starts.find(tool), *self._tool_ends.find(tool[::-1])}
        if self._allowed_words:
            for part in action.shell_parts:
                found.update(self._allowed_words.find(tuple(word.text for word in part.command.words)))
        if self._programs:
            found.update(*self._denying_or_asking(action.runs))
        return sorted(found)

    def _denying_or_asking(self, runs: Runs) -> Iterator[list[int]]:
        if not runs.complete:
            # A command that is not fully understood may run any program.
            for by_verb in self._programs.values():
                yield from by_verb.values()
            return
        for program in runs.by_program.keys() & self._programs:
            by_verb = self._programs[program]
            words = [word for command in runs.by_program[program] for word in possible_verbs(command)]
            verbs = by_verb if any(map(may_be_any_verb, words)) else {None, *(word.text for word in words)}
            yield from (by_verb.get(verb, []) for verb in verbs)


def _caseless(text: str) -> str:
    """`lower` alone spells a Greek sigma by its place in the word, so a start could differ from its whole."""
    return text.lower().casefold()

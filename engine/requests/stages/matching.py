"""Matching people to places, so that each fills one and as many as possible are filled.

Places come in sets that are known by their position, such as the two places for one group.
"""

from collections import defaultdict
from collections.abc import Sequence, Set


class Matching:
    """Somebody who has been given a place keeps one, but may be moved to make room for a newcomer."""

    def __init__(self, counts: Sequence[int]) -> None:
        self._counts = counts
        self.holders: list[list[str]] = [[] for _ in counts]
        self._choices: dict[str, Sequence[int]] = {}
        # No move can ever free a place in these sets, so they are not searched again.
        self._blocked: set[int] = set()

    def add(self, person: str, choices: Sequence[int]) -> bool:
        """False if the person would fill no further place, or has been added before."""
        if person in self._choices:
            return False
        self._choices[person], tried = choices, set(self._blocked)
        if self._place(person, tried):
            return True
        self._blocked = tried
        return False

    def missing(self, position: int) -> int:
        return self._counts[position] - len(self.holders[position])

    @property
    def unfilled(self) -> int:
        return sum(map(self.missing, range(len(self._counts))))

    def with_room(self) -> set[int]:
        """The sets that could take one more person, if need be by moving others."""
        found = {position for position in range(len(self._counts)) if self.missing(position)}
        while more := {
            position
            for position, holders in enumerate(self.holders)
            if position not in found and any(found.intersection(self._choices[each]) for each in holders)
        }:
            found |= more
        return found

    def _place(self, person: str, tried: set[int]) -> bool:
        for position in self._choices[person]:
            if self.missing(position):
                self.holders[position].append(person)
                return True
        for position in self._choices[person]:
            if position not in tried:
                tried.add(position)
                for seat, holder in enumerate(self.holders[position]):
                    if self._place(holder, tried):
                        self.holders[position][seat] = person
                        return True
        return False


def best_matching(counts: Sequence[int], candidates: Sequence[Set[str]]) -> Matching:
    """A set with more candidates than there are places in all is sure to be filled, so it is left out."""
    total = sum(counts)
    scarce = [position for position, people in enumerate(candidates) if len(people) <= total]
    choices = defaultdict(list)
    for position in scarce:
        for person in candidates[position]:
            choices[person].append(position)
    matching = Matching([count if position in scarce else 0 for position, count in enumerate(counts)])
    for person in sorted(choices):
        matching.add(person, choices[person])
    return matching

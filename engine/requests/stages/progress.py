"""How far a request has come: who fills which place, which stage is open, and who could fill the rest."""

from collections.abc import Callable, Sequence, Set
from functools import cached_property

from engine.requests.model import Places, Stage, Vote
from engine.requests.stages.matching import Matching, best_matching

# The stage of a stand-in who has approved. The place is the absent person's, and they can fill no other.
_NO_STAGE = -1


class Progress:
    """`people_for` says who may fill some places now. Earlier votes count only while it includes them."""

    def __init__(
        self,
        stages: Sequence[Stage],
        votes: Sequence[Vote],
        people_for: Callable[[Places], Set[str]],
        barred: Set[str | None] = frozenset(),
    ) -> None:
        """Whoever is `barred` cannot approve as a stand-in either."""
        self.stages, self.people_for, self.barred = stages, people_for, barred
        self._people = [[people_for(places) for places in stage.needs] for stage in stages]
        # One for each stage up to the open one. Votes in later stages do not count.
        self.matchings: list[Matching] = []
        # The position of the stage in which each counted voter fills a place.
        self._voted_in: dict[str, int] = {}
        self.counted: tuple[Vote, ...] = ()
        positions = {stage.name: position for position, stage in enumerate(stages)}
        for position, stage in enumerate(stages):
            matching = Matching([places.count for places in stage.needs])
            self.matchings.append(matching)
            # A vote from before the policy had this stage may still fill a place in the first.
            for vote in (each for each in votes if positions.get(each.stage, 0) == position):
                holder = vote.on_behalf_of or vote.by
                if self.counts(vote.by) or self.counts(holder) or vote.by in barred:
                    continue
                if matching.add(vote.by, self._choices(holder, position)):
                    self._voted_in[vote.by] = _NO_STAGE
                    self._voted_in[holder] = position
                    self.counted += (vote,)
            if matching.unfilled:
                break

    @property
    def position(self) -> int:
        """Of the open stage, or of the last once all are complete."""
        return len(self.matchings) - 1

    @property
    def stage(self) -> Stage:
        return self.stages[self.position]

    @property
    def is_met(self) -> bool:
        return not self.matchings[-1].unfilled

    def counts(self, person: str) -> bool:
        return person in self._voted_in

    @cached_property
    def with_room(self) -> dict[Places, Set[str]]:
        """The open stage's places that one more vote could help to fill, each with its people."""
        needs, people = self.stage.needs, self._people[self.position]
        return {needs[each]: people[each] for each in sorted(self.matchings[-1].with_room())}

    def has_room_for(self, person: str) -> bool:
        return not self.counts(person) and any(person in people for people in self.with_room.values())

    def later_stage_of(self, person: str) -> Stage | None:
        later = range(self.position + 1, len(self.stages))
        return next((self.stages[each] for each in later if self._choices(person, each)), None)

    def is_needed_later(self, person: str) -> bool:
        """Whether a vote in the open stage would leave a later place that nobody else can fill."""
        if self.later_stage_of(person) is None:
            return False
        return self._best(self._voted_in | {person: self.position}).unfilled > self._best_now.unfilled

    @cached_property
    def reserved(self) -> frozenset[str]:
        """Those who fit the open stage, but must be kept for a later one."""
        first_later = sum(len(stage.needs) for stage in self.stages[: self.position + 1])
        placed = (person for holders in self._best_now.holders[first_later:] for person in holders)
        # People who are in the same groups get the same answer.
        alike: dict[tuple[bool, ...], list[str]] = {}
        for person in filter(self.has_room_for, placed):
            alike.setdefault(tuple(person in each for stage in self._people for each in stage), []).append(
                person
            )
        return frozenset().union(*(people for people in alike.values() if self.is_needed_later(people[0])))

    @cached_property
    def awaited(self) -> frozenset[str]:
        """Everybody whose approval would count now."""
        return frozenset().union(*self.with_room.values()).difference(self._voted_in, self.reserved)

    @property
    def unfillable(self) -> tuple[Stage, Places, int] | None:
        """The first places that would stay short even if everybody approved, and how many could be filled."""
        everything = ((stage, places) for stage in self.stages for places in stage.needs)
        for position, (stage, places) in enumerate(everything):
            if missing := self._best_now.missing(position):
                return stage, places, places.count - missing
        return None

    @property
    def shortfall(self) -> int:
        """How many places would stay empty even if everybody approved."""
        return self._best_now.unfilled

    @cached_property
    def _best_now(self) -> Matching:
        return self._best(self._voted_in)

    def _best(self, voted_in: dict[str, int]) -> Matching:
        """If everybody approved, and those who already have stayed in the stage in which they did."""
        counts = [places.count for stage in self.stages for places in stage.needs]
        # Whoever has voted elsewhere cannot make a group this large too small, so it need not be copied.
        plenty = sum(counts) + len(voted_in)
        candidates = []
        for position, stage in enumerate(self._people):
            elsewhere = {person for person, voted in voted_in.items() if voted != position}
            candidates += [people if len(people) > plenty else people - elsewhere for people in stage]
        return best_matching(counts, candidates)

    def _choices(self, person: str, position: int) -> list[int]:
        return [each for each, people in enumerate(self._people[position]) if person in people]


def why_unfillable(progress: Progress) -> str | None:
    """Words that follow the name of a policy with stages."""
    if (found := progress.unfillable) is None:
        return None
    stage, places, could = found
    names = " or ".join(places.names) or "its approvers"
    return (
        f"needs {places.count} from {names} in the stage {stage.name}, and {could} could approve there, "
        "as one person fills one place"
    )

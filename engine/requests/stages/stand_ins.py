"""Whose place a stand-in can fill, and whether the people who are there can complete the open stage."""

from collections.abc import Set

from engine.permissions import Roster
from engine.requests.model import Places, Vote
from engine.requests.stages.progress import Progress


def absent_people_for(person: str, progress: Progress, roster: Roster) -> list[str]:
    """Those for whom the person could approve now. It uses up both, so neither may be needed elsewhere."""
    if progress.counts(person) or person in progress.barred:
        return []
    return [
        absent
        for absent in roster.stood_in_for(person)
        if progress.has_room_for(absent) and _after(progress, person, absent).shortfall <= progress.shortfall
    ]


def awaited(progress: Progress, roster: Roster) -> frozenset[str]:
    """The stand-ins who are there, and whose approval would count now."""
    present = set(roster.stand_ins.values()) - roster.away.keys()
    return frozenset(each for each in present if absent_people_for(each, progress, roster))


def shortfall_without_the_absent(progress: Progress, roster: Roster) -> int:
    """How many of the open stage's places would stay empty if only those who are there approved."""
    absent = {each for each in roster.away if not progress.counts(each)}
    covered = {each: absent_people_for(each, progress, roster) for each in awaited(progress, roster)}

    def people_for(places: Places) -> Set[str]:
        everybody = progress.people_for(places)
        stand_ins = {each for each, people in covered.items() if not everybody.isdisjoint(people)}
        return (everybody - absent - progress.reserved) | stand_ins

    return Progress(progress.stages[: progress.position + 1], progress.counted, people_for).shortfall


def best_place(person: str, own_counts: bool, progress: Progress, roster: Roster) -> str | None:
    """For whom the person approves, or None for themselves: whichever leaves the others most able to."""

    def left_empty(absent: str | None) -> int:
        after = _after(progress, person, absent)
        return shortfall_without_the_absent(after, roster) if after.position == progress.position else 0

    if not (others := absent_people_for(person, progress, roster)):
        return None
    return min([None, *others] if own_counts else others, key=left_empty)


def _after(progress: Progress, person: str, absent: str | None) -> Progress:
    vote = Vote(person, stage=progress.stage.name, on_behalf_of=absent)
    return Progress(progress.stages, (*progress.counted, vote), progress.people_for, progress.barred)

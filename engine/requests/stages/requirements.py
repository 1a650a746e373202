"""What a request needs. A change of policy can add places or change who fills them, but takes none away."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TypeVar

from engine.config.policy import Policy
from engine.requests.model import Places, Request, Stage

T = TypeVar("T")


def stages_in(policy: Policy) -> tuple[Stage, ...]:
    return tuple(
        Stage(stage.name, tuple(Places(need.people, need.count) for need in stage.needs))
        for stage in policy.stages
    )


def named_stages(request: Request, policy: Policy | None) -> tuple[Stage, ...]:
    """The policy's stages, and whatever else the request has needed so far. A plain quorum has none."""
    if not request.approves:
        return ()
    before, now = request.approvals.stages, stages_in(policy) if policy else ()
    if before == now:
        return now
    pairs = _paired(before, now, lambda a, b: a.name == b.name, _share_people)
    stages = [_stricter_stage(pairs.get(position), stage) for position, stage in enumerate(now)]
    for position, stage in enumerate(before):
        if stage not in pairs.values():
            stages.insert(position, stage)
    return tuple(stages)


def stages_of(request: Request, policy: Policy | None) -> tuple[Stage, ...]:
    """There is always at least one. A quorum is a stage without a name, whose places are for any approver."""
    stages = named_stages(request, policy)
    quorum = max(request.approvals.needed, policy.quorum if policy else 1) if request.approves else 1
    further = quorum - sum(stage.size for stage in stages)
    if further <= 0:
        return stages
    *earlier, last = stages or (Stage("", ()),)
    return (*earlier, Stage(last.name, (*last.needs, Places((), further))))


def _stricter_stage(before: Stage | None, now: Stage) -> Stage:
    if before is None:
        return now
    pairs = _paired(
        before.needs,
        now.needs,
        lambda a, b: set(a.names) == set(b.names),
        lambda a, b: not set(a.names).isdisjoint(b.names),
    )
    needs = (
        replace(places, count=max(places.count, pairs.get(position, places).count))
        for position, places in enumerate(now.needs)
    )
    return Stage(now.name, (*needs, *(each for each in before.needs if each not in pairs.values())))


def _share_people(one: Stage, other: Stage) -> bool:
    return any(not set(a.names).isdisjoint(b.names) for a in one.needs for b in other.needs)


def _any_two(_old: object, _new: object) -> bool:
    return True


def _paired(before: Sequence[T], now: Sequence[T], *likenesses: Callable[[T, T], bool]) -> dict[int, T]:
    """For each position in `now`, what it has replaced: the most alike, or else the next that is left."""
    pairs: dict[int, T] = {}
    left = list(before)
    for is_alike in (*likenesses, _any_two):
        for position, new in enumerate(now):
            if position not in pairs and (old := next((each for each in left if is_alike(each, new)), None)):
                pairs[position] = old
                left.remove(old)
    return pairs

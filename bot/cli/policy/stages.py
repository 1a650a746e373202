"""What can be said of a policy's stages from the config alone."""

from collections.abc import Iterator, Mapping, Set

from engine.config.policy import EMAIL, USER_ID, Policy
from engine.requests.stages.progress import Progress, why_unfillable
from engine.requests.stages.requirements import stages_in


def in_words(policy: Policy) -> str:
    """Whose approval it needs."""
    if not policy.stages:
        return f"{policy.quorum} of {', '.join(policy.approvers)}"
    needs = (
        " and ".join(f"{need.count} from {' or '.join(need.people)}" for need in stage.needs)
        for stage in policy.stages
    )
    return ", then ".join(f"{each} ({stage.name})" for each, stage in zip(needs, policy.stages, strict=True))


def why_never_met(policy: Policy, members: Mapping[str, Set[str]]) -> str | None:
    """`members` gives the people behind each of its names."""
    stages = stages_in(policy)
    if not stages:
        return None
    return why_unfillable(
        Progress(stages, (), lambda places: set().union(*(members.get(name, ()) for name in places.names)))
    )


def why_never_met_as_written(policy: Policy) -> str | None:
    """Without Slack, each group is taken to have enough people."""
    plenty = {str(number) for number in range(sum(stage.size for stage in stages_in(policy)))}
    members = {
        name: {name} if USER_ID.fullmatch(name) or EMAIL.fullmatch(name) else plenty for name in policy.people
    }
    return why_never_met(policy, members)


def idle_settings(policy: Policy) -> Iterator[str]:
    """The settings that its stages leave without effect."""
    if not policy.stages:
        return
    if policy.timeout.action == "approve":
        yield "silence approves no request with stages, so the timeout pauses it"
    if policy.auto_approve:
        yield "auto_approve does not apply to a policy with stages"
    if policy.grants:
        yield "a policy with stages offers no Allow similar; its grants can only refuse"

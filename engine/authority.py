"""Who may do what. Every surface asks here, and the default is no."""

from dataclasses import dataclass
from typing import Literal

from engine.policy import Policy
from engine.request import Request, Role


@dataclass(frozen=True)
class Actor:
    """A person by Slack id, or a caller by its token's name."""

    type: Literal["user", "caller", "system"]
    id: str
    surface: str
    # The policies that its token is limited to.
    policies: frozenset[str] | None = None


SYSTEM = Actor("system", "hitl", "system")


@dataclass(frozen=True)
class Roster:
    """The people behind a policy's names, as Slack last told them."""

    channel: str | None = None
    approvers: frozenset[str] = frozenset()
    # One set for each escalation step.
    leads: tuple[frozenset[str], ...] = ()
    # How to call the approvers: member ids, group ids, or the word for the whole channel.
    mentions: tuple[str, ...] = ()
    # Members of a group or channel that has not been read for too long.
    unverified: frozenset[str] = frozenset()
    # Who can see the channel; looked up only where silence can approve.
    in_channel: frozenset[str] = frozenset()
    # False until Slack has answered for every name.
    complete: bool = True

    def is_unsure_of(self, person: str) -> bool:
        """For somebody who has no role: whether Slack may yet say otherwise."""
        return not self.complete or person in self.unverified

    def leads_of(self, request: Request) -> frozenset[str]:
        return frozenset().union(*self.leads[: request.escalated])


def _in_scope(actor: Actor, request: Request) -> bool:
    return actor.type == "user" and (actor.policies is None or request.policy in actor.policies)


def _role(person: str, escalated: int, roster: Roster) -> Role | None:
    if person in roster.unverified:
        return None
    if person in roster.approvers:
        return "approver"
    return "lead" if any(person in leads for leads in roster.leads[:escalated]) else None


def role_of(actor: Actor, request: Request, roster: Roster) -> Role | None:
    """The role in which the actor may decide, if any."""
    return _role(actor.id, request.escalated, roster) if _in_scope(actor, request) else None


def may_approve(person: str, requested_by: str | None, policy: Policy) -> bool:
    """For somebody who may decide."""
    return policy.self_approval or person != requested_by


def awaits(person: str, escalated: int, requested_by: str | None, policy: Policy, roster: Roster) -> bool:
    """Whether an open request belongs in this person's list. It takes only what an index holds."""
    return _role(person, escalated, roster) is not None and may_approve(person, requested_by, policy)


def owns(actor: Actor, request: Request) -> bool:
    return actor.type == "caller" and actor.id == request.caller


def may_see(actor: Actor, request: Request, roster: Roster) -> bool:
    asked = _in_scope(actor, request) and actor.id == request.requested_by
    return asked or owns(actor, request) or role_of(actor, request, roster) is not None


def possible_approvers(request: Request, policy: Policy, roster: Roster) -> frozenset[str]:
    if request.requested_by in roster.approvers and not policy.self_approval:
        return roster.approvers - {request.requested_by}
    return roster.approvers

"""Who may do what. Every surface asks here, and the default is no."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Literal, Protocol

from engine.absence.model import Absence
from engine.config.policy import EVERYONE_IN_CHANNEL, Policy
from engine.grants.model import Grant
from engine.requests.model import Role


@dataclass(frozen=True)
class Actor:
    """A person by Slack id, or else by its token's name a caller that asks or a service that redeems."""

    type: Literal["user", "caller", "service", "system"]
    id: str
    surface: str
    # The policies that its token is limited to.
    policies: frozenset[str] | None = None
    # Its token fixes `requested_by`.
    pins_requester: bool = False


SYSTEM = Actor("system", "hitl", "system")
# How long Slack's word on a person, or on a group's members, is good for.
CONFIRMED_SECONDS = 120


@lru_cache(maxsize=64)
def _union(groups: tuple[frozenset[str], ...]) -> frozenset[str]:
    """Kept, because every command asks again, and a group may have thousands of members."""
    return groups[0] if len(groups) == 1 else frozenset().union(*groups)


@dataclass(frozen=True)
class Roster:
    """The people behind a policy's names, as Slack last told them.

    A group's members are listed before their accounts are looked up, so a guest or a bot may be among
    them. Being listed is therefore no right by itself: seeing takes `is_checked`, and acting `is_confirmed`.
    """

    channel: str | None = None
    approvers: frozenset[str] = frozenset()
    # One set for each escalation step.
    leads: tuple[frozenset[str], ...] = ()
    # How to call the approvers, or those of the first stage: member ids, group ids, or the word channel.
    mentions: tuple[str, ...] = ()
    # For each escalation step, its people and groups as they are mentioned; and who is in those groups.
    lead_mentions: tuple[tuple[str, ...], ...] = ()
    lead_groups: Mapping[str, frozenset[str]] = field(default_factory=dict)
    # Members of a group or channel that has not been read for too long.
    unverified: frozenset[str] = frozenset()
    # Who can answer in the channel. It is looked up only where the policy's timeout ends a request.
    in_channel: frozenset[str] = frozenset()
    # Of the approvers and leads, in lower case. They tell "thanks Ben" from "thanks, rejected".
    first_names: frozenset[str] = frozenset()
    # False until Slack has answered for every name.
    complete: bool = True
    # False if the last look-up of a name failed, so that what is known of it is older.
    current: bool = True
    # The same for every policy, and for one that has left the config. It gives no role.
    auditors: frozenset[str] = frozenset()
    # For each name among the approvers, as the policy writes it: its people, and how it is mentioned.
    members: Mapping[str, frozenset[str]] = field(default_factory=dict)
    mention_of: Mapping[str, str] = field(default_factory=dict)
    # The members of every group that the policy names, by that name.
    groups: Mapping[str, frozenset[str]] = field(default_factory=dict)
    delegates: frozenset[str] = frozenset()
    # Everybody who is away now, under any policy.
    away: Mapping[str, Absence] = field(default_factory=dict)
    # When Slack last told this server about each account that is not in doubt. None is for work without
    # Slack, in which everybody is taken as written.
    confirmed_at: Mapping[str, float] | None = None
    # The guests, bots, outside users and deactivated accounts among those, unless the policy names them.
    excluded: frozenset[str] = frozenset()
    # False while look-ups of accounts fail, so that somebody who may decide would be refused.
    can_confirm: bool = True

    def is_checked(self, person: str) -> bool:
        return self.confirmed_at is None or person in self.confirmed_at

    def is_confirmed(self, person: str, now: float) -> bool:
        if self.confirmed_at is None:
            return True
        return person in self.confirmed_at and abs(now - self.confirmed_at[person]) < CONFIRMED_SECONDS

    @cached_property
    def stand_ins(self) -> Mapping[str, str]:
        """By absent approver. Only an approver's own right is lent, so a stand-in cannot pass it on."""
        return {
            person: absence.stand_in
            for person, absence in self.away.items()
            if absence.stand_in
            and person in self.approvers
            and absence.stand_in in self.delegates
            and self.unverified.isdisjoint((person, absence.stand_in))
        }

    def stood_in_for(self, person: str) -> list[str]:
        return sorted(absent for absent, stand_in in self.stand_ins.items() if stand_in == person)

    @cached_property
    def absent(self) -> tuple[tuple[str, str | None], ...]:
        """Those of this policy's people who are away, each with their stand-in under it."""
        named = (self.approvers, self.delegates, *self.leads)
        ours = (person for person in sorted(self.away) if any(person in people for people in named))
        return tuple((person, self.stand_ins.get(person)) for person in ours)

    def people_behind(self, names: Sequence[str]) -> frozenset[str]:
        """A name that the policy no longer has stands for nobody."""
        return _union(tuple(self.members.get(name, frozenset()) for name in names))

    @property
    def mentions_in_a_thread(self) -> tuple[str, ...]:
        return tuple(sorted(self.approvers)) if EVERYONE_IN_CHANNEL in self.mentions else self.mentions

    @property
    def is_known(self) -> bool:
        """Whether everybody who may decide would be recognised."""
        return self.complete and self.can_confirm and not self.unverified

    def is_unsure_of(self, person: str) -> bool:
        """For somebody who has no role: whether Slack may yet say otherwise."""
        return not self.complete or person in self.unverified

    def leads_of(self, request: "AccessFacts") -> frozenset[str]:
        """Returns the leads to whom the request was escalated and whom the policy still names."""
        if not request.escalated_to:
            return frozenset()
        sent_to = frozenset().union(*(self.lead_groups.get(each, [each]) for each in request.escalated_to))
        return frozenset().union(*(sent_to & step for step in self.leads))


class AccessFacts(Protocol):
    """The fields of a request that permissions depend on. A task and a row of a list have them too."""

    @property
    def policy(self) -> str: ...
    @property
    def kind(self) -> str: ...
    @property
    def caller(self) -> str: ...
    @property
    def requested_by(self) -> str | None: ...
    @property
    def escalated_to(self) -> Sequence[str]: ...
    @property
    def assignees(self) -> Sequence[str]: ...
    @property
    def voters(self) -> Sequence[str]: ...


def _in_scope(actor: Actor, policy: str) -> bool:
    return actor.type == "user" and (actor.policies is None or policy in actor.policies)


def listed_role(actor: Actor, request: AccessFacts, roster: Roster) -> Role | None:
    """The role that the actor has if their account is in order. It says whom to call, and gives no right."""
    if not _in_scope(actor, request.policy):
        return None
    if actor.id not in roster.unverified:
        if actor.id in roster.approvers:
            return "approver"
        if actor.id in roster.leads_of(request):
            return "lead"
    if actor.id in request.assignees and actor.id not in roster.excluded:
        return "assignee"
    return "stand_in" if actor.id in roster.stand_ins.values() else None


def role_of(actor: Actor, request: AccessFacts, roster: Roster) -> Role | None:
    """The role in which the actor sees the request and its controls, if any."""
    return _role_if(roster.is_checked, actor, request, roster)


def confirmed_role(actor: Actor, request: AccessFacts, roster: Roster, now: float) -> Role | None:
    """The role in which the actor may decide now, if any."""
    return _role_if(lambda person: roster.is_confirmed(person, now), actor, request, roster)


def may_yet_be_confirmed(actor: Actor, request: AccessFacts, roster: Roster) -> bool:
    """For somebody with no confirmed role: whether Slack may yet say otherwise."""
    return roster.is_unsure_of(actor.id) or listed_role(actor, request, roster) is not None


def _role_if(holds: Callable[[str], bool], actor: Actor, request: AccessFacts, roster: Roster) -> Role | None:
    role = listed_role(actor, request, roster) if holds(actor.id) else None
    return None if role == "stand_in" and not any(map(holds, roster.stood_in_for(actor.id))) else role


def _is_approver(person: str, roster: Roster) -> bool:
    return person in roster.approvers and person not in roster.unverified and roster.is_checked(person)


def owns(actor: Actor, request: AccessFacts) -> bool:
    return actor.type == "caller" and actor.id == request.caller


def may_redeem(actor: Actor, named_policy: str, policy: str) -> bool:
    """`policy` is where the rules of `named_policy` sent the request, which the caller cannot choose."""
    return actor.type == "service" and not {named_policy, policy}.isdisjoint(actor.policies or ())


def may_see(actor: Actor, request: AccessFacts, roster: Roster) -> bool:
    is_observer = _in_scope(actor, request.policy) and (
        actor.id == request.requested_by or actor.id in roster.auditors
    )
    return is_observer or owns(actor, request) or role_of(actor, request, roster) is not None


def may_withdraw_vote(actor: Actor, request: AccessFacts, roster: Roster) -> bool:
    """Somebody who cannot be confirmed as an approver just now must still be able to take back a yes."""
    has_voted = _in_scope(actor, request.policy) and actor.id in request.voters
    return has_voted or role_of(actor, request, roster) is not None


def may_give_grants(actor: Actor, policy: str, roster: Roster) -> bool:
    """Leads and assignees may not, as their right is to one request, nor stand-ins, whose right is lent."""
    return _in_scope(actor, policy) and _is_approver(actor.id, roster)


def may_see_grant(actor: Actor, grant: Grant, request: AccessFacts, roster: Roster) -> bool:
    """`request` is the one on which it was given."""
    is_giver = _in_scope(actor, request.policy) and actor.id == grant.given_by
    return actor.type == "user" and (is_giver or may_see(actor, request, roster))


def may_revoke_grant(
    actor: Actor, grant: Grant, request: AccessFacts, policy: Policy | None, roster: Roster
) -> bool:
    is_approver = may_give_grants(actor, request.policy, roster)
    is_giver, is_requester = actor.id == grant.given_by, actor.id == request.requested_by
    if grant.effect == "allow":
        return is_approver or (_in_scope(actor, request.policy) and (is_giver or is_requester))
    # Lifting a refusal lets rules allow the actions again, so it takes the right to approve them.
    return is_approver and (is_giver or not is_requester or bool(policy and policy.self_approval))


def sees_all_of(actor: Actor, policy: str, roster: Roster) -> bool:
    return _in_scope(actor, policy) and (_is_approver(actor.id, roster) or actor.id in roster.auditors)


def is_named_in(actor: Actor, policy: str, roster: Roster) -> bool:
    """Whether the policy's requests are worth looking through; `may_see` then judges each."""
    return _in_scope(actor, policy) and roster.is_checked(actor.id) and is_listed_in(actor.id, roster)


def is_listed_in(person: str, roster: Roster) -> bool:
    everybody = (roster.approvers, roster.auditors, roster.stand_ins.values(), *roster.leads)
    return any(person in people for people in everybody)


def sees_everything(actor: Actor, roster: Roster) -> bool:
    """Whether the actor may see all records, including those outside any policy, such as sign-ins."""
    return actor.type == "user" and actor.policies is None and actor.id in roster.auditors


def may_go_away(actor: Actor) -> bool:
    """An absence holds under every policy, so a token that is limited to some cannot set or end one."""
    return actor.type == "user" and actor.policies is None


def may_see_absence(actor: Actor, absence: Absence, rosters: Mapping[str, Roster]) -> bool:
    """One's own, those that name one, and those of the people with whom one shares a policy."""
    return (actor.type == "user" and actor.id in (absence.person, absence.stand_in)) or any(
        is_named_in(actor, policy, roster) and is_listed_in(absence.person, roster)
        for policy, roster in rosters.items()
    )

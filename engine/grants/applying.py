"""What the grants of a run say about a new action. Admission weighs that against everything else."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from pydantic import ValidationError

from engine.content.model import Content
from engine.context import Context
from engine.grants import coverage
from engine.grants.giving import expiry_under, why_void
from engine.grants.model import Grant, Offer
from engine.permissions import SYSTEM, Actor, may_give_grants
from engine.requests.approvals import may_approve
from engine.requests.model import Request
from engine.risk.triggers import Facts, is_guarded, known_facts
from engine.rules.action import Action
from engine.rules.conditions import Undecidable
from engine.rules.matching import Matches


class Refusals(NamedTuple):
    # The first grant that refuses the action, and the reason that its giver gave.
    grant: Grant | None = None
    reason: str = ""
    # A grant may be about the action, which could not be read well enough to tell.
    is_unsure: bool = False


def refusals(action: Action, given_on: Sequence[Request], now: float) -> Refusals:
    """A refusal holds under every policy, or the caller could get round it by naming another."""
    is_unsure = False
    for request in given_on:
        grant = request.grant
        if not (grant and request.outcome and grant.effect == "deny" and grant.is_live(now)):
            continue
        try:
            if coverage.refuses(grant.coverage, action):
                return Refusals(grant, request.outcome.comment or "")
        except Undecidable:
            is_unsure = True
    return Refusals(is_unsure=is_unsure)


def usable(
    content: Content, requester: str | None, given_on: Sequence[Request], context: Context
) -> Iterator[Grant]:
    """The grants whose givers could approve this request by themselves now."""
    policy, roster = context.policy, context.roster
    fired = {trigger.name for trigger in content.triggers}
    for request in given_on:
        grant = request.grant
        if not (policy and grant and grant.effect == "allow" and grant.is_live(context.now)):
            continue
        if (
            (request.policy, request.kind) == (content.policy, content.kind)
            # The giver has not seen a warning that is new.
            and fired <= set(request.triggers)
            and why_void(grant, policy, roster) is None
            and context.now < expiry_under(grant, policy)
            and roster.complete
            and roster.is_confirmed(grant.given_by, context.now)
            and may_give_grants(Actor("user", grant.given_by, SYSTEM.surface), content.policy, roster)
            and may_approve(grant.given_by, requester, policy)
        ):
            yield grant


def covering(
    content: Content, action: Action, grants: Iterator[Grant], uncovered: frozenset[int]
) -> tuple[Grant, ...]:
    """The grants that together allow every part that no rule does. It may be empty."""
    action, used = coverage.with_substance(content, action), []
    for grant in grants:
        if parts := uncovered & coverage.allowed_parts(grant.coverage, action):
            uncovered -= parts
            used.append(grant)
        if not uncovered:
            return () if coverage.is_guarded_command(action) else tuple(used)
    return ()


def offer(
    content: Content, action: Action, matches: Matches, context: Context, may_allow: bool
) -> Offer | None:
    """`may_allow` is false if a grant would not cover this very action again."""
    if not (content.tool and content.workflow_id and context.policy and context.policy.grants):
        return None
    if coverage.is_too_long(action):
        return Offer(deny=coverage.ways_to_deny(action, frozenset()))
    uncovered = matches.cover(action.parts, {}).uncovered or action.parts
    may_allow = may_allow and not (matches.ask or coverage.is_guarded_command(action))
    return Offer(
        coverage.ways_to_allow(coverage.with_substance(content, action), uncovered) if may_allow else (),
        coverage.ways_to_deny(action, uncovered),
    )


def offer_after_edit(request: Request, edited: Content, matches: Matches, context: Context) -> Offer | None:
    """The action as edited is on offer, unless the edit has made it guarded or a rule has asked about it."""
    if request.offer is None:
        return None
    try:
        guarded = is_guarded(Facts.model_validate(edited.facts), edited.triggers)
    except ValidationError:
        # Its paths were compared with its task's scope, which is not at hand here.
        guarded = True
    has_unknown_facts = not edited.facts.keys() <= set(known_facts(edited.kind))
    may_allow = not (guarded or has_unknown_facts or request.routing)
    return offer(edited, Action.of(edited), matches, context, may_allow)

"""How a request begins."""

import copy
from dataclasses import dataclass

from engine import timers
from engine.authority import Actor, possible_approvers
from engine.kinds import APPROVE
from engine.posting import post_first_cards
from engine.request import Content, Request, Schedule
from engine.transition import Context, Refusal, Transition
from hitl.masking import mask
from hitl.vocabulary import MAX_DURATION, Code, Status


@dataclass(frozen=True)
class Ask:
    actor: Actor
    id: str
    content: Content
    digest: str
    fingerprint: str
    key: str | None = None
    # The Slack id behind `content.requested_by`.
    requester: str | None = None
    expires_at: float | None = None


def check_may_ask(actor: Actor, policy: str) -> None:
    if actor.type != "caller":
        raise Refusal(
            Code.FORBIDDEN, "a person's token decides and cannot ask; use a token made without --person"
        )
    if policy not in (actor.policies or ()):
        allowed = ", ".join(sorted(actor.policies or ()))
        raise Refusal(Code.FORBIDDEN, f"this token may not use the policy {policy!r}; it may use: {allowed}")


def check_repeat(existing: Request, fingerprint: str) -> None:
    if existing.fingerprint != fingerprint:
        raise Refusal(
            Code.KEY_CONFLICT, f"this key was used for {existing.id}, with other content; use a new key"
        )


def open_request(
    ask: Ask, context: Context, predecessor: Request | None, enabled: bool = True
) -> list[Transition]:
    """The new request's transition, then its predecessor's if it has one."""
    content, policy, now = ask.content, context.policy, context.now
    check_may_ask(ask.actor, content.policy)
    if policy is None:
        raise Refusal(Code.INVALID, f"policy: the server's config has no policy {content.policy!r}")
    if content.revises and not (predecessor and predecessor.caller == content.caller):
        raise Refusal(Code.INVALID, f"revises: this token has no request {content.revises!r}")
    if predecessor and predecessor.policy != content.policy:
        raise Refusal(Code.INVALID, f"revises: a revision must keep the policy {predecessor.policy!r}")
    if ask.expires_at is not None and not now < ask.expires_at <= now + MAX_DURATION:
        raise Refusal(Code.INVALID, "timeout: that time has passed, or is past the limit of 365d")

    afters = tuple(step.after for step in policy.escalate)
    request = Request(
        id=ask.id,
        caller=content.caller,
        policy=content.policy,
        kind=content.kind,
        digest=ask.digest,
        created_at=now,
        schedule=Schedule(policy.remind, afters, policy.timeout.after, policy.timeout.action),
        key=ask.key,
        fingerprint=ask.fingerprint,
        requested_by=ask.requester,
        workflow_id=content.workflow_id,
        packet_id=content.packet_id,
        revises=content.revises,
        lineage=predecessor.lineage if predecessor else ask.id,
        expires_at=ask.expires_at,
        counted_from=now,
        excused_until=now,
        # Or resubmitting would turn an objection into a silence.
        doubted=bool(predecessor and predecessor.doubted),
    )
    opened = Transition(request, context)
    opened.record(
        "created",
        ask.actor,
        title=mask(content.title),
        policy=content.policy,
        digest=ask.digest,
        requested_by=ask.requester,
        revises=content.revises,
        workflow_id=content.workflow_id,
        packet_id=content.packet_id,
    )
    if enabled:
        _check_enough_approvers(
            opened, len(possible_approvers(request, policy, context.roster)), policy.quorum
        )
        post_first_cards(opened)
    else:
        opened.end(
            Status.APPROVED, "Nobody was asked: the server runs with `enabled: false`.", choice=APPROVE.id
        )
    return [opened, _supersede(predecessor, ask, context)] if predecessor else [opened]


def _check_enough_approvers(opened: Transition, count: int, quorum: int) -> None:
    request, roster = opened.request, opened.context.roster
    if not roster.complete and (count < quorum or roster.channel is None):
        raise Refusal(Code.UNAVAILABLE, "Slack has not yet said who is behind the policy's names; try again")
    if count < quorum:
        excluded = " (requested_by cannot approve)" if count < len(roster.approvers) else ""
        raise Refusal(
            Code.INVALID,
            f"policy {request.policy!r} needs {quorum} to approve, and {count} of its approvers "
            f"could{excluded}; `hitl doctor` checks them",
        )


def _supersede(predecessor: Request, ask: Ask, context: Context) -> Transition:
    replaced = Transition(copy.copy(predecessor), context)
    timers.expire_if_overdue(replaced)
    if replaced.request.is_open:
        replaced.end(Status.CANCELLED, f"Replaced by the revision {ask.id}.", ask.actor, role=None)
    elif replaced.request.approval(context.now) == "usable":
        replaced.request.valid_until = context.now
        replaced.record("approval_withdrawn", ask.actor, revision=ask.id)
    return replaced

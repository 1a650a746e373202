"""How a request begins."""

import copy
from dataclasses import dataclass

from engine.config.policy import Policy
from engine.content.kinds import APPROVE, KINDS
from engine.content.model import Content
from engine.content.options import own_options
from engine.context import Context
from engine.errors import Refusal
from engine.permissions import SYSTEM, Actor, role_of
from engine.requests import timeouts
from engine.requests.card_delivery import post_cards, post_first_cards, shortage_of_approvers
from engine.requests.model import Request, Schedule, Source
from engine.requests.transition import Transition
from engine.risk.triggers import Facts, is_guarded, qualifies
from hitl.shared.constants import MAX_DURATION, Code, Status


@dataclass(frozen=True)
class Ask:
    actor: Actor
    id: str
    content: Content
    key: str | None = None
    # The Slack id behind `content.requested_by`.
    requester: str | None = None
    expires_at: float | None = None
    # None where the kind has no Approve, or where a fact that we do not know might have fired a trigger.
    facts: Facts | None = None
    # People have the same action before them, or have objected to it.
    contested: bool = False


def check_may_ask(actor: Actor, name: str, policy: Policy | None) -> Policy:
    if actor.type != "caller":
        raise Refusal(
            Code.FORBIDDEN, "a person's token decides and cannot ask; use a token made without --person"
        )
    if name not in (actor.policies or ()):
        allowed = ", ".join(sorted(actor.policies or ()))
        raise Refusal(Code.FORBIDDEN, f"this token may not use the policy {name!r}; it may use: {allowed}")
    if policy is None:
        raise Refusal(Code.INVALID, f"policy: the server's config has no policy {name!r}")
    return policy


def check_same(existing: Request, content: Content) -> None:
    if existing.fingerprint != content.fingerprint:
        raise Refusal(
            Code.KEY_CONFLICT, f"this key was used for {existing.id}, with other content; use a new key"
        )


def open_request(
    ask: Ask, context: Context, predecessor: Request | None, enabled: bool = True
) -> list[Transition]:
    """The new request's transition, then its predecessor's if it has one."""
    content = ask.content
    policy = check_may_ask(ask.actor, content.policy, context.policy)
    _check_fields(ask, context.now, predecessor)
    needs_a_person = ask.facts is None or is_guarded(ask.facts, content.triggers)
    opened = Transition(
        _new_request(ask, context.now, policy, predecessor, needs_a_person), context, content=content
    )
    request = opened.request
    opened.record(
        "created",
        ask.actor,
        title=content.title,
        kind=content.kind,
        policy=content.policy,
        digest=request.digest,
        triggers=request.triggers,
        requested_by=ask.requester,
        revises=content.revises,
        workflow_id=content.workflow_id,
        packet_id=content.packet_id,
    )
    rule = None if needs_a_person or request.doubted else policy.auto_approve
    if not enabled:
        why = "Nobody was asked: the server runs with `enabled: false`."
        if request.approves:
            opened.end(Status.APPROVED, why, choice=APPROVE.id, source=Source.DISABLED)
        else:
            opened.end(Status.UNDELIVERABLE, why, source=Source.DISABLED)
    elif rule and ask.facts and qualifies(ask.facts, rule):
        opened.end(
            Status.APPROVED,
            "It meets the policy's auto_approve rule.",
            choice=APPROVE.id,
            source=Source.AUTO_APPROVE,
        )
    else:
        if context.roster.complete and (shortage := shortage_of_approvers(opened)):
            raise Refusal(Code.INVALID, shortage)
        post_first_cards(opened)
        if predecessor:
            _return_to_whoever_answered(opened, predecessor)
    return [opened, _supersede(predecessor, ask, context)] if predecessor else [opened]


def _check_fields(ask: Ask, now: float, predecessor: Request | None) -> None:
    content = ask.content
    if content.revises and not (predecessor and predecessor.caller == content.caller):
        raise Refusal(Code.INVALID, f"revises: this token has no request {content.revises!r}")
    if predecessor and predecessor.policy != content.policy:
        raise Refusal(Code.INVALID, f"revises: a revision must keep the policy {predecessor.policy!r}")
    if ask.expires_at is not None and not now < ask.expires_at <= now + MAX_DURATION:
        raise Refusal(Code.INVALID, "timeout: that time has passed, or is past the limit of 365d")


def _new_request(
    ask: Ask, now: float, policy: Policy, predecessor: Request | None, needs_a_person: bool
) -> Request:
    content, timeout = ask.content, policy.timeout
    action = "pause" if timeout.action == "approve" and needs_a_person else timeout.action
    return Request(
        id=ask.id,
        caller=content.caller,
        policy=content.policy,
        kind=content.kind,
        digest=content.digest,
        created_at=now,
        schedule=Schedule(
            policy.remind, tuple(step.after for step in policy.escalate), timeout.after, action
        ),
        key=ask.key,
        fingerprint=content.fingerprint,
        action=content.action if KINDS[content.kind].approves else None,
        own_options=own_options(content),
        quorum=policy.quorum,
        editable=bool(content.editable),
        needs_reveal=KINDS[content.kind].approves and content.needs_reveal,
        triggers=tuple(trigger.name for trigger in content.triggers),
        requested_by=ask.requester,
        workflow_id=content.workflow_id,
        packet_id=content.packet_id,
        revises=content.revises,
        task_id=content.task_id,
        lineage=predecessor.lineage if predecessor else ask.id,
        expires_at=ask.expires_at,
        counted_from=now,
        excused_until=now,
        # Or resubmitting would turn an objection into a silence.
        doubted=ask.contested or bool(predecessor and predecessor.doubted),
    )


def _return_to_whoever_answered(opened: Transition, predecessor: Request) -> None:
    """A lead or an assignee who asked for changes gets the revision, with no wait for an escalation."""
    request, by = opened.request, predecessor.outcome and predecessor.outcome.by
    role = by and role_of(Actor("user", by, SYSTEM.surface), predecessor, opened.context.roster)
    if by and role in ("lead", "assignee"):
        request.escalated, request.escalated_to = predecessor.escalated, predecessor.escalated_to
        request.assignees = predecessor.assignees
        post_cards(opened, [by])


def _supersede(predecessor: Request, ask: Ask, context: Context) -> Transition:
    replaced = Transition(copy.copy(predecessor), context)
    timeouts.expire_if_overdue(replaced)
    if replaced.request.is_open:
        why = f"Replaced by the revision {ask.id}."
        replaced.end(Status.CANCELLED, why, ask.actor, role=None, tell_requester=False)
    elif replaced.request.approval(context.now) == "usable":
        replaced.request.valid_until, replaced.request.withdrawn = context.now, True
        replaced.record("approval_withdrawn", ask.actor, revision=ask.id)
    return replaced

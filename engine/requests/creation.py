"""Making a new request, once admission has said whether people are asked."""

import copy
from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from typing import Any

from engine.config.policy import Policy
from engine.content.kinds import APPROVE, KINDS, REJECT
from engine.content.model import Content
from engine.content.options import own_options
from engine.context import Context
from engine.errors import Refusal
from engine.events import Event, EventType
from engine.hours import pings
from engine.permissions import SYSTEM, Actor, role_of
from engine.requests import claims, policy_changes, timeouts
from engine.requests.admission import Admission, Verdict
from engine.requests.card_delivery import post_cards, post_first_cards, problem_with_approvers
from engine.requests.commands import Claim, CreateRequest
from engine.requests.model import Approvals, DeliveryState, Edits, Request, Source, Timers
from engine.requests.questions import asking
from engine.requests.routing import logged_rules, routing_of, schedule_of
from engine.requests.runs import run_of
from engine.requests.stages import opening
from engine.requests.stages.requirements import stages_in
from engine.requests.transition import Transition
from hitl.shared.constants import MAX_DURATION, Code, Status


def check_may_ask(actor: Actor, name: str, policy: Policy | None) -> Policy:
    if actor.type != "caller":
        raise Refusal(
            Code.FORBIDDEN, "a person's token decides and cannot ask; use a token made without --person"
        )
    if name not in (actor.policies or ()):
        allowed = ", ".join(sorted(actor.policies or ()))
        raise Refusal(Code.FORBIDDEN, f"this token may not use the policy {name!r}; it may use: {allowed}")
    if policy is None:
        raise _no_such_policy(name)
    return policy


def _no_such_policy(name: str) -> Refusal:
    return Refusal(Code.INVALID, f"policy: the server's config has no policy {name!r}")


def check_same(existing: Request, content: Content) -> None:
    if existing.fingerprint != content.fingerprint:
        raise Refusal(
            Code.KEY_CONFLICT, f"this key was used for {existing.id}, with other content; use a new key"
        )


def check_not_claimed_by_another(existing: Request, command: CreateRequest) -> None:
    """A caller that sends a nonce takes a claimed request in the answer for its own."""
    claim = existing.claim
    if command.claim_nonce and claim.claimed_at is not None and claim.nonce != command.claim_nonce:
        raise Refusal(Code.SPENT, f"the approval {existing.id} has already been spent; use a new key")


def request_to_join(command: CreateRequest, same_action: Iterable[Request], now: float) -> Request | None:
    if not command.joins:
        return None
    unfinished = (each for each in same_action if each.is_open or each.approval(now) == "usable")
    return next((each for each in unfinished if each.fingerprint == command.content.fingerprint), None)


def repeat_rejection(rejection: Request, actor: Actor, context: Context) -> Transition:
    """Records that a caller repeated a rejected action and got the same rejection."""
    step = Transition(copy.copy(rejection), context)
    step.record(EventType.REPEATED, actor)
    return step


def check_passed(command: CreateRequest, admission: Admission, context: Context) -> Event:
    """The audit record of a check that made no request."""
    content = command.content
    sent = {name: getattr(content, name) for name in ("title", "facts", "policy", "workflow_id", "packet_id")}
    sent |= _rule_facts(content, admission, context)
    return Event.by(command.actor, EventType.CHECK_PASSED, context.now, digest=content.digest, **sent)


def open_request(
    id: str,
    command: CreateRequest,
    admission: Admission,
    context: Context,
    predecessor: Request | None = None,
) -> Transition:
    """`context` is that of the policy under which it is asked, which a rule may have chosen."""
    if admission.triggers != command.content.triggers:
        command = replace(command, content=replace(command.content, triggers=admission.triggers))
    content = command.content
    if (policy := context.policy) is None:
        raise _no_such_policy(content.policy)
    _check_fields(command, context.now, predecessor)
    opened = Transition(
        _new_request(id, command, admission, context.now, policy, predecessor), context, content=content
    )
    request = opened.request
    # A revision goes in the thread of the request that it revises, whatever its own `workflow_id` is.
    follows = predecessor if predecessor and predecessor.policy == request.policy else None
    request.run = follows.run if follows else run_of(request, policy)
    opened.record(
        EventType.CREATED,
        command.actor,
        title=content.title,
        kind=content.kind,
        policy=request.policy,
        digest=request.digest,
        triggers=request.triggers,
        requested_by=command.requester,
        revises=content.revises,
        workflow_id=content.workflow_id,
        packet_id=content.packet_id,
        **_attachment_facts(content),
        **_rule_facts(content, admission, context),
    )
    # Rules exist so that nobody is disturbed, so the requester gets no DM about what one has decided.
    by_rule = admission.source.startswith((Source.RULE, Source.GRANT))
    end = partial(opened.end, comment=admission.reason, source=admission.source, tell_requester=not by_rule)
    if admission.verdict == Verdict.ALLOW:
        end(Status.APPROVED, choice=APPROVE.id)
        if command.claim_nonce:
            claims.claim(opened, Claim(command.actor, command.claim_nonce))
    elif admission.verdict == Verdict.DENY and by_rule:
        end(Status.REJECTED, choice=REJECT.id)
    elif admission.verdict == Verdict.DENY:
        end(Status.UNDELIVERABLE)
    else:
        if context.roster.complete and (problem := problem_with_approvers(opened)):
            raise Refusal(Code.INVALID, problem)
        opening.follow_votes(opened)
        post_first_cards(opened)
        if predecessor and predecessor.is_open:
            asking.carry_over(predecessor, request)
        # Somebody who was assigned a question must not gain the right to approve an action by its revision.
        if follows and (follows.approves or not request.approves):
            _return_to_whoever_answered(opened, follows)
        policy_changes.follow_absences(opened)
        if policy.escalate:
            policy_changes.escalate_if_too_few(opened)
        pings.hold_or_release(opened)
    return opened


def _attachment_facts(content: Content) -> dict[str, Any]:
    """Names and hashes are kept apart, because retention erases the names."""
    if not content.attachments:
        return {}
    return {
        "attachments": [each.name for each in content.attachments],
        "attachment_hashes": [each.sha256 for each in content.attachments],
    }


def _rule_facts(content: Content, admission: Admission, context: Context) -> dict[str, Any]:
    """For the audit log: what the rules were given, and what they said."""
    matches = admission.matches
    decisive = admission.allowed_by or [each for each in (matches.deny or matches.ask,) if each]
    facts = {"tool": content.tool, "config_version": context.config_version, **logged_rules(matches)}
    if decisive:
        facts |= {"rules": [each.rule.name for each in decisive], "named_policy": content.policy}
    if grants := admission.grants:
        facts |= {"grants": [each.id for each in grants], "granted_by": [each.given_by for each in grants]}
    if admission.past_limit_of:
        facts["past_limit_of"] = admission.past_limit_of
    if matches.failed:
        facts["rule_error"] = matches.failed.error
    return facts


def _check_fields(command: CreateRequest, now: float, predecessor: Request | None) -> None:
    content, expires_at = command.content, command.expires_at(now)
    if content.revises and not (predecessor and predecessor.caller == content.caller):
        raise Refusal(Code.INVALID, f"revises: this token has no request {content.revises!r}")
    if predecessor and predecessor.named_policy != content.policy:
        raise Refusal(Code.INVALID, f"revises: a revision must keep the policy {predecessor.named_policy!r}")
    if expires_at is not None and not now < expires_at <= now + MAX_DURATION:
        raise Refusal(Code.INVALID, "timeout: that time has passed, or is past the limit of 365d")


def _new_request(
    id: str,
    command: CreateRequest,
    admission: Admission,
    now: float,
    policy: Policy,
    predecessor: Request | None,
) -> Request:
    content, schedule = command.content, schedule_of(policy, admission.needs_a_person)
    routing = None if admission.matches.deny else routing_of(admission.matches, content.policy)
    stages = stages_in(policy)
    return Request(
        id=id,
        caller=content.caller,
        policy=admission.policy or content.policy,
        kind=content.kind,
        digest=content.digest,
        created_at=now,
        timers=Timers(schedule, counted_from=now, excused_until=now, expires_at=command.expires_at(now)),
        approvals=Approvals(
            sum(stage.size for stage in stages) or policy.quorum,
            needs_reveal=KINDS[content.kind].approves and content.needs_reveal,
            stages=stages if KINDS[content.kind].approves and admission.verdict == Verdict.ASK else (),
        ),
        delivery=DeliveryState(
            has_files=any(each.size for each in content.attachments),
            files_have_guesses=any(each.has_guesses for each in content.attachments),
        ),
        edits=Edits(editable=bool(content.editable)),
        key=command.key,
        fingerprint=content.fingerprint,
        # Only the last few requests for an action are read, and denials must not crowd out an objection.
        action=content.action if KINDS[content.kind].approves and admission.verdict != Verdict.DENY else None,
        tool=content.tool,
        routing=routing,
        past_limit_of=admission.past_limit_of,
        offer=admission.offer,
        granted_by=tuple(dict.fromkeys(grant.given_by for grant in admission.grants)),
        own_options=own_options(content),
        triggers=tuple(trigger.name for trigger in content.triggers),
        requested_by=command.requester,
        requester_is_pinned=command.actor.pins_requester,
        workflow_id=content.workflow_id,
        packet_id=content.packet_id,
        revises=content.revises,
        task_id=content.task_id,
        lineage=predecessor.lineage if predecessor else id,
        doubted=admission.contested,
        takes_questions=command.takes_questions,
    )


def _return_to_whoever_answered(opened: Transition, predecessor: Request) -> None:
    """A lead or an assignee who asked for changes gets the revision, with no wait for an escalation."""
    request, by = opened.request, predecessor.outcome and predecessor.outcome.by
    role = by and role_of(Actor("user", by, SYSTEM.surface), predecessor, opened.context.roster)
    if by and role in ("lead", "assignee"):
        request.timers.escalated, request.escalated_to = (
            predecessor.timers.escalated,
            predecessor.escalated_to,
        )
        request.assignees = predecessor.assignees
        post_cards(opened, [by])


def supersede(predecessor: Request, revision: str, actor: Actor, context: Context) -> Transition:
    replaced = Transition(copy.copy(predecessor), context)
    timeouts.expire_if_overdue(replaced)
    if replaced.request.is_open:
        why = f"Replaced by the revision {revision}."
        replaced.end(Status.CANCELLED, why, actor, role=None, tell_requester=False)
    elif replaced.request.approval(context.now) == "usable":
        replaced.request.claim.valid_until, replaced.request.claim.withdrawn = context.now, True
        replaced.record(EventType.APPROVAL_WITHDRAWN, actor, revision=revision)
    return replaced

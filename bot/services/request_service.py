"""Making requests and checks."""

import asyncio
import logging
from dataclasses import dataclass, replace
from functools import partial

from bot.services.core import Service
from bot.services.rate_limits import RateLimited, RateLimiter
from bot.services.unit_of_work import UnitOfWork, new_id
from bot.services.view_cache import MAX_MASKED_AT_ONCE
from engine.content.kinds import KINDS
from engine.content.model import Content, Trigger
from engine.context import Context
from engine.errors import Refusal
from engine.events import Event
from engine.permissions import Actor
from engine.requests import creation, prior_rejections
from engine.requests.model import Request
from engine.risk.triggers import Facts, fired
from hitl.shared.constants import Code
from storage import requests, tasks
from storage.audit import audit_log
from storage.db.session import Session

log = logging.getLogger(__name__)
_ASKED_BEFORE = Trigger("asked_before", "People have already been asked about this")
# Past this, reading the facts would hold up the event loop.
_MAX_READ_AT_ONCE = 2000


@dataclass(frozen=True)
class Question:
    actor: Actor
    content: Content
    key: str | None = None
    # It expires after `timeout` seconds, or at `until`.
    timeout: float | None = None
    until: float | None = None
    facts: Facts | None = None
    # Some of its facts are not ones that we know.
    unknown_facts: bool = False
    # No request is made unless a trigger fires.
    is_check: bool = False


@dataclass(frozen=True)
class Asked:
    # None for a check that passed.
    request: Request | None
    # Set when the request is new.
    content: Content | None = None
    # It is the rejection of an earlier request for the same action.
    repeated: bool = False


async def ask(service: Service, caps: RateLimiter, question: Question) -> Asked:
    actor, content = question.actor, question.content
    policy = creation.check_may_ask(actor, content.policy, service.config.policies.get(content.policy))
    if question.facts and content.facts:
        read = partial(tuple, fired(question.facts, policy))
        triggers = await asyncio.to_thread(read) if len(str(content.facts)) > _MAX_READ_AT_ONCE else read()
        content = replace(content, triggers=triggers)
        question = replace(question, content=content)
    if KINDS[content.kind].approves and len(content.encoded) > MAX_MASKED_AT_ONCE:
        # The property keeps its result, so the transaction does not have to scan megabytes.
        await asyncio.to_thread(lambda: content.needs_reveal)
    requester = None
    # A repeat must find its request even when Slack is away or the requester has since left.
    if content.requested_by and not await service.store.read(partial(_by_key, question)):
        requester = await service.people.identify(content.requested_by)

    async with caps.room("open_requests", actor.id) as capped:
        asked = await service.transact(partial(_ask, question, requester, capped))
    if asked.content and asked.request and not service.config.enabled:
        log.warning(
            "%s was %s without asking anybody: `enabled: false`", asked.request.id, asked.request.status
        )
    return asked


def _by_key(question: Question, session: Session) -> Request | None:
    if existing := requests.get_by_key(session, question.actor.id, question.key):
        creation.check_same(existing, question.content)
    return existing


def _ask(question: Question, requester: str | None, capped: RateLimited | None, work: UnitOfWork) -> Asked:
    session = work.session
    if existing := _by_key(question, session):
        return Asked(existing)
    task = tasks.get(session, question.content.task_id) if question.content.task_id else None
    if task and task.ending:
        raise Refusal(Code.TOO_LATE, f"task_id: {task.id} is {task.ending}, so it can ask nothing")
    content, context = question.content, work.context(question.content.policy)
    expires_at = context.now + question.timeout if question.timeout else question.until
    earlier = {
        each.request.id: each
        for each in requests.load_by_action(session, content.action if question.facts else None)
    }
    binding = prior_rejections.still_binding([each.request for each in earlier.values()], context)
    if not content.revises and (no := next(filter(prior_rejections.is_a_no, binding), None)):
        work.save(earlier[no.id], prior_rejections.repeat(no, question.actor, context))
        return Asked(no, repeated=True)
    contested = prior_rejections.is_contested(binding) or bool(task and task.is_blocked)
    if question.is_check and not content.triggers:
        # Better facts must not carry an action past the people who have seen it.
        if not (contested or content.revises):
            audit_log.append_lone(session, _passed(question, context.now))
            return Asked(None)
        content = replace(content, triggers=(_ASKED_BEFORE,))

    facts = None if question.unknown_facts else question.facts
    ask = creation.Ask(
        question.actor, new_id("req_"), content, question.key, requester, expires_at, facts, contested
    )
    if capped and _adds_an_open_request(ask, context, work):
        raise capped
    return Asked(work.open(ask, context).request, content)


def _adds_an_open_request(ask: creation.Ask, context: Context, work: UnitOfWork) -> bool:
    """One that is approved at once does not, nor a revision that takes an open request's place."""
    before = requests.get(work.session, ask.content.revises) if ask.content.revises else None
    opened, *replaced = creation.open_request(ask, context, before, work.enabled)
    return opened.request.is_open and not any(step.ended for step in replaced)


def _passed(question: Question, now: float) -> Event:
    content = question.content
    sent = {name: getattr(content, name) for name in ("title", "facts", "policy", "workflow_id", "packet_id")}
    return Event.by(question.actor, "check_passed", now, digest=content.digest, **sent)

"""Making requests and checks."""

import asyncio
import base64
import logging
import os
import time
from dataclasses import dataclass, field, replace
from functools import partial

from bot.service import Service
from engine import opening, repeats
from engine.authority import Actor
from engine.content import Content, Trigger
from engine.request import Request
from engine.transition import Event, Refusal, Transition
from engine.triggers import Facts, fired
from hitl.masking import Masker
from storage import audit, requests
from storage.statement import Session

log = logging.getLogger(__name__)
_ASKED_BEFORE = Trigger("asked_before", "People have already been asked about this")
# Past this, reading the facts would hold up the event loop.
_MOST_READ_AT_ONCE = 20_000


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
    steps: list[Transition] = field(default_factory=list)


async def ask(service: Service, question: Question) -> Asked:
    actor, content = question.actor, question.content
    policy = opening.check_may_ask(actor, content.policy, service.config.policies.get(content.policy))
    if question.facts and content.facts:
        read = partial(tuple, fired(question.facts, policy))
        triggers = await asyncio.to_thread(read) if len(str(content.facts)) > _MOST_READ_AT_ONCE else read()
        content = replace(content, triggers=triggers)
        question = replace(question, content=content)
    requester = None
    # A repeat must find its request even when Slack is away or the requester has since left.
    if content.requested_by and not await service.store.read(partial(_by_key, question)):
        requester = await service.people.identify(content.requested_by)

    def work(session: Session) -> Asked | Refusal:
        try:
            return _ask(service, question, requester, session)
        except Refusal as refusal:
            return refusal  # Nothing is written by then, and raising would roll back the whole batch.

    asked = await service.store.write(work, lambda made: service.announce(getattr(made, "steps", [])))
    if isinstance(asked, Refusal):
        raise asked
    if asked.content and asked.request and not service.config.enabled:
        log.warning(
            "%s was %s without asking anybody: `enabled: false`", asked.request.id, asked.request.status
        )
    return asked


def _by_key(question: Question, session: Session) -> Request | None:
    if existing := requests.get_by_key(session, question.actor.id, question.key):
        opening.check_same(existing, question.content)
    return existing


def _ask(service: Service, question: Question, requester: str | None, session: Session) -> Asked:
    if existing := _by_key(question, session):
        return Asked(existing)
    content, context = question.content, service.context(question.content.policy)
    expires_at = context.now + question.timeout if question.timeout else question.until
    earlier = {
        each.request.id: each
        for each in requests.load_by_action(session, content.action if question.facts else None)
    }
    binding = repeats.still_binding([each.request for each in earlier.values()], context)
    if not content.revises and (no := next(filter(repeats.is_a_no, binding), None)):
        requests.save(session, earlier[no.id], repeats.repeat(no, question.actor, context))
        return Asked(no, repeated=True)
    contested = repeats.is_contested(binding)
    if question.is_check and not content.triggers:
        # Better facts must not carry an action past the people who have seen it.
        if not (contested or content.revises):
            audit.append_lone(session, _passed(question, context.now))
            return Asked(None)
        content = replace(content, triggers=(_ASKED_BEFORE,))

    facts = None if question.unknown_facts else question.facts
    ask = opening.Ask(
        question.actor, _new_id(), content, question.key, requester, expires_at, facts, contested
    )
    before = requests.load(session, content.revises) if content.revises else None
    steps = opening.open_request(ask, context, before.request if before else None, service.config.enabled)
    requests.insert(session, steps[0])
    if before:
        requests.save(session, before, steps[1])
    return Asked(steps[0].request, content, steps=steps)


def _passed(question: Question, now: float) -> Event:
    content = question.content
    sent = {name: getattr(content, name) for name in ("title", "facts", "policy", "workflow_id", "packet_id")}
    return Event.by(question.actor, "check_passed", now, digest=content.digest, **Masker().value(sent))


def _new_id() -> str:
    """Ids sort by age, which keeps the indexes' writes together and gives lists their order."""
    return "req_" + base64.b32hexencode((time.time_ns() >> 14).to_bytes(6) + os.urandom(4)).decode().lower()

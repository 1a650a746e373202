"""Making requests and checks."""

import asyncio
import logging
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial

from bot.config.provider import ConfigProvider
from bot.services.attachments.uploads import find_all
from bot.services.rate_limits import RateLimited, RateLimiter
from bot.services.requests.view_cache import MAX_MASKED_AT_ONCE
from bot.services.shared.people import People
from bot.services.transactions import Transactions
from bot.services.unit_of_work import UnitOfWork
from engine.config.policy import Policy
from engine.config.root import Config
from engine.content.kinds import KINDS
from engine.content.model import Content
from engine.context import Context
from engine.errors import Refusal
from engine.grants.lookup import keys_for
from engine.requests import creation
from engine.requests.admission import History, Verdict, admit
from engine.requests.commands import CreateRequest
from engine.requests.model import Request, Source
from engine.risk.triggers import fired
from engine.rules.action import Action
from engine.rules.matching import Matches, match_rules
from hitl.shared.constants import Code
from storage import attachments, grants, requests, rule_usage, tasks
from storage.audit import audit_log
from storage.db.session import Session
from storage.db.store import Store

log = logging.getLogger(__name__)
# Past this, reading the facts or matching the rules would hold up the event loop.
_MAX_READ_AT_ONCE = 2000


@dataclass(frozen=True)
class CreateResult:
    # None for a check that passed.
    request: Request | None
    # Set when the request is new.
    content: Content | None = None
    # It is the rejection of an earlier request for the same action.
    repeated: bool = False


@dataclass(frozen=True)
class _UnconfirmedGivers:
    """Slack must be asked about them before their grants can be used. Nothing has been written."""

    people: set[str]


class RequestCreator:
    def __init__(
        self,
        store: Store,
        config: ConfigProvider,
        people: People,
        transactions: Transactions,
        rate_limiter: RateLimiter,
    ) -> None:
        self._store = store
        self._config = config
        self._people = people
        self._transactions = transactions
        self._rate_limiter = rate_limiter

    async def create(self, command: CreateRequest, givers_checked: bool = False) -> CreateResult:
        actor, content = command.actor, command.content
        if problem := self._config.problem():
            # Its rules may allow what the new ones deny.
            raise Refusal(Code.UNAVAILABLE, problem)
        config = self._config.current
        policy = creation.check_may_ask(actor, content.policy, config.policies.get(content.policy))
        if command.facts and content.facts:
            read = partial(tuple, fired(command.facts, policy))
            triggers = (
                await asyncio.to_thread(read) if len(str(content.facts)) > _MAX_READ_AT_ONCE else read()
            )
            content = replace(content, triggers=triggers)
            command = replace(command, content=content)
        if KINDS[content.kind].approves and len(content.encoded) > MAX_MASKED_AT_ONCE:
            # The property keeps its result, so the transaction does not have to scan megabytes.
            await asyncio.to_thread(lambda: content.needs_reveal)
        action = Action.of(content)
        match = partial(_match, content, action, config.policies)
        is_slow = bool(policy.rules) and len(content.encoded) > _MAX_READ_AT_ONCE
        matches = await asyncio.to_thread(match) if is_slow else match()
        # A repeat must find its request even when Slack is down or the requester has since left.
        if content.requested_by and not await self._store.read(partial(_by_key, command)):
            command = replace(command, requester=await self._people.identify(content.requested_by))

        async with self._rate_limiter.reserve("open_requests", actor.id) as limit_refusal:
            result = await self._transactions.run(
                partial(_create, command, action, config, matches, limit_refusal, givers_checked)
            )
        if result is None:
            return await self.create(command, givers_checked)
        if isinstance(result, _UnconfirmedGivers):
            await self._people.check(result.people)
            return await self.create(command, givers_checked=True)
        if result.content and (request := result.request) and _was_disabled(request):
            log.warning("%s was %s without asking anybody: `enabled: false`", request.id, request.status)
        return result


def _was_disabled(request: Request) -> bool:
    return request.outcome is not None and request.outcome.source == Source.DISABLED


def _by_key(command: CreateRequest, session: Session) -> Request | None:
    if existing := requests.get_by_key(session, command.actor.id, command.key):
        creation.check_same(existing, command.content)
        creation.check_not_claimed_by_another(existing, command)
    return existing


def _match(content: Content, action: Action, policies: Mapping[str, Policy]) -> Matches:
    """Rules decide only the kinds that have Approve."""
    return match_rules(action, content.policy, policies) if KINDS[content.kind].approves else Matches()


def _with_grants(session: Session, content: Content, action: Action, context: Context) -> list[Request]:
    if not (content.tool and content.workflow_id and KINDS[content.kind].approves):
        return []
    keys = keys_for(content, action, context.policy)
    return grants.lock_for_run(session, content.caller, content.workflow_id, keys, context.now)


def _create(
    command: CreateRequest,
    action: Action,
    matched_under: Config,
    matches: Matches,
    limit_refusal: RateLimited | None,
    givers_checked: bool,
    work: UnitOfWork,
) -> CreateResult | _UnconfirmedGivers | None:
    """None if the config was reloaded meanwhile, so that the triggers and the rules must be read again."""
    session, content = work.session, command.content
    if existing := _by_key(command, session):
        return CreateResult(existing)
    task = tasks.get(session, content.task_id) if content.task_id else None
    if task and task.ending:
        raise Refusal(Code.TOO_LATE, f"task_id: {task.id} is {task.ending}, so it can ask nothing")
    context = work.context(content.policy)
    if context.config_version != matched_under.version:
        return None
    with_grants = _with_grants(session, content, action, context)
    givers = {each.grant.given_by for each in with_grants if each.grant and each.grant.effect == "allow"}
    unconfirmed = {giver for giver in givers if not context.roster.is_confirmed(giver, context.now)}
    if unconfirmed and not givers_checked:
        return _UnconfirmedGivers(unconfirmed)
    same_action = requests.load_by_action(session, content.action if command.facts else None)
    revised = requests.load(session, content.revises) if content.revises else None
    history = History(
        [each.request for each in same_action],
        revised.request if revised else None,
        task_is_blocked=bool(task and task.is_blocked),
        totals=rule_usage.lock_totals(session, (*matches.allows, *matches.logged), context.now),
        with_grants=with_grants,
    )
    admission = admit(command, history, context, matches, action)

    if rejection := admission.rejection:
        stored = next(each for each in same_action if each.request is rejection)
        work.save(stored, creation.repeat_rejection(rejection, command.actor, context))
        return CreateResult(rejection, repeated=True)
    joined = creation.request_to_join(command, history.same_action, context.now)
    if joined and admission.verdict != Verdict.DENY:
        return CreateResult(joined)
    if admission.source == Source.NO_TRIGGER:
        audit_log.append_lone(session, creation.check_passed(command, admission, context))
        return CreateResult(None)
    replaces_an_open_request = history.revised is not None and history.revised.is_open
    if limit_refusal and admission.verdict == Verdict.ASK and not replaces_an_open_request:
        raise limit_refusal
    if admission.policy:
        context = work.context(admission.policy)
    # This locks the uploads, which could otherwise be removed as unused before they are linked.
    find_all(session, command.uploads, content.caller)
    opened = work.open(command, admission, context, revised)
    attachments.link(session, opened.request.id, command.uploads)
    rule_usage.charge(session, admission.charged, context.now)
    return CreateResult(opened.request, opened.content)

"""`/v1/requests` and `/v1/checks`."""

import asyncio
import secrets
from collections.abc import Sequence
from functools import partial

from aiohttp import web
from cachetools import FIFOCache
from pydantic_core import to_json

from bot.api import response_types
from bot.api.middleware import (
    STATUSES,
    TOKEN_CACHE,
    Guard,
    bearer_of,
    json_response,
    raw_json_response,
    read_body,
    refusal_response,
    wait_seconds,
)
from bot.api.openapi.decorator import operation
from bot.api.parsing import parse
from bot.api.requests import schemas
from bot.api.requests.questions import AnswerBody, QuestionBody, questions_after
from bot.api.requests.responses import request_view
from bot.config.provider import ConfigProvider
from bot.runtime.clock import Clock
from bot.services.access import Access
from bot.services.attachments.uploads import Uploads
from bot.services.requests.decision_service import DecisionService
from bot.services.requests.request_creator import CreateResult, RequestCreator
from bot.services.requests.request_service import RequestService
from bot.services.requests.view_cache import MAX_MASKED_AT_ONCE
from bot.services.shared.people import People
from bot.services.task_service import TaskService
from bot.services.waiting.waiters import Waiters
from bot.services.waiting.waiting_claims import WaitingClaim, WaitingClaims
from bot.services.waiting.waking import has_a_question_for
from engine.config.aliases import resolve_alias
from engine.content.model import Content
from engine.errors import Refusal
from engine.events import EventType
from engine.permissions import Actor
from engine.requests.claims import not_approved
from engine.requests.commands import Cancel, Claim, Command, Decide, Edit, ReportResult, Reveal, WithdrawVote
from engine.requests.model import Request
from engine.requests.questions.commands import AnswerQuestion, AskQuestion
from hitl.shared.constants import MAX_CALL_BYTES, OPEN, Code, Status
from hitl.shared.masking import Secrecy
from hitl.shared.phrases import unknown
from storage import requests
from storage.audit import audit_log
from storage.db.store import Store
from storage.tokens import Token

PAGE = 100
_MAX_SCANNED = 2000
_MAX_KEPT, _MAX_KEPT_CHARACTERS = 500, 10_000


class RequestRoutes:
    def __init__(
        self,
        store: Store,
        clock: Clock,
        config: ConfigProvider,
        people: People,
        access: Access,
        claims: WaitingClaims,
        request_service: RequestService,
        request_creator: RequestCreator,
        uploads: Uploads,
        task_service: TaskService,
        decisions: DecisionService,
        waiters: Waiters[Request],
    ) -> None:
        self._store = store
        self._clock = clock
        self._config = config
        self._people = people
        self._access = access
        self._claims = claims
        self._request_service = request_service
        self._request_creator = request_creator
        self._uploads = uploads
        self._task_service = task_service
        self._decisions = decisions
        self._waiters = waiters
        # Caches the content of the newest requests, which saves two PostgreSQL round trips for each.
        self._contents: FIFOCache[tuple[str, str, str | None], Content] = FIFOCache(_MAX_KEPT)

    def table(self, guarded: Guard) -> Sequence[web.RouteDef]:
        return [
            web.post("/v1/requests", guarded(self.create)),
            web.get("/v1/requests", guarded(self.list)),
            web.get("/v1/requests/{id}", guarded(self.get)),
            web.post("/v1/requests/{id}/claim", guarded(self.claim)),
            web.post("/v1/requests/{id}/decision", guarded(self.decide)),
            web.delete("/v1/requests/{id}/vote", guarded(self.withdraw_vote)),
            web.post("/v1/requests/{id}/cancel", guarded(self.cancel)),
            web.post("/v1/requests/{id}/result", guarded(self.result)),
            web.get("/v1/requests/{id}/events", guarded(self.events)),
            web.post("/v1/requests/{id}/edit", guarded(self.edit)),
            web.post("/v1/requests/{id}/reveal", guarded(self.reveal)),
            web.post("/v1/requests/{id}/questions", guarded(self.ask_question)),
            web.post("/v1/requests/{id}/answers", guarded(self.answer_question)),
            web.post("/v1/checks", guarded(self.check)),
        ]

    @operation(
        "Ask; a repeated key gives the same request",
        response_types.RequestView,
        schemas.AskBody,
        creates=True,
    )
    async def create(self, http_request: web.Request, token: Token) -> web.Response:
        asked = await self._ask(http_request, token, is_check=False)
        return raw_json_response(await self._view_asked(asked, token.actor), 201 if asked.content else 200)

    @operation(
        "Ask only if the facts fire a trigger", response_types.CheckView, schemas.AskBody, creates=True
    )
    async def check(self, http_request: web.Request, token: Token) -> web.Response:
        asked = await self._ask(http_request, token, is_check=True)
        triggers = to_json(asked.request.triggers if asked.request else ())
        body = b'{"triggers":%b,"request":%b}' % (triggers, await self._view_asked(asked, token.actor))
        return raw_json_response(body, 201 if asked.content else 200)

    @operation(
        "Read a request, or wait for it to end", response_types.RequestView, query=["wait", "questions_after"]
    )
    async def get(self, http_request: web.Request, token: Token) -> web.Response:
        id, actor = http_request.match_info["id"], token.actor
        read = partial(self._request_service.get_for, actor, id)
        seconds = wait_seconds(http_request)
        is_asked = partial(has_a_question_for, actor, questions_after(http_request))
        request = await self._waiters.wait(id, seconds, read, is_asked) if seconds else await read()
        return raw_json_response(await self._view(request, actor))

    @operation("List requests, oldest first", response_types.RequestPage, query=["status", "cursor"])
    async def list(self, http_request: web.Request, token: Token) -> web.Response:
        status, cursor, actor = (
            http_request.query.get("status", "open"),
            http_request.query.get("cursor", ""),
            token.actor,
        )
        if status not in response_types.FILTERS:
            raise Refusal(Code.INVALID, unknown("status", status, response_types.FILTERS))
        page = partial(
            requests.page,
            only_open=status == "open" or status in OPEN,
            caller=actor.id if actor.type == "caller" else None,
            limit=PAGE + 1,
        )
        items: list[bytes] = []
        size = scanned = 0
        while batch := await self._store.read(partial(page, after=cursor)):
            for request in batch:
                if len(items) == PAGE or size > MAX_CALL_BYTES or scanned == _MAX_SCANNED:
                    return _page_response(items, cursor)
                cursor, scanned = request.id, scanned + 1
                if status in ("open", "all", request.status) and self._access.may_see(actor, request):
                    items.append(await self._view(request, actor))
                    size += len(items[-1])
        return _page_response(items, None)

    @operation("Decide, with a person's token", response_types.RequestView, schemas.DecisionBody)
    async def decide(self, http_request: web.Request, token: Token) -> web.Response:
        raw = await read_body(http_request)
        try:
            body = parse(schemas.DecisionBody, raw)
        except Refusal:
            if token.person:
                raise
            body = schemas.DecisionBody(choice="-")  # Whatever it sent, the answer is that it may not decide.
        decide = Decide(
            token.actor,
            body.choice,
            body.comment,
            body.digest,
            body.values,
            stage=body.stage,
            questions_seen=body.questions_seen,
        )
        return await self._apply(http_request, token, decide)

    @operation("Take back an approval of an open request, with a person's token", response_types.RequestView)
    async def withdraw_vote(self, http_request: web.Request, token: Token) -> web.Response:
        return await self._apply(http_request, token, WithdrawVote(token.actor))

    @operation("Change editable args, with a person's token", response_types.RequestView, schemas.EditBody)
    async def edit(self, http_request: web.Request, token: Token) -> web.Response:
        body = parse(schemas.EditBody, await read_body(http_request))
        content = await self._request_service.content_of(
            await self._request_service.get(http_request.match_info["id"])
        )
        return await self._apply(http_request, token, Edit(token.actor, content, body.args, body.digest))

    @operation("See masked values, with a person's token", response_types.RequestView, schemas.RevealBody)
    async def reveal(self, http_request: web.Request, token: Token) -> web.Response:
        body = parse(schemas.RevealBody, await read_body(http_request))
        level = Secrecy.PASSWORD if body.passwords else Secrecy.GUESSED
        return await self._apply(http_request, token, Reveal(token.actor, body.digest, body.passwords), level)

    @operation("Ask about a request, with a person's token", response_types.RequestView, QuestionBody)
    async def ask_question(self, http_request: web.Request, token: Token) -> web.Response:
        body = parse(QuestionBody, await read_body(http_request))
        return await self._apply(http_request, token, AskQuestion(token.actor, body.text))

    @operation("Answer a person's question, once", response_types.RequestView, AnswerBody)
    async def answer_question(self, http_request: web.Request, token: Token) -> web.Response:
        body = parse(AnswerBody, await read_body(http_request))
        return await self._apply(http_request, token, AnswerQuestion(token.actor, body.question, body.text))

    @operation("Withdraw a request", response_types.RequestView, schemas.CancelBody)
    async def cancel(self, http_request: web.Request, token: Token) -> web.Response:
        body = parse(schemas.CancelBody, await read_body(http_request))
        return await self._apply(http_request, token, Cancel(token.actor, body.reason))

    @operation(
        "Spend an approval, once; the same nonce may repeat it",
        response_types.RequestView,
        schemas.ClaimBody,
        ["wait", "nonce", "questions_after"],
        errors=[408],
    )
    async def claim(self, http_request: web.Request, token: Token) -> web.Response:
        nonce, seconds = (
            schemas.nonce_in(await read_body(http_request), http_request.query.get("nonce")),
            wait_seconds(http_request),
        )
        id, claims = http_request.match_info["id"], self._claims
        claim = Claim(
            token.actor, nonce or (secrets.token_hex(16) if seconds else None), waited=bool(seconds)
        )
        is_asked = partial(has_a_question_for, token.actor, questions_after(http_request))
        if seconds and not token.person:
            claims.add(id, waiting := WaitingClaim(claim, token.hash))
            try:
                request = await self._waiters.wait(
                    id, seconds, partial(self._request_service.get_for, claim.actor, id), is_asked
                )
            finally:
                claims.remove(id, waiting)
            if waiting.granted:
                return raw_json_response(await self._view(waiting.granted, claim.actor))
            if request.status != Status.APPROVED:
                return _not_approved_response(request, await self._view(request, claim.actor))
            current_token = await http_request.app[TOKEN_CACHE].find(bearer_of(http_request))
            if not current_token or current_token.state(self._clock()) != "active":
                raise Refusal(Code.UNAUTHENTICATED, "this token was revoked while it waited")
        return await self._apply(http_request, token, claim)

    @operation("Show on the card what the action did", response_types.RequestView, schemas.ResultBody)
    async def result(self, http_request: web.Request, token: Token) -> web.Response:
        body = parse(schemas.ResultBody, await read_body(http_request))
        return await self._apply(http_request, token, ReportResult(token.actor, body.ok, body.text))

    @operation("A request's audit records", response_types.AuditRecords)
    async def events(self, http_request: web.Request, token: Token) -> web.Response:
        request = await self._request_service.get_for(token.actor, http_request.match_info["id"])
        records = await self._store.read(partial(audit_log.records_of, chain=request.id))
        return json_response(
            {"items": records if token.person else [_without_reply_text(record) for record in records]}
        )

    async def _ask(self, http_request: web.Request, token: Token, is_check: bool) -> CreateResult:
        body = parse(schemas.AskBody, await read_body(http_request))
        requested_by = await self._requester(token, body.requested_by)
        task = await self._task_service.get(body.task_id, token.actor) if body.task_id else None
        command = await self._uploads.attach(
            body.command(token.actor, requested_by, is_check, task), body.attachments
        )
        return await self._request_creator.create(command)

    async def _view_asked(self, asked: CreateResult, reader: Actor) -> bytes:
        if asked.request is None:
            return b"null"
        return await self._view(asked.request, reader, asked.content, asked.repeated)

    async def _requester(self, token: Token, given: str | None) -> str | None:
        given = resolve_alias(given, self._config.current.aliases)
        pinned, identify = token.requested_by, self._people.identify
        if (
            pinned
            and given not in (None, pinned)
            and await identify(given or pinned) != await identify(pinned)
        ):
            raise Refusal(Code.FORBIDDEN, f"requested_by: this token asks only for {pinned}")
        return pinned or given

    async def _apply(
        self, http_request: web.Request, token: Token, command: Command, reveal: Secrecy | None = None
    ) -> web.Response:
        step = await self._decisions.apply(http_request.match_info["id"], command)
        if step.refusal:
            return refusal_response(step.refusal)
        return raw_json_response(await self._view(step.request, token.actor, reveal=reveal))

    async def _view(
        self,
        request: Request,
        reader: Actor,
        content: Content | None = None,
        repeated: bool = False,
        reveal: Secrecy | None = None,
    ) -> bytes:
        # Retention changes `first_digest`.
        key = request.id, request.digest, request.edits.first_digest
        content = content or self._contents.get(key) or await self._request_service.content_of(request)
        if request.is_open and len(content.encoded) < _MAX_KEPT_CHARACTERS:
            self._contents[key] = content
        is_edited = request.edits.first_digest not in (None, request.digest)
        unedited = (
            await self._request_service.content_of(request, request.edits.first_digest) if is_edited else None
        )
        view = partial(request_view, request, content, reader, self._clock(), repeated, reveal, unedited)
        # Masking or summarising a large content would block the event loop, so it runs in a thread.
        is_read = reader.type == "user" or content.details_format is not None
        slow = is_edited or (is_read and len(content.encoded) > MAX_MASKED_AT_ONCE)
        return to_json(await asyncio.to_thread(view) if slow else view())


def _without_reply_text(record: dict[str, object]) -> dict[str, object]:
    """Removes reply text, so that a caller cannot read in the audit log what was not meant for it."""
    is_a_reply = record["type"] in (EventType.REPLIED, EventType.REPLY_EDITED)
    is_for_people = record["type"] == EventType.QUESTION_ASKED and record.get("addressee") != "caller"
    return record | {"text": None} if is_a_reply or is_for_people else record


def _not_approved_response(request: Request, view: bytes) -> web.Response:
    """The request comes with the error, so that a caller needs no second call to learn what was said."""
    code = Code.STILL_OPEN if request.is_open else Code.NOT_APPROVED
    error = to_json({"code": code, "message": not_approved(request).message})
    response = raw_json_response(b'{"error":%b,"request":%b}' % (error, view), STATUSES[code])
    if request.is_open:
        # Without it, curl doubles its pause at every try, up to ten minutes.
        response.headers["Retry-After"] = "1"
    return response


def _page_response(items: list[bytes], cursor: str | None) -> web.Response:
    return raw_json_response(b'{"items":[%b],"next":%b}' % (b",".join(items), to_json(cursor)))

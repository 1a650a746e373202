"""`/v1/tasks` and `/v1/checkpoints`."""

import asyncio
from functools import partial

from aiohttp import web

from bot.api import response_types
from bot.api.middleware import Guard, json_response, read_body, refusal_response, wait_seconds
from bot.api.openapi.decorator import operation
from bot.api.parsing import B, parse
from bot.api.requests.responses import request_view
from bot.api.tasks import schemas
from bot.runtime.clock import Clock
from bot.services.requests.request_service import RequestService
from bot.services.requests.view_cache import MAX_MASKED_AT_ONCE
from bot.services.task_service import TaskService
from bot.services.waiting.waiters import Waiters
from engine.encoding import timestamp
from engine.errors import Refusal
from engine.permissions import Actor, owns
from engine.tasks.commands import Finish, SaveCheckpoint, Steer, Take, TaskCommand
from engine.tasks.model import Instruction, Task
from engine.tasks.steering import delay_of
from engine.tasks.transition import Checkpoint
from hitl.shared.constants import Code
from hitl.shared.masking import Masker, mask
from storage import tasks
from storage.audit import audit_log
from storage.db.store import Store
from storage.tokens import Token


class TaskRoutes:
    def __init__(
        self,
        store: Store,
        clock: Clock,
        request_service: RequestService,
        task_service: TaskService,
        waiters: Waiters[Task],
    ) -> None:
        self._store = store
        self._clock = clock
        self._request_service = request_service
        self._task_service = task_service
        self._waiters = waiters

    def table(self, guarded: Guard) -> list[web.RouteDef]:
        return [
            web.post("/v1/tasks", guarded(self.start)),
            web.get("/v1/tasks", guarded(self.running)),
            web.get("/v1/tasks/{id}", guarded(self.get)),
            web.post("/v1/tasks/{id}/reports", guarded(self.report)),
            web.post("/v1/tasks/{id}/checkpoints", guarded(self.checkpoint)),
            web.get("/v1/tasks/{id}/checkpoints", guarded(self.checkpoints)),
            web.post("/v1/tasks/{id}/heartbeat", guarded(self.heartbeat)),
            web.post("/v1/tasks/{id}/poll", guarded(self.poll)),
            web.post("/v1/tasks/{id}/finish", guarded(self.finish)),
            web.post("/v1/tasks/{id}/instructions", guarded(self.steer)),
            web.get("/v1/tasks/{id}/events", guarded(self.events)),
            web.post("/v1/checkpoints/{id}/restore", guarded(self.restore)),
        ]

    @operation(
        "Start a task, or resume it by its key", response_types.StartedTask, schemas.StartBody, creates=True
    )
    async def start(self, http_request: web.Request, token: Token) -> web.Response:
        body = parse(schemas.StartBody, await read_body(http_request))
        task, new = await self._task_service.start(body.start(token.actor))
        started: response_types.StartedTask = {
            **self._view(task, token.actor),
            "resumed": not new,
            "checkpoint": await self._with_state(task.last_checkpoint),
            "stop": await self._instruction(task.stop) if task.stop else None,
        }
        return json_response(started, 201 if new else 200)

    @operation("List running tasks", response_types.TaskPage)
    async def running(self, _: web.Request, token: Token) -> web.Response:
        found = await self._task_service.running(token.actor)
        return json_response(
            response_types.TaskPage(items=[self._view(task, token.actor) for task in found], next=None)
        )

    @operation("Read a task, or wait until it is not blocked", response_types.TaskView, query=["wait"])
    async def get(self, http_request: web.Request, token: Token) -> web.Response:
        id, seconds = http_request.match_info["id"], wait_seconds(http_request)
        read = partial(self._task_service.get, id, token.actor)
        task = await self._waiters.wait(id, seconds, read) if seconds else await read()
        return json_response(self._view(task, token.actor))

    @operation("Report an iteration", response_types.TaskReply, schemas.ReportBody)
    async def report(self, http_request: web.Request, token: Token) -> web.Response:
        body = await _parse_and_mask(schemas.ReportBody, http_request)
        return await self._reply(http_request, token, body, body.report(token.actor), "report")

    @operation("Save a checkpoint", response_types.TaskReply, schemas.CheckpointBody)
    async def checkpoint(self, http_request: web.Request, token: Token) -> web.Response:
        body = parse(schemas.CheckpointBody, await read_body(http_request))
        command = SaveCheckpoint(body.call(token.actor), body.name, body.type, body.state)
        return await self._reply(http_request, token, body, command, body.name)

    @operation("Take instructions", response_types.TaskReply, schemas.PollBody)
    async def poll(self, http_request: web.Request, token: Token) -> web.Response:
        body = await _parse_and_mask(schemas.PollBody, http_request)
        return await self._reply(http_request, token, body, body.heartbeat(token.actor), "poll")

    @operation("Say that the task is alive", response_types.TaskView, schemas.HeartbeatBody)
    async def heartbeat(self, http_request: web.Request, token: Token) -> web.Response:
        body = await _parse_and_mask(schemas.HeartbeatBody, http_request)
        return await self._apply(http_request.match_info["id"], token, body.heartbeat(token.actor))

    @operation("End a task", response_types.TaskView, schemas.FinishBody)
    async def finish(self, http_request: web.Request, token: Token) -> web.Response:
        body = parse(schemas.FinishBody, await read_body(http_request))
        command = Finish(body.call(token.actor), body.status, body.text, body.incomplete)
        return await self._apply(http_request.match_info["id"], token, command)

    @operation("Steer a task", response_types.TaskView, schemas.SteerBody)
    async def steer(self, http_request: web.Request, token: Token) -> web.Response:
        body = parse(schemas.SteerBody, await read_body(http_request))
        command = Steer(token.actor, body.action, body.text, body.rollback, file=body.file, id=body.id)
        return await self._apply(http_request.match_info["id"], token, command)

    @operation("Send a task back to a checkpoint", response_types.TaskView, schemas.RestoreBody)
    async def restore(self, http_request: web.Request, token: Token) -> web.Response:
        body, id = parse(schemas.RestoreBody, await read_body(http_request)), http_request.match_info["id"]
        found = await self._store.read(partial(tasks.checkpoint, id=id))
        if found is None:
            raise Refusal(Code.NOT_FOUND, f"there is no checkpoint {id!r:.80}")
        return await self._apply(
            found[1], token, Steer(token.actor, "restore", body.reason, checkpoint=id, id=body.id)
        )

    @operation("List a task's checkpoints", response_types.Checkpoints)
    async def checkpoints(self, http_request: web.Request, token: Token) -> web.Response:
        task = await self._task_service.get(http_request.match_info["id"], token.actor)
        found = await self._store.read(partial(tasks.checkpoints, id=task.id))
        return json_response(response_types.Checkpoints(items=[_checkpoint_view(each) for each in found]))

    @operation("A task's audit records", response_types.AuditRecords)
    async def events(self, http_request: web.Request, token: Token) -> web.Response:
        task = await self._task_service.get(http_request.match_info["id"], token.actor)
        return json_response({"items": await self._store.read(partial(audit_log.records_of, chain=task.id))})

    async def _apply(self, id: str, token: Token, command: TaskCommand) -> web.Response:
        applied = await self._task_service.apply(id, command)
        return (
            refusal_response(applied.refusal)
            if applied.refusal
            else json_response(self._view(applied.task, token.actor))
        )

    async def _reply(
        self, http_request: web.Request, token: Token, body: schemas.TakingBody, command: TaskCommand, at: str
    ) -> web.Response:
        made = body.call(token.actor)
        take = Take(made, at, body.control_only)
        applied = await self._task_service.apply(http_request.match_info["id"], command, then=take)
        if applied.refusal:
            return refusal_response(applied.refusal)
        task, request = applied.task, None
        if task.raised:
            raised = await self._request_service.get(task.raised[-1][0])
            request = request_view(
                raised, await self._request_service.content_of(raised), made.actor, self._clock()
            )
        instructions = [await self._instruction(each) for each in applied.instructions]
        return json_response(
            response_types.TaskReply(
                advice=task.advice,
                request=request,
                instructions=instructions,
                task=self._view(task, made.actor),
            )
        )

    async def _instruction(self, instruction: Instruction) -> response_types.InstructionView:
        return {
            **_instruction_view(instruction),
            "request": instruction.request,
            "checkpoint": await self._with_state(instruction.checkpoint),
        }

    async def _with_state(self, id: str | None) -> response_types.CheckpointWithState | None:
        found = await self._store.read(partial(tasks.checkpoint, id=id)) if id else None
        return {**_checkpoint_view(found[0]), "state": found[0].state} if found else None

    def _view(self, task: Task, reader: Actor) -> response_types.TaskView:
        waiting = [each for each in (task.stop, task.held_by, *task.instructions) if each and each.is_pending]
        scope = task.in_scope_paths
        return {
            "id": task.id,
            "title": task.title,
            "status": task.status,
            "caller": task.caller,
            "policy": task.policy,
            "parent": task.parent,
            "attempt": task.attempt,
            "iteration": task.iteration,
            "cost": task.cost,
            "in_scope_paths": scope if owns(reader, task) else scope and tuple(map(mask, scope)),
            "open_requests": task.open_requests,
            "key": task.key if owns(reader, task) else None,
            "blocked": task.is_blocked,
            "delay": delay_of(task),
            "incomplete": task.incomplete,
            "phase": task.phases[-1] if task.phases else None,
            "elapsed": round(task.elapsed(self._clock()), 3),
            "limits": task.limits,
            "last_checkpoint": task.last_checkpoint,
            "waiting_instructions": Masker().value([_instruction_view(each) for each in waiting]),
            "created_at": timestamp(task.created_at),
            "ended_at": timestamp(task.ended_at) if task.ended_at else None,
        }


async def _parse_and_mask(model: type[B], http_request: web.Request) -> B:
    """These bodies take text of any length, and masking megabytes would hold up everybody else."""
    raw = await read_body(http_request)
    return await asyncio.to_thread(parse, model, raw) if len(raw) > MAX_MASKED_AT_ONCE else parse(model, raw)


def _instruction_view(instruction: Instruction) -> response_types.WaitingInstruction:
    return {
        "action": instruction.action,
        "text": instruction.text,
        "by": instruction.by,
        "number": instruction.number,
    }


def _checkpoint_view(checkpoint: Checkpoint) -> response_types.CheckpointView:
    return {
        "id": checkpoint.id,
        "type": checkpoint.type,
        "name": checkpoint.name,
        "created_at": timestamp(checkpoint.at),
    }

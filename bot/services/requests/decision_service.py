"""Applies what a person did. A decision may need Slack to be asked before its transaction."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import replace

from bot.services.absence.calendar import AbsenceCalendar
from bot.services.access import Access
from bot.services.requests.replies_under_way import RepliesUnderWay
from bot.services.requests.request_service import RequestService
from bot.services.requests.unrecorded_answers import UnrecordedAnswers
from bot.services.shared.people import People
from engine.content.forms import values_given
from engine.requests.approvals import voters_behind
from engine.requests.commands import Command, Decide, HandOver
from engine.requests.model import Request
from engine.requests.transition import Transition


class DecisionService:
    def __init__(
        self,
        request_service: RequestService,
        access: Access,
        people: People,
        calendar: AbsenceCalendar,
        unrecorded: UnrecordedAnswers,
        read_missed_replies: Callable[[Request], Awaitable[bool]],
        replies_under_way: RepliesUnderWay,
    ) -> None:
        self._request_service = request_service
        self._access = access
        self._people = people
        self._calendar = calendar
        self._unrecorded = unrecorded
        self._read_missed_replies = read_missed_replies
        self._replies_under_way = replies_under_way

    async def apply(self, id: str, command: Command, has_replies: bool = False) -> Transition:
        """`has_replies` says that people have written in a thread, perhaps more than has been heard yet."""
        if isinstance(command, HandOver) and command.to:
            await self._people.check([command.to])
        if not isinstance(command, Decide):
            return await self._request_service.apply(id, command)
        with self._unrecorded.if_this_fails(id):
            if any(each.stand_in == command.actor.id for each in self._calendar.current().values()):
                await self._calendar.confirm()
            if command.values or command.comment:
                command = await self._with_colleague(await self._request_service.get(id), command)
            if self._replies_under_way:
                await self._replies_under_way.wait_for(await self._request_service.get(id))
            if has_replies and (request := await self._request_service.get(id)).is_open:
                command = replace(command, caught_up=await self._catch_up(request))
            step = await self._request_service.apply(id, command)
            if step.deferred:
                caught_up = await self._catch_up(step.request)
                step = await self._request_service.apply(id, replace(command, caught_up=caught_up))
            return step

    async def _catch_up(self, request: Request) -> bool:
        """Has the earlier voters confirmed, and returns whether the missed replies could be read."""
        voters = voters_behind(request.approvals.votes)
        is_read, _ = await asyncio.gather(self._read_missed_replies(request), self._people.check(voters))
        return is_read

    async def _with_colleague(self, request: Request, command: Decide) -> Decide:
        """For an assignment, has Slack confirm that the person named is a member of the workspace."""
        option = request.option(command.choice)
        if option and option.effect == "assign" and self._access.may_act(command.actor, request):
            named = values_given(option.form, command.values, command.comment).get(option.form[0].name)
            command = replace(command, colleague=await self._people.colleague(str(named)))
        return command

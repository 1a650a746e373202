"""The slash command. Only the person who typed it sees the answer."""

import asyncio

from blocks import lists
from blocks.grant_list import GRANTS_IN_A_MESSAGE, grant_list
from blocks.kit.elements import Json, Message
from blocks.kit.escaping import escape
from blocks.kit.newer_blocks import without_newer_features
from blocks.lists import Note
from blocks.request_card import card
from blocks.task_card import task_list
from blocks.viewmodel.list_query import Query
from bot.runtime.clock import Clock
from bot.services import sign_in
from bot.services.grant_service import GrantService
from bot.services.requests.inbox import Inbox
from bot.services.shared.people import PATIENT_SECONDS, People
from bot.services.sign_in import SignIn
from bot.services.task_service import TaskService
from bot.slack.client.messenger import Messenger, private
from bot.slack.listeners.absence_commands import VERBS, AbsenceCommands
from bot.slack.listeners.task_controls import TaskControls
from bot.slack.manifest import COMMAND
from engine.permissions import Actor
from hitl.shared.constants import STEERING

_ACK_SECONDS = 1.5


class SlashCommand:
    def __init__(
        self,
        clock: Clock,
        people: People,
        task_service: TaskService,
        sign_in: SignIn,
        task_controls: TaskControls,
        inbox: Inbox,
        grants: GrantService,
        absence_commands: AbsenceCommands,
        messenger: Messenger,
    ) -> None:
        self._clock = clock
        self._people = people
        self._task_service = task_service
        self._sign_in = sign_in
        self._task_controls = task_controls
        self._inbox = inbox
        self._grants = grants
        self._absence_commands = absence_commands
        self._messenger = messenger

    async def on_command(self, body: Json) -> Json:
        """Returns the acknowledgement's payload. If the answer is not ready in time, it is sent later."""

        async def answer() -> Message:
            await self._people.check([body["user_id"]], PATIENT_SECONDS)
            return await self._run(body["user_id"], body.get("text") or "", body["command"])

        spawn = self._messenger.background.spawn
        answering = spawn(answer())
        if (await asyncio.wait([answering], timeout=_ACK_SECONDS))[0]:
            # Slack does not tell us if it refuses an acknowledgement's blocks, so there is no second try.
            payload: Json = without_newer_features(private(answering.result()))
            return payload

        async def send_when_ready() -> None:
            await self._messenger.answer(body["response_url"], await answering, replace=False)

        spawn(send_when_ready())
        return {}

    async def answer_query(
        self, user: str, text: str, command: str = COMMAND, note: Note | None = None
    ) -> Message:
        try:
            query = Query.parse(text)
        except ValueError as error:
            problem = escape(str(error).replace("`", "'"))
            return lists.notice(f"I did not follow that: `{problem}`\n{lists.HELP.format(command=command)}")
        if query.verb == "help":
            return lists.notice(lists.HELP.format(command=command))
        if query.verb == "tasks":
            running = await self._task_service.running(Actor("user", user, "slack"))
            return task_list(running, query, self._clock(), self._inbox.workspace_url, user)
        if query.verb == "grants":
            page = await self._grants.page(Actor("user", user, "slack"), query, GRANTS_IN_A_MESSAGE)
            return grant_list(page, note)
        if query.verb != "show":
            return lists.list_message(await self._inbox.page(user, query, lists.ROWS_IN_A_MESSAGE), note)
        view_model = await self._inbox.one(user, query.id)
        return card(view_model, origin=str(query)) if view_model else lists.notice(lists.NOT_VISIBLE)

    async def _run(self, user: str, text: str, command: str) -> Message:
        action, rest = [*text.split(None, 1), "", ""][:2]
        action = action.lower().replace("_", "-")
        if action in ("login", "dashboard"):
            return lists.sign_in(await self._sign_in.make_link(user), sign_in.LINK_SECONDS)
        if action in VERBS:
            return await self._absence_commands.on_command(user, action, rest, command)
        if action not in STEERING or action == "approve":
            return await self.answer_query(user, text, command)
        return await self._task_controls.on_command(user, action, rest, command)

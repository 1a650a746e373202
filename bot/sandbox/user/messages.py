"""What people type: messages, edits and slash commands."""

from collections.abc import Iterable

from bot.sandbox.errors_and_limits import Json, Violation
from bot.sandbox.state.directory import APP_ID, TEAM_DOMAIN, TEAM_ID, Channel, User
from bot.sandbox.state.records import Ack, Content, Message
from bot.sandbox.state.workspace import Workspace
from bot.sandbox.transport.arguments import Arguments
from bot.sandbox.transport.delivery import Delivery, Retry
from bot.sandbox.transport.publisher import Publisher
from bot.sandbox.transport.responses import Origin, Responses
from bot.sandbox.user import attachments
from bot.sandbox.validation import mrkdwn


class Messaging:
    def __init__(
        self, workspace: Workspace, publisher: Publisher, delivery: Delivery, responses: Responses
    ) -> None:
        self._workspace = workspace
        self._publisher = publisher
        self._delivery = delivery
        self._responses = responses

    async def say(
        self,
        user_id: str,
        channel_id: str,
        text: str,
        thread_ts: str | None = None,
        broadcast: bool = False,
        files: Iterable[str | Json] | None = None,
        forward: Message | None = None,
        table: attachments.Rows | None = None,
    ) -> Message:
        """Post `text` as typed, and wait for the first delivery attempt. A file is a name or an object.

        `forward` shares another message and `table` pastes rows of cells; `text` may then be empty.
        """
        channel = self._channel(self._workspace.active_user(user_id), channel_id)
        if thread_ts and not self._workspace.timeline.find(channel.id, thread_ts):
            raise LookupError(f"There is no message {thread_ts} in {channel.id} to reply to")
        shared = [
            {"id": f"F{number:08d}", **({"name": file, "title": file} if isinstance(file, str) else file)}
            for number, file in enumerate(files or (), start=1)
        ]
        attached = []
        if forward:
            attached.append(attachments.forwarded(forward, self._workspace.permalink(forward)))
        if table:
            attached.append(attachments.pasted_table(table))
        message, delivered = self._publisher.post(
            channel.id, user_id, self._typed(text), thread_ts, broadcast, shared, attached
        )
        message.ack = await delivered
        return message

    async def edit(self, message: Message, text: str) -> Ack:
        return await self._publisher.change(self._current(message), self._typed(text))

    async def delete(self, message: Message) -> Ack:
        """Delete a person's message as they would, or the bot's as an admin would."""
        return await self._publisher.delete(self._current(message))

    async def redeliver(self, message: Message) -> Ack:
        """Send the message's original event again, as Slack does when an acknowledgement is lost."""
        if message.first_event is None or not self._publisher.reaches_bot(message):
            return Ack(ok=False)
        return await self._delivery.once("events_api", message.first_event, Retry(1, "http_timeout"))

    async def command(self, user_id: str, channel_id: str, text: str) -> Ack:
        """Run the slash command with `text` after its name. People from outside the workspace cannot."""
        user = self._workspace.active_user(user_id)
        channel = self._channel(user, channel_id)
        if user.external:
            return Ack(ok=False)
        origin = Origin(user.id, channel.id, self._workspace.now())
        payload = {
            "command": self._workspace.command_name,
            # With `should_escape` off in the manifest, names and links arrive as they were typed.
            "text": text,
            "user_id": user.id,
            "user_name": user.handle,
            "channel_id": channel.id,
            "channel_name": channel.name_in_payloads,
            "team_id": TEAM_ID,
            "team_domain": TEAM_DOMAIN,
            "api_app_id": APP_ID,
            "is_enterprise_install": "false",
            "trigger_id": self._workspace.modals.issue_trigger(user.id),
            "response_url": self._responses.issue_url(origin),
        }
        ack = Ack(ok=False)
        try:
            self._workspace.require_scope("commands")
            ack = await self._delivery.once("slash_commands", payload)
            if ack.payload and (ack.payload.get("text") or ack.payload.get("blocks")):
                self._responses.reply(origin, Arguments(ack.payload))
        except Violation as violation:
            self._workspace.violations.append(f"slash command: {violation}")
        return ack

    def _channel(self, user: User, channel_id: str) -> Channel:
        if channel_id == user.dm_id:
            return self._workspace.directory.open_dm(user)
        return self._workspace.active_channel(channel_id)

    def _current(self, message: Message) -> Message:
        self._workspace.active_channel(message.channel)
        current = self._workspace.timeline.current(message)
        if current is None or current.is_tombstone:
            raise LookupError(f"Message {message.ts} has been deleted")
        return current

    def _typed(self, text: str) -> Content:
        sent = mrkdwn.as_sent(text, self._workspace.directory)
        parts = mrkdwn.parse(sent, self._workspace.directory, mrkdwn.VERBATIM)
        return Content(sent, [{"type": "rich_text", "block_id": "typed", "elements": parts}] if parts else [])

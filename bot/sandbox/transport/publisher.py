"""Changes a conversation, and sends the bot the message event that Slack would."""

import asyncio
from collections.abc import Iterable

from bot.sandbox.errors_and_limits import Json
from bot.sandbox.state.directory import BOT_USER_ID
from bot.sandbox.state.records import Ack, Content, Message
from bot.sandbox.state.workspace import Workspace
from bot.sandbox.transport.delivery import Delivery
from bot.sandbox.transport.events import Events


class Publisher:
    def __init__(self, workspace: Workspace, delivery: Delivery, events: Events) -> None:
        self._workspace = workspace
        self._timeline = workspace.timeline
        self._delivery = delivery
        self._events = events

    def post(
        self,
        channel_id: str,
        user_id: str,
        content: Content,
        thread_ts: str | None = None,
        broadcast: bool = False,
        files: Iterable[Json] = (),
        attachments: Iterable[Json] = (),
    ) -> tuple[Message, asyncio.Future[Ack]]:
        message = self._timeline.add(channel_id, user_id, content, thread_ts)
        message.broadcast = broadcast and message.thread_ts is not None
        message.files = list(files)
        message.attachments = list(attachments)
        message.first_event = self._wrap(message, self._timeline.as_json(message))
        return message, self._emit(message, message.first_event)

    def post_ephemeral(
        self, channel_id: str, user_id: str, content: Content, thread_ts: str | None = None
    ) -> Message:
        message = self._timeline.add(channel_id, BOT_USER_ID, content, thread_ts, only_for=user_id)
        self._workspace.announce_change()
        return message

    def change(self, message: Message, content: Content) -> asyncio.Future[Ack]:
        previous = self._timeline.as_json(message)
        self._workspace.delay_redraw(message)
        self._timeline.replace(message, content)
        if message.user != BOT_USER_ID or not message.blocks:
            message.edited_ts = self._timeline.next_ts()
        return self._emit_changed(message, previous)

    def delete(self, message: Message) -> asyncio.Future[Ack]:
        """A message with replies becomes a tombstone, which Slack reports as a change, not a deletion."""
        previous = self._timeline.as_json(message)
        if self._timeline.replies(message.ts):
            self._timeline.leave_tombstone(message)
            return self._emit_changed(message, previous)
        self._timeline.remove(message)
        delivered = self._emit_hidden(
            message, subtype="message_deleted", deleted_ts=message.ts, previous_message=previous
        )
        parent = self._timeline.find(message.channel, message.thread_ts)
        if parent and parent.is_tombstone and not self._timeline.replies(parent.ts):
            self.delete(parent)
        return delivered

    def reaches_bot(self, message: Message) -> bool:
        channel = self._workspace.channels[message.channel]
        subscribed = channel.scope("history") in self._workspace.scopes
        return subscribed and channel.bot_is_member and not message.only_for

    def _emit_changed(self, message: Message, previous: Json) -> asyncio.Future[Ack]:
        current = self._timeline.as_json(message)
        return self._emit_hidden(
            message, subtype="message_changed", message=current, previous_message=previous
        )

    def _emit_hidden(self, about: Message, **fields: object) -> asyncio.Future[Ack]:
        event = {"type": "message", "hidden": True, "ts": self._timeline.next_ts(), **fields}
        return self._emit(about, self._wrap(about, event))

    def _emit(self, about: Message, payload: Json) -> asyncio.Future[Ack]:
        self._workspace.announce_change()
        is_echo = about.user == BOT_USER_ID and payload["event"].get("subtype") != "message_deleted"
        if self.reaches_bot(about) and (self._workspace.echo or not is_echo):
            return self._delivery.with_retries(payload)
        undelivered: asyncio.Future[Ack] = asyncio.get_running_loop().create_future()
        undelivered.set_result(Ack(ok=False))
        return undelivered

    def _wrap(self, about: Message, event: Json) -> Json:
        channel = self._workspace.channels[about.channel]
        place = {"channel": channel.id, "channel_type": channel.kind}
        return self._events.wrap({**event, **place, "event_ts": event["ts"]})

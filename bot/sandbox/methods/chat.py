"""The chat.* methods."""

from bot.sandbox.errors_and_limits import Json, Refusal
from bot.sandbox.methods.lookup import dm_with, visible_channel
from bot.sandbox.state.directory import BOT_USER_ID, Channel
from bot.sandbox.state.records import Message
from bot.sandbox.state.workspace import Workspace
from bot.sandbox.transport.arguments import Arguments
from bot.sandbox.transport.publisher import Publisher


class Chat:
    def __init__(self, workspace: Workspace, publisher: Publisher) -> None:
        self._workspace = workspace
        self._publisher = publisher

    def post_message(self, args: Arguments) -> Json:
        channel = self._channel_to_post_in(args.required("channel"))
        content = self._workspace.inspector.message(args)
        message, _ = self._publisher.post(
            channel.id, BOT_USER_ID, content, args.optional("thread_ts"), args.flag("reply_broadcast")
        )
        return self._describe(message)

    def post_ephemeral(self, args: Arguments) -> Json:
        channel, user_id = self._channel_to_post_in(args.required("channel")), args.required("user")
        if user_id not in channel.members:
            raise Refusal("user_not_in_channel")
        content = self._workspace.inspector.message(args)
        return {
            "message_ts": self._publisher.post_ephemeral(
                channel.id, user_id, content, args.optional("thread_ts")
            ).ts
        }

    def update(self, args: Arguments) -> Json:
        channel = visible_channel(self._workspace, args.required("channel"))
        message = self._message(channel, args.required("ts"))
        if message.user != BOT_USER_ID:
            raise Refusal("cant_update_message")
        if channel.archived:
            raise Refusal("is_inactive")
        self._publisher.change(message, self._workspace.inspector.message(args, replacing=message))
        return {**self._describe(message), "text": message.text}

    def get_permalink(self, args: Arguments) -> Json:
        channel = visible_channel(self._workspace, args.required("channel"))
        message = self._message(channel, args.required("message_ts"))
        return {"channel": channel.id, "permalink": self._workspace.permalink(message)}

    def _channel_to_post_in(self, reference: str) -> Channel:
        """Posting, unlike updating, also takes a user's id or a public channel's name."""
        if reference in self._workspace.users:
            return dm_with(self._workspace, reference)
        if reference not in self._workspace.channels:
            named = self._workspace.directory.channel_named(reference.removeprefix("#"))
            reference = named.id if named and not named.private else reference
        channel = visible_channel(self._workspace, reference)
        if channel.archived:
            raise Refusal("is_archived")
        if not channel.bot_is_member and "chat:write.public" not in self._workspace.scopes:
            raise Refusal("not_in_channel")
        return channel

    def _message(self, channel: Channel, ts: str) -> Message:
        message = self._workspace.timeline.find(channel.id, ts)
        if message is None or message.is_tombstone:
            raise Refusal("message_not_found")
        return message

    def _describe(self, message: Message) -> Json:
        return {
            "channel": message.channel,
            "ts": message.ts,
            "message": self._workspace.timeline.as_json(message),
        }

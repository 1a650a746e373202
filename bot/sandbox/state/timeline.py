"""Every message in the workspace, indexed so that posting and finding one take constant time."""

from collections import defaultdict
from collections.abc import Callable

from bot.sandbox.errors_and_limits import Json, without_none
from bot.sandbox.state.directory import SLACKBOT_ID, Directory
from bot.sandbox.state.records import Content, Message, author_fields

MICROSECONDS = 1_000_000


class Timeline:
    def __init__(self, directory: Directory, now: Callable[[], float]) -> None:
        self._directory = directory
        self._now = now
        self._last_stamp = 0
        self._replies: defaultdict[str, dict[str, Message]] = defaultdict(dict)
        self.by_channel: defaultdict[str, dict[str, Message]] = defaultdict(dict)
        self.ephemerals_by_user: defaultdict[str, dict[str, Message]] = defaultdict(dict)

    def next_ts(self) -> str:
        """Unique and increasing, even when the clock stands still."""
        self._last_stamp = max(self._last_stamp, int(self._now() * MICROSECONDS)) + 100
        seconds, fraction = divmod(self._last_stamp, MICROSECONDS)
        return f"{seconds:010d}.{fraction:06d}"

    def find(self, channel_id: str, ts: str | None) -> Message | None:
        return self.by_channel[channel_id].get(ts) if ts else None

    def replies(self, ts: str) -> list[Message]:
        return list(self._replies.get(ts, {}).values())

    def current(self, message: Message) -> Message | None:
        """The live message of which this may be an old copy."""
        return self._index_for(message).get(message.ts)

    def add(
        self,
        channel_id: str,
        user_id: str,
        content: Content,
        thread_ts: str | None,
        only_for: str | None = None,
    ) -> Message:
        parent = self.find(channel_id, thread_ts)
        message = Message(
            channel=channel_id,
            ts=self.next_ts(),
            user=user_id,
            text=content.text,
            blocks=content.blocks,
            parsing=content.parsing,
            directory=self._directory,
            as_posted=content,
            metadata=content.metadata or None,
            thread_ts=(parent.thread_ts or parent.ts) if parent else None,
            only_for=only_for,
        )
        if only_for and message.thread_ts and not self._replies.get(message.thread_ts):
            # Slack accepts an ephemeral for a thread that has no replies yet, and shows it to nobody.
            return message
        self._index_for(message)[message.ts] = message
        if message.thread_ts and not only_for:
            self._replies[message.thread_ts][message.ts] = message
        return message

    def replace(self, message: Message, content: Content) -> None:
        message.text = content.text or message.text
        message.blocks = content.blocks
        message.parsing = content.parsing
        if content.metadata is not None:
            message.metadata = content.metadata or None
        message.updates += 1

    def leave_tombstone(self, message: Message) -> None:
        self.replace(message, Content("This message was deleted.", [], metadata={}))
        message.user, message.edited_ts = SLACKBOT_ID, None
        message.files, message.attachments = [], []

    def remove(self, message: Message) -> None:
        self._index_for(message).pop(message.ts, None)
        if message.thread_ts:
            self._replies[message.thread_ts].pop(message.ts, None)

    def as_json(self, message: Message, *, with_metadata_payload: bool = True) -> Json:
        metadata = message.metadata
        if metadata and not with_metadata_payload:
            metadata = {"event_type": metadata["event_type"]}
        return without_none(
            type="message",
            subtype=_subtype(message),
            ts=message.ts,
            text=message.text,
            blocks=message.blocks or None,
            files=message.files or None,
            attachments=message.attachments or None,
            metadata=metadata,
            edited={"user": message.user, "ts": message.edited_ts} if message.edited_ts else None,
            **author_fields(message),
            **self._thread_fields(message),
        )

    def _thread_fields(self, message: Message) -> Json:
        if replies := self._replies.get(message.ts):
            return {
                "thread_ts": message.ts,
                "reply_count": len(replies),
                "reply_users": list(dict.fromkeys(each.user for each in replies.values()))[:5],
                "latest_reply": next(reversed(replies)),
            }
        fields: Json = {"thread_ts": message.thread_ts}
        if parent := self.find(message.channel, message.thread_ts):
            fields["parent_user_id"] = parent.user
            fields["root"] = self.as_json(parent) if message.broadcast else None
        return fields

    def _index_for(self, message: Message) -> dict[str, Message]:
        return (
            self.ephemerals_by_user[message.only_for]
            if message.only_for
            else self.by_channel[message.channel]
        )


def _subtype(message: Message) -> str | None:
    if message.is_tombstone:
        return "tombstone"
    if message.broadcast:
        return "thread_broadcast"
    return "file_share" if message.files else None

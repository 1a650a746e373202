"""A bot's replies to a click or a command: through a `response_url`, or inside the acknowledgement."""

import secrets
from dataclasses import dataclass

from bot.sandbox.errors_and_limits import Json, Refusal, Violation
from bot.sandbox.state.directory import BOT_USER_ID
from bot.sandbox.state.records import Message
from bot.sandbox.state.workspace import Workspace
from bot.sandbox.transport.arguments import Arguments
from bot.sandbox.transport.publisher import Publisher

MAX_USES = 5
LIFETIME_SECONDS = 30 * 60


@dataclass
class Origin:
    """Where a reply goes. `original` is the clicked message, or the first reply to a command."""

    user_id: str
    channel_id: str
    issued_at: float
    original: Message | None = None
    clicked: bool = False
    uses: int = 0


class Responses:
    def __init__(self, workspace: Workspace, publisher: Publisher) -> None:
        self._workspace = workspace
        self._publisher = publisher
        self.origins: dict[str, Origin] = {}

    def issue_url(self, origin: Origin) -> str:
        key = secrets.token_hex(12)
        self.origins[key] = origin
        return f"{self._workspace.url}respond/{key}"

    def use_url(self, key: str, args: Arguments) -> Json:
        origin = self.origins.get(key)
        if origin is None:
            raise Violation("invalid_url", status=404)
        if self._workspace.now() - origin.issued_at > LIFETIME_SECONDS:
            raise Refusal("expired_url", status=404)
        if origin.uses == MAX_USES:
            raise Violation("used_url", status=404)
        if self._workspace.channels[origin.channel_id].archived:
            raise Refusal("channel_is_archived", status=410)
        origin.uses += 1
        self.reply(origin, args)
        return {}

    def reply(self, origin: Origin, args: Arguments) -> None:
        inspector = self._workspace.inspector
        original = origin.original and self._workspace.timeline.current(origin.original)
        if original and original.is_tombstone:
            original = None
        if args.flag("delete_original"):
            if original:
                self._publisher.delete(original)
            return
        if original and args.flag("replace_original", default=origin.clicked):
            # The limits on updates belong to stored messages, which ephemerals are not.
            self._publisher.change(original, inspector.message(args, None if original.only_for else original))
            return
        content, thread_ts = inspector.message(args), args.optional("thread_ts")
        if args.optional("response_type") == "in_channel":
            message, _ = self._publisher.post(origin.channel_id, BOT_USER_ID, content, thread_ts)
        else:
            message = self._publisher.post_ephemeral(origin.channel_id, origin.user_id, content, thread_ts)
        origin.original = origin.original or message

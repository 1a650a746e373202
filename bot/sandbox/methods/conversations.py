"""The conversations.* methods."""

import re
from collections.abc import Callable, Iterable
from decimal import Decimal
from operator import attrgetter

from bot.sandbox.errors_and_limits import Json, Refusal, Violation
from bot.sandbox.methods.lookup import dm_with, visible_channel
from bot.sandbox.state.directory import Channel
from bot.sandbox.state.records import Message
from bot.sandbox.state.workspace import Workspace
from bot.sandbox.transport.arguments import Arguments

LISTING_SCOPES = {
    "public_channel": "channels:read",
    "private_channel": "groups:read",
    "im": "im:read",
    "mpim": "mpim:read",
}


class Conversations:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._timeline = workspace.timeline

    def open(self, args: Arguments) -> Json:
        users = args.optional("users")
        if users is None:
            raise Violation("users_list_not_supplied")
        if "," in users:
            raise Violation("invalid_arguments", ["the stand-in has no group DMs"])
        return {"channel": {"id": dm_with(self._workspace, users).id}}

    def history(self, args: Arguments) -> Json:
        channel = self._channel(args, "history")
        if not channel.bot_is_member:
            raise Refusal("not_in_channel")
        newest_first = reversed(self._timeline.by_channel[channel.id].values())
        in_channel = (message for message in newest_first if not message.thread_ts or message.broadcast)
        return self._page_of_messages(args, filter(_time_range(args), in_channel), descending=True)

    def replies(self, args: Arguments) -> Json:
        channel = self._channel(args, "history")
        if not channel.bot_is_member:
            raise Refusal("not_in_channel")
        parent = self._timeline.find(channel.id, args.required("ts"))
        if parent is None:
            raise Refusal("thread_not_found")
        # The parent message always comes first, whatever the time range.
        thread = [parent, *filter(_time_range(args), self._timeline.replies(parent.ts))]
        return self._page_of_messages(args, thread, descending=False)

    def info(self, args: Arguments) -> Json:
        return {"channel": self._describe(self._channel(args, "read"))}

    def members(self, args: Arguments) -> Json:
        members = sorted(self._channel(args, "read").members)
        page, pagination = args.page(members, str, limit=self._workspace.page_size)
        return {"members": page, **pagination}

    def list_joined(self, args: Arguments) -> Json:
        return self.list_all(args, only_joined=True)

    def list_all(self, args: Arguments, only_joined: bool = False) -> Json:
        types = [name.strip() for name in (args.optional("types") or "public_channel").split(",")]
        if not LISTING_SCOPES.keys() >= set(types):
            raise Violation("invalid_types")
        scopes = [LISTING_SCOPES[name] for name in types]
        for scope in scopes:
            self._workspace.require_scope(scope)
        channels = [
            channel
            for _, channel in sorted(self._workspace.channels.items())
            if channel.scope("read") in scopes
            and (channel.bot_is_member or not (channel.private or only_joined))
            and not (channel.archived and args.flag("exclude_archived"))
        ]
        page, pagination = args.page(channels, attrgetter("id"), limit=self._workspace.page_size)
        return {"channels": [self._describe(channel) for channel in page], **pagination}

    def _channel(self, args: Arguments, access: str) -> Channel:
        channel = visible_channel(self._workspace, args.required("channel"))
        self._workspace.require_scope(channel.scope(access))
        return channel

    def _page_of_messages(self, args: Arguments, messages: Iterable[Message], *, descending: bool) -> Json:
        page, pagination = args.page(
            messages, attrgetter("ts"), limit=self._workspace.page_size, descending=descending
        )
        with_payload = args.flag("include_all_metadata")
        return {
            "messages": [
                self._timeline.as_json(message, with_metadata_payload=with_payload) for message in page
            ],
            "has_more": bool(pagination["response_metadata"]["next_cursor"]),
            **pagination,
        }

    def _describe(self, channel: Channel) -> Json:
        if channel.dm_with:
            return {"id": channel.id, "is_im": True, "is_archived": channel.archived, "user": channel.dm_with}
        users = self._workspace.users
        members = [users[id] for id in channel.members if id in users]
        has_external_members = any(member.external for member in members)
        has_grid_members = any(member.sister for member in members)
        return {
            "id": channel.id,
            "name": channel.name,
            "is_channel": True,
            "is_im": False,
            "is_private": channel.private,
            "is_archived": channel.archived,
            "is_member": channel.bot_is_member,
            "is_shared": has_external_members or has_grid_members,
            "is_ext_shared": has_external_members,
            "is_org_shared": has_grid_members,
            "num_members": len(channel.members),
        }


def _time_range(args: Arguments) -> Callable[[Message], bool]:
    oldest, latest = _bound(args, "oldest", "0"), _bound(args, "latest", "Infinity")
    if args.flag("inclusive"):
        return lambda message: oldest <= Decimal(message.ts) <= latest
    return lambda message: oldest < Decimal(message.ts) < latest


def _bound(args: Arguments, name: str, default: str) -> Decimal:
    given = str(args.values.get(name) or "")
    if given and not re.fullmatch(r"\d+(\.\d+)?", given):
        raise Violation(f"invalid_ts_{name}")
    return Decimal(given or default)

"""What an admin changes in groups, channels and accounts, with the events that Slack then sends."""

from collections.abc import Iterable

from bot.sandbox.errors_and_limits import Json
from bot.sandbox.state.directory import TEAM_ID
from bot.sandbox.state.records import Ack
from bot.sandbox.state.workspace import Workspace
from bot.sandbox.transport.delivery import Delivery
from bot.sandbox.transport.events import Events


class Administration:
    """Each method waits for its event to be delivered. For no event, change the record itself."""

    def __init__(self, workspace: Workspace, delivery: Delivery, events: Events) -> None:
        self._workspace = workspace
        self._delivery = delivery
        self._events = events

    async def change_members(self, group_id: str, add: Iterable[str] = (), remove: Iterable[str] = ()) -> Ack:
        group, added, removed = self._workspace.groups[group_id], list(add), list(remove)
        group.members = group.members.union(added).difference(removed)
        return await self.send_event(
            type="subteam_members_changed",
            subteam_id=group.id,
            team_id=TEAM_ID,
            added_users=added,
            added_users_count=len(added),
            removed_users=removed,
            removed_users_count=len(removed),
        )

    async def change_group(self, group_id: str, handle: str | None = None, disabled: bool = False) -> Ack:
        group = self._workspace.groups[group_id]
        group.handle, group.disabled = handle or group.handle, disabled
        # Slack cuts this event's list of users at 500.
        return await self.send_event(
            type="subteam_updated", subteam=group.as_json() | {"users": sorted(group.members)[:500]}
        )

    async def change_user(self, user_id: str, **changes: str | bool) -> Ack:
        user = self._workspace.users[user_id]
        vars(user).update(changes)
        return await self.send_event(type="user_change", user=self._workspace.describe(user))

    async def join_channel(self, user_id: str, channel_id: str) -> Ack:
        self._workspace.channels[channel_id].members.add(user_id)
        return await self.send_event(type="member_joined_channel", user=user_id, channel=channel_id)

    async def leave_channel(self, user_id: str, channel_id: str) -> Ack:
        self._workspace.channels[channel_id].members.discard(user_id)
        return await self.send_event(type="member_left_channel", user=user_id, channel=channel_id)

    async def send_event(self, **event: object) -> Ack:
        """By itself, it stands for an event that comes late or again."""
        stamped: Json = {**event, "event_ts": self._workspace.timeline.next_ts()}
        return await self._delivery.with_retries(self._events.wrap(stamped))

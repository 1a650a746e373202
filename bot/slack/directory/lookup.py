"""One round of asking Slack who and what is behind the names in the config."""

from collections.abc import Iterable
from dataclasses import dataclass

from bot.slack.client.web_api import Identity, Json, SlackApi, SlackError
from engine.config.policy import CHANNEL_ID, EVERYONE_IN_CHANNEL, GROUP_ID, USER_ID

# Past this many people, listing the workspace takes fewer calls than asking about each.
_MAX_SINGLE_LOOKUPS = 40
NOBODY = {"user_not_found", "users_not_found", "user_not_visible"}
_NO_SUCH_GROUP = {"no_such_subteam", "plan_upgrade_required"}


class Unknown(Exception):
    """Slack answered, and the name stands for nothing. The message says how to put that right."""


@dataclass(frozen=True)
class Found:
    people: frozenset[str]
    mention: str
    first_names: frozenset[str] = frozenset()


def names_one_person(name: str) -> bool:
    return bool(USER_ID.fullmatch(name)) or "@" in name[1:]


class Lookup:
    """Caches Slack's answers, so make a new one for each round of look-ups."""

    def __init__(self, slack_api: SlackApi, identity: Identity) -> None:
        self._slack_api = slack_api
        self._identity = identity
        self._users: dict[str, Json | None] = {}
        self._groups: dict[str, str] | None = None
        self._channels: dict[str, str] | None = None
        self._members: dict[str, frozenset[str]] = {}
        self._archived: dict[str, bool] = {}
        self._listed = False

    async def expect(self, people: Iterable[str]) -> None:
        if not self._listed and len(set(people) - self._users.keys()) > _MAX_SINGLE_LOOKUPS:
            for user in await self._slack_api.every("users.list", "members"):
                self._remember(user)
            self._listed = True

    async def person(self, name: str) -> str:
        user = await self._user(name)
        if user is None or user.get("deleted"):
            raise Unknown(f"{name} is not an active member of this workspace; correct it or remove it")
        return str(user["id"])

    async def full_member(self, name: str) -> str | None:
        user = await self._user(name)
        return user["id"] if user and self._is_full_member(user) else None

    async def people(self, name: str, channel: str | None) -> Found:
        if names_one_person(name):
            id = await self.person(name)
            return self._found(frozenset([id]), id)
        if name == EVERYONE_IN_CHANNEL:
            if channel is None:
                raise Unknown("`channel` stands for nobody while the channel cannot be found")
            return self._found(await self._full_members(await self.members(channel)), name)
        id = name if GROUP_ID.fullmatch(name) else await self._group(name)
        if id not in self._members:
            self._members[id] = frozenset(
                (await self._about_groups("usergroups.users.list", usergroup=id))["users"]
            )
        return self._found(await self._full_members(self._members[id]), id)

    async def channel(self, name: str) -> str:
        if CHANNEL_ID.fullmatch(name):
            return name
        if self._channels is None:
            listed = await self._slack_api.every(
                "conversations.list",
                "channels",
                types="public_channel,private_channel",
                exclude_archived=True,
            )
            self._channels = {f"#{channel['name']}": channel["id"] for channel in listed}
        if name not in self._channels:
            raise Unknown(f"there is no channel {name} that the bot can see; type `/invite @hitl` in it")
        return self._channels[name]

    async def members(self, channel: str) -> frozenset[str]:
        if channel not in self._members:
            self._members[channel] = frozenset(
                await self._slack_api.every("conversations.members", "members", channel=channel)
            )
        return self._members[channel]

    async def is_archived(self, channel: str) -> bool:
        if channel not in self._archived:
            info = await self._slack_api.call("conversations.info", channel=channel)
            self._archived[channel] = bool(info["channel"].get("is_archived"))
        return self._archived[channel]

    def _found(self, people: frozenset[str], mention: str) -> Found:
        names = ((self._users.get(id) or {}).get("real_name") or "" for id in people)
        return Found(
            people, mention, frozenset(first for name in names for first in name.lower().split()[:1])
        )

    async def _group(self, handle: str) -> str:
        if self._groups is None:
            listed = (await self._about_groups("usergroups.list"))["usergroups"]
            self._groups = {f"@{group['handle'].lower()}": group["id"] for group in listed}
        if handle not in self._groups:
            raise Unknown(f"there is no user group {handle}; name a person by member id or email")
        return self._groups[handle]

    async def _about_groups(self, method: str, **args: str) -> Json:
        try:
            return await self._slack_api.call(method, **args)
        except SlackError as failure:
            if failure.error in _NO_SUCH_GROUP:
                raise Unknown(
                    f"Slack has no such user group ({failure.error}); name people by member id"
                ) from None
            raise

    async def _full_members(self, ids: frozenset[str]) -> frozenset[str]:
        """Guests, bots and outside users decide only where they are named one by one."""
        await self.expect(ids)
        # The workspace's list holds every full member, except those of a sister workspace on Enterprise Grid.
        is_whole = self._listed and self._identity.enterprise_id is None
        users = [self._users.get(id) if is_whole else await self._user(id) for id in ids]
        return frozenset(user["id"] for user in users if user and self._is_full_member(user))

    def _is_full_member(self, user: Json) -> bool:
        flags = ("deleted", "is_bot", "is_app_user", "is_restricted", "is_ultra_restricted", "is_stranger")
        organisation = (user.get("enterprise_user") or {}).get("enterprise_id")
        ours = user.get("team_id") == self._identity.team_id or (
            organisation is not None and organisation == self._identity.enterprise_id
        )
        return ours and user["id"] != "USLACKBOT" and not any(user.get(flag) for flag in flags)

    async def _user(self, name: str) -> Json | None:
        if name not in self._users:
            try:
                if USER_ID.fullmatch(name):
                    answer = await self._slack_api.call("users.info", user=name)
                else:
                    answer = await self._slack_api.call("users.lookupByEmail", email=name)
                self._users[name] = self._remember(answer["user"])
            except SlackError as failure:
                if failure.error not in NOBODY:
                    raise
                self._users[name] = None
        return self._users[name]

    def _remember(self, user: Json) -> Json:
        # A profile is kilobytes, and a workspace may have tens of thousands.
        kept = {key: value for key, value in user.items() if key != "profile"}
        self._users[user["id"]] = kept
        if (email := (user.get("profile") or {}).get("email")) and not user.get("deleted"):
            self._users[email.lower()] = kept
        return kept

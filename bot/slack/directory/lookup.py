"""One round of asking Slack who and what is behind the names in the config."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import partial

from bot.slack.client.web_api import Identity, Json, SlackApi, SlackError
from engine.config.policy import CHANNEL_ID, EVERYONE_IN_CHANNEL, GROUP_ID, USER_ID

# Of the members of groups and channels. The running server needs the rest of Slack's limit.
_MAX_MEMBERS_LOOKED_UP = 40
NOBODY = {"user_not_found", "users_not_found", "user_not_visible"}
_NO_SUCH_GROUP = {"no_such_subteam", "plan_upgrade_required"}

# Slack's answers may be this far behind its events.
LAG_SECONDS = 5


class Unknown(Exception):
    """Slack answered, and the name stands for nothing. The message says how to put that right."""


@dataclass(frozen=True)
class Found:
    people: frozenset[str]
    # False if there were too many to look up, so that guests and bots may be among them.
    is_exact: bool = True


def names_one_person(name: str) -> bool:
    return bool(USER_ID.fullmatch(name)) or "@" in name[1:]


def not_a_member(name: str) -> str:
    return f"{name} is not an active member of this workspace; correct it or remove it"


def is_of_this_organisation(user: Json, identity: Identity) -> bool:
    organisation = (user.get("enterprise_user") or {}).get("enterprise_id")
    return user.get("team_id") == identity.team_id or (
        organisation is not None and organisation == identity.enterprise_id
    )


def is_full_member(user: Json, identity: Identity) -> bool:
    flags = ("deleted", "is_bot", "is_app_user", "is_restricted", "is_ultra_restricted", "is_stranger")
    is_person = user["id"] != "USLACKBOT" and not any(user.get(flag) for flag in flags)
    return is_person and is_of_this_organisation(user, identity)


async def ask_about(slack_api: SlackApi, name: str) -> Json | None:
    """The user with this id or email, or None if Slack says that there is none."""
    try:
        if USER_ID.fullmatch(name):
            answer = await slack_api.call("users.info", user=name)
        else:
            answer = await slack_api.call("users.lookupByEmail", email=name)
    except SlackError as failure:
        if failure.error in NOBODY:
            return None
        raise
    user: Json = answer["user"]
    return user


class Lookup:
    """Caches Slack's answers, so make a new one for each round of look-ups."""

    def __init__(self, slack_api: SlackApi, identity: Identity) -> None:
        self._slack_api = slack_api
        self._identity = identity
        self._users: dict[str, Json | None] = {}
        self._listings: dict[str, asyncio.Future[dict[str, Json]]] = {}
        self._members: dict[str, frozenset[str]] = {}
        self._archived: dict[str, bool] = {}
        self._lookups_left = _MAX_MEMBERS_LOOKED_UP

    async def person(self, name: str) -> str:
        user = await self._user(name)
        if user is None or user.get("deleted"):
            raise Unknown(not_a_member(name))
        return str(user["id"])

    async def full_member(self, name: str) -> str | None:
        user = await self._user(name)
        return user["id"] if user and is_full_member(user, self._identity) else None

    async def people(self, name: str, channel: str | None) -> Found:
        if names_one_person(name):
            return Found(frozenset([await self.person(name)]))
        if name == EVERYONE_IN_CHANNEL:
            if channel is None:
                raise Unknown("`channel` stands for nobody while the channel cannot be found")
            return await self._full_members(await self.members(channel))
        _, members = await self.group(name)
        return await self._full_members(members)

    async def group(self, name: str) -> tuple[str, frozenset[str]]:
        """Its id, and its members with any guests and bots among them."""
        group = (await self._once("groups", self._groups)).get(name)
        if group is None and not GROUP_ID.fullmatch(name):
            raise Unknown(f"there is no user group {name}; name a person by member id or email")
        if group and group.get("date_delete"):
            raise Unknown(f"the user group {name} is disabled; enable it in Slack, or remove it")
        id, members = (group["id"], group.get("users")) if group else (name, None)
        # Slack does not promise that the listing has every group, or every member of one.
        if group is None or members is None or len(members) < int(group.get("user_count") or 0):
            members = (await self._about_groups("usergroups.users.list", usergroup=id))["users"]
        return id, frozenset(members)

    async def channel(self, name: str) -> str:
        if CHANNEL_ID.fullmatch(name):
            return name
        # The bot's own channels come first, since listing all of a large workspace's takes minutes.
        for method in ("users.conversations", "conversations.list"):
            if channel := (await self._once(method, partial(self._channels, method))).get(name):
                return str(channel["id"])
        raise Unknown(f"there is no channel {name} that the bot can see; type `/invite @hitl` in it")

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

    async def _once(self, name: str, ask: Callable[[], Awaitable[dict[str, Json]]]) -> dict[str, Json]:
        """Those who ask at the same time share one call, and also its failure."""
        if name not in self._listings:
            self._listings[name] = asyncio.ensure_future(ask())
        return await self._listings[name]

    async def _groups(self) -> dict[str, Json]:
        """By id and by handle. A disabled group gives way to another with its handle."""
        everything = dict.fromkeys(["include_users", "include_count", "include_disabled"], True)
        listed = (await self._about_groups("usergroups.list", **everything))["usergroups"]
        listed.sort(key=lambda group: not group.get("date_delete"))
        return {name: group for group in listed for name in (group["id"], f"@{group['handle'].lower()}")}

    async def _channels(self, method: str) -> dict[str, Json]:
        kinds = "public_channel,private_channel"
        listed = await self._slack_api.every(method, "channels", types=kinds, exclude_archived=True)
        return {f"#{channel['name']}": channel for channel in listed}

    async def _about_groups(self, method: str, **args: str | bool) -> Json:
        try:
            return await self._slack_api.call(method, **args)
        except SlackError as failure:
            if failure.error in _NO_SUCH_GROUP:
                raise Unknown(
                    f"Slack has no such user group ({failure.error}); name people by member id"
                ) from None
            raise

    async def _full_members(self, ids: frozenset[str]) -> Found:
        """Guests, bots and outside users decide only where they are named one by one."""
        unknown = len(ids - self._users.keys())
        if unknown > self._lookups_left:
            return Found(ids, is_exact=False)
        self._lookups_left -= unknown
        return Found(frozenset([id for id in ids if await self.full_member(id)]))

    async def _user(self, name: str) -> Json | None:
        if name not in self._users:
            self._users[name] = await ask_about(self._slack_api, name)
        return self._users[name]

"""The people, channels and user groups of the workspace."""

from dataclasses import dataclass, field
from typing import Self

from bot.sandbox.errors_and_limits import Json

TEAM_ID = "T0SANDBOX"
OUTSIDE_TEAM_ID = "T0OUTSIDE"
SISTER_TEAM_ID = "T0SISTER"
ENTERPRISE_ID = "E0SANDBOX"
TEAM_DOMAIN = "sandbox"
APP_ID = "A0HITL"
BOT_ID = "B0HITL"
BOT_USER_ID = "U0HITL"
BOT_NAME = "hitl"
SLACKBOT_ID = "USLACKBOT"
BROADCASTS = ("here", "channel", "everyone")


@dataclass
class User:
    id: str
    name: str
    email: str | None = None
    guest: bool = False
    bot: bool = False
    external: bool = False
    deleted: bool = False
    sister: bool = False
    """Whether the user belongs to another workspace of the same Enterprise Grid organisation."""
    tz: str = "UTC"

    @property
    def team_id(self) -> str:
        if self.external:
            return OUTSIDE_TEAM_ID
        return SISTER_TEAM_ID if self.sister else TEAM_ID

    @property
    def handle(self) -> str:
        return self.name.lower().replace(" ", ".")

    @property
    def dm_id(self) -> str:
        return f"D{self.id[1:]}"

    def as_json(self, *, with_email: bool) -> Json:
        profile = {"real_name": self.name, "display_name": self.name, "team": self.team_id}
        if with_email and self.email:
            profile["email"] = self.email
        return {
            "id": self.id,
            "team_id": self.team_id,
            "name": self.handle,
            "real_name": self.name,
            "deleted": self.deleted,
            "tz": self.tz,
            "is_bot": self.bot,
            "is_restricted": self.guest,
            "is_ultra_restricted": False,
            "profile": profile,
        }


@dataclass
class Channel:
    id: str
    name: str
    members: set[str] = field(default_factory=set)
    private: bool = False
    archived: bool = False
    dm_with: str | None = None

    @property
    def bot_is_member(self) -> bool:
        return BOT_USER_ID in self.members

    @bot_is_member.setter
    def bot_is_member(self, joined: bool) -> None:
        if joined:
            self.members.add(BOT_USER_ID)
        else:
            self.members.discard(BOT_USER_ID)

    @property
    def kind(self) -> str:
        """The `channel_type` of its events."""
        if self.dm_with:
            return "im"
        return "group" if self.private else "channel"

    @property
    def name_in_payloads(self) -> str:
        return {"im": "directmessage", "group": "privategroup", "channel": self.name}[self.kind]

    def scope(self, access: str) -> str:
        """The scope that grants `read` or `history` access to this kind of conversation."""
        family = {"im": "im", "group": "groups", "channel": "channels"}[self.kind]
        return f"{family}:{access}"


@dataclass
class Group:
    id: str
    handle: str
    members: set[str] = field(default_factory=set)
    disabled: bool = False

    def as_json(self) -> Json:
        return {
            "id": self.id,
            "team_id": TEAM_ID,
            "is_usergroup": True,
            "name": self.handle,
            "handle": self.handle,
            "date_delete": 1_700_000_000 if self.disabled else 0,
            "user_count": len(self.members),
        }


class Directory:
    def __init__(self) -> None:
        self.users = {BOT_USER_ID: User(BOT_USER_ID, BOT_NAME, bot=True)}
        self.channels: dict[str, Channel] = {}
        self.groups: dict[str, Group] = {}
        self.enterprise_id: str | None = None

    def __deepcopy__(self, memo: object) -> Self:
        # A copy of a message is a snapshot of that message, not of the people it names.
        return self

    def open_dm(self, user: User) -> Channel:
        if user.dm_id not in self.channels:
            members = {user.id, BOT_USER_ID}
            self.channels[user.dm_id] = Channel(user.dm_id, user.name, members, private=True, dm_with=user.id)
        return self.channels[user.dm_id]

    def channel_named(self, name: str) -> Channel | None:
        named = (each for each in self.channels.values() if each.name == name and not each.dm_with)
        return next(named, None)

    def mentioned_by(self, handle: str) -> User | Group | None:
        """Whom a typed `@handle` means: a group, a person's full handle, or else a first name."""
        handle = handle.lower()
        matches: list[User | Group] = [
            *(group for group in self.groups.values() if group.handle.lower() == handle),
            *(user for user in self.users.values() if user.handle == handle),
            *(user for user in self.users.values() if user.handle.partition(".")[0] == handle),
        ]
        return matches[0] if matches else None

    def notified_by(self, mentions: set[str], channel: Channel, *, in_thread: bool) -> set[str]:
        """The people whom a new message with these mentions would alert."""
        people = {channel.dm_with} if channel.dm_with else set()
        for mention in mentions:
            if mention in self.groups:
                people |= self.groups[mention].members
            elif mention in self.users:
                people.add(mention)
            elif mention in BROADCASTS and not in_thread:
                people |= channel.members
        members = (self.users[id] for id in people & channel.members if id in self.users)
        return {user.id for user in members if not user.bot and not user.deleted}

    def name_of(self, id: str) -> str:
        if group := self.groups.get(id):
            return group.handle
        named = self.users.get(id) or self.channels.get(id)
        return named.name if named else id

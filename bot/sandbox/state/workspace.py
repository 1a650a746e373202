"""The state of the stand-in: how a test sets it up, and what a test can see of it."""

import asyncio
import secrets
from collections import deque
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from typing import TypeVar

from bot.sandbox.errors_and_limits import Impossible, Json, MissingScope
from bot.sandbox.state.directory import (
    BOT_ID,
    BOT_USER_ID,
    ENTERPRISE_ID,
    TEAM_ID,
    Channel,
    Directory,
    Group,
    User,
)
from bot.sandbox.state.homes import Homes
from bot.sandbox.state.modals import Modals
from bot.sandbox.state.records import Call, Message, View
from bot.sandbox.state.screens import Screens, Surface
from bot.sandbox.state.timeline import Timeline
from bot.sandbox.validation.payloads import Inspector

Result = TypeVar("Result")
POLL_SECONDS = 0.05
MAX_OUTPUT_LINES = 200


class Workspace:
    team_id = TEAM_ID
    bot_id = BOT_ID
    bot_user_id = BOT_USER_ID

    def __init__(self, scopes: Iterable[str], now: Callable[[], float], command: str) -> None:
        self.scopes = list(scopes)
        self.now = now
        self.command_name = command
        self.bot_token = f"xoxb-sandbox-{secrets.token_hex(12)}"
        self.app_token = f"xapp-sandbox-{secrets.token_hex(12)}"
        self.signing_secret = secrets.token_hex(16)
        self.port: int | None = None

        self.directory = Directory()
        self.users = self.directory.users
        self.channels = self.directory.channels
        self.groups = self.directory.groups
        self.timeline = Timeline(self.directory, now)
        self.modals = Modals(self.directory, now)
        self.homes = Homes(self.directory)
        self.inspector = Inspector()
        self._screens = Screens(now)

        self.calls: list[Call] = []
        self.payloads = self.inspector.accepted
        self.violations: list[str] = []
        self.lost_envelopes: list[Json] = []
        self.guide: list[str] = []
        # The page's shortcut button: its label, and the text of a slash command whose reply holds the link to
        # open.
        self.shortcut: tuple[str, str] | None = None
        self.output: deque[Json] = deque(maxlen=MAX_OUTPUT_LINES)

        # Conditions that a test may change at any moment.
        self.request_url: str | None = None
        self.ack_timeout = 3.0
        self.retry_delays: Iterable[float] = (0, 60, 300)
        self.latency = 0.0
        self.page_size = 999
        self.accept_sockets = True
        self.mute_sockets = False
        # By default, dead sockets get their turn of envelopes like live ones. If this lists envelope types
        # ("interactive", "events_api", "slash_commands"), they get all of those and no others.
        self.dead_sockets_take: Collection[str] | None = None
        # Whether the bot's own posts and updates come back to it as events.
        self.echo = True
        # How long, by the clock `now`, people still see the old version of an updated message or view.
        self.redraw_delay = 0.0
        self.token_error: str | None = None

        self._change = asyncio.Event()

    @property
    def url(self) -> str:
        if self.port is None:
            raise RuntimeError("The sandbox has no address until it is started")
        return f"http://127.0.0.1:{self.port}/"

    @property
    def api_url(self) -> str:
        return f"{self.url}api/"

    def add_user(
        self,
        id: str,
        name: str,
        email: str | None = None,
        guest: bool = False,
        bot: bool = False,
        external: bool = False,
        deleted: bool = False,
        sister: bool = False,
    ) -> User:
        """A `sister` user makes this an Enterprise Grid workspace, so add one before the bot starts."""
        if sister:
            self.directory.enterprise_id = ENTERPRISE_ID
        self.users[id] = User(id, name, email, guest, bot, external, deleted, sister)
        return self.users[id]

    def describe(self, user: User) -> Json:
        """The user as the Web API and events give them."""
        described = user.as_json(with_email="users:read.email" in self.scopes)
        if (enterprise_id := self.directory.enterprise_id) and not user.external:
            described["enterprise_user"] = {
                "id": user.id,
                "enterprise_id": enterprise_id,
                "teams": [user.team_id],
            }
        return described

    def add_channel(
        self,
        id: str,
        name: str,
        members: Iterable[str] = (),
        private: bool = False,
        bot_is_member: bool = True,
        archived: bool = False,
    ) -> Channel:
        self.channels[id] = Channel(id, name.removeprefix("#"), set(members), private, archived)
        self.channels[id].bot_is_member = bot_is_member
        return self.channels[id]

    def add_group(self, id: str, handle: str, members: Iterable[str] = ()) -> Group:
        self.groups[id] = Group(id, handle.removeprefix("@"), set(members))
        return self.groups[id]

    def archive(self, channel_id: str) -> None:
        self.channels[channel_id].archived = True

    def unarchive(self, channel_id: str) -> None:
        self.channels[channel_id].archived = False

    def deactivate(self, user_id: str) -> None:
        """The person stays in the lists of their channels and groups, which is the harder case for a bot."""
        self.users[user_id].deleted = True

    def reactivate(self, user_id: str) -> None:
        self.users[user_id].deleted = False

    def revoke_token(self, error: str = "token_revoked") -> None:
        """Refuse the bot token. Sockets, the app token and response URLs keep working."""
        self.token_error = error

    def restore_token(self) -> None:
        self.token_error = None

    def messages(self, channel_id: str) -> list[Message]:
        """Oldest first, with thread replies and without ephemerals."""
        return list(self.timeline.by_channel[channel_id].values())

    def dms(self, user_id: str) -> list[Message]:
        return self.messages(self.users[user_id].dm_id)

    def ephemerals(self, user_id: str) -> list[Message]:
        return list(self.timeline.ephemerals_by_user[user_id].values())

    def modal(self, user_id: str) -> View | None:
        return self.modals.top(user_id)

    def home(self, user_id: str) -> View | None:
        return self.homes.of(user_id)

    def on_screen(self, surface: Surface) -> Surface:
        """A live message or view as people see it now: an old copy while `redraw_delay` lasts."""
        return self._screens.showing(surface)

    def delay_redraw(self, surface: Message | View) -> None:
        self._screens.hold(surface, self.redraw_delay)

    def permalink(self, message: Message) -> str:
        link = f"{self.url}archives/{message.channel}/p{message.ts.replace('.', '')}"
        return f"{link}?thread_ts={message.thread_ts}&cid={message.channel}" if message.thread_ts else link

    def active_user(self, user_id: str) -> User:
        if self.users[user_id].deleted:
            raise Impossible("This account has been deactivated.")
        return self.users[user_id]

    def active_channel(self, channel_id: str) -> Channel:
        if self.channels[channel_id].archived:
            raise Impossible("This channel is archived.")
        return self.channels[channel_id]

    def log(self, line: str, agent: str = "", channel_id: str | None = None) -> None:
        """Add a line to the page's "Agent output" panel. With a `channel_id`, other channels leave it out."""
        self.output.append({"text": line, "agent": agent, "channel": channel_id})
        self.announce_change()

    def require_scope(self, scope: str) -> None:
        if scope not in self.scopes:
            raise MissingScope(scope, self.scopes)

    def announce_change(self) -> None:
        self._change.set()
        self._change.clear()

    async def next_change(self, timeout: float) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(timeout):
                await self._change.wait()

    async def until(self, condition: Callable[[], Result | None], timeout: float = 5) -> Result:
        """The first truthy value of `condition`, which is also polled, as it may look outside Slack."""
        deadline = asyncio.get_running_loop().time() + timeout
        while not (result := condition()):
            remaining = deadline - asyncio.get_running_loop().time()
            if remaining <= 0:
                recent = [(call.method, call.error) for call in self.calls[-5:]]
                raise TimeoutError(
                    f"Not true after {timeout} s. Last calls: {recent}. Violations: {self.violations}"
                )
            await self.next_change(min(POLL_SECONDS, remaining))
        return result

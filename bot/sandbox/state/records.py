"""What the stand-in keeps and hands to tests: messages, views, calls and acknowledgements."""

from dataclasses import dataclass, field

from bot.sandbox.errors_and_limits import Json, without_none
from bot.sandbox.state.directory import APP_ID, BOT_ID, BOT_USER_ID, SLACKBOT_ID, TEAM_ID, Directory
from bot.sandbox.validation import mrkdwn, visible_text


@dataclass(frozen=True)
class Ack:
    """The bot's answer to one delivery."""

    ok: bool
    payload: Json | None = None
    seconds: float = 0.0


@dataclass(frozen=True)
class Tap:
    """What a tap at some position hit."""

    label: str | None
    """The button that was there, if any."""
    ack: Ack | None
    """None if nothing was sent: there was no button, or it only opened its confirm dialog."""


@dataclass(frozen=True)
class Call:
    method: str
    args: Json
    error: str | None
    at: float


@dataclass(frozen=True)
class Content:
    """The part of a message that an update replaces."""

    text: str
    blocks: list[Json]
    parsing: mrkdwn.Parsing = mrkdwn.VERBATIM
    metadata: Json | None = None


@dataclass
class Message:
    """A live message: updates change it in place. `copy.deepcopy` keeps it as it was."""

    channel: str
    ts: str
    user: str
    text: str
    blocks: list[Json] = field(repr=False)
    parsing: mrkdwn.Parsing = field(repr=False)
    directory: Directory = field(repr=False)
    as_posted: Content = field(repr=False)
    metadata: Json | None = None
    thread_ts: str | None = None
    only_for: str | None = None
    broadcast: bool = False
    files: list[Json] = field(default_factory=list)
    attachments: list[Json] = field(default_factory=list, repr=False)
    updates: int = 0
    edited_ts: str | None = None
    ack: Ack = field(default=Ack(ok=False), repr=False, compare=False)
    first_event: Json | None = field(default=None, repr=False, compare=False)

    @property
    def visible_text(self) -> str:
        return visible_text.words(self._block_parts() if self.blocks else self.text_parts(), self.directory)

    @property
    def buttons(self) -> list[str]:
        return [button["text"]["text"] for _, button in visible_text.buttons(self.blocks)]

    @property
    def pings(self) -> set[str]:
        return visible_text.pings(self.text_parts() + self._block_parts())

    @property
    def notified(self) -> set[str]:
        """The people whom its posting alerted. An update or an ephemeral message alerts nobody."""
        if self.only_for:
            return set()
        posted, directory = self.as_posted, self.directory
        parts = mrkdwn.parse(posted.text, directory, posted.parsing)
        mentions = visible_text.pings([*parts, *visible_text.paragraphs(posted.blocks, directory)])
        channel = directory.channels[self.channel]
        return directory.notified_by(mentions, channel, in_thread=self.thread_ts is not None) - {self.user}

    @property
    def unfolded_text(self) -> str:
        """The text that no client hides behind "See more", as one may in a section without `expand`."""
        blocks = [block for block in self.blocks if block["type"] != "section" or block.get("expand")]
        return visible_text.words(visible_text.paragraphs(blocks, self.directory), self.directory)

    @property
    def is_tombstone(self) -> bool:
        """Whether this is what remains of a deleted message that has replies."""
        return self.user == SLACKBOT_ID

    @property
    def links(self) -> set[str]:
        return visible_text.links(self.text_parts() + self._block_parts())

    def text_parts(self) -> list[Json]:
        return mrkdwn.parse(self.text, self.directory, self.parsing)

    def _block_parts(self) -> list[Json]:
        return list(visible_text.paragraphs(self.blocks, self.directory))


@dataclass
class View:
    """A live modal or Home tab. `view` is what the bot sent, with the ids that Slack fills in."""

    id: str
    user: str
    view: Json
    root_id: str
    previous_id: str | None
    directory: Directory = field(repr=False)
    updates: int = 0
    last_change: int = 0
    """The value of `updates` after the last update that changed the view."""
    submissions: int = 0
    errors: dict[str, str] = field(default_factory=dict)

    @property
    def blocks(self) -> list[Json]:
        return list(self.view["blocks"])

    @property
    def is_modal(self) -> bool:
        return bool(self.view["type"] == "modal")

    @property
    def hash(self) -> str:
        return f"{self.updates}.{self.id}"

    @property
    def visible_text(self) -> str:
        title = [self.view["title"]] if self.is_modal else []
        return visible_text.words(
            visible_text.paragraphs(title + self.blocks, self.directory), self.directory
        )

    @property
    def buttons(self) -> list[str]:
        return [button["text"]["text"] for _, button in visible_text.buttons(self.blocks)]

    @property
    def inputs(self) -> dict[str, Json]:
        """The input blocks, by label."""
        return {block["label"]["text"]: block for block in self.blocks if block["type"] == "input"}

    @property
    def submit_label(self) -> str | None:
        return str(self.view["submit"]["text"]) if "submit" in self.view else None

    def replace(self, view: Json) -> None:
        self.updates += 1
        if view != self.view:
            self.last_change = self.updates
        self.view = view
        self.errors = {}

    def as_json(self, state: Json | None = None) -> Json:
        return {
            "private_metadata": "",
            "callback_id": "",
            "external_id": "",
            **self.view,
            **without_none(previous_view_id=self.previous_id),
            "id": self.id,
            "root_view_id": self.root_id,
            "hash": self.hash,
            "state": {"values": state or {}},
            "team_id": TEAM_ID,
            "app_id": APP_ID,
            "bot_id": BOT_ID,
        }


def author_fields(message: Message) -> Json:
    if message.is_tombstone:
        return {"user": SLACKBOT_ID, "hidden": True}
    author = message.directory.users[message.user]
    fields: Json = {"user": author.id, "team": author.team_id}
    if author.bot:
        # Posts of modern apps carry a bot_id and no bot_message subtype.
        ours = author.id == BOT_USER_ID
        fields["bot_id"] = BOT_ID if ours else f"B{author.id[1:]}"
        fields["app_id"] = APP_ID if ours else f"A{author.id[1:]}"
    return fields

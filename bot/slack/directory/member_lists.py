"""Who is in the groups and channels that the config names. The lists say nothing of accounts."""

import asyncio
import time
from collections.abc import Callable, Iterable, Set
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from bot.runtime.background import Background
from bot.runtime.clock import Clock
from bot.slack.client.web_api import PAGE, SlackApi, SlackError
from bot.slack.directory.lookup import LAG_SECONDS, Lookup, Unknown

# A list is trusted for two minutes, which leaves time for a read that fails or must wait its turn.
REFRESH_SECONDS = 45
RETRY_SECONDS = 10
_AUDIENCE_SECONDS = 120
# For each page and replica, so that a stream of events cannot use up Slack's limits.
_BETWEEN_READS = 4


class Key(NamedTuple):
    # `channel` is only a channel's id. `audience` is who can answer there: nobody, once it is archived.
    kind: Literal["group", "channel", "members", "audience"]
    # As the config writes it.
    name: str


@dataclass
class MemberList:
    # Of the group or channel. It is empty while the name stands for nothing.
    id: str = ""
    # None until Slack has answered.
    people: frozenset[str] | None = None
    read_at: float = float("-inf")
    # What to tell the operator; and Slack's error, if the last read failed.
    problem: str | None = None
    error: str | None = None
    # Those who an event says have left, each with its time, until a read has settled it.
    doubted: dict[str, float] = field(default_factory=dict)
    has_changed: bool = False
    reading: asyncio.Task[None] | None = None
    # In monotonic time.
    tried_at: float = float("-inf")
    _last_without: tuple[object, frozenset[str]] = (None, frozenset())

    def without(self, excluded: frozenset[str]) -> frozenset[str] | None:
        """An unchanged result stays the same object, as a large one is slow to make and to compare."""
        if self.people is None or not (left_out := self.people & excluded):
            return self.people
        if self._last_without[0] != (self.people, left_out):
            self._last_without = ((self.people, left_out), self.people - left_out)
        return self._last_without[1]


class MemberLists:
    def __init__(
        self, slack_api: SlackApi, clock: Clock, background: Background, on_change: Callable[[], None]
    ) -> None:
        self._slack_api = slack_api
        self._clock = clock
        self._background = background
        self._on_change = on_change
        self.lists: dict[Key, MemberList] = {}
        # Found once and kept: after a rename, anybody could make a channel with the old name.
        self._channels: dict[str, str] = {}

    def follow(self, keys: Set[Key]) -> None:
        self.lists = {key: self.lists.get(key) or MemberList() for key in keys}

    def is_about(self, id: str) -> bool:
        return bool(self._about(id))

    def handle_is(self, id: str, handle: str) -> bool:
        """Whether the config names that group by this handle, or by its id alone."""
        return all(key.name in (id, handle) for key, each in self.lists.items() if each.id == id)

    def doubt(self, id: str, people: Iterable[str] | None) -> None:
        """`people` may have left that group or channel. None stands for all its members."""
        for each in self._about(id):
            each.has_changed = True
            each.doubted |= dict.fromkeys(each.people or () if people is None else people, self._clock())
        self._on_change()

    def mark_changed(self) -> None:
        for key, each in self.lists.items():
            each.has_changed |= key.kind in ("group", "members")

    def read_what_is_due(self, replicas: int) -> None:
        due = {key for key, each in self.lists.items() if self._is_due(key, each, replicas)}
        self._start(due)

    async def read(self, keys: Iterable[Key], since: float | None = None) -> None:
        """Without `since`, reads afresh. With it, a read that began then or later will do."""
        lists = {key: self.lists[key] for key in keys}
        if under_way := [each.reading for each in lists.values() if each.reading]:
            await asyncio.wait(under_way)
        now = self._clock()
        self._start(
            {
                key
                for key, each in lists.items()
                if since is None or each.error or not since <= each.read_at <= now
            }
        )
        if begun := [each.reading for each in lists.values() if each.reading]:
            await asyncio.wait(begun)

    def _about(self, id: str) -> list[MemberList]:
        """A list that is being read for the first time has no id yet, so any event may be about it."""
        return [
            each
            for key, each in self.lists.items()
            if key.kind in ("group", "members") and (each.id == id or each.people is None)
        ]

    def _is_due(self, key: Key, each: MemberList, replicas: int) -> bool:
        waited = time.monotonic() - each.tried_at
        if each.error or each.people is None:
            return waited >= RETRY_SECONDS
        pages = 1 if key.kind == "group" else 1 + len(each.people) // PAGE
        if (each.has_changed or each.doubted) and waited >= _BETWEEN_READS * pages * replicas:
            return True
        period = _AUDIENCE_SECONDS if key.kind == "audience" else REFRESH_SECONDS
        return abs(self._clock() - each.read_at) >= period

    def _start(self, keys: Set[Key]) -> None:
        """Each list has a task of its own, so that a slow one holds up no other."""
        keys = {key for key in keys if key in self.lists and not self.lists[key].reading}
        # One call gives all the groups.
        with_groups = any(key.kind == "group" for key in keys)
        lookup = Lookup(self._slack_api, self._slack_api.identity)
        for key, each in self.lists.items():
            if key in keys or (with_groups and key.kind == "group" and not each.reading):
                each.has_changed, each.tried_at = False, time.monotonic()
                each.reading = self._background.spawn(self._read(key, each, lookup, self._clock()))

    async def _read(self, key: Key, each: MemberList, lookup: Lookup, began: float) -> None:
        try:
            id, people = await self._ask(key, lookup)
            _keep(each, id, people, began, None)
        except Unknown as unknown:
            _keep(each, "", frozenset(), began, str(unknown))
        except SlackError as failure:
            # A failure says nothing about who is there, so what was known stays.
            what = key.name if key.kind == "group" else "the channel"
            each.problem, each.error = f"Slack would not look up {what} ({failure})", failure.error
        finally:
            each.reading = None
            self._on_change()

    async def _ask(self, key: Key, lookup: Lookup) -> tuple[str, frozenset[str]]:
        if key.kind == "group":
            return await lookup.group(key.name)
        if key.name not in self._channels:
            self._channels[key.name] = await lookup.channel(key.name)
        id = self._channels[key.name]
        if key.kind == "channel" or (key.kind == "audience" and await lookup.is_archived(id)):
            return id, frozenset()
        return id, await lookup.members(id)


def _keep(each: MemberList, id: str, people: frozenset[str], began: float, problem: str | None) -> None:
    each.id, each.read_at, each.problem, each.error = id, began, problem, None
    # An unchanged list stays the same object, which is quick to compare.
    if people != each.people:
        each.people = people
    each.doubted = {
        person: at for person, at in each.doubted.items() if person in people and began < at + LAG_SECONDS
    }

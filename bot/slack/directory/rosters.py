"""The people behind each policy, kept at hand so that a click never waits for Slack."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass, replace
from functools import partial

from cachetools import TTLCache

from bot.config.provider import ConfigProvider
from bot.runtime.background import wait_for
from bot.runtime.clock import Clock
from bot.slack.client.web_api import Identity, SlackApi, SlackError
from bot.slack.directory.display_names import Names
from bot.slack.directory.lookup import Found, Lookup, Unknown, names_one_person
from engine.config.policy import EVERYONE_IN_CHANNEL, Policy, one_person
from engine.config.root import Config
from engine.errors import Refusal
from engine.permissions import Roster
from hitl.shared.constants import Code

log = logging.getLogger(__name__)
REFRESH_SECONDS = 120
_RETRY_SECONDS = 10
# When Slack cannot be asked for this long, a group's members may no longer be its members.
_TRUSTED_SECONDS = 600
_REQUESTER_SECONDS = 5
_COLLEAGUE_SECONDS = 2
# The auditors are kept under this key in place of a policy's name. No policy's name has a space.
_AUDITORS = "of auditors"
_CHANNEL, _IN_CHANNEL = "#", "#members"


@dataclass(frozen=True)
class _Known:
    found: Found
    at: float


class Directory:
    def __init__(self, slack_api: SlackApi, identity: Identity, config: ConfigProvider, clock: Clock) -> None:
        self._identity = identity
        self._new_lookup = partial(Lookup, slack_api, identity)
        self._config = config
        self._clock = clock
        # By policy and name. A name that Slack has never answered for is absent.
        self._known: dict[tuple[str, str], _Known] = {}
        self._channels: dict[str, str] = {}
        # For each policy: its roster, a stale one that trusts only people named one by one, and the time
        # from which the stale one is used.
        self._rosters: dict[str, tuple[Roster, Roster, float]] = {}
        self._requesters: TTLCache[str, str] = TTLCache(10_000, _TRUSTED_SECONDS)
        self._refreshing = asyncio.Lock()
        # By policy: when its last finished look-up began.
        self._asked_at: dict[str, float] = {}
        # The names whose last look-up failed, each with Slack's error.
        self._failing: dict[tuple[str, str], str] = {}
        self.problems: dict[tuple[str, str], str] = {}
        self.loaded = asyncio.Event()
        self.names = Names(slack_api, clock)
        self._config_changed = asyncio.Event()
        # Set once Slack has been asked about every name in the current config.
        self.follows_config = asyncio.Event()
        # The channel that each policy had when its people were looked up.
        self._looked_up_in: dict[str, str | None] = {}
        config.subscribe(self._follow_config)

    @property
    def workspace_url(self) -> str:
        return self._identity.url

    def roster(self, policy: str) -> Roster:
        fresh, stale, trusted_until = self._rosters.get(policy) or self._rosters[_AUDITORS]
        roster = fresh if self._clock() < trusted_until else stale
        if not self._config.current.auditors:
            return roster
        fresh, stale, trusted_until = self._rosters[_AUDITORS]
        return replace(roster, auditors=(fresh if self._clock() < trusted_until else stale).auditors)

    def problem(self) -> str | None:
        if errors := sorted(set(self._failing.values())):
            return f"Slack would not say who some approvers are ({', '.join(errors)}); the log names them"
        known = all(self.roster(name).is_known for name in self._config.current.policies)
        return None if known else "Slack has not yet said who the approvers are"

    def warnings(self) -> list[str]:
        return [f"{_label(policy)}: {problem}" for (policy, _), problem in self.problems.items()]

    def handle_of(self, group: str) -> str:
        """Returns the group's name as it is written in the config."""
        return next((name for (_, name), known in self._known.items() if known.found.mention == group), group)

    async def identify(self, person: str) -> str:
        """The Slack id of whoever a request is made for."""
        if (id := self._requesters.get(person)) is None:
            try:
                async with asyncio.timeout(_REQUESTER_SECONDS):
                    id = self._requesters[person] = await self._new_lookup().person(person)
            except Unknown:
                raise Refusal(
                    Code.INVALID, f"requested_by: {person} matches nobody in the workspace"
                ) from None
            except (SlackError, TimeoutError):
                raise Refusal(Code.UNAVAILABLE, "requested_by: Slack could not be asked; try again") from None
        return id

    async def colleague(self, person: str) -> str | None:
        """The id of a full member of the workspace. It is asked inside a modal's three seconds."""
        try:
            async with asyncio.timeout(_COLLEAGUE_SECONDS):
                return await self._new_lookup().full_member(one_person(person))
        except ValueError:
            return None
        except (SlackError, TimeoutError):
            raise Refusal(Code.UNAVAILABLE, "Slack could not be asked who that is; try again") from None

    async def keep_fresh(self) -> None:
        while True:
            self._config_changed.clear()
            try:
                answered = await self.refresh()
            except Exception:
                log.exception("could not look up the approvers")
                answered = False
            self.loaded.set()
            await wait_for(self._config_changed, REFRESH_SECONDS if answered else _RETRY_SECONDS)

    async def refresh(self) -> bool:
        """False if Slack left something unanswered; what was known of that is kept."""
        async with self._refreshing:
            config, lookup, began, answered = self._config.current, self._new_lookup(), self._clock(), True
            everyone = [name for policy in config.policies.values() for name in _names(policy)]
            everyone += config.auditors
            try:
                await lookup.expect(filter(names_one_person, everyone))
            except SlackError as failure:
                log.warning("could not list the workspace (%s); asking about each person", failure)
            for name in config.policies:
                answered &= await self._refresh_policy(config, name, lookup, began)
            for entry in config.auditors:
                answered &= await self._learn(config, _AUDITORS, entry, partial(lookup.people, entry, None))
            self._build_auditors()
            if config is self._config.current:
                self.follows_config.set()
            return answered

    async def confirm(self, policy: str, since: float) -> None:
        """Looks the policy's people up again, unless a look-up that began at `since` or later has done so."""
        async with self._refreshing:
            is_fresh = since <= self._asked_at.get(policy, -float("inf")) <= self._clock()
            if not is_fresh and policy in self._config.current.policies:
                await self._refresh_policy(self._config.current, policy, self._new_lookup(), self._clock())

    def _follow_config(self, config: Config) -> None:
        """Keeps what is known of the names that are still in use, and has the new ones looked up."""
        kept = {(_AUDITORS, entry) for entry in config.auditors}
        for name, policy in config.policies.items():
            entries = [*_names(policy), _CHANNEL, _IN_CHANNEL]
            if self._looked_up_in.get(name) != policy.channel:
                entries = [entry for entry in _names(policy) if entry != EVERYONE_IN_CHANNEL]
            kept.update((name, entry) for entry in entries)
        self._known = {key: known for key, known in self._known.items() if key in kept}
        self._failing = {key: error for key, error in self._failing.items() if key in kept}
        self.problems = {key: problem for key, problem in self.problems.items() if key in kept}
        self._looked_up_in = {name: policy.channel for name, policy in config.policies.items()}
        self._asked_at.clear()
        self._build_auditors()
        for name, policy in config.policies.items():
            self._build(name, policy)
        for name in self._rosters.keys() - {*config.policies, _AUDITORS}:
            del self._rosters[name]
        self.follows_config.clear()
        self._config_changed.set()

    async def _refresh_policy(self, config: Config, name: str, lookup: Lookup, began: float) -> bool:
        policy, learn = config.policies[name], partial(self._learn, config, name)
        answered = await learn(_CHANNEL, partial(self._find_channel, lookup, policy))
        channel = self._channel_of(policy)
        if (name, _CHANNEL) in self._known:
            for entry in _names(policy):
                answered &= await learn(entry, partial(lookup.people, entry, channel))
        if channel and policy.timeout.action != "pause":
            answered &= await learn(_IN_CHANNEL, partial(_audience, lookup, channel))
        if config is self._config.current:
            self._build(name, policy)
            self._asked_at[name] = began
        return answered

    def _channel_of(self, policy: Policy) -> str | None:
        return self._channels.get(policy.channel) if policy.channel else None

    async def _find_channel(self, lookup: Lookup, policy: Policy) -> Found:
        # Found once and kept: after a rename, anybody could make a channel with the old name.
        if policy.channel and policy.channel not in self._channels:
            self._channels[policy.channel] = await lookup.channel(policy.channel)
        return Found(frozenset(), "")

    async def _learn(
        self, config: Config, policy: str, name: str, ask: Callable[[], Awaitable[Found]]
    ) -> bool:
        """Drops the answer if the config was replaced meanwhile, as it may be about another channel."""
        key = (policy, name)
        try:
            answer: Found | Unknown | SlackError = await ask()
        except (Unknown, SlackError) as failure:
            answer = failure
        if config is not self._config.current:
            return False
        if isinstance(answer, Found):
            self._known[key] = _Known(answer, self._clock())
            self.problems.pop(key, None)
            self._failing.pop(key, None)
            return True
        if isinstance(answer, Unknown):
            problem, answered = str(answer), True
            self._known[key] = _Known(Found(frozenset(), ""), self._clock())
            self._failing.pop(key, None)
        else:
            # A failure says nothing about who is there, so what was known stays.
            problem = f"Slack would not look up {name if name[0] != '#' else 'the channel'} ({answer})"
            self._failing[key], answered = answer.error, False
        if self.problems.get(key) != problem:
            log.warning("%s: %s", _label(policy), problem)
        self.problems[key] = problem
        return answered

    def _build_auditors(self) -> None:
        known = {
            entry: each
            for entry in self._config.current.auditors
            if (each := self._known.get((_AUDITORS, entry)))
        }

        def roster(entries: Iterable[str]) -> Roster:
            return Roster(auditors=frozenset().union(*(known[entry].found.people for entry in entries)))

        read_at = (each.at for entry, each in known.items() if not names_one_person(entry))
        trusted_until = min(read_at, default=float("inf")) + _TRUSTED_SECONDS
        self._rosters[_AUDITORS] = (roster(known), roster(filter(names_one_person, known)), trusted_until)

    def _build(self, name: str, policy: Policy) -> None:
        known = {
            entry: found
            for entry in [*_names(policy), _IN_CHANNEL]
            if (found := self._known.get((name, entry)))
        }

        def people(*entries: str) -> frozenset[str]:
            return frozenset().union(*(known[entry].found.people for entry in entries if entry in known))

        def mentions(*entries: str) -> tuple[str, ...]:
            found = (known[entry].found for entry in entries if entry in known)
            return tuple(dict.fromkeys(each.mention for each in found if each.people))

        lead_groups = [entry for step in policy.escalate for entry in step.to if not names_one_person(entry)]
        groups = [entry for entry in _names(policy) if entry in known and not names_one_person(entry)]
        roster = Roster(
            channel=self._channel_of(policy),
            approvers=people(*policy.people),
            leads=tuple(people(*step.to) for step in policy.escalate),
            mentions=mentions(*(policy.stages[0].people if policy.stages else policy.approvers)),
            members={entry: people(entry) for entry in policy.people},
            mention_of={entry: id for entry in policy.people for id in mentions(entry)},
            lead_mentions=tuple(mentions(*step.to) for step in policy.escalate),
            lead_groups={id: people(entry) for entry in lead_groups for id in mentions(entry)},
            groups={entry: people(entry) for entry in groups},
            delegates=people(*policy.delegates),
            in_channel=people(_IN_CHANNEL),
            first_names=frozenset().union(*(each.found.first_names for each in known.values())),
            current=all(failed != name for failed, _ in self._failing),
            complete=all((name, entry) in self._known for entry in (_CHANNEL, *_names(policy))),
        )
        # With stages, being named for one place does not confirm that somebody is still in another's group.
        unverified = people(*groups) - people(*filter(names_one_person, policy.approvers))
        trusted_until = min((known[entry].at for entry in groups), default=float("inf")) + _TRUSTED_SECONDS
        self._rosters[name] = (roster, replace(roster, unverified=unverified), trusted_until)


def _label(policy: str) -> str:
    return "auditors" if policy == _AUDITORS else f"policy {policy}"


def _names(policy: Policy) -> list[str]:
    leads = (name for step in policy.escalate for name in step.to)
    return list(dict.fromkeys([*policy.people, *leads, *policy.delegates]))


async def _audience(lookup: Lookup, channel: str) -> Found:
    """Nobody can click or reply in an archived channel."""
    return Found(frozenset() if await lookup.is_archived(channel) else await lookup.members(channel), "")

"""The people behind each policy, kept at hand and up to date."""

import asyncio
import heapq
import logging
import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import chain, zip_longest

from cachetools import TTLCache

from bot.config.provider import ConfigProvider
from bot.runtime.background import Background, attempt, wait_for
from bot.runtime.clock import Clock
from bot.services.shared.people import CLICK_SECONDS
from bot.slack.client.web_api import SlackApi, SlackError
from bot.slack.directory.accounts import Accounts
from bot.slack.directory.display_names import Names
from bot.slack.directory.lookup import Lookup, Unknown, names_one_person
from bot.slack.directory.member_lists import REFRESH_SECONDS, RETRY_SECONDS, MemberLists
from bot.slack.directory.roster_builder import Built, RosterBuilder, groups_among, lists_of, names_in
from engine.config.policy import MAX_DMS, USER_ID, one_person
from engine.config.root import Config
from engine.errors import Refusal
from engine.permissions import Roster
from hitl.shared.constants import Code
from storage.db.store import Store

log = logging.getLogger(__name__)
_TICK_SECONDS = 1
# A list that is slow holds up the look-ups of accounts no longer than this.
_LISTS_SECONDS = 15
_AHEAD_SECONDS = 2
_REQUESTER_SECONDS = 5
_REQUESTER_KEPT_SECONDS = 600
_COLLEAGUE_SECONDS = 2


class Directory:
    def __init__(self, slack_api: SlackApi, store: Store, config: ConfigProvider, clock: Clock) -> None:
        self._slack_api = slack_api
        self._store = store
        self._config = config
        self._clock = clock
        self._new_lookup = partial(Lookup, slack_api, slack_api.identity)
        self._background = Background()
        self.lists = MemberLists(slack_api, clock, self._background, self._rebuild_soon)
        self.accounts = Accounts(slack_api, store, clock, self._background, self._rebuild_soon)
        self.names = Names(slack_api, clock)
        # Both are replaced whole, because transactions read them from another thread.
        self._rosters: dict[str, Built] = {}
        self._auditors: Built
        self._warnings: list[str] = []
        self._is_outdated = False
        self._requesters: TTLCache[str, str] = TTLCache(10_000, _REQUESTER_KEPT_SECONDS)
        self._finding_emails: asyncio.Task[None] | None = None
        self._checking_ahead: asyncio.Task[None] | None = None
        self._replicas = 1
        self._woken = asyncio.Event()
        # Set once Slack has been asked about every name in the current config.
        self.follows_config = asyncio.Event()
        self._followed: Config | None = None
        config.subscribe(self._follow_config)

    @property
    def workspace_url(self) -> str:
        return self._slack_api.identity.url

    def roster(self, policy: str) -> Roster:
        now = self._clock()
        built, auditors = self._rosters.get(policy), self._auditors.at(now)
        if built is None:
            return auditors
        return replace(built.at(now), auditors=auditors.auditors) if auditors.auditors else built.at(now)

    def problem(self) -> str | None:
        of_lists = (each.error for each in self.lists.lists.values())
        if errors := sorted(
            set(filter(None, [self.accounts.id_error, self.accounts.email_error, *of_lists]))
        ):
            return f"Slack would not say who some approvers are ({', '.join(errors)}); the log names them"
        known = all(self.roster(name).is_known for name in self._config.current.policies)
        return None if known else "Slack has not yet said who the approvers are"

    def warnings(self) -> list[str]:
        return self._warnings

    def handle_of(self, group: str) -> str:
        """Returns the group's name as it is written in the config."""
        return next((key.name for key, each in self.lists.lists.items() if each.id == group), group)

    async def check(self, people: Iterable[str], seconds: float = CLICK_SECONDS) -> None:
        await self.accounts.check(people, seconds)
        self._rebuild()

    def has_left(self, person: str) -> bool:
        account = self.accounts.known.get(person)
        return account is not None and account.status == "gone"

    async def check_patiently(self, person: str, since: float) -> bool:
        is_answered = await self.accounts.check_patiently(person, since)
        self._rebuild()
        return is_answered

    async def confirm(self, policy: str, since: float) -> None:
        """Reads the policy's lists again, unless a read that began at `since` or later has done so."""
        if found := self._config.current.policies.get(policy):
            await self.lists.read(lists_of(found), since)
            self._rebuild()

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

    def wake(self) -> None:
        self._woken.set()

    async def keep_fresh(self) -> None:
        accounts, last_round = self.accounts, time.monotonic()
        while True:
            self._woken.clear()
            period = RETRY_SECONDS if accounts.id_error or accounts.email_error else REFRESH_SECONDS
            if self._followed is not self._config.current:
                self._followed = self._config.current
                self._background.spawn(self.refresh())
            else:
                self.lists.read_what_is_due(self._replicas)
                if self.follows_config.is_set() and not accounts.email_error and accounts.unknown_emails():
                    self._find_emails()
                if time.monotonic() - last_round >= period:
                    last_round = time.monotonic()
                    self._background.spawn(self._refresh_accounts(lists_are_read=None))
            await wait_for(self._woken, _TICK_SECONDS)

    async def refresh(self) -> None:
        """Reads every list now, and looks up the accounts that are due."""
        config = self._config.current
        reading = self._background.spawn(self.lists.read(list(self.lists.lists)))
        await self._refresh_accounts(reading)
        await reading
        self._rebuild()
        if config is self._config.current:
            self.follows_config.set()

    async def stop(self) -> None:
        await self._background.stop()
        await self.names.background.stop()
        await attempt(self.accounts.save)

    async def _refresh_accounts(self, lists_are_read: asyncio.Task[None] | None) -> None:
        with suppress(SlackError):
            await self._slack_api.know_identity()
            await attempt(self._load)
        finding_emails = self._find_emails()
        if lists_are_read:
            await asyncio.wait([lists_are_read], timeout=_LISTS_SECONDS)
        if self._checking_ahead is None or self._checking_ahead.done():
            self._checking_ahead = self._background.spawn(self.accounts.check_ahead(self._worth_checking()))
        await asyncio.wait([self._checking_ahead], timeout=_AHEAD_SECONDS)
        await attempt(self.accounts.save)
        await asyncio.wait([finding_emails])
        await attempt(self.accounts.save)

    def _find_emails(self) -> asyncio.Task[None]:
        if self._finding_emails is None or self._finding_emails.done():
            self._finding_emails = self._background.spawn(self.accounts.find_emails())
        return self._finding_emails

    async def _load(self) -> None:
        await self.accounts.load()
        self._replicas = max(1, await self._store.read(lambda session: len(set(session.replicas()))))

    def _worth_checking(self) -> list[str]:
        """The policies take turns. Those in the channel come first, as proof that somebody could answer."""
        self._rebuild()
        policies, queues = self._config.current.policies, []
        for name in sorted(policies, key=lambda name: policies[name].timeout.action == "pause"):
            roster = self._rosters[name].fresh
            everybody = [
                roster.approvers & roster.in_channel,
                roster.approvers,
                *roster.leads,
                roster.delegates,
            ]
            first = chain.from_iterable(heapq.nsmallest(MAX_DMS, people) for people in everybody)
            queues.append([*first, *filter(USER_ID.fullmatch, names_in(policies[name]))])
        queues.append(list(filter(USER_ID.fullmatch, self._config.current.auditors)))
        queues.append(list(filter(None, self.accounts.owners().values())))
        return [id for turn in zip_longest(*queues) for id in turn if id]

    def _follow_config(self, config: Config) -> None:
        """Keeps what is known of the names that are still in use, and has the new ones looked up."""
        policies = config.policies.values()
        self.lists.follow({*groups_among(config.auditors), *chain(*map(lists_of, policies))})
        named = filter(names_one_person, chain(config.auditors, *map(names_in, policies)))
        self.accounts.follow({name for name in named if not USER_ID.fullmatch(name)})
        self._build(config)
        self.follows_config.clear()
        self.wake()

    def _rebuild_soon(self) -> None:
        if not self._is_outdated:
            self._is_outdated = True
            asyncio.get_running_loop().call_soon(self._rebuild)

    def _rebuild(self) -> None:
        if self._is_outdated:
            self._build(self._config.current)

    def _build(self, config: Config) -> None:
        self._is_outdated = False
        builder = RosterBuilder(self.lists.lists, self.accounts, config.auditors)
        self._auditors = builder.auditors()
        self._rosters = {name: builder.policy(policy) for name, policy in config.policies.items()}
        groups = groups_among(config.auditors)
        warnings = [
            f"policy {name}: {problem}"
            for name, policy in config.policies.items()
            for problem in builder.problems(names_in(policy), lists_of(policy))
        ] + [f"auditors: {problem}" for problem in builder.problems(config.auditors, groups)]
        for warning in warnings:
            if warning not in self._warnings:
                log.warning("%s", warning)
        self._warnings = warnings

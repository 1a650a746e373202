"""What Slack last said of single people. Each is looked up when they act, and a few ahead of time."""

import asyncio
import hashlib
import time
from collections.abc import Callable, Iterable, Sequence, Set
from contextlib import suppress
from functools import partial
from typing import Literal, NamedTuple

from cachetools import TTLCache

from bot.runtime.background import Background
from bot.runtime.clock import Clock
from bot.services.shared.people import CLICK_SECONDS, PATIENT_SECONDS
from bot.slack.client.rate_limiter import BACKGROUND_LOOKUPS, PATIENT_LOOKUPS
from bot.slack.client.web_api import Json, SlackApi, SlackError
from bot.slack.directory.lookup import LAG_SECONDS, ask_about, is_full_member, is_of_this_organisation
from engine.permissions import CONFIRMED_SECONDS
from storage.db.store import Store
from storage.people import slack_accounts

# An answer that is reused must stay confirmed until the command that needs it is committed.
_REUSED_SECONDS = CONFIRMED_SECONDS - 20
_KEPT_SECONDS = 7 * 86400
# Past this many emails, listing the workspace is quicker than Slack's limit on asking about each.
_MAX_SINGLE_EMAILS = 40
_AHEAD_AT_ONCE = 30


class Account(NamedTuple):
    # A limited account is a guest's, a bot's or an outside user's.
    status: Literal["member", "limited", "gone"]
    # Only if the config names it.
    email: str | None
    first_name: str
    checked_at: float
    # It was read from the database, which may be a backup, so it confirms nobody.
    is_stored: bool = False

    @property
    def fingerprint(self) -> str:
        """Of what bears on rights. Most of Slack's events are about a photo or a status line."""
        return hashlib.sha256(f"{self.status} {self.email}".encode()).hexdigest()[:16]


class _Asking(NamedTuple):
    task: asyncio.Task[None]
    began: float


class Accounts:
    def __init__(
        self,
        slack_api: SlackApi,
        store: Store,
        clock: Clock,
        background: Background,
        on_change: Callable[[], None],
    ) -> None:
        self._slack_api = slack_api
        self._store = store
        self._clock = clock
        self._background = background
        self._on_change = on_change
        self.known: dict[str, Account] = {}
        # The emails that the config names, and when Slack said that one of them is nobody's.
        self.emails: Set[str] = frozenset()
        self._unused_emails: dict[str, float] = {}
        # By person: the fingerprint in Slack's last event about them, and when it came.
        self._reported: TTLCache[str, tuple[str, float]] = TTLCache(50_000, _KEPT_SECONDS, clock)
        # By person: when they last acted and Slack did not answer in time.
        self.unanswered: TTLCache[str, float] = TTLCache(10_000, CONFIRMED_SECONDS, clock)
        self._asking: dict[str, _Asking] = {}
        self._unsaved: set[str] = set()
        # Slack's errors, while the latest look-up by id or by email is one that failed.
        self.id_error: str | None = None
        self.email_error: str | None = None

    def owners(self) -> dict[str, str | None]:
        """By email: its owner's id, or None for nobody. One that Slack has not answered for is absent."""
        found = sorted(
            (each.status != "gone", each.checked_at, each.email, id)
            for id, each in self.known.items()
            if each.email in self.emails
        )
        owners: dict[str, str | None] = dict.fromkeys(self._unused_emails)
        return owners | {email: id if is_active else None for is_active, _, email, id in found if email}

    def checked_at(self, id: str) -> float | None:
        """When Slack told this process about the person, unless an event has cast doubt on that."""
        account, reported = self.known.get(id), self._reported.get(id)
        if account is None or account.is_stored:
            return None
        if reported and reported[0] != account.fingerprint and account.checked_at < reported[1] + LAG_SECONDS:
            return None
        return account.checked_at

    async def check(self, ids: Iterable[str], seconds: float) -> None:
        """The seconds count from the start of a look-up. One that takes longer goes on."""
        if due := {id: self._ask_once(id) for id in ids if not self.is_fresh(id)}:
            # During an outage, nobody is kept waiting for an answer that is unlikely to come.
            seconds = CLICK_SECONDS if self.id_error else seconds
            left = max(each.began for each in due.values()) + seconds - time.monotonic()
            await asyncio.wait([each.task for each in due.values()], timeout=max(0, left))
            self._note_unanswered(due, None)

    async def check_patiently(self, id: str, since: float) -> bool:
        if not self.is_fresh(id, since):
            with suppress(TimeoutError):
                async with asyncio.timeout(PATIENT_SECONDS):
                    await self._ask_in_turn(id, PATIENT_LOOKUPS, since)
            self._note_unanswered([id], since)
        return self.is_fresh(id, since)

    def is_fresh(self, id: str, since: float | None = None) -> bool:
        at = self.checked_at(id)
        if at is None:
            return False
        return abs(self._clock() - at) < _REUSED_SECONDS if since is None else since <= at <= self._clock()

    def news_in(self, user: Json) -> str | None:
        """The fingerprint of the user in an event, if some replica may believe otherwise."""
        reported, known = self._account_of(user, self._clock()), self.known.get(user["id"])
        is_same = known is None or known.fingerprint == reported.fingerprint
        return None if reported.status == "member" and is_same else reported.fingerprint

    def doubt(self, id: str, fingerprint: str) -> None:
        """Events come late, twice and out of order, so one only ever leads to a look-up."""
        self._reported[id] = (fingerprint, self._clock())
        if id in self.known and self.known[id].fingerprint != fingerprint:
            self._on_change()
            self._ask_once(id)

    def doubt_everybody(self) -> None:
        self.known = {id: account._replace(is_stored=True) for id, account in self.known.items()}
        self._on_change()

    async def check_ahead(self, ids: Sequence[str]) -> None:
        """Those never looked up come first, in the order given, and then those looked up longest ago."""
        due = [id for id in dict.fromkeys(ids) if not self.is_fresh(id)]
        due.sort(key=lambda id: self.known[id].checked_at if id in self.known else float("-inf"))
        # Only an answer shows that a failure is over.
        if self.id_error and not due and ids:
            await asyncio.wait([self._ask_once(ids[0]).task])
        await asyncio.gather(*(self._ask_in_turn(id, BACKGROUND_LOOKUPS) for id in due[:_AHEAD_AT_ONCE]))

    def unknown_emails(self) -> list[str]:
        return sorted(self.emails - self.owners().keys())

    async def find_emails(self) -> None:
        unknown = self.unknown_emails
        # If the workspace cannot be listed, each is asked about.
        with suppress(SlackError):
            if len(unknown()) > _MAX_SINGLE_EMAILS:
                began = self._clock()
                async for page in self._slack_api.pages("users.list", "members"):
                    for user in page:
                        if _email_of(user) in self.emails:
                            self._remember(user["id"], user, began)
                    if len(unknown()) <= _MAX_SINGLE_EMAILS:
                        break
        now = self._clock()
        again = [
            email
            for email, owner in self.owners().items()
            if owner is None and abs(now - self._unused_emails.get(email, 0)) >= _REUSED_SECONDS
        ]
        again.sort(key=lambda email: self._unused_emails.get(email, 0))
        due = unknown() or again[:_MAX_SINGLE_EMAILS]
        self.email_error = next(filter(None, await asyncio.gather(*map(self._find_email, due))), None)
        self._on_change()

    def follow(self, emails: Set[str]) -> None:
        self.emails = emails
        self._unused_emails = {email: at for email, at in self._unused_emails.items() if email in emails}

    async def load(self) -> None:
        """Adds what earlier runs and other replicas have learnt in this workspace."""
        since, team = self._clock() - _KEPT_SECONDS, self._slack_api.identity.team_id
        self.known = {id: account for id, account in self.known.items() if account.checked_at >= since}
        for row in await self._store.read(partial(slack_accounts.of_team, team=team, since=since)):
            stored = Account("member", row.email, row.first_name, row.checked_at, is_stored=True)
            self.known.setdefault(row.id, stored)
        self._on_change()

    async def save(self) -> None:
        """Stores full members only. A stale record of anybody else would count as nobody."""
        if not (ids := set(self._unsaved)):
            return
        members = [
            slack_accounts.Stored(id, each.email, each.first_name, each.checked_at)
            for id in ids
            if (each := self.known.get(id)) and each.status == "member"
        ]
        team, since = self._slack_api.identity.team_id, self._clock() - _KEPT_SECONDS
        await self._store.write(partial(slack_accounts.put, team=team, ids=ids, members=members, since=since))
        self._unsaved -= ids

    def _note_unanswered(self, ids: Iterable[str], since: float | None) -> None:
        if late := [id for id in ids if not self.is_fresh(id, since)]:
            self.unanswered.update(dict.fromkeys(late, self._clock()))
            self._on_change()

    async def _ask_in_turn(self, id: str, share: str, since: float | None = None) -> None:
        await self._slack_api.rate_limiter.turn(share)
        if not self.is_fresh(id, since):
            await asyncio.wait([self._ask_once(id).task])

    def _ask_once(self, id: str) -> _Asking:
        if id not in self._asking:
            self._asking[id] = _Asking(self._background.spawn(self._ask(id)), time.monotonic())
        return self._asking[id]

    async def _ask(self, id: str) -> None:
        try:
            began = self._clock()
            self._remember(id, await ask_about(self._slack_api, id), began)
            self.id_error = None
        except SlackError as failure:
            self.id_error = failure.error
            self._on_change()
        finally:
            del self._asking[id]

    async def _find_email(self, email: str) -> str | None:
        """Returns Slack's error, if it would not say."""
        began = self._clock()
        try:
            user = await ask_about(self._slack_api, email)
        except SlackError as failure:
            return failure.error
        if user is None or user.get("deleted") or self._account_of(user, began).email != email:
            self._unused_emails[email] = began
        else:
            self._unused_emails.pop(email, None)
            self._remember(user["id"], user, began)
        return None

    def _remember(self, id: str, user: Json | None, began: float) -> None:
        before, account = self.known.get(id), self._account_of(user, began)
        if before and not before.is_stored and began < before.checked_at <= self._clock():
            return
        self.known[id] = account
        self.unanswered.pop(id, None)
        self._unsaved.add(id)
        self._on_change()

    def _account_of(self, user: Json | None, at: float) -> Account:
        if user is None:
            return Account("gone", None, "", at)
        first_name = "".join((user.get("real_name") or "").lower().split()[:1])
        # Another organisation can give its users any email, so theirs stands for nobody here.
        is_ours = is_of_this_organisation(user, self._slack_api.identity)
        email = _email_of(user) if is_ours and _email_of(user) in self.emails else None
        if user.get("deleted"):
            return Account("gone", email, first_name, at)
        is_member = is_full_member(user, self._slack_api.identity)
        return Account("member" if is_member else "limited", email, first_name, at)


def _email_of(user: Json) -> str | None:
    return ((user.get("profile") or {}).get("email") or "").lower() or None

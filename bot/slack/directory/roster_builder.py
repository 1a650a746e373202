"""Puts member lists and accounts together into each policy's roster. It asks Slack nothing."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import NamedTuple

from bot.slack.directory.accounts import Accounts
from bot.slack.directory.lookup import names_one_person, not_a_member
from bot.slack.directory.member_lists import Key, MemberList
from engine.config.policy import EVERYONE_IN_CHANNEL, USER_ID, Policy
from engine.permissions import CONFIRMED_SECONDS, Roster

_NOBODY: frozenset[str] = frozenset()


class Built(NamedTuple):
    fresh: Roster
    # It trusts only people named one by one, and is used once the oldest list is too old.
    stale: Roster
    read_at: float | None

    def at(self, now: float) -> Roster:
        is_trusted = self.read_at is None or abs(now - self.read_at) < CONFIRMED_SECONDS
        return self.fresh if is_trusted else self.stale


def names_in(policy: Policy) -> list[str]:
    leads = (name for step in policy.escalate for name in step.to)
    return list(dict.fromkeys([*policy.people, *leads, *policy.delegates]))


def key_of(name: str, channel: str | None) -> Key:
    return Key("members", channel or "") if name == EVERYONE_IN_CHANNEL else Key("group", name)


def groups_among(names: Iterable[str], channel: str | None = None) -> list[Key]:
    return [key_of(name, channel) for name in names if not names_one_person(name)]


def lists_of(policy: Policy) -> list[Key]:
    keys = groups_among(names_in(policy), policy.channel)
    if policy.channel:
        keys.append(Key("channel", policy.channel))
        if policy.timeout.action != "pause":
            keys.append(Key("audience", policy.channel))
    return keys


class RosterBuilder:
    """It sees what was known when it was made, so make a new one after each change."""

    def __init__(self, lists: Mapping[Key, MemberList], accounts: Accounts, auditors: Iterable[str]) -> None:
        self._lists = lists
        self._accounts = accounts
        self._owners = accounts.owners()
        self._excluded = frozenset(id for id, each in accounts.known.items() if each.status != "member")
        self._answered = {id: at for id in accounts.known if (at := accounts.checked_at(id)) is not None}
        # An old answer does not serve somebody who has just acted and could not be looked up.
        late = {
            id
            for id, at in accounts.unanswered.items()
            if id in self._answered and abs(at - self._answered[id]) >= CONFIRMED_SECONDS
        }
        self._confirmed = {id: at for id, at in self._answered.items() if id not in late}
        self._auditors = list(auditors)

    def auditors(self) -> Built:
        found = self._found(self._auditors, None)
        groups = [name for name in found if not names_one_person(name)]
        lists = [self._lists[key_of(name, None)] for name in groups]
        named = _union(people for name, people in found.items() if names_one_person(name))
        listed = _union(found[name] for name in groups) - named
        confirmed = self._confirmed_at(named, listed, lists)
        everybody = frozenset(id for id in confirmed if id in named or id in listed)
        # It is also the roster of a policy that has left the config.
        roster = Roster(auditors=everybody, excluded=self._excluded, confirmed_at=confirmed)
        return Built(roster, replace(roster, auditors=everybody & named), _oldest(lists))

    def policy(self, policy: Policy) -> Built:
        names = names_in(policy)
        found = self._found(names, policy.channel)

        def people(*names: str) -> frozenset[str]:
            return _union(found[name] for name in names if name in found)

        def mentions(*names: str) -> tuple[str, ...]:
            return tuple(dict.fromkeys(self._mention(name, found[name]) for name in names if found.get(name)))

        groups = [name for name in found if not names_one_person(name)]
        lists = [self._lists[key_of(name, policy.channel)] for name in groups]
        lead_groups = [name for step in policy.escalate for name in step.to if name in groups]
        channel = self._lists.get(Key("channel", policy.channel or ""))
        audience = self._lists.get(Key("audience", policy.channel or ""))
        named = people(*filter(names_one_person, names))
        # With stages, being named for one place does not confirm that somebody is still in another's group.
        named_approvers = people(*filter(names_one_person, policy.approvers))
        listed = people(*groups) - named_approvers if named_approvers else people(*groups)
        known = (id for id in self._accounts.known if id in named or id in listed)
        is_failing = self._accounts.id_error is not None
        roster = Roster(
            channel=channel.id or None if channel else None,
            approvers=people(*policy.people),
            leads=tuple(people(*step.to) for step in policy.escalate),
            mentions=mentions(*(policy.stages[0].people if policy.stages else policy.approvers)),
            members={name: people(name) for name in policy.people},
            mention_of={name: id for name in policy.people for id in mentions(name)},
            lead_mentions=tuple(mentions(*step.to) for step in policy.escalate),
            lead_groups={id: people(name) for name in lead_groups for id in mentions(name)},
            groups={name: people(name) for name in groups},
            delegates=people(*policy.delegates),
            in_channel=audience.people or _NOBODY if audience else _NOBODY,
            first_names=frozenset(self._accounts.known[id].first_name for id in known) - {""},
            current=not (is_failing or any(self._lists[key].error for key in lists_of(policy))),
            can_confirm=not is_failing or (not listed and named <= self._answered.keys()),
            complete=len(found) == len(names) and (channel is None or channel.people is not None),
            excluded=self._excluded - named,
            confirmed_at=self._confirmed_at(named - listed, listed, lists),
        )
        return Built(roster, replace(roster, unverified=listed), _oldest(lists))

    def problems(self, names: Iterable[str], keys: Iterable[Key]) -> list[str]:
        problems = [self._lists[key].problem for key in keys]
        for name in filter(names_one_person, names):
            error = self._accounts.id_error if USER_ID.fullmatch(name) else self._accounts.email_error
            if (people := self._person(name)) == _NOBODY:
                problems.append(not_a_member(name))
            elif people is None and error:
                problems.append(f"Slack would not look up {name} ({error})")
        return list(dict.fromkeys(filter(None, problems)))

    def _confirmed_at(
        self, named: frozenset[str], listed: frozenset[str], lists: list[MemberList]
    ) -> Mapping[str, float]:
        # People who are named one by one can still decide, with a token, while Slack is down.
        failed = self._accounts.unanswered if self._accounts.id_error else {}
        excused = {id: at for id, at in failed.items() if id in named and id in self._answered}
        doubted = {id for each in lists for id in each.doubted if id in listed}
        if not (excused or doubted):
            return self._confirmed
        return {id: at for id, at in (self._confirmed | excused).items() if id not in doubted}

    def _found(self, names: Iterable[str], channel: str | None) -> dict[str, frozenset[str]]:
        """A name that Slack has not answered for is absent."""
        found = {
            name: self._person(name) if names_one_person(name) else self._members(key_of(name, channel))
            for name in names
        }
        return {name: people for name, people in found.items() if people is not None}

    def _person(self, name: str) -> frozenset[str] | None:
        if not USER_ID.fullmatch(name):
            return frozenset(filter(None, [self._owners[name]])) if name in self._owners else None
        if (account := self._accounts.known.get(name)) is None:
            return None if self._accounts.id_error else frozenset([name])
        return _NOBODY if account.status == "gone" else frozenset([name])

    def _members(self, key: Key) -> frozenset[str] | None:
        """Guests, bots and outside users decide only where they are named one by one."""
        return self._lists[key].without(self._excluded)

    def _mention(self, name: str, people: frozenset[str]) -> str:
        if names_one_person(name):
            return min(people)
        return name if name == EVERYONE_IN_CHANNEL else self._lists[Key("group", name)].id


def _union(sets: Iterable[frozenset[str]]) -> frozenset[str]:
    """A single list is not copied, since it may have thousands of members."""
    first, *others = list(sets) or [_NOBODY]
    return first.union(*others) if others else first


def _oldest(lists: list[MemberList]) -> float | None:
    return min((each.read_at for each in lists), default=None)

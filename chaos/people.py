"""People with and without the right, who race each other and the timers."""

import asyncio
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from random import Random
from typing import NamedTuple

import hitl
from bot.sandbox import Ack
from chaos.callers import through_the_api
from chaos.history import Act, Case, Choice, Way
from chaos.rig import Rig
from chaos.slack_observer import Sighting, Watcher, heading_of
from chaos.workspace import APPROVERS, CHANNELS, LEAD, OUTSIDERS, POLICIES, TIMEOUT

_BUTTONS = {"approve": "Approve", "reject": "Reject", "modify": "Request changes", "doubt": "Reject"}
_MOVES: dict[tuple[Way, Choice], int] = {
    ("click", "approve"): 6,
    ("api", "approve"): 3,
    ("modal", "reject"): 3,
    ("modal", "modify"): 2,
    ("reply", "modify"): 2,
    ("api", "reject"): 1,
    ("click", "doubt"): 1,
    ("reply", "doubt"): 2,
}
_MODAL_SECONDS = 3


class _Move(NamedTuple):
    who: str
    way: Way
    choice: Choice
    # Seconds from the first card.
    after: float
    server: str


class People:
    def __init__(self, rig: Rig, watcher: Watcher) -> None:
        self._rig = rig
        self._slack = rig.slack
        self._watcher = watcher
        # Slack shows a person one modal at a time.
        self._screens: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def play(self, case: Case, random: Random, is_over: Callable[[], bool]) -> None:
        cards = self._watcher.cards[case.number]
        moves = self._plan(case, random)
        if not await _until(lambda: self._card_for(APPROVERS[0], cards), is_over):
            return
        # The policy's timers are moved on by the whole seconds that the card was late.
        passed = (time.time() - (case.acknowledged_at or case.asked_at)) % 1
        await asyncio.gather(
            *(self._make(move._replace(after=move.after - passed), case, cards) for move in moves)
        )
        # What has paused waits for people, who come back until it is settled.
        while await _until(lambda: heading_of(cards[0].live.text) == "Paused", is_over):
            who = random.choice([*APPROVERS, *[LEAD] * 20 * (len(cards) > 1)])
            await self._make(_Move(who, "click", "approve", 0, ""), case, cards)
            await asyncio.sleep(1)

    def _card_for(self, who: str, cards: list[Sighting]) -> Sighting | None:
        """The one in their DMs, or else the one in the channel."""
        in_dm = [card for card in cards if card.live.channel == self._slack.users[who].dm_id]
        return next(iter(in_dm or [card for card in cards if card.live.channel in CHANNELS]), None)

    def _plan(self, case: Case, random: Random) -> list[_Move]:
        """Most of a case's moves come at one moment: at once, or as a timer falls due."""
        timers = [TIMEOUT, case.timeout or POLICIES[case.policy].escalates_after or TIMEOUT]
        moment = random.choice([0, random.uniform(0, 1), random.choice(timers) + random.uniform(-0.1, 0.05)])
        people = random.sample(APPROVERS, random.choice([0, 0, 1, 2, 2, 3]))
        people += [who for who in (random.choice(OUTSIDERS), LEAD) if random.random() < 0.15]
        servers = [server.url for server in self._rig.servers]
        moves = [
            _Move(who, way, choice, moment + random.choice([0, 0, 0, 0.5]), random.choice(servers))
            for who in people
            for way, choice in random.choices(list(_MOVES), list(_MOVES.values()))
        ]
        if case.requested_by:
            way = random.choice(list[Way](["click", "api"]))
            moves.append(_Move(case.requested_by, way, "approve", 0, random.choice(servers)))
        return moves

    async def _make(self, move: _Move, case: Case, cards: list[Sighting]) -> None:
        await asyncio.sleep(move.after)
        card = self._card_for(move.who, cards)
        assert card is not None
        in_dm = card.live.channel not in CHANNELS

        def begin(way: Way, choice: Choice) -> Act:
            words = {"approve": None, "doubt": "lgtm"}.get(choice, f"{move.who} says {choice} by {way}")
            case.acts.append(Act(move.who, way, choice, time.time(), words, escalated=in_dm))
            return case.acts[-1]

        if move.way == "api":
            act = begin("api", move.choice)
            async with hitl.AsyncClient(move.server, self._rig.tokens[move.who], patience=2) as client:
                await through_the_api(act, client.decide(card.id, act.choice, act.text))
        elif move.way == "reply":
            act = begin("reply", move.choice)
            said = await self._slack.say(move.who, card.live.channel, act.text or "", thread_ts=card.live.ts)
            _note(act, said.ack)
        elif not card.first.buttons:
            return
        elif move.choice == "approve":
            _note(begin("click", "approve"), await self._slack.click(move.who, card.first, "Approve"))
        else:
            async with self._screens[move.who]:
                await self._fill_in(move, card, begin)

    async def _fill_in(self, move: _Move, card: Sighting, begin: Callable[[Way, Choice], Act]) -> None:
        slack = self._slack
        slack.modals.clear(move.who)
        _note(begin("click", "doubt"), await slack.click(move.who, card.first, _BUTTONS[move.choice]))
        if move.way != "modal":
            return

        def has_opened() -> bool:
            modal = slack.modal(move.who)
            return bool(modal and modal.submit_label and card.id in modal.view["private_metadata"])

        with suppress(TimeoutError):
            async with asyncio.timeout(_MODAL_SECONDS):
                await _until(has_opened, lambda: False)
        if has_opened():
            act = begin("modal", move.choice)
            _note(act, ack := await slack.submit(move.who, act.text))
            if ack.ok:
                act.result = "refused" if ack.payload else "accepted"


def _note(act: Act, ack: Ack) -> None:
    if ack.ok:
        act.result, act.answered_at = "acknowledged", time.time()


async def _until(condition: Callable[[], object], is_over: Callable[[], bool]) -> bool:
    while not is_over():
        if condition():
            return True
        await asyncio.sleep(0.05)
    return False

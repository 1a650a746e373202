"""Simulated people, authorized or not, whose answers race each other and the timers."""

import asyncio
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from random import Random
from typing import NamedTuple

import hitl
from bot.sandbox import Ack
from chaos.callers import record_api_call
from chaos.history import Act, Case, Choice, Way
from chaos.rig import Rig
from chaos.slack_observer import ObservedCard, SlackObserver, heading_of
from chaos.workspace import APPROVERS, CHANNELS, LEAD, OUTSIDERS, POLICIES, TIMEOUT

_BUTTONS = {"approve": "Approve", "reject": "Reject", "modify": "Request changes", "doubt": "Reject"}
_ANSWER_WEIGHTS: dict[tuple[Way, Choice], int] = {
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


class _PlannedAnswer(NamedTuple):
    who: str
    way: Way
    choice: Choice
    # The delay after the first card appears, in seconds.
    after: float
    server: str


class People:
    def __init__(self, rig: Rig, observer: SlackObserver) -> None:
        self._rig = rig
        self._slack = rig.slack
        self._observer = observer
        # Slack shows a person one modal at a time.
        self._modal_locks: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def play(self, case: Case, random: Random, is_over: Callable[[], bool]) -> None:
        cards = self._observer.cards[case.number]
        answers = self._plan(case, random)
        if not await _until(lambda: self._card_for(APPROVERS[0], cards), is_over):
            return
        # The server delays a policy's timers by the whole seconds that the card was late, so only the
        # fraction of a second has to be made up for.
        passed = (time.time() - (case.acknowledged_at or case.asked_at)) % 1
        await asyncio.gather(
            *(self._send(answer._replace(after=answer.after - passed), case, cards) for answer in answers)
        )
        # A paused request never ends by itself, so people keep approving until it has ended.
        while await _until(lambda: heading_of(cards[0].live.text) == "Paused", is_over):
            candidates = list(APPROVERS)
            if len(cards) > 1:
                # The request has escalated. The lead is listed many times, so as to be chosen often.
                candidates += [LEAD] * 20
            who = random.choice(candidates)
            await self._send(_PlannedAnswer(who, "click", "approve", 0, ""), case, cards)
            await asyncio.sleep(1)

    def _card_for(self, who: str, cards: list[ObservedCard]) -> ObservedCard | None:
        """The card in the person's DMs, or else the card in the channel."""
        in_dm = [card for card in cards if card.live.channel == self._slack.users[who].dm_id]
        candidates = in_dm or [card for card in cards if card.live.channel in CHANNELS]
        return candidates[0] if candidates else None

    def _plan(self, case: Case, random: Random) -> list[_PlannedAnswer]:
        """Most answers of a case are sent at the same moment: at once, or just as a timer is due."""
        timers = [TIMEOUT, case.timeout or POLICIES[case.policy].escalates_after or TIMEOUT]
        moment = random.choice([0, random.uniform(0, 1), random.choice(timers) + random.uniform(-0.1, 0.05)])
        people = random.sample(APPROVERS, random.choice([0, 0, 1, 2, 2, 3]))
        people += [who for who in (random.choice(OUTSIDERS), LEAD) if random.random() < 0.15]
        servers = [server.url for server in self._rig.servers]
        answers = [
            _PlannedAnswer(who, way, choice, moment + random.choice([0, 0, 0, 0.5]), random.choice(servers))
            for who in people
            for way, choice in random.choices(list(_ANSWER_WEIGHTS), list(_ANSWER_WEIGHTS.values()))
        ]
        if case.requested_by:
            way = random.choice(list[Way](["click", "api"]))
            answers.append(_PlannedAnswer(case.requested_by, way, "approve", 0, random.choice(servers)))
        return answers

    async def _send(self, answer: _PlannedAnswer, case: Case, cards: list[ObservedCard]) -> None:
        await asyncio.sleep(answer.after)
        card = self._card_for(answer.who, cards)
        assert card is not None
        in_dm = card.live.channel not in CHANNELS

        def begin(way: Way, choice: Choice) -> Act:
            text = {"approve": None, "doubt": "lgtm"}.get(choice, f"{answer.who} says {choice} by {way}")
            case.acts.append(Act(answer.who, way, choice, time.time(), text, escalated=in_dm))
            return case.acts[-1]

        if answer.way == "api":
            act = begin("api", answer.choice)
            async with hitl.AsyncClient(answer.server, self._rig.tokens[answer.who], patience=2) as client:
                await record_api_call(act, client.decide(card.id, act.choice, act.text))
        elif answer.way == "reply":
            act = begin("reply", answer.choice)
            said = await self._slack.say(
                answer.who, card.live.channel, act.text or "", thread_ts=card.live.ts
            )
            _record_ack(act, said.ack)
        elif not card.first.buttons:
            return
        elif answer.choice == "approve":
            _record_ack(begin("click", "approve"), await self._slack.click(answer.who, card.first, "Approve"))
        else:
            async with self._modal_locks[answer.who]:
                await self._use_modal(answer, card, begin)

    async def _use_modal(
        self, answer: _PlannedAnswer, card: ObservedCard, begin: Callable[[Way, Choice], Act]
    ) -> None:
        slack = self._slack
        slack.modals.clear(answer.who)
        _record_ack(
            begin("click", "doubt"), await slack.click(answer.who, card.first, _BUTTONS[answer.choice])
        )
        if answer.way != "modal":
            return

        def has_opened() -> bool:
            modal = slack.modal(answer.who)
            return bool(modal and modal.submit_label and card.id in modal.view["private_metadata"])

        with suppress(TimeoutError):
            async with asyncio.timeout(_MODAL_SECONDS):
                await _until(has_opened, lambda: False)
        if has_opened():
            act = begin("modal", answer.choice)
            _record_ack(act, ack := await slack.submit(answer.who, act.text))
            if ack.ok:
                act.result = "refused" if ack.payload else "accepted"


def _record_ack(act: Act, ack: Ack) -> None:
    if ack.ok:
        act.result, act.answered_at = "acknowledged", time.time()


async def _until(condition: Callable[[], object], is_over: Callable[[], bool]) -> bool:
    while not is_over():
        if condition():
            return True
        await asyncio.sleep(0.05)
    return False

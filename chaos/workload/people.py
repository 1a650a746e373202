"""Simulated people, authorized or not, whose answers race each other and the timers."""

import asyncio
import copy
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from random import Random

import hitl
from blocks.viewmodel.forms import input_id
from bot.sandbox import Ack, Message, Sandbox
from chaos.history import Act, Case, Choice, Way
from chaos.observers.slack import ObservedCard, SlackObserver, heading_of
from chaos.rig import Rig
from chaos.workload.callers import record_api_call
from chaos.workload.dashboard import Browser
from chaos.workspace import (
    APPROVERS,
    CHANNELS,
    GROUPS,
    LEAD,
    LEAVERS,
    OUTSIDERS,
    POLICIES,
    STAND_IN,
    TIMEOUT,
    channel_of,
    group_id,
)

_BUTTONS = {"approve": "Allow similar", "reject": "Reject", "modify": "Request changes", "doubt": "Reject"}
_ANSWER_WEIGHTS: dict[tuple[Way, Choice], int] = {
    ("click", "approve"): 6,
    ("api", "approve"): 3,
    ("dashboard", "approve"): 2,
    ("modal", "reject"): 3,
    ("modal", "modify"): 2,
    ("reply", "modify"): 3,
    ("api", "reject"): 1,
    ("dashboard", "reject"): 1,
    ("click", "doubt"): 1,
    ("reply", "doubt"): 2,
}
_MODAL_SECONDS = 3
_GRANT_SECONDS = 2
_DOUBLE_CLICK_SECONDS = 0.15


@dataclass(frozen=True)
class _PlannedAnswer:
    who: str
    way: Way
    choice: Choice
    # The delay after the first card appears, in seconds.
    after: float = 0
    server: str = ""
    double_click: bool = False
    # Otherwise they click on the card as it was first posted.
    looks_again: bool = False


class People:
    def __init__(self, rig: Rig, observer: SlackObserver) -> None:
        self._rig = rig
        self._slack = rig.slack
        self._observer = observer
        self._browsers = {person: Browser(token) for person, token in rig.tokens.items()}
        # Slack shows a person one modal at a time.
        self._modal_locks: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def close(self) -> None:
        await asyncio.gather(*(browser.close() for browser in self._browsers.values()))

    async def play(self, case: Case, random: Random, is_over: Callable[[], bool]) -> None:
        cards = self._observer.cards[case.number]
        answers = self._plan(case, random)
        if not await until(lambda: any(card.live.channel != self._dm_of(LEAD) for card in cards), is_over):
            return
        # The server delays a policy's timers by the whole seconds that the card was late, so only the
        # fraction of a second has to be made up for.
        passed = (time.time() - (case.acknowledged_at or case.asked_at)) % 1

        async def send(answer: _PlannedAnswer) -> None:
            # A page is loaded while its reader waits, and so may be out of date too.
            form, _ = await asyncio.gather(
                self._load_page(answer, cards[0].id), asyncio.sleep(answer.after - passed)
            )
            await self._send(answer, case, form)

        await asyncio.gather(*map(send, answers))
        if any(act.grants and act.result == "accepted" for act in case.acts):
            await self._revoke(case, random)
        # A paused request never ends by itself, so people keep approving until it has ended.
        while await until(lambda: any(heading_of(card.live.text) == "Paused" for card in cards), is_over):
            candidates = list(_approvers_of(case))
            if self._card_in(self._dm_of(LEAD), case):
                # The request has escalated. The lead is listed many times, so as to be chosen often.
                candidates += [LEAD] * 20
            people = random.sample(candidates, 3 if POLICIES[case.policy].stages else 1)
            for who in people:
                await self._send(_PlannedAnswer(who, "click", "approve", looks_again=True), case)
            await asyncio.sleep(1)

    def _plan(self, case: Case, random: Random) -> list[_PlannedAnswer]:
        """Most answers of a case are sent at the same moment: at once, or just as a timer is due."""
        timers = [TIMEOUT, case.timeout or POLICIES[case.policy].escalates_after or TIMEOUT]
        moment = random.choice([0, random.uniform(0, 1), random.choice(timers) + random.uniform(-0.1, 0.05)])
        people = random.sample(_approvers_of(case), random.choice([0, 0, 1, 2, 2, 3]))
        people += [who for who in (random.choice(OUTSIDERS), LEAD) if random.random() < 0.15]
        servers = [server.url for server in self._rig.servers]
        answers = [
            _PlannedAnswer(
                who,
                way,
                choice,
                moment + random.choice([0, 0, 0, 0.5]),
                random.choice(servers),
                double_click=random.random() < 0.25,
            )
            for who in people
            for way, choice in random.choices(list(_ANSWER_WEIGHTS), list(_ANSWER_WEIGHTS.values()))
        ]
        for who in self._hopefuls(case, random):
            way = random.choice(list[Way](["click", "api"]))
            answers.append(_PlannedAnswer(who, way, "approve", 0, random.choice(servers)))
        if case.policy == "granted" and random.random() < 0.6:
            answers.insert(0, _PlannedAnswer(random.choice(APPROVERS), "modal", "approve"))
        return answers

    def _hopefuls(self, case: Case, random: Random) -> list[str]:
        """People who approve at once, and whose right to is in question."""
        people = [case.requested_by] if case.requested_by else []
        if case.policy == "oncall":
            members = self._slack.groups[group_id("oncall")].members
            people.append(random.choice([each for each in LEAVERS if each not in members] or LEAVERS))
        elif case.policy == "covered":
            people.append(STAND_IN)
        elif case.policy in ("shifts", "staged"):
            people += random.sample(APPROVERS, 2)
        return people

    def _dm_of(self, person: str) -> str:
        return self._slack.users[person].dm_id

    def _card_in(self, channel: str, case: Case) -> ObservedCard | None:
        cards = reversed(self._observer.cards[case.number])
        return next((card for card in cards if card.live.channel == channel), None)

    async def _send(self, answer: _PlannedAnswer, case: Case, form: dict[str, str] | None = None) -> None:
        card = self._card_in(self._dm_of(answer.who), case) or self._card_in(channel_of(case.policy), case)
        if card is None or self._slack.channels[card.live.channel].archived:
            return

        def begin(way: Way, choice: Choice, repeat: bool = False) -> Act:
            text = {"approve": None, "doubt": "lgtm"}.get(choice, f"{answer.who} says {choice} by {way}")
            in_dm = card.live.channel not in CHANNELS
            case.acts.append(Act(answer.who, way, choice, time.time(), text, escalated=in_dm, repeat=repeat))
            return case.acts[-1]

        shown = copy.copy(card.live) if answer.looks_again else card.first
        if answer.way == "api":
            act = begin("api", answer.choice)
            async with hitl.AsyncClient(answer.server, self._rig.tokens[answer.who], patience=2) as client:
                await record_api_call(act, client.decide(card.id, act.choice, act.text))
        elif answer.way == "dashboard":
            if form and "digest" in form:
                await self._use_dashboard(answer, card.id, form, partial(begin, "dashboard", answer.choice))
        elif answer.way == "reply":
            await reply(self._slack, begin("reply", answer.choice), card.live)
        elif answer.way == "click" and answer.choice == "approve":
            click = partial(self._click, answer.who, shown, "Approve")
            await _once_or_twice(answer, lambda repeat: click(partial(begin, "click", "approve", repeat)))
        else:
            async with self._modal_locks[answer.who]:
                await self._use_modal(answer, card, begin)

    async def _click(self, who: str, card: Message, label: str, begin: Callable[[], Act]) -> None:
        if label in card.buttons and not self._slack.channels[card.channel].archived:
            _record_ack(begin(), await self._slack.click(who, card, label))

    async def _use_modal(
        self, answer: _PlannedAnswer, card: ObservedCard, begin: Callable[[Way, Choice], Act]
    ) -> None:
        slack = self._slack
        slack.modals.clear(answer.who)
        await self._click(answer.who, card.first, _BUTTONS[answer.choice], partial(begin, "click", "doubt"))
        if answer.way != "modal":
            return

        def has_opened() -> bool:
            modal = slack.modal(answer.who)
            return bool(modal and modal.submit_label and card.id in modal.view["private_metadata"])

        with suppress(TimeoutError):
            async with asyncio.timeout(_MODAL_SECONDS):
                await until(has_opened, lambda: False)
        if has_opened():
            act = begin("modal", answer.choice)
            act.grants = answer.choice == "approve"
            ack = await slack.submit(answer.who, act.text, {"scope": "This tool"} if act.grants else None)
            _record_ack(act, ack)
            if ack.ok:
                act.result = "refused" if ack.payload else "accepted"

    async def _load_page(self, answer: _PlannedAnswer, id: str) -> dict[str, str] | None:
        browser = self._browsers[answer.who]
        return await browser.open(answer.server, f"requests/{id}") if answer.way == "dashboard" else None

    async def _use_dashboard(
        self, answer: _PlannedAnswer, id: str, form: dict[str, str], begin: Callable[[bool], Act]
    ) -> None:
        browser, path = self._browsers[answer.who], f"requests/{id}"

        async def submit(repeat: bool) -> None:
            act = begin(repeat)
            typed = {"filled": "1", input_id(0): act.text} if act.text else {}
            act.result = await browser.send(answer.server, path, form | typed | {"choice": act.choice})
            if act.result != "unanswered":
                act.answered_at = time.time()

        await _once_or_twice(answer, submit)

    async def _revoke(self, case: Case, random: Random) -> None:
        await asyncio.sleep(_GRANT_SECONDS)
        browser, server = self._browsers[random.choice(APPROVERS)], random.choice(self._rig.servers).url
        path = f"requests/{self._observer.cards[case.number][0].id}"
        form = await browser.open(server, path)
        if form and await browser.send(server, f"{path}/revoke", form) == "accepted":
            case.revoked_at = time.time()


def _approvers_of(case: Case) -> tuple[str, ...]:
    return GROUPS["few"] if case.policy == "archived" else APPROVERS


async def _once_or_twice(answer: _PlannedAnswer, press: Callable[[bool], Awaitable[None]]) -> None:
    async def again() -> None:
        if answer.double_click:
            await asyncio.sleep(_DOUBLE_CLICK_SECONDS)
            await press(True)

    await asyncio.gather(press(False), again())


async def reply(slack: Sandbox, act: Act, card: Message) -> None:
    said = await slack.say(act.who, card.channel, act.text or "", thread_ts=card.ts)
    act.thread, act.ts = card.ts, said.ts
    _record_ack(act, said.ack)


def _record_ack(act: Act, ack: Ack) -> None:
    if ack.ok:
        act.result, act.answered_at = "acknowledged", time.time()


async def until(condition: Callable[[], object], is_over: Callable[[], bool]) -> bool:
    while not is_over():
        if condition():
            return True
        await asyncio.sleep(0.05)
    return False

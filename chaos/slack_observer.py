"""Watches the stand-in Slack for new cards, and adds what it saw to the history after the run."""

import asyncio
import copy
import re
from collections import Counter, defaultdict
from dataclasses import dataclass
from itertools import islice

from bot.sandbox import Message, Sandbox
from chaos.history import Card, History

_NUMBER = re.compile(r"Case (\d+)\?")


def title_of(number: int) -> str:
    return f"Case {number}?"


def heading_of(text: str) -> str:
    return text.partition(":")[0]


@dataclass(frozen=True)
class ObservedCard:
    id: str
    live: Message
    # The card as first posted. People click on this, as they would on a screen that is out of date.
    first: Message


class SlackObserver:
    def __init__(self, slack: Sandbox) -> None:
        self._slack = slack
        self._seen_counts: Counter[str] = Counter()
        # The cards of each case, by its number.
        self.cards: defaultdict[int, list[ObservedCard]] = defaultdict(list)

    async def watch(self) -> None:
        while True:
            self._find_new_cards()
            await asyncio.sleep(0.02)

    def record(self, history: History) -> None:
        self._find_new_cards()
        headings = defaultdict(list)
        for call in self._slack.calls:
            if call.method == "chat.update" and call.error is None:
                headings[call.args["ts"]].append(heading_of(call.args["text"]))
            elif call.method == "chat.postEphemeral" and "was not recorded" in call.args["text"]:
                history.told_to_retry.setdefault(call.args["user"], []).append(call.at)
        for case in history.cases:
            case.cards = [
                Card(
                    each.id,
                    each.live.channel,
                    float(each.live.ts),
                    [heading_of(each.first.text), *headings[each.live.ts], heading_of(each.live.text)],
                    _mrkdwn(each.live),
                    each.live.buttons,
                )
                for each in self.cards[case.number]
            ]
        history.malformed = self._slack.violations

    def _find_new_cards(self) -> None:
        for channel, messages in self._slack.timeline.by_channel.items():
            fresh = list(islice(reversed(messages.values()), len(messages) - self._seen_counts[channel]))
            self._seen_counts[channel] = len(messages)
            for message in reversed(fresh):
                id, is_card, _ = (message.blocks or [{}])[0].get("block_id", "").partition(":card:")
                if is_card and (number := _NUMBER.search(message.text)):
                    self.cards[int(number[1])].append(ObservedCard(id, message, copy.copy(message)))


def _mrkdwn(card: Message) -> str:
    sections = (block["text"]["text"] for block in card.blocks if block["type"] == "section")
    return "\n".join(sections)

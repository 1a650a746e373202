"""Watches the stand-in Slack for new cards, and adds what it saw to the history after the run."""

import asyncio
import copy
import re
from collections import Counter, defaultdict
from dataclasses import dataclass
from itertools import islice

from bot.sandbox import Message, Sandbox
from chaos.history import Card, History, Notice

_NUMBER = re.compile(r"Case (\d+)\?")
_ADDRESSEE = re.compile(r"<@(\w+)>: ")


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
        self.task_cards: dict[int, Message] = {}

    async def watch(self) -> None:
        while True:
            self._find_new_cards()
            await asyncio.sleep(0.02)

    def record(self, history: History) -> None:
        self._find_new_cards()
        headings, cut_off = defaultdict(list), set()
        for call in self._slack.calls:
            if call.method == "chat.update" and call.error is None:
                headings[call.args["ts"]].append(heading_of(call.args["text"]))
            elif call.method == "chat.update" and call.error == "is_inactive":
                cut_off.add(call.args["ts"])
        for case in history.cases:
            case.cards = [
                Card(
                    each.id,
                    each.live.channel,
                    float(each.live.ts),
                    [heading_of(each.first.text), *headings[each.live.ts], heading_of(each.live.text)],
                    _mrkdwn(each.live),
                    each.live.buttons,
                    each.live.ts in cut_off,
                )
                for each in self.cards[case.number]
            ]
        history.malformed = self._slack.violations
        history.notices = self._notices()

    def _notices(self) -> dict[str, list[Notice]]:
        """Ephemeral messages, DMs other than cards, and notes that begin with somebody's name."""
        slack, found = self._slack, defaultdict(list)
        for person in slack.users:
            for message in (*slack.ephemerals(person), *slack.dms(person)):
                if message.user == slack.bot_user_id and not _card_id(message):
                    found[person].append(Notice(float(message.ts), message.thread_ts, message.text))
        for card in self.task_cards.values():
            for note in slack.timeline.replies(card.ts):
                if note.user == slack.bot_user_id and (named := _ADDRESSEE.search(note.text)):
                    found[named[1]].append(Notice(float(note.ts), card.ts, note.visible_text))
        return found

    def _find_new_cards(self) -> None:
        for channel, messages in self._slack.timeline.by_channel.items():
            fresh = list(islice(reversed(messages.values()), len(messages) - self._seen_counts[channel]))
            self._seen_counts[channel] = len(messages)
            for message in reversed(fresh):
                if not (number := _NUMBER.search(message.text)):
                    continue
                if id := _card_id(message):
                    self.cards[int(number[1])].append(ObservedCard(id, message, copy.copy(message)))
                elif _card_id(message, "task"):
                    self.task_cards[int(number[1])] = message


def _card_id(message: Message, of: str = "card") -> str | None:
    id, is_card, _ = (message.blocks or [{}])[0].get("block_id", "").partition(f":{of}:")
    return id if is_card else None


def _mrkdwn(card: Message) -> str:
    sections = (block["text"]["text"] for block in card.blocks if block["type"] == "section")
    return "\n".join(sections)

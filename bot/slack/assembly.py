"""The parts that speak to people in Slack and listen to them, put together."""

from functools import partial

from bot.hearing import Hearing
from bot.service import Service
from bot.slack.bolt_app import build_bolt_app
from bot.slack.bursts import Bursts
from bot.slack.cards import Cards
from bot.slack.catching_up import CatchingUp
from bot.slack.clicks import Clicks
from bot.slack.echoes import Echoes
from bot.slack.gateway import Gateway, Identity
from bot.slack.inbox import Inbox
from bot.slack.last_call import LastCall
from bot.slack.link import Link
from bot.slack.messenger import Messenger
from bot.slack.poster import Poster
from bot.slack.replies import Replies
from bot.slack.screens import Screens
from bot.slack.submissions import Submissions
from bot.slack.task_cards import TaskCards
from bot.subjects import Subjects
from engine.deliveries import (
    Nudge,
    PostCard,
    PostTaskCard,
    ReadThreads,
    Redraw,
    RedrawTask,
    TaskNote,
    TellOutcome,
    TellVoteReset,
)
from engine.tasks.task import PREFIX
from storage import outbox


class SlackSide:
    def __init__(
        self,
        service: Service,
        subjects: Subjects,
        gateway: Gateway,
        identity: Identity,
        link: Link,
        echoes: Echoes,
        hearing: Hearing,
    ) -> None:
        messenger = self.messenger = Messenger(gateway)
        poster = Poster(service, gateway, messenger, identity)
        self._cards = Cards(service, subjects, poster, messenger, identity)
        self._task_cards = TaskCards(service, subjects, gateway, messenger, poster, identity)
        replies = Replies(service, messenger, identity, self._task_cards)
        last_call = LastCall(service, gateway, messenger, link, echoes)
        self._catching_up = CatchingUp(service, gateway, identity, last_call, replies, hearing)
        service.catch_up = self._catching_up.before_an_answer
        self.screens = Screens(service, Inbox(service, subjects, identity), gateway, messenger)
        self.bursts = Bursts(service, messenger, poster, gateway.pacing)
        self.bolt_app = partial(
            build_bolt_app,
            gateway,
            identity,
            clicks=Clicks(service, subjects, messenger, self.screens),
            submissions=Submissions(service, subjects, messenger, self.screens),
            replies=replies,
            screens=self.screens,
        )

    async def deliver(self, job: outbox.Job) -> None:
        match delivery := job.delivery:
            case PostCard():
                await self._cards.post(job, delivery)
            case Nudge():
                await self._cards.nudge(job, delivery)
            case TellOutcome():
                await self._cards.tell_outcome(job, delivery)
            case TellVoteReset():
                await self._cards.tell_vote_reset(job, delivery)
            case Redraw():
                await self._cards.redraw(job, delivery)
            case PostTaskCard():
                await self._task_cards.post(job, delivery)
            case RedrawTask():
                await self._task_cards.redraw(job, delivery)
            case TaskNote():
                await self._task_cards.note(job, delivery)
            case ReadThreads() if job.about.startswith(PREFIX):
                await self._task_cards.read_thread(job)
            case ReadThreads():
                await self._catching_up.deliver(job)
            case _:
                raise TypeError(f"{delivery.type} is not for Slack")

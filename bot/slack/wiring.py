"""The parts that speak to people in Slack and listen to them, put together."""

from functools import partial

from bot.services.core import Service
from bot.services.inbox import Inbox
from bot.services.view_cache import Subjects
from bot.slack.bolt_app import build_bolt_app
from bot.slack.client.connection import Link
from bot.slack.client.echoes import Echoes
from bot.slack.client.messenger import Messenger
from bot.slack.client.web_api import Gateway, Identity
from bot.slack.delivery.backlog_summary import Bursts
from bot.slack.delivery.idempotent_post import Poster
from bot.slack.delivery.last_call import LastCall
from bot.slack.delivery.request_cards import Cards
from bot.slack.delivery.task_cards import TaskCards
from bot.slack.listeners.clicks import Clicks
from bot.slack.listeners.messages import Replies
from bot.slack.listeners.private_views import Screens
from bot.slack.listeners.view_submissions import Submissions
from bot.slack.thread_backfill import CatchingUp
from bot.workers.outage_monitor import Hearing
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
from engine.tasks.model import PREFIX
from storage.outbox import jobs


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

    async def deliver(self, job: jobs.Job) -> None:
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

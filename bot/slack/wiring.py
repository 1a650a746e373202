"""The parts that speak to people in Slack and listen to them, put together."""

from functools import partial

from bot.services.core import Service
from bot.services.inbox import Inbox
from bot.services.view_cache import ViewCache
from bot.slack.bolt_app import build_bolt_app
from bot.slack.client.connection import SlackConnection
from bot.slack.client.echoes import Echoes
from bot.slack.client.messenger import Messenger
from bot.slack.client.web_api import Identity, SlackApi
from bot.slack.delivery.backlog_summary import BacklogSummaries
from bot.slack.delivery.idempotent_post import Poster
from bot.slack.delivery.last_call import LastCall
from bot.slack.delivery.request_cards import Cards
from bot.slack.delivery.task_cards import TaskCards
from bot.slack.listeners.app_home import AppHome
from bot.slack.listeners.clicks import Clicks
from bot.slack.listeners.list_updates import ListUpdates
from bot.slack.listeners.messages import Replies
from bot.slack.listeners.modals import Modals
from bot.slack.listeners.slash_command import SlashCommand
from bot.slack.listeners.view_submissions import Submissions
from bot.slack.thread_backfill import ThreadBackfill
from bot.workers.outage_monitor import OutageMonitor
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


class SlackWiring:
    def __init__(
        self,
        service: Service,
        view_cache: ViewCache,
        slack_api: SlackApi,
        identity: Identity,
        connection: SlackConnection,
        echoes: Echoes,
        outage_monitor: OutageMonitor,
    ) -> None:
        messenger = self.messenger = Messenger(slack_api)
        poster = Poster(service, slack_api, messenger, identity)
        self._cards = Cards(service, view_cache, poster, messenger, identity)
        self._task_cards = TaskCards(service, view_cache, messenger, poster, identity)
        replies = Replies(service, messenger, identity)
        last_call = LastCall(service, slack_api, messenger, connection, echoes)
        self._backfill = ThreadBackfill(service, slack_api, identity, last_call, replies, outage_monitor)
        service.catch_up = self._backfill.before_an_answer
        inbox = Inbox(service, view_cache, identity)
        self.app_home = AppHome(service, inbox, slack_api, messenger)
        slash_command, modals = SlashCommand(service, inbox, messenger), Modals(inbox, slack_api, messenger)
        lists = ListUpdates(inbox, messenger, slash_command, self.app_home, modals)
        self.backlog_summaries = BacklogSummaries(service, messenger, poster, slack_api.rate_limiter)
        self.bolt_app = partial(
            build_bolt_app,
            slack_api,
            identity,
            clicks=Clicks(service, view_cache, messenger, modals, lists),
            submissions=Submissions(service, view_cache, messenger, lists),
            replies=replies,
            slash_command=slash_command,
            app_home=self.app_home,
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
                await self._backfill.read_for_a_task(job)
            case ReadThreads():
                await self._backfill.deliver(job)
            case _:
                raise TypeError(f"{delivery.type} is not for Slack")

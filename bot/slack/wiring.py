"""Wires together the Slack listeners and deliveries."""

from functools import partial

from bot.services.container import Services
from bot.services.requests.decision_service import DecisionService
from bot.slack.bolt_app import build_bolt_app
from bot.slack.client.connection import SlackConnection
from bot.slack.client.echoes import Echoes
from bot.slack.client.messenger import Messenger
from bot.slack.client.web_api import Identity, SlackApi
from bot.slack.delivery.attachments import FileSharer
from bot.slack.delivery.audit_anchor import AnchorPoster
from bot.slack.delivery.backlog_summary import BacklogSummaries
from bot.slack.delivery.idempotent_post import Poster
from bot.slack.delivery.last_call import LastCall
from bot.slack.delivery.open_request_notes import OpenRequestNotes
from bot.slack.delivery.opening_calls import OpeningCalls
from bot.slack.delivery.question_notes import QuestionNotes
from bot.slack.delivery.reply_notices import ReplyNotices
from bot.slack.delivery.request_cards import Cards
from bot.slack.delivery.run_summaries import RunSummaries
from bot.slack.delivery.task_cards import TaskCards
from bot.slack.directory.events import DirectoryEvents
from bot.slack.listeners.absence_commands import AbsenceCommands
from bot.slack.listeners.app_home import AppHome
from bot.slack.listeners.clicks import Clicks
from bot.slack.listeners.held_answers import HeldAnswers
from bot.slack.listeners.list_updates import ListUpdates
from bot.slack.listeners.messages import Replies
from bot.slack.listeners.modals import Modals
from bot.slack.listeners.questions import QuestionControls
from bot.slack.listeners.slash_command import SlashCommand
from bot.slack.listeners.task_controls import TaskControls
from bot.slack.listeners.view_submissions import Submissions
from bot.slack.thread_backfill import ThreadBackfill
from bot.slack.thread_reader import ThreadReader
from bot.workers.outage_monitor import OutageMonitor
from engine.deliveries import (
    CallAtOpening,
    ChaseQuestion,
    Nudge,
    PostCard,
    PostRun,
    PostTaskCard,
    QuestionNote,
    ReadThreads,
    Redraw,
    RedrawRun,
    RedrawTask,
    ShareFiles,
    TaskNote,
    TellAuthor,
    TellOutcome,
    TellVoteReset,
    TellWhatIsOpen,
)
from engine.tasks.model import PREFIX
from storage.outbox import jobs


class SlackWiring:
    def __init__(
        self,
        services: Services,
        slack_api: SlackApi,
        identity: Identity,
        connection: SlackConnection,
        echoes: Echoes,
        outage_monitor: OutageMonitor,
        directory_events: DirectoryEvents,
    ) -> None:
        store, clock, config, people = services.store, services.clock, services.config, services.people
        requests, tasks, cards = services.requests, services.tasks, services.cards
        access, inbox, view_cache = services.access, services.inbox, services.view_cache
        transactions, unrecorded = services.transactions, services.unrecorded

        messenger = self.messenger = Messenger(slack_api)
        poster = Poster(store, clock, slack_api, messenger, identity)
        runs = self._run_summaries = RunSummaries(
            store, clock, config, people, transactions, messenger, poster
        )
        self._cards = Cards(
            store,
            clock,
            services.health,
            requests,
            cards,
            view_cache,
            poster,
            messenger,
            identity,
            runs,
            people,
        )
        self._opening_calls = OpeningCalls(store, clock, cards, view_cache, poster, identity, self._cards)
        self._question_notes = QuestionNotes(clock, requests, view_cache, poster, identity)
        self._file_sharer = FileSharer(requests, services.downloads, slack_api, poster)
        self._task_cards = TaskCards(
            store, clock, people, requests, tasks, cards, view_cache, messenger, poster, identity
        )
        self.backlog_summaries = BacklogSummaries(
            store, clock, config, people, transactions, messenger, poster, slack_api.rate_limiter
        )
        self._open_request_notes = OpenRequestNotes(
            store, clock, config, people, services.calendar, inbox, poster
        )
        self.anchor_poster = AnchorPoster(
            store, clock, config, services.audit, slack_api, messenger, poster, identity
        )

        self._reply_notices = ReplyNotices(store, clock, messenger, poster, identity)
        replies = Replies(
            store, people, requests, tasks, cards, messenger, identity, runs, self._reply_notices
        )
        threads = ThreadReader(store, clock, cards, slack_api, identity, replies, runs)
        last_call = LastCall(people, transactions, cards, slack_api, messenger, connection, echoes)
        self._backfill = ThreadBackfill(
            store,
            clock,
            config,
            unrecorded,
            requests,
            tasks,
            slack_api,
            identity,
            last_call,
            replies,
            threads,
            outage_monitor,
        )
        decisions = DecisionService(
            requests,
            access,
            people,
            services.calendar,
            unrecorded,
            self._backfill.before_an_answer,
            replies.under_way,
        )
        self.decisions = decisions

        task_controls = TaskControls(access, tasks, messenger)
        self.app_home = AppHome(store, people, access, requests, inbox, slack_api, messenger)
        absence_commands = AbsenceCommands(services.absences, services.handovers)
        slash_command = SlashCommand(
            clock,
            people,
            tasks,
            services.sign_in,
            task_controls,
            inbox,
            services.grants,
            absence_commands,
            messenger,
        )
        modals = Modals(inbox, slack_api, messenger)
        lists = ListUpdates(inbox, messenger, slash_command, self.app_home, modals)
        held = HeldAnswers(store, clock, people, decisions, self._backfill, lists, messenger)
        self.bolt_app = partial(
            build_bolt_app,
            slack_api,
            identity,
            people=people,
            directory_events=directory_events,
            clicks=Clicks(
                unrecorded, requests, decisions, task_controls, view_cache, messenger, modals, lists, held
            ),
            submissions=Submissions(
                unrecorded, requests, decisions, task_controls, view_cache, messenger, lists, held
            ),
            replies=replies,
            slash_command=slash_command,
            app_home=self.app_home,
            question_controls=QuestionControls(requests, view_cache, messenger, modals),
        )

    async def deliver(self, job: jobs.Job) -> None:
        match delivery := job.delivery:
            case PostCard():
                await self._cards.post(job, delivery)
            case Nudge():
                await self._cards.nudge(job, delivery)
            case CallAtOpening():
                await self._opening_calls.post(job, delivery)
            case TellAuthor():
                await self._reply_notices.deliver(job, delivery)
            case TellOutcome():
                await self._cards.tell_outcome(job, delivery)
            case TellVoteReset():
                await self._cards.tell_vote_reset(job, delivery)
            case TellWhatIsOpen():
                await self._open_request_notes.tell(job, delivery)
            case Redraw():
                await self._cards.redraw(job, delivery)
            case QuestionNote():
                await self._question_notes.post(job, delivery)
            case ChaseQuestion():
                await self._question_notes.chase(job, delivery)
            case ShareFiles():
                await self._file_sharer.share(job, delivery)
            case PostRun():
                await self._run_summaries.post(job, delivery)
            case RedrawRun():
                await self._run_summaries.redraw(job, delivery)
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

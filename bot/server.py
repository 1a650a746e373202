"""Puts the parts together, and starts and stops them in a safe order."""

import asyncio
import logging
import socket
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from functools import partial

from bot.api.app import build_api
from bot.api.metrics import mount_metrics
from bot.audit.maintenance import MAINTENANCE_SECONDS, AuditMaintenance
from bot.config.loader import load_config
from bot.config.provider import ConfigProvider
from bot.config.settings import Settings
from bot.errors import OperatorError
from bot.http import listener
from bot.insights.runner import InsightsRunner
from bot.notifications.config_checks import require_notifications
from bot.notifications.notifier import Notifier
from bot.observability import logs
from bot.runtime.background import Background, attempt, wait_for
from bot.runtime.clock import Clock
from bot.runtime.replicas import Replicas
from bot.runtime.scheduler import Scheduler
from bot.services.backup_recovery import recover_from_restores
from bot.services.container import Services
from bot.services.report.indexer import INDEX_SECONDS
from bot.services.transactions import SlackHealth
from bot.services.waiting.waiters import Waiters
from bot.services.waiting.waking import wake_callers
from bot.slack.client.connection import HttpConnection, SlackConnection, SocketConnection
from bot.slack.client.echoes import Echoes
from bot.slack.client.lost_clicks import RELOAD_SECONDS, LostClicks
from bot.slack.client.rate_limiter import SlackRateLimiter
from bot.slack.client.signature_check import SignatureCheck
from bot.slack.client.web_api import SlackApi, SlackUnreachable
from bot.slack.directory.events import DirectoryEvents
from bot.slack.directory.profiles import SlackProfiles
from bot.slack.directory.rosters import Directory
from bot.slack.listeners.app_home import HOME_REFRESH_SECONDS
from bot.slack.manifest import SCOPES
from bot.slack.wiring import SlackWiring
from bot.web.app import mount_dashboard
from bot.workers.config_reloader import POLL_SECONDS, ConfigReloader
from bot.workers.deadlines import DeadlineScheduler
from bot.workers.lost_replies import LostReplies
from bot.workers.newcomers import Newcomers
from bot.workers.outage_monitor import OutageMonitor
from bot.workers.outbox import SWEEP_SECONDS, OutboxWorker
from bot.workers.roster_monitor import RosterMonitor
from engine.config.root import Config
from engine.deliveries import (
    Notify,
)
from engine.requests.model import Request
from engine.tasks.model import Task
from storage.cluster import reloads
from storage.db.database import Database
from storage.db.store import Store
from storage.people import absences

log = logging.getLogger(__name__)
_SEAL_SECONDS = 2
_ABSENCE_SECONDS = 2
_LISTEN_SECONDS = 0.25
# A large workspace goes on loading while the server runs.
_FIRST_LOOKUP_SECONDS = 3
_RELOAD_LOOKUP_SECONDS = 10
_CONNECT_AGAIN_SECONDS = 5
_DISABLED = "`enabled: false`: every request will be approved without asking anybody"


@dataclass(frozen=True)
class Server:
    url: str
    services: Services
    directory: Directory
    outage_monitor: OutageMonitor
    timers: DeadlineScheduler
    outbox_worker: OutboxWorker
    slack: SlackWiring
    waiters: Waiters[Request]
    audit_maintenance: AuditMaintenance
    rate_limiter: SlackRateLimiter
    rosters: RosterMonitor
    newcomers: Newcomers
    lost_replies: LostReplies
    # Raises if the server must stop: Slack was down at the start, and has refused a token since.
    failed: asyncio.Future[None]


@asynccontextmanager
async def running(
    settings: Settings,
    first_config: Config,
    clock: Clock = time.time,
    rate_limiter: SlackRateLimiter | None = None,
    reload_wanted: Callable[[], bool] = lambda: False,
) -> AsyncIterator[Server]:
    """Runs the server. On exit it stops taking input first, and closes the database last."""
    settings.require_slack()
    require_notifications(first_config, settings)
    config = ConfigProvider(first_config)
    config.subscribe(_warn_if_disabled)
    async with AsyncExitStack() as stack:
        slack_api = await stack.enter_async_context(SlackApi(settings, rate_limiter))
        identity, reached_slack = slack_api.identity, await _reach(slack_api.identify)
        database = Database(settings.hitl_database_url)
        stack.enter_context(database.backend.serving())
        store = Store(database)
        stack.push_async_callback(store.close)
        earlier_reloads = await store.read(reloads.latest)
        replicas = Replicas(store)
        stack.push_async_callback(replicas.leave)
        await replicas.join()
        slack_api.rate_limiter.store = store if store.shared else None

        echoes, lost_clicks = Echoes(store, replicas, identity), LostClicks(store)
        await lost_clicks.load()
        connection: SlackConnection
        if settings.slack_app_token:
            connection = SocketConnection(slack_api, store, replicas, echoes, lost_clicks, clock)
        else:
            secret = settings.slack_signing_secret
            signatures = SignatureCheck(slack_api, store, replicas, lost_clicks, clock, secret)
            connection = HttpConnection(slack_api, echoes, signatures, lost_clicks, clock)
        directory = Directory(slack_api, store, config, clock)
        directory_events = DirectoryEvents(directory, store)
        stack.push_async_callback(directory.stop)
        # The monitors and the port need the services, so these functions look them up when they are called.
        health = SlackHealth(
            lambda: outage_monitor.disconnected_since(),
            lambda policy: rosters.unknown_since(policy),
            lost_clicks.until,
        )
        url = ""
        services = Services(
            store,
            clock,
            config,
            directory,
            SlackProfiles(slack_api, identity),
            health,
            lambda: settings.hitl_public_url or url,
        )
        transactions, requests, tasks = services.transactions, services.requests, services.tasks
        outage_monitor: OutageMonitor = OutageMonitor(
            store,
            clock,
            config,
            services.unrecorded,
            requests,
            tasks,
            lambda: slack_api.token_error,
            connection,
            replicas,
        )
        slack = SlackWiring(
            services, slack_api, identity, connection, echoes, outage_monitor, directory_events
        )
        messenger, app_home, backlog_summaries = slack.messenger, slack.app_home, slack.backlog_summaries
        notifier = Notifier(clock, config, directory, requests, tasks, services.public_url, settings)
        await stack.enter_async_context(notifier)
        audit_maintenance = AuditMaintenance(
            store, clock, config, services.report_indexer, services.uploads, slack.anchor_poster.post_if_due
        )
        outbox_worker = OutboxWorker(
            store,
            clock,
            slack_api.rate_limiter,
            lambda job: (notifier if isinstance(job.delivery, Notify) else slack).deliver(job),
        )
        lost_replies = LostReplies(store, clock, config, lambda: lost_clicks.noted_at)
        timers = DeadlineScheduler(store, clock, health, transactions)
        scheduler, background = Scheduler(), Background()
        waiters = Waiters[Request](lambda request: request.is_open)
        task_waiters = Waiters[Task](lambda task: task.is_blocked)
        transactions.on_request_commit(partial(wake_callers, waiters))
        transactions.on_request_commit(timers.on_commit)
        transactions.on_request_commit(outbox_worker.on_commit)
        transactions.on_request_commit(app_home.on_commit)
        transactions.on_request_commit(logs.on_commit, deferred=True)
        transactions.on_task_commit(lambda step: task_waiters.changed(step.task.id, step.task))
        transactions.on_task_commit(timers.on_task_commit)
        transactions.on_task_commit(outbox_worker.on_commit)
        transactions.on_task_commit(logs.on_task_commit)
        replicas.listeners += [
            waiters.recheck,
            task_waiters.recheck,
            app_home.on_news,
            directory_events.on_news,
        ]
        readiness_checks = [outage_monitor.problem, directory.problem, config.problem]
        app = build_api(services, slack.decisions, waiters, task_waiters, readiness_checks)
        insights = InsightsRunner(settings.hitl_database_url, config, clock)
        stack.push_async_callback(insights.background.stop)
        mount_dashboard(app, services, slack.decisions, insights)
        mount_metrics(app, services, timers, slack_api.rate_limiter.throttled, settings)
        connection.mount(slack.bolt_app(settings.slack_signing_secret), app)

        async def recovered() -> None:
            await timers.fire()
            await outbox_worker.sweep()

        async def listen() -> None:
            await outage_monitor.check(recovered)
            await rosters.check()

        async def connect() -> None:
            await slack_api.identify()
            await connection.start()
            if missing := identity.scopes is not None and SCOPES.keys() - identity.scopes:
                log.warning(
                    "the Slack app lacks the scopes %s; run `hitl doctor`", ", ".join(sorted(missing))
                )

        async def connect_when_slack_is_back() -> None:
            try:
                while not await _reach(connect):
                    await slack_api.rate_limiter.sleep(_CONNECT_AGAIN_SECONDS)
            except OperatorError as refusal:
                failed.set_exception(refusal)
                return
            await directory.refresh()

        rosters: RosterMonitor = RosterMonitor(
            store, clock, config, services.people, health, requests, tasks, recovered
        )
        newcomers = Newcomers(store, clock, config, directory, outbox_worker.sweep)

        async def follow_absences() -> None:
            await services.calendar.load()
            await services.absences.end_those_run_out()

        def on_news(news: str | None) -> None:
            if news in (None, absences.NEWS):
                background.spawn(attempt(services.calendar.load))

        services.absences.listeners.append(outbox_worker.sweep)
        replicas.listeners.append(on_news)

        async def catch_up_with_the_config() -> list[str]:
            is_looked_up = await wait_for(directory.follows_config, _RELOAD_LOOKUP_SECONDS)
            await rosters.check()
            await recovered()
            return [
                *directory.warnings(),
                *(
                    []
                    if is_looked_up
                    else ["Slack has not yet said who everybody is; the server goes on asking"]
                ),
                *([] if config.current.enabled else [_DISABLED]),
            ]

        place = f"{socket.gethostname()}:{settings.hitl_config.absolute()}"
        read_config = partial(_read_config, settings)
        reloader = ConfigReloader(
            store, clock, config, place, read_config, catch_up_with_the_config, reload_wanted
        )
        outage_monitor.before_crediting.append(rosters.load)
        failed: asyncio.Future[None] = asyncio.get_running_loop().create_future()

        stack.push_async_callback(attempt, services.audit.seal)
        stack.push_async_callback(attempt, services.unrecorded.flush)
        stack.push_async_callback(messenger.background.stop, grace=2)
        stack.push_async_callback(outbox_worker.stop)
        await outage_monitor.load()
        await rosters.load()
        stack.push_async_callback(attempt, outage_monitor.leave)
        stack.push_async_callback(connection.stop)
        stack.push_async_callback(attempt, rosters.leave)
        stack.push_async_callback(background.stop)
        stack.push_async_callback(services.report_indexer.background.stop)
        scheduler.start()
        stack.push_async_callback(scheduler.stop)
        background.spawn(directory.keep_fresh())
        await wait_for(directory.follows_config, _FIRST_LOOKUP_SECONDS if reached_slack else 0)
        await recover_from_restores(store, clock, transactions)
        await services.calendar.load()
        await rosters.check()
        # The port is bound first, so that a second server started by mistake fails before it receives any
        # clicks.
        url = await listener.serve(app, settings, stack)
        stack.callback(waiters.drain)
        stack.callback(task_waiters.drain)
        await reloader.start(earlier_reloads)
        if not (reached_slack and await _reach(connect)):
            background.spawn(connect_when_slack_is_back())
        timers.start()
        stack.push_async_callback(timers.stop)
        await listen()
        await newcomers.check()
        await outbox_worker.sweep()
        await backlog_summaries.start()
        stack.push_async_callback(backlog_summaries.stop)
        scheduler.every(HOME_REFRESH_SECONDS, app_home.refresh)
        scheduler.every(_LISTEN_SECONDS, listen)
        scheduler.every(_ABSENCE_SECONDS, follow_absences)
        scheduler.every(_ABSENCE_SECONDS, newcomers.check)
        scheduler.every(POLL_SECONDS, reloader.check)
        scheduler.every(RELOAD_SECONDS, lost_clicks.load)
        scheduler.every(RELOAD_SECONDS, lost_replies.check)
        scheduler.every(SWEEP_SECONDS, outbox_worker.sweep)
        scheduler.every(SWEEP_SECONDS, backlog_summaries.sweep)
        scheduler.every(_SEAL_SECONDS, services.audit.seal)
        scheduler.every(_SEAL_SECONDS, services.unrecorded.flush)
        scheduler.every(INDEX_SECONDS, services.report_indexer.keep_up)
        scheduler.every(INDEX_SECONDS, services.report_indexer.look_up_names)
        scheduler.every(MAINTENANCE_SECONDS, audit_maintenance.do_what_is_due)
        yield Server(
            url,
            services,
            directory,
            outage_monitor,
            timers,
            outbox_worker,
            slack,
            waiters,
            audit_maintenance,
            slack_api.rate_limiter,
            rosters,
            newcomers,
            lost_replies,
            failed,
        )


async def _reach(call_slack: Callable[[], Awaitable[object]]) -> bool:
    """False while Slack is down. If it answers and refuses a token, that is raised."""
    try:
        await call_slack()
    except SlackUnreachable as problem:
        log.warning("%s; serving callers meanwhile", problem)
        return False
    return True


def _read_config(settings: Settings) -> Config:
    config = load_config(settings.hitl_config)
    try:
        require_notifications(config, settings)
    except OperatorError as error:
        hint = "a running server sees no change to its environment, nor to the SMTP settings in .env"
        raise OperatorError(f"{error} ({hint})") from None
    return config


def _warn_if_disabled(config: Config) -> None:
    if not config.enabled:
        log.warning(_DISABLED)

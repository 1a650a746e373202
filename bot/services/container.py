"""Builds the services. Only the modules that wire the server import it; the rest are handed what they use."""

from collections.abc import Callable

from bot.config.provider import ConfigProvider
from bot.runtime.clock import Clock
from bot.services.absence.absence_service import AbsenceService
from bot.services.absence.calendar import AbsenceCalendar, PeopleWithAbsences
from bot.services.access import Access
from bot.services.attachments.downloads import Downloads
from bot.services.attachments.uploads import Uploads
from bot.services.audit_service import AuditService
from bot.services.card_service import CardService
from bot.services.grant_service import GrantService
from bot.services.rate_limits import RateLimiter
from bot.services.report.indexer import ReportIndexer
from bot.services.report.report_service import ReportService
from bot.services.requests.handover_service import HandoverService
from bot.services.requests.inbox import Inbox
from bot.services.requests.request_creator import RequestCreator
from bot.services.requests.request_service import RequestService
from bot.services.requests.unrecorded_answers import UnrecordedAnswers
from bot.services.requests.view_cache import ViewCache
from bot.services.shared.people import People
from bot.services.shared.profiles import Profiles
from bot.services.sign_in import SignIn
from bot.services.task_service import TaskService
from bot.services.transactions import SlackHealth, Transactions
from bot.services.waiting.waiting_claims import WaitingClaims
from storage.db.store import Store


class Services:
    def __init__(
        self,
        store: Store,
        clock: Clock,
        config: ConfigProvider,
        people: People,
        profiles: Profiles,
        health: SlackHealth,
        public_url: Callable[[], str],
    ) -> None:
        self.store = store
        self.clock = clock
        self.config = config
        self.calendar = AbsenceCalendar(store, clock)
        self.people = people = PeopleWithAbsences(people, self.calendar)
        self.health = health
        self.public_url = public_url
        self.claims = WaitingClaims()
        self.access = Access(config, people)
        self.audit = AuditService(store, clock)
        self.transactions = Transactions(store, clock, config, people, health, self.claims)
        self.unrecorded = UnrecordedAnswers(self.transactions)
        self.rate_limiter = RateLimiter(store, clock, config, self.transactions)
        self.requests = RequestService(store, self.transactions, self.access, self.unrecorded)
        self.request_creator = RequestCreator(store, config, people, self.transactions, self.rate_limiter)
        self.tasks = TaskService(store, config, self.transactions, self.access, self.rate_limiter)
        self.uploads = Uploads(store, clock)
        self.downloads = Downloads(store, self.requests)
        self.cards = CardService(self.requests, self.tasks)
        self.sign_in = SignIn(store, clock, people, self.audit, public_url)
        self.view_cache = ViewCache(config, people, public_url, self.requests)
        self.inbox = Inbox(store, clock, config, people, self.access, self.requests, self.view_cache)
        self.grants = GrantService(store, clock, config, people, self.view_cache)
        self.report_indexer = ReportIndexer(store, clock, people)
        self.report = ReportService(store, people, self.access, self.inbox, self.report_indexer)
        self.absences = AbsenceService(store, clock, config, people, profiles, self.calendar, self.audit)
        self.handovers = HandoverService(self.requests, people, profiles)

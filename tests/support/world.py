"""The real server on a real database, the stand-in Slack, and a clock that moves when told to."""

import asyncio
from contextlib import AsyncExitStack, contextmanager
from dataclasses import dataclass

import aiohttp

import hitl
from bot.config.settings import Settings
from bot.sandbox import Sandbox
from bot.server import running
from bot.slack.client.rate_limiter import SlackRateLimiter
from bot.slack.manifest import EVENTS_PATH, SCOPES
from devserver.environment import clean_environment
from devserver.process import spawn_hitl
from engine.config.root import Config
from storage import tokens
from storage.audit import verification
from storage.db.database import Database

ANA, BEN, CAL, LEE, MAX = "U0ANA", "U0BEN", "U0CAL", "U0LEE", "U0MAX"
CHANNEL = "C0APPROVALS"
START = 1_800_000_000.0
ESCALATE = [{"after": "30m", "to": [LEE]}]


def workspace(**options):
    slack = Sandbox(scopes=list(SCOPES), **options)
    for id in (ANA, BEN, CAL, LEE, MAX):
        slack.add_user(id, id[2:].title(), email=f"{id[2:].lower()}@example.com")
    slack.add_channel(CHANNEL, "approvals", members=[ANA, BEN, CAL])
    slack.retry_delays = ()
    return slack


@dataclass
class Finished:
    code: int
    out: str
    err: str


async def finish(process, stdin=""):
    out, err = await asyncio.wait_for(process.communicate(stdin.encode()), 60)
    return Finished(process.returncode, out.decode(), err.decode())


class World:
    def __init__(self, folder, database_url):
        self.folder = folder
        self.now = START
        self.slack_clock = lambda: self.now
        self.slack = workspace(now=lambda: self.slack_clock())
        self.use(database_url)
        self.token = self.make_token("shop")
        self.session = aiohttp.ClientSession()
        self.server = None
        self.others = []
        self.port = 0
        self.expects_errors = False
        self._stack = AsyncExitStack()
        self._clients = []

    def use(self, database_url):
        if getattr(self, "_by_hand", None):
            self._by_hand.close()
        self.database_url = database_url
        self.database = Database(database_url)
        self.on_postgres = self.database.backend.shared
        self._by_hand = None

    async def start(self, **options):
        self._started_with = options
        self.server = await self._stack.enter_async_context(self.replica(self.port, **options))
        self.url = self.server.url
        self.port = int(self.url.rsplit(":", 1)[1])
        self.slack.request_url = self.url + EVENTS_PATH if options.get("http") else None
        self.client = self.client_for(self.token)

    def replica(
        self, port=0, *, http=False, speed=1000, enabled=True, policies=None, config=(), settings=(), **policy
    ):
        """`config` holds other keys of hitl.yaml, and `settings` other settings."""
        default = {"channel": "#approvals", "approvers": [ANA, BEN], **policy}
        if "stages" in policy:
            del default["approvers"]
        if default["channel"] is None:
            del default["channel"]
        config = Config.model_validate(
            {"enabled": enabled, "policies": {"default": default, **(policies or {})}, **dict(config)}
        )
        settings = Settings.model_construct(
            slack_bot_token=self.slack.bot_token,
            slack_app_token="" if http else self.slack.app_token,
            slack_signing_secret=self.slack.signing_secret if http else "",
            hitl_database_url=self.database_url,
            hitl_port=port,
            **{"hitl_slack_api_url": self.slack.api_url, **dict(settings)},
        )
        return running(settings, config, lambda: self.now, SlackRateLimiter(speed))

    async def stop(self):
        await self._stack.aclose()
        self.server = None

    async def restart(self, down_for=0, **changes):
        await self.stop()
        self.now += down_for
        await self.start(**self._started_with | changes)
        await self.settle()

    async def close(self):
        await self.stop()
        for client in self._clients:
            await client.close()
        await self.session.close()
        await self.slack.stop()
        if self._by_hand:
            self._by_hand.close()

    def make_token(self, name, **options):
        with self.database.session(writes=True) as session:
            return tokens.create(session, name, self.now, **options)

    def client_for(self, token, **options):
        self._clients.append(hitl.AsyncClient(self.url, token, **options))
        return self._clients[-1]

    def as_person(self, user):
        return self.client_for(self.make_token(user.lower(), person=user))

    def sql(self, statement, *values):
        """Tests of tampering break foreign keys, so none is enforced here."""
        if self._by_hand is None:
            self._by_hand = self.database.connect().connection
            self._by_hand.execute(
                "SET session_replication_role = replica" if self.on_postgres else "PRAGMA foreign_keys=OFF"
            )
        if self.on_postgres:
            statement = statement.replace("%", "%%").replace("?", "%s")
        cursor = self._by_hand.execute(statement, values)
        return cursor.fetchall() if cursor.description else []

    @contextmanager
    def failing(self, write="INSERT ON events"):
        """As if the disk were full."""
        action = "BEGIN SELECT RAISE(ABORT, 'disk full'); END"
        if self.on_postgres:
            fail = "RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE disk_full; END'"
            self.sql(f"CREATE OR REPLACE FUNCTION fail() {fail}")
            action = "EXECUTE FUNCTION fail()"
        self.sql(f"CREATE TRIGGER broken BEFORE {write} FOR EACH ROW {action}")
        yield
        self.sql("DROP FUNCTION fail CASCADE" if self.on_postgres else "DROP TRIGGER broken")

    def audit_problems(self):
        with self.database.session() as session:
            return list(verification.problems(session))

    async def settle(self):
        """Until everything that is due has been sent to Slack."""

        def idle():
            busy = any(
                each.slack.messenger.background or each.outbox_worker.delivering
                for each in (self.server, *self.others)
            )
            return not busy and not self.sql("SELECT 1 FROM outbox WHERE not_before <= ?", self.now)

        async with asyncio.timeout(20):
            while not idle():
                await asyncio.sleep(0.003)

    def tick_unnoticed(self, seconds):
        """The bot was listening all along, but nothing has looked at the clock yet."""
        self.now += seconds
        for server in (self.server, *self.others):
            server.outage_monitor.heard_at = self.now
            if self.others:
                self.sql(
                    "UPDATE marks SET at = ? WHERE name = ?",
                    self.now,
                    f"heard{server.services.store.replica}",
                )

    async def advance(self, seconds):
        await self.settle()
        self.tick_unnoticed(seconds)
        await self.server.directory.refresh()
        await self.server.rosters.check()
        await self.server.services.absences.end_those_run_out()
        await self.server.newcomers.check()
        await self.look_at_the_clock()

    async def look_at_the_clock(self):
        await self.server.timers.fire()
        await self.server.outbox_worker.sweep()
        await self.settle()

    async def until_hearing(self, hearing=True):
        await self.slack.until(
            lambda: (self.server.outage_monitor.disconnected_since() is None) == hearing, 20
        )

    async def http(self, method, path, token=None, **options):
        headers = {"Authorization": f"Bearer {token or self.token}"}
        async with self.session.request(method, self.url + path, headers=headers, **options) as response:
            return response.status, await response.json()

    async def ask(self, title="Deploy?", **fields):
        """The request's id, and its card in the channel."""
        request = await self.client.create(title, **fields)
        await self.settle()
        return request.id, self.card_of(request.id)

    def card_of(self, id, messages=None):
        cards = self.cards(messages, id)
        return cards[0] if cards else None

    def cards(self, messages=None, id=""):
        messages = self.slack.messages(CHANNEL) if messages is None else messages
        return [
            each for each in messages if each.blocks and f"{id}:card:" in each.blocks[0].get("block_id", "")
        ]

    async def next_card(self, count=1):
        await self.slack.until(lambda: len(self.cards()) >= count, 20)
        await self.settle()
        return self.cards()[count - 1]

    def task_card(self, id):
        return next(
            each
            for each in self.slack.messages(CHANNEL)
            if each.blocks and f"{id}:task:" in each.blocks[0]["block_id"]
        )

    def under(self, card):
        """What the bot has said in a card's thread, other than cards."""
        thread = [each for each in self.slack.messages(card.channel) if each.thread_ts == card.ts != each.ts]
        return [each for each in thread if each.user == self.slack.bot_user_id and not self.cards([each])]

    async def click(self, user, surface, label, **options):
        ack = await self.slack.click(user, surface, label, **options)
        assert ack.ok
        await self.settle()

    async def submit(self, user, text=None, **options):
        ack = await self.slack.submit(user, text, **options)
        assert ack.ok
        await self.settle()

    async def answer(self, user, card, label, text):
        await self.click(user, card, label)
        await self.submit(user, text)

    async def reply(self, user, card, text, **options):
        message = await self.slack.say(
            user, card.channel, text, thread_ts=card.thread_ts or card.ts, **options
        )
        await self.settle()
        return message

    async def command(self, user, text):
        assert (await self.slack.command(user, CHANNEL, text)).ok
        return self.slack.ephemerals(user)[-1]

    def told(self, user):
        return "\n".join(message.visible_text for message in self.slack.ephemerals(user))

    async def status(self, id):
        return (await self.client.get(id)).status

    async def events(self, id, type=None):
        return [event for event in await self.client.events(id) if type in (None, event["type"])]

    def calls(self, method):
        return [call for call in self.slack.calls if call.method == method]

    async def spawn(self, *args, **env):
        reach = {
            "HITL_URL": getattr(self, "url", ""),
            "HITL_TOKEN": self.token,
            "HITL_DATABASE_URL": self.database_url,
        }
        return await spawn_hitl(*args, cwd=self.folder, env=clean_environment(**reach | env))

    async def cli(self, *args, stdin="", **env):
        return await finish(await self.spawn(*args, **env), stdin)

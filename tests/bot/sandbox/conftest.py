import aiohttp
import pytest
from slack_sdk.web.async_client import AsyncWebClient

from bot.sandbox import Sandbox
from tests.bot.sandbox.support import SCOPES, Clock, ScriptedBot


@pytest.fixture(autouse=True)
def no_proxies_or_slack_settings(monkeypatch):
    for name in ("HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy", "SLACK_CLIENT_ID"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
def throttled():
    return False


@pytest.fixture
async def slack(clock, throttled):
    slack = Sandbox(scopes=SCOPES, now=clock, throttle=throttled)
    slack.retry_delays = ()
    slack.add_user("U0ANA", "Ana", email="ana@example.com")
    slack.add_user("U0BEN", "Ben")
    slack.add_channel("C0OPS", "ops", members=["U0ANA", "U0BEN"])
    slack.add_group("S0ONCALL", "oncall", members=["U0ANA"])
    await slack.start()
    yield slack
    await slack.stop()


@pytest.fixture
async def http():
    async with aiohttp.ClientSession() as session:
        yield session


@pytest.fixture
def api(slack, http):
    return AsyncWebClient(slack.bot_token, base_url=slack.api_url, session=http, retry_handlers=[])


@pytest.fixture
async def socket_bot(slack, api):
    async with ScriptedBot(slack, api).over_socket() as bot:
        yield bot


@pytest.fixture
async def http_bot(slack, api):
    async with ScriptedBot(slack, api).over_http() as bot:
        yield bot


@pytest.fixture(params=["over_socket", "over_http"])
async def bot(request, slack, api):
    async with getattr(ScriptedBot(slack, api), request.param)() as bot:
        yield bot

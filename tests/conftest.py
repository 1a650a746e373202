import logging
import os

import pytest
import trustme
from hypothesis import HealthCheck, Phase, settings

from tests.support.slack_schema import check_shape
from tests.support.world import World

pytest_plugins = ["tests.support.processes", "tests.support.databases"]

# The agent frameworks would otherwise send traces home.
os.environ |= {
    "OPENAI_AGENTS_DISABLE_TRACING": "1",
    "LANGSMITH_TRACING": "false",
    "LANGCHAIN_TRACING_V2": "false",
}
settings.register_profile(
    "seeded",
    derandomize=True,
    phases=[Phase.generate],
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def no_proxies(monkeypatch):
    for name in ("HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture(autouse=True, scope="session")
def short_certificate_bundle(tmp_path_factory):
    """Tests reach only loopback. The system's bundle would take 50 ms to parse in every child process."""
    file = tmp_path_factory.mktemp("certificates") / "bundle.pem"
    trustme.CA().cert_pem.write_to_path(file)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SSL_CERT_FILE", str(file))
        yield


@pytest.fixture
async def world(tmp_path, database_url, caplog):
    """Whatever a test does, Slack must have refused nothing and the audit log must verify."""
    world = World(tmp_path, database_url)
    await world.slack.start()
    yield world
    await world.close()
    assert world.slack.violations == []
    for kind, payload in world.slack.payloads:
        check_shape(kind, payload)
    if not world.expects_errors:
        assert world.audit_problems() == []
        assert [r.getMessage() for r in caplog.get_records("call") if r.levelno >= logging.ERROR] == []

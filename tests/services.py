"""Which database the tests run on, and the servers and programs that only some machines have."""

import os
import secrets
import shutil
from urllib.parse import urlsplit

import psycopg
import pytest

# A superuser's URL, on a server in which the tests may make and drop databases.
POSTGRES = os.environ.get("TEST_POSTGRES_URL")


def pytest_addoption(parser):
    parser.addoption("--database", choices=["sqlite", "postgresql"], default="sqlite")


def pytest_configure(config):
    config.addinivalue_line("markers", "only_on(database): whatever --database says")


def absent(what):
    """CI installs everything, so there a skip would hide a test that has stopped running."""
    (pytest.fail if os.environ.get("TEST_NO_SKIPS") else pytest.skip)(what)


def program(name):
    return shutil.which(name) or absent(f"{name} is not on the PATH")


@pytest.fixture
def postgres_url():
    """Of an empty database."""
    if not POSTGRES:
        absent("TEST_POSTGRES_URL does not name a PostgreSQL server")
    name = f"hitl_test_{secrets.token_hex(6)}"
    with psycopg.connect(POSTGRES, autocommit=True) as admin:
        admin.execute(f"CREATE DATABASE {name}")
    yield urlsplit(POSTGRES)._replace(path=name).geturl()
    with psycopg.connect(POSTGRES, autocommit=True) as admin:
        admin.execute(f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture
def database_url(request, tmp_path):
    only_on = request.node.get_closest_marker("only_on")
    if (only_on.args[0] if only_on else request.config.getoption("database")) == "postgresql":
        return request.getfixturevalue("postgres_url")
    return f"sqlite:///{tmp_path}/hitl.db"

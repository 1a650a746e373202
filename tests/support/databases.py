"""Which database the tests run on, and the servers and programs that only some machines have."""

import os
import secrets
import shutil
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

import psycopg
import pytest

from storage.db.database import Database

# A superuser's URL, on a server in which the tests may make and drop databases.
POSTGRES = os.environ.get("TEST_POSTGRES_URL")


def pytest_addoption(parser):
    parser.addoption("--database", choices=["sqlite", "postgresql"], default="sqlite")


def pytest_configure(config):
    config.addinivalue_line("markers", "only_on(database): whatever --database says")


def pytest_collection_modifyitems(config, items):
    """A test that uses no database would only run a second time."""
    if config.getoption("database") == "postgresql":
        uses = {"database_url", "postgres_url"}
        config.hook.pytest_deselected(items=[item for item in items if uses.isdisjoint(item.fixturenames)])
        items[:] = [item for item in items if not uses.isdisjoint(item.fixturenames)]


def absent(what):
    """CI installs everything, so there a skip would hide a test that has stopped running."""
    (pytest.fail if os.environ.get("TEST_NO_SKIPS") else pytest.skip)(what)


def program(name):
    return shutil.which(name) or absent(f"{name} is not on the PATH")


def postgres_program(name):
    """Debian keeps most of them off the PATH."""
    installed = sorted(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"))
    return str(installed[-1]) if installed else program(name)


# PostgreSQL and PgBouncer refuse to run as root.
UNPRIVILEGED = {"user": "nobody"} if os.name == "posix" and os.getuid() == 0 else {}


@contextmanager
def _new_database(template="template1"):
    if not POSTGRES:
        absent("TEST_POSTGRES_URL does not name a PostgreSQL server")
    name = f"hitl_test_{secrets.token_hex(6)}"
    with psycopg.connect(POSTGRES, autocommit=True) as admin:
        admin.execute(f"CREATE DATABASE {name} TEMPLATE {template}")
    yield urlsplit(POSTGRES)._replace(path=name).geturl()
    with psycopg.connect(POSTGRES, autocommit=True) as admin:
        admin.execute(f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture
def postgres_url():
    """Of an empty database."""
    with _new_database() as url:
        yield url


# Migrating takes longer than most tests do, so they work on copies.
@pytest.fixture(scope="session")
def migrated_sqlite(tmp_path_factory):
    file = tmp_path_factory.mktemp("migrated") / "hitl.db"
    Database(f"sqlite:///{file}")
    return file


@pytest.fixture(scope="session")
def migrated_postgres():
    with _new_database() as url:
        Database(url)
        yield urlsplit(url).path.lstrip("/")


@pytest.fixture
def database_url(request, tmp_path):
    only_on = request.node.get_closest_marker("only_on")
    if (only_on.args[0] if only_on else request.config.getoption("database")) == "postgresql":
        with _new_database(request.getfixturevalue("migrated_postgres")) as url:
            yield url
    else:
        yield f"sqlite:///{shutil.copy(request.getfixturevalue('migrated_sqlite'), tmp_path)}"

"""Time and peak memory of `hitl audit`, and retention's pace.

python -m benchmarks.audit RECORDS [URL of an empty PostgreSQL database]
"""

import os
import subprocess
import sys
import tempfile
import time
from itertools import count
from pathlib import Path

from bot.work import Work, new_id
from engine.audit_rules import DAY
from engine.authority import Actor, Roster
from engine.commands import CardPosted, Claim, Decide
from engine.content import Content
from engine.opening import Ask
from engine.policy import Policy
from engine.request import Card
from engine.transition import Context
from storage import audit, retention
from storage.database import Database

_CALLER = Actor("caller", "shop", "api", frozenset(["default"]))
_PERSON = Actor("user", "U0ANA", "slack")
_POLICY = Policy(channel="C0APPROVALS", approvers=(_PERSON.id,))
_ROSTER = Roster(_POLICY.channel, frozenset([_PERSON.id]))
_RETENTION_SECONDS = 5


def fill(database: Database, records: int) -> None:
    """Four records a request, and a seal for each request, as on a quiet server."""
    with database.session(writes=True) as session:
        for number in range(records // 4):
            context, id = Context(time.time(), _POLICY, _ROSTER), new_id("req_")
            work = Work(session, {"default": context}.__getitem__, True)
            content = Content("shop", "default", f"Refund order {number}?", details="Why not. " * 50)
            work.open(Ask(_CALLER, id, content), context)
            card = Card(_POLICY.channel, _POLICY.channel, f"{number}.0", f"{number}.0")
            for command in (
                CardPosted(card, context.now, 0),
                Decide(_PERSON, "approve", "Checked."),
                Claim(_CALLER, None),
            ):
                work.on_request(id, command)
            audit.seal(session, context.now)
        session.connection.execute("DELETE FROM outbox")


def measure(label: str, url: str, out: Path, *args: str) -> None:
    began = time.monotonic()
    with out.open("wb") as file:
        command = [sys.executable, "-m", "bot", *args]
        process = subprocess.Popen(command, stdout=file, env=os.environ | {"HITL_DATABASE_URL": url})
        _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, label
    seconds, cpu = time.monotonic() - began, usage.ru_utime + usage.ru_stime
    print(f"{label}: {seconds:.1f} s ({cpu:.1f} s of CPU), {usage.ru_maxrss / 1024:.0f} MB", flush=True)


def measure_retention(label: str, database: Database) -> None:
    session, drops, began = database.connect(), 0, time.monotonic()
    for batches in count(1):
        with session.transaction():
            batch = retention.drop_some(session, time.time() + 2 * DAY, DAY, frozenset())
        drops, seconds = drops + batch.drops, time.monotonic() - began
        if batch.idle or seconds > _RETENTION_SECONDS:
            print(f"{label}: {drops / seconds:.0f} requests/s, {1000 * seconds / batches:.0f} ms a batch")
            return


def main(records: str, postgres: str | None = None) -> None:
    with tempfile.TemporaryDirectory() as folder:
        export, out, sqlite = Path(folder, "export"), Path(folder, "out"), f"sqlite:///{folder}/hitl.db"
        fill(Database(sqlite), int(records))
        if postgres:
            measure("copy", sqlite, out, "db", "copy", postgres)
        for name, url in {"SQLite": sqlite, **({"PostgreSQL": postgres} if postgres else {})}.items():
            measure(f"export, {name}", url, export, "audit", "export")
            measure(f"verify, {name}", url, out, "audit", "verify")
            measure_retention(f"retention, {name}", Database(url))
        measure(
            f"verify, a file of {export.stat().st_size / 1e6:.0f} MB", "", out, "audit", "verify", str(export)
        )


if __name__ == "__main__":
    main(*sys.argv[1:])

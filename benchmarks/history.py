"""Times the same calls on a small database and on one with a great many ended requests."""

import asyncio
import statistics
import subprocess
import sys
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from dataclasses import replace
from functools import partial
from typing import Any

import psutil
from sqlalchemy import Table, bindparam, select

import hitl
from benchmarks.measures import LANES, median_ms
from benchmarks.rig import APPROVER, Rig, channel_of, policy_of, rig
from benchmarks.screens import as_the_approver, home_opened
from bot.services.unit_of_work import UnitOfWork
from engine.config.root import Config
from engine.content.model import Content
from engine.context import Context
from engine.permissions import Actor, Roster
from engine.requests.admission import History, admit
from engine.requests.commands import Claim, CreateRequest, Decide
from storage.audit import audit_log
from storage.db.database import Database
from storage.db.session import Row, Session, Statement
from storage.db.tables import ContentRow, EventRow, RequestRow, table_of
from storage.report import indexing, terms
from storage.report.building import Built, build

FEW = 1000
_YEAR = 365 * 86400
_BATCH_SIZE = 10_000
_COMMANDS = (
    "audit report --since 90d",
    "insights --since 90d",
    "policy replay hitl.yaml",
    "audit export",
    "audit verify",
)
_INSIGHTS = "/insights?days=90"
_PAGES = {
    "pending": "",
    "charts": "/charts",
    "audit": "/audit",
    "tasks": "/tasks",
    "a search that finds nothing": "/audit?text=zebra",
    "a search for a common word": "/audit?text=refund",
    "a search for a rare word": "/audit?text=cust777",
    "a search for three common words and a rare one": "/audit?text=refund+order+amount+cust777",
    "a search for two common words that never meet": "/audit?text=europe+asia",
    "a search by a person and an outcome that they never gave": f"/audit?person={APPROVER}&status=rejected",
    "a search by word, policy, outcome and dates": "/audit?text=refund&status=approved"
    f"&policy={policy_of(0)}&from=300d&to=210d",
}


async def table(many: int, on_postgres: bool) -> AsyncIterator[str]:
    columns = []
    for count in (FEW, many):
        async with rig(on_postgres, fill=partial(_fill, count)) as ready:
            columns.append({name: took async for name, took in _timings(ready)})
    yield f"| With so many ended requests | {FEW:,} | {many:,} | Ratio |\n|---|---|---|---|"
    for name, few in columns[0].items():
        yield f"| {name} | {few:,.1f} | {columns[1][name]:,.1f} | {columns[1][name] / few:,.1f} |"


async def _timings(ready: Rig) -> AsyncIterator[tuple[str, float]]:
    async with (
        hitl.AsyncClient(ready.url, ready.caller_token) as caller,
        hitl.AsyncClient(ready.url, ready.person_token) as person,
        as_the_approver(ready) as browse,
    ):
        made: list[str] = []

        async def create() -> None:
            made.append((await caller.create("Refund?", policy=policy_of(len(made)))).id)

        yield "Create, ms", await median_ms(create, 520)
        yield "Decide, ms", await median_ms(lambda: person.decide(made.pop(), "approve"), 500)
        for verb in ("pending", "history"):
            yield (
                f"`/hitl {verb}`, ms",
                await median_ms(partial(ready.slack.command, APPROVER, channel_of(0), verb), 21),
            )
        yield "App Home, ms", await median_ms(partial(home_opened, ready), 21)
        yield "Dashboard, charts counted afresh, ms", await median_ms(partial(browse, "/charts"), 1)
        for name, path in _PAGES.items():
            yield f"Dashboard, {name}, ms", await median_ms(partial(browse, path), 21)

        async def cycle() -> None:
            await create()
            await person.decide(made.pop(), "approve")

        yield "Create and decide, ms", await median_ms(cycle, 100)
        counting = asyncio.create_task(_seconds_until_insights(browse))
        yield (
            "Dashboard, a quarter's insights: create and decide meanwhile, ms",
            await _during(counting, cycle),
        )
        yield "Dashboard, a quarter's insights: seconds", counting.result()
        yield (
            "Dashboard, a quarter's insights: once counted, ms",
            await median_ms(partial(browse, _INSIGHTS), 21),
        )
        for command in _COMMANDS:
            running = asyncio.create_task(asyncio.to_thread(_run, ready, command))
            yield f"`hitl {command}`: create and decide meanwhile, ms", await _during(running, cycle)
            yield f"`hitl {command}`: seconds", running.result()[0]
            yield f"`hitl {command}`: peak MiB", running.result()[1]


async def _during(work: asyncio.Task[Any], call: Callable[[], Awaitable[None]]) -> float:
    """The call's median time, over bursts of it that are spread across the whole of the work."""
    took = []
    while not work.done():
        took.append(await median_ms(call, 10))
        await asyncio.wait([work], timeout=1)
    return statistics.median(took)


async def _seconds_until_insights(browse: Callable[[str], Awaitable[str]]) -> float:
    started = time.perf_counter()
    while "<progress" in (page := await browse(_INSIGHTS)):
        await asyncio.sleep(0.5)
    if "Suggested rules" not in page:
        raise RuntimeError("the dashboard could not count the insights")
    return time.perf_counter() - started


def _run(ready: Rig, command: str) -> tuple[float, float]:
    started, peak = time.perf_counter(), 0
    words = [sys.executable, "-m", "bot", *command.split()]
    with psutil.Popen(
        words, cwd=ready.server.cwd(), env=ready.environment, stdout=subprocess.DEVNULL
    ) as process:
        while process.poll() is None:
            peak = max(peak, process.memory_info().rss)
            time.sleep(0.02)
    if process.returncode:
        raise RuntimeError(f"hitl {command} failed")
    return time.perf_counter() - started, peak / 2**20


def _fill(count: int, database: Database, config: Config) -> None:
    """Stores `count` ended requests.

    One for each policy goes through the engine, and the rest are copies of those, spread over a year.
    """
    requests, contents, events = (table_of(model) for model in (RequestRow, ContentRow, EventRow))
    now = time.time()
    with database.session(writes=True) as session:
        originals = [
            [
                _rows(session, table, column, id)
                for table, column in ((requests, "id"), (contents, "request_id"), (events, "chain"))
            ]
            for id in (
                _create_claimed_request(session, config, policy_of(lane), now) for lane in range(LANES)
            )
        ]
        built = [build(session, request["id"]) for (request,), _, _ in originals]
    last_event = sum(len(each[2]) for each in originals)
    for start in range(LANES, count, _BATCH_SIZE):
        copies: dict[Table, list[Row]] = {requests: [], contents: [], events: []}
        entries: list[Built] = []
        for number in range(start, min(start + _BATCH_SIZE, count)):
            (request,), (content,), records = originals[number % LANES]
            id, at = f"req_{number:016x}", now - _YEAR * (1 - number / count)
            chain = audit_log.Chain(id)
            for record in records:
                chain = audit_log.extend(chain, at, record["type"], record["payload_hash"])
                last_event += 1
                copies[events].append(
                    tuple((record | {"id": last_event, "chain": id, "at": at, "hash": chain.head}).values())
                )
            state = request["state"].replace(request["id"], id).replace(repr(now), repr(at))
            changes = {
                "id": id,
                "created_at": at - number % 900,
                "ended_at": at,
                "chain_head": chain.head,
                "state": state,
            }
            copies[requests].append(tuple((request | changes).values()))
            copies[contents].append(tuple((content | {"request_id": id}).values()))
            entries.append(_copy_of(built[number % LANES], id, changes["created_at"], at, number))
        with database.session(writes=True) as session:
            for table, rows in copies.items():
                session.load(table, rows)
            session.number_after(events, last_event)
            audit_log.seal(session, now)
            indexing.save(session, entries)
    indexing.catch_up(database.connect)


def _copy_of(original: Built, id: str, asked_at: float, ended_at: float, number: int) -> Built:
    """Each copy can be found by its id, by one of 100,000 customers and by one of two regions."""
    entry = replace(original.entry, request_id=id, asked_at=asked_at, ended_at=ended_at)
    words = (id.removeprefix("req_"), f"cust{number % 100_000}", ("europe", "asia")[number % 2])
    own_id = terms.WORD + original.entry.request_id.removeprefix("req_")
    found = [each for each in original.terms if each != own_id] + [terms.WORD + each for each in words]
    return Built(entry, entry.encode(), found, original.chain_length)


def _create_claimed_request(session: Session, config: Config, policy: str, now: float) -> str:
    context = Context(now, config.policies[policy], Roster(channel_of(0), frozenset([APPROVER])))
    work = UnitOfWork(session, lambda _: context)
    caller = Actor("caller", "bench", "api", frozenset([policy]))
    content = Content("bench", policy, "Refund?", tool="refund", args={"order": 42, "amount": 80})
    command = CreateRequest(caller, content)
    id = work.open(command, admit(command, History(), context), context).request.id
    work.on_request(id, Decide(Actor("user", APPROVER, "slack"), "approve"))
    work.on_request(id, Claim(caller))
    return id


def _rows(session: Session, table: Table, column: str, id: str) -> list[dict[str, Any]]:
    found = session.all(Statement(select(table).where(table.c[column] == bindparam("of"))), of=id)
    return [dict(zip(table.columns.keys(), row, strict=True)) for row in found]

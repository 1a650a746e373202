"""A workspace of 20,000 under Slack's rate limits: how soon policies work, and how soon a right is lost."""

import asyncio
import json
import random
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import psutil

import hitl
from benchmarks.rig import temporary_folder
from bot.sandbox import Sandbox
from bot.slack.manifest import SCOPES
from devserver.environment import server_environment
from devserver.ports import free_port
from devserver.process import spawn_hitl, wait_until_serving
from storage import tokens
from storage.db.database import Database

_MEMBERS, _POLICIES, _GROUP_SIZE = 20_000, 30, 35
_GIVE_UP_SECONDS = 180


@dataclass(frozen=True)
class _Company:
    slack: Sandbox
    folder: Path
    environment: dict[str, str]
    # By policy: its approvers, in no particular order.
    approvers: dict[str, list[str]]

    def client(self, person: str | None = None) -> hitl.AsyncClient:
        with Database(self.environment["HITL_DATABASE_URL"]).session(writes=True) as session:
            name, policies = f"t{time.time_ns()}", () if person else tuple(self.approvers)
            token = tokens.create(session, name, time.time(), person=person, policies=policies)
        return hitl.AsyncClient(f"http://127.0.0.1:{self.environment['HITL_PORT']}", token)


@asynccontextmanager
async def _company(shape: str) -> AsyncIterator[_Company]:
    slack, chance = Sandbox(scopes=list(SCOPES), throttle=True), random.Random(1)
    people = [slack.add_user(f"U0M{n}", f"M {n}", f"u0m{n}@example.com").id for n in range(_MEMBERS)]
    chance.shuffle(people)
    approvers, policies = {}, {}
    for n in range(_POLICIES):
        name, team = f"team{n}", people[n * _GROUP_SIZE : (n + 1) * _GROUP_SIZE]
        slack.add_channel(f"C0TEAM{n}", name, members=team)
        slack.add_group(f"S0TEAM{n}", name, people if shape == "large" and n == 0 else team)
        emails = [f"{id.lower()}@example.com" for id in team]
        named = {"large": ["@team0"], "groups": [f"@{name}"], "emails": emails}[shape]
        approvers[name], policies[name] = team, {"channel": f"#{name}", "approvers": named}
    await slack.start()
    try:
        with temporary_folder() as folder:
            (folder / "hitl.yaml").write_text(json.dumps({"policies": policies}))
            url = f"sqlite:///{folder}/hitl.db"
            yield _Company(
                slack, folder, server_environment(slack, url, HITL_PORT=str(free_port())), approvers
            )
    finally:
        await slack.stop()


@asynccontextmanager
async def _serving(company: _Company) -> AsyncIterator[psutil.Process]:
    log = company.folder / f"log{time.time_ns()}"
    server = await spawn_hitl("serve", cwd=company.folder, env=company.environment, log=log)
    try:
        await wait_until_serving(server, log)
        yield psutil.Process(server.pid)
    finally:
        server.terminate()
        await server.wait()


async def _approve_by_click(company: _Company, caller: hitl.AsyncClient, policy: str, person: str) -> int:
    """Returns how many clicks were refused first."""
    slack, request = company.slack, await caller.create("Deploy?", policy=policy)
    cards = partial(slack.messages, f"C0{policy.upper()}")
    await slack.until(lambda: cards() and request.id in str(cards()[-1].blocks), _GIVE_UP_SECONDS)
    for refused in range(_GIVE_UP_SECONDS):
        await slack.click(person, cards()[-1], "Approve")
        if (await caller.get(request.id)).status == "approved":
            return refused
        await asyncio.sleep(1)
    raise RuntimeError(f"{person} could not approve under {policy}")


async def _start(company: _Company, caller: hitl.AsyncClient, began: float, nth: int) -> str:
    clicks = (_approve_by_click(company, caller, name, team[nth]) for name, team in company.approvers.items())
    refused = sum(await asyncio.gather(*clicks))
    now = time.time()
    first_call = next(call.at for call in company.slack.calls if call.at >= began)
    return f"{now - began:.1f} s ({now - first_call:.1f}), {refused} refused"


async def _until_refused(
    company: _Company, caller: hitl.AsyncClient, person: str, remove: Callable[[], Awaitable[object]]
) -> str:
    """The time from the change until the person's first approval that is refused."""

    async def approve() -> None:
        await approver.decide((await caller.create("Deploy?", policy="team0")).id, "approve")

    async with company.client(person) as approver:
        await approve()
        began = time.monotonic()
        await remove()
        with suppress(hitl.Refused):
            while time.monotonic() - began < _GIVE_UP_SECONDS:
                await approve()
                await asyncio.sleep(2)
    return f"{time.monotonic() - began:.1f} s"


async def _row(shape: str, delay: float) -> list[str]:
    await asyncio.sleep(delay)
    async with _company(shape) as company, company.client() as caller:
        slack, team = company.slack, company.approvers["team0"]

        async def change(person: str, with_event: bool) -> None:
            if with_event and shape == "emails":
                await slack.admin.change_user(person, deleted=True)
            elif with_event:
                await slack.admin.change_members("S0TEAM0", remove=[person])
            elif shape == "emails":
                slack.users[person].deleted = True
            else:
                slack.groups["S0TEAM0"].members.remove(person)

        began = time.time()
        async with _serving(company):
            cells = [await _start(company, caller, began, 0)]
        # Slack counts the calls of the last minute, and a new process does not know of them.
        await asyncio.sleep(60)
        began = time.time()
        async with _serving(company) as server:
            cells.append(await _start(company, caller, began, 1))
            for person, with_event in ((team[2], True), (team[3], False)):
                cells.append(
                    await _until_refused(company, caller, person, partial(change, person, with_event))
                )
            return [*cells, f"{server.memory_info().rss / 2**20:.0f} MiB"]


async def table() -> AsyncIterator[str]:
    yield "| Approvers | First start | Restart | Right lost, with an event | Without | Memory |"
    yield "|---|---|---|---|---|---|"
    shapes = {"large": "One group of 20,000", "groups": "30 groups of 35", "emails": "35 emails each"}
    # Most of a row's time is spent waiting, so the rows overlap, with their starts apart.
    rows = await asyncio.gather(*(_row(shape, number * 20) for number, shape in enumerate(shapes)))
    for name, cells in zip(shapes.values(), rows, strict=True):
        yield f"| {name} | {' | '.join(cells)} |"

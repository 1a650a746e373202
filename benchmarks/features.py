"""The server's other features, each on a small and a large input. Most figures are medians."""

import asyncio
import time
from collections.abc import AsyncIterator
from functools import partial
from pathlib import Path
from typing import Any

from aiohttp import web
from aiohttp.test_utils import RawTestServer

import hitl
from benchmarks.measures import LOGS, median_ms
from benchmarks.rig import APPROVER, Rig, channel_of, policy_of, rig, temporary_folder
from benchmarks.screens import as_the_approver, home_opened
from hitl.shared.attachments import MAX_FILE_BYTES

Timing = tuple[str, float]


async def timings() -> AsyncIterator[Timing]:
    for part in (_checks, _reading, _attachments, _reports, _burst_and_lists):
        async with rig() as ready, hitl.AsyncClient(ready.url, ready.caller_token) as client:
            async for timing in part(ready, client):
                yield timing
    for other in (_channels, _webhooks):
        async for timing in other():
            yield timing


async def _checks(rig: Rig, client: hitl.AsyncClient) -> AsyncIterator[Timing]:
    for name, paths, globs in (("3 paths", 3, 1), ("10,000 paths, 100 globs", 10_000, 100)):
        facts = {
            "paths": [f"services/s{number % globs}/lib/m{number}.py" for number in range(paths)],
            "in_scope_paths": [f"**/s{number}/**/*.py" for number in range(globs)],
        }
        checking = partial(client.check, "Merge?", policy=policy_of(1), facts=facts)
        yield f"`check` that passes, {name}", await median_ms(checking, 9)


async def _reading(rig: Rig, client: hitl.AsyncClient) -> AsyncIterator[Timing]:
    slack = rig.slack

    async def posted(lane: int, details: str) -> str:
        id = (await client.create("Deploy?", policy=policy_of(lane), details=details)).id
        await slack.until(lambda: slack.messages(channel_of(lane)))
        return id

    async def opened(lane: int) -> None:
        await slack.click(APPROVER, slack.messages(channel_of(lane))[0], "Approve")
        await slack.until(lambda: (modal := slack.modal(APPROVER)) and "step 7" in modal.visible_text)
        await slack.close_modal(APPROVER)

    async with as_the_approver(rig) as browse:
        await posted(0, "The first card also loads code.")
        for lane, (size, details) in enumerate((("10 kB", LOGS[:10_000]), ("1 MB", LOGS)), 1):
            started = time.perf_counter()
            id = await posted(lane, details)
            yield f"{size} of details, from `create` to the card", (time.perf_counter() - started) * 1000
            yield f"{size} of details, opened from the card", await median_ms(partial(opened, lane), 9)
            yield (
                f"{size} of details, in the dashboard",
                await median_ms(partial(browse, f"/requests/{id}"), 9),
            )


async def _attachments(rig: Rig, client: hitl.AsyncClient) -> AsyncIterator[Timing]:
    async def shared(lane: int, file: Path) -> None:
        await client.create("Deploy?", policy=policy_of(lane), attachments=[file])
        await rig.slack.until(lambda: any(each.files for each in rig.slack.messages(channel_of(lane))), 120)

    with temporary_folder() as folder:
        (file := folder / "evidence").write_text("The first upload also loads code.")
        await shared(0, file)
        log = LOGS.encode() * 21
        sizes = (("10 kB log", log[:10_000]), ("20 MiB log", log), ("20 MiB PDF", b"%PDF-1.7" + log))
        for lane, (name, data) in enumerate(sizes, 1):
            file.write_bytes(data[:MAX_FILE_BYTES])
            before = peak = rig.server.memory_info().rss
            timing = asyncio.create_task(median_ms(partial(shared, lane, file), 1))
            while not timing.done():
                await asyncio.wait([timing], timeout=0.02)
                peak = max(peak, rig.server.memory_info().rss)
            grown = f"the server grew by {(peak - before) / 2**20:.0f} MiB"
            yield f"A {name} attached, from `create` to the thread; {grown}", timing.result()


async def _reports(rig: Rig, client: hitl.AsyncClient) -> AsyncIterator[Timing]:
    limits = {"max_iterations": 10**6, "stuck_threshold": 20}
    async with (
        client.task("Long", policy=policy_of(2), limits=limits) as task,
        as_the_approver(rig) as browse,
    ):
        for more, so_far in ((0, "100"), (9800, "10,000")):
            for _ in range(more):
                await task.report()
            yield f"`task.report`, up to number {so_far}", await median_ms(task.report, 100)
            yield (
                f"That task in the dashboard, after {so_far}",
                await median_ms(partial(browse, f"/tasks/{task.id}"), 9),
            )
        trace = "".join(f'  File "app/m{number}.py", line {number}, in run\n' for number in range(2500))
        yield "`task.report` with a 100 kB error", await median_ms(lambda: task.report(error=trace), 15)
        task.state = {"notes": "x" * 1_000_000}
        yield "`task.checkpoint` with 1 MB of state", await median_ms(lambda: task.checkpoint("big"), 15)


async def _create(client: hitl.AsyncClient, count: int, **fields: Any) -> None:
    for done in range(0, count, 300):
        numbers = range(done, min(done + 300, count))
        await asyncio.gather(*(client.create(f"Job {n}", policy=policy_of(0), **fields) for n in numbers))


async def _burst_and_lists(rig: Rig, client: hitl.AsyncClient) -> AsyncIterator[Timing]:
    slack, channel = rig.slack, channel_of(0)

    async def burst() -> None:
        await _create(client, 300)
        (summary,) = await slack.until(
            lambda: [each for each in slack.messages(channel) if "Review" in each.buttons], 20
        )
        await slack.click(APPROVER, summary, "Review")
        await slack.until(lambda: slack.modal(APPROVER))

    yield "300 requests at once, until the summary has opened the inbox", await median_ms(burst, 1)
    async with as_the_approver(rig) as browse:
        for open_now, more in ((300, 0), (10_000, 9700)):
            await _create(client, more)
            for name, call in (
                ("`/hitl pending`", partial(slack.command, APPROVER, channel, "pending")),
                ("App Home", partial(home_opened, rig)),
                ("The dashboard", partial(browse, "")),
                ("`client.pending`, all pages,", client.pending),
            ):
                yield f"{name} with {open_now:,} open", await median_ms(call, 9)


async def _channels() -> AsyncIterator[Timing]:
    for members in (5, 5000):
        async with (
            rig(members=members) as ready,
            hitl.AsyncClient(ready.url, ready.caller_token) as client,
            hitl.AsyncClient(ready.url, ready.person_token) as person,
        ):

            async def cycle(client: hitl.AsyncClient = client, person: hitl.AsyncClient = person) -> None:
                await person.decide((await client.create("Deploy?", policy=policy_of(0))).id, "approve")

            yield (
                f"Create and decide, with a channel of {members:,} as approvers",
                await median_ms(cycle, 200),
            )


async def _webhooks() -> AsyncIterator[Timing]:
    arrived = asyncio.Queue[bytes]()

    async def receive(request: web.BaseRequest) -> web.Response:
        arrived.put_nowait(await request.content.read())
        return web.Response(status=204)

    async def notified(client: hitl.AsyncClient, count: int, metadata: dict[str, Any]) -> None:
        await _create(client, count, metadata=metadata)
        for _ in range(count):
            await arrived.get()

    async with (
        RawTestServer(receive) as receiver,
        rig(webhook=str(receiver.make_url("/"))) as ready,
        hitl.AsyncClient(ready.url, ready.caller_token) as client,
    ):
        for name, count, metadata in (
            ("its webhook", 1, {}),
            ("its webhook, with 1 MB of metadata", 1, {"log": LOGS}),
            ("the last webhook of 1,000", 1000, {}),
        ):
            yield f"From `create` to {name}", await median_ms(partial(notified, client, count, metadata), 3)

"""The other features, each on a small and a large input. Every figure is a median, in milliseconds."""

import asyncio
from collections.abc import AsyncIterator
from functools import partial

import hitl
from benchmarks.measures import median_ms
from benchmarks.rig import APPROVER, Rig, channel_of, policy_of, rig

Timing = tuple[str, float]


async def table() -> AsyncIterator[str]:
    yield "| Feature | ms |\n|---|---|"
    async with rig() as ready:
        async for feature, took in timings(ready):
            yield f"| {feature} | {took:,.1f} |"


async def timings(rig: Rig) -> AsyncIterator[Timing]:
    async with hitl.AsyncClient(rig.url, rig.caller_token) as client:
        for part in (_checks, _reports, _burst_and_lists):
            async for timing in part(rig, client):
                yield timing


async def _checks(rig: Rig, client: hitl.AsyncClient) -> AsyncIterator[Timing]:
    for name, paths, globs in (("3 paths", 3, 1), ("10,000 paths, 100 globs", 10_000, 100)):
        facts = {
            "paths": [f"services/s{number % globs}/lib/m{number}.py" for number in range(paths)],
            "in_scope_paths": [f"**/s{number}/**/*.py" for number in range(globs)],
        }
        checking = partial(client.check, "Merge?", policy=policy_of(1), facts=facts)
        yield f"`check` that passes, {name}", await median_ms(checking, 9)


async def _reports(rig: Rig, client: hitl.AsyncClient) -> AsyncIterator[Timing]:
    limits = {"max_iterations": 10**6, "stuck_threshold": 20}
    async with client.task("Long", policy=policy_of(2), limits=limits) as task:
        yield "`task.report`, the first 100", await median_ms(task.report, 100)
        await median_ms(task.report, 9800)
        yield "`task.report`, after 10,000", await median_ms(task.report, 100)
        trace = "".join(f'  File "app/m{number}.py", line {number}, in run\n' for number in range(2500))
        yield "`task.report` with a 100 kB error", await median_ms(lambda: task.report(error=trace), 15)
        task.state = {"notes": "x" * 1_000_000}
        yield "`task.checkpoint` with 1 MB of state", await median_ms(lambda: task.checkpoint("big"), 15)


async def _burst_and_lists(rig: Rig, client: hitl.AsyncClient) -> AsyncIterator[Timing]:
    slack, channel = rig.slack, channel_of(0)

    async def create(count: int) -> None:
        await asyncio.gather(
            *(client.create(f"Job {number}", policy=policy_of(0)) for number in range(count))
        )

    async def burst() -> None:
        await create(300)
        (summary,) = await slack.until(
            lambda: [each for each in slack.messages(channel) if "Review" in each.buttons], 20
        )
        await slack.click(APPROVER, summary, "Review")
        await slack.until(lambda: slack.modal(APPROVER))

    yield "300 requests at once, until the summary has opened the inbox", await median_ms(burst, 1)
    for open_now, more in ((300, 0), (10_000, 97)):
        for _ in range(more):
            await create(100)
        listing = partial(slack.command, APPROVER, channel, "pending")
        yield f"`/hitl pending` with {open_now:,} open", await median_ms(listing, 9)

"""What one caller's backlog, or a refresh of the socket, costs other people under Slack's rate limits."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import suppress

import hitl
from benchmarks.measures import LANES
from benchmarks.rig import APPROVER, Rig, channel_of, policy_of, rig
from bot.sandbox.state.records import Message
from storage import tokens
from storage.db.database import Database

_GIVE_UP_SECONDS = 45
_OPEN_CARDS, _CLICKS = 120, 25


async def table() -> AsyncIterator[str]:
    # These mostly wait for Slack's limits, so they run side by side, each with a server of its own.
    rows = {
        "100 cards queued in the channel": _behind_a_backlog(100, channels=1, after=3),
        "The same on PostgreSQL": _behind_a_backlog(100, channels=1, after=3, on_postgres=True),
        f"600 cards queued in {LANES} channels": _behind_a_backlog(600, channels=LANES, after=40),
        "A refresh with a warning": _clicks_after_a_refresh(warning_seconds=10),
        "A refresh without one": _clicks_after_a_refresh(warning_seconds=0),
    }
    yield "| Case | Result |\n|---|---|"
    for name, result in zip(rows, await asyncio.gather(*rows.values()), strict=True):
        yield f"| {name} | {result} |"


def _cards(setup: Rig) -> list[Message]:
    messages = (each for lane in range(LANES) for each in setup.slack.messages(channel_of(lane)))
    return [each for each in messages if _request_of(each).startswith("req_")]


def _request_of(message: Message) -> str:
    return str(message.blocks[0].get("block_id", "")).partition(":")[0]


async def _queue(setup: Rig, cards: int, channels: int) -> None:
    async with hitl.AsyncClient(setup.url, setup.caller_token) as client:
        for number in range(cards):
            await client.create(f"Deploy {number}?", policy=policy_of(number % channels))


async def _behind_a_backlog(cards: int, channels: int, after: float, on_postgres: bool = False) -> str:
    async with rig(on_postgres, throttle=True) as setup:
        with Database(setup.environment["HITL_DATABASE_URL"]).session(writes=True) as session:
            token = tokens.create(session, "other", time.time(), policies=(policy_of(0),))
        await _queue(setup, cards, channels)
        await asyncio.sleep(after)
        async with hitl.AsyncClient(setup.url, token) as other:
            slowest = 0.0
            for number in range(5):
                began = time.perf_counter()
                request = await other.create(f"Refund {number}?", policy=policy_of(0))
                while request.id not in map(_request_of, _cards(setup)):
                    if time.perf_counter() - began > _GIVE_UP_SECONDS:
                        return f"Another caller has no card after {_GIVE_UP_SECONDS} s"
                    await asyncio.sleep(0.05)
                slowest = max(slowest, time.perf_counter() - began)
                await asyncio.sleep(0.3 * number)
        return f"Another caller's card is there in {slowest:.1f} s"


async def _clicks_after_a_refresh(warning_seconds: float) -> str:
    async with rig(throttle=True) as setup, hitl.AsyncClient(setup.url, setup.caller_token) as client:
        slack = setup.slack
        await _queue(setup, _OPEN_CARDS, LANES)
        await slack.until(lambda: len(_cards(setup)) == _OPEN_CARDS, 120)
        await slack.refresh_sockets(warning_seconds)
        await slack.until(lambda: slack.connections)

        async def seconds_to_approve(card: Message, delay: float) -> float | None:
            await asyncio.sleep(delay)
            began = time.perf_counter()
            await slack.click(APPROVER, card, "Approve")
            with suppress(TimeoutError):
                async with asyncio.timeout(_GIVE_UP_SECONDS):
                    while (await client.get(_request_of(card))).status != "approved":
                        await asyncio.sleep(0.25)
                    return time.perf_counter() - began
            return None

        # The newest cards are the last whose threads the server would read by itself.
        newest = sorted(_cards(setup), key=lambda card: float(card.ts))[-_CLICKS:]
        times = await asyncio.gather(*(seconds_to_approve(card, 2 + at) for at, card in enumerate(newest)))
        counted = [each for each in times if each is not None]
        reads = sum(call.method == "conversations.replies" for call in slack.calls)
        return (
            f"{len(counted)} of {_CLICKS} clicks count, the slowest in {max(counted, default=0):.2f} s; "
            f"{reads} threads are read"
        )

"""A call that a rule decides, with small and large args, and with a long running total."""

import time
from collections.abc import AsyncIterator
from functools import partial
from typing import Any

import hitl
from benchmarks.features import Timing
from benchmarks.measures import LOGS, median_ms
from benchmarks.rig import policy_of, rig
from engine.config.root import Config
from engine.rules.matching import Match
from storage import rule_usage
from storage.db.database import Database

_SMALL = {"name": "small", "tool": "refund", "when": "args.amount <= 50", "then": "allow"}
_LIMITED = _SMALL | {"limit": {"sum": "args.amount", "max": 10**9, "per": "1d"}}
_DENY = {"name": "no", "tool": "payout", "then": "deny"}
_EARLIER_CALLS = 100_000


def _fill_usage(database: Database, config: Config) -> None:
    (rule,), start = config.policies[policy_of(0)].rules, time.time() - 86400
    with database.session(writes=True) as session:
        for number in range(_EARLIER_CALLS):
            rule_usage.charge(
                session, [Match(policy_of(0), rule, amount=20)], start + number * 86400 / _EARLIER_CALLS
            )


async def _ask(client: hitl.AsyncClient, source: str, tool: str = "refund", **more_args: Any) -> None:
    decision = await client.ask("Refund?", policy=policy_of(0), tool=tool, args={"amount": 20, **more_args})
    if decision.source != source:
        raise RuntimeError(f"expected {source}, and got {decision.source}")


async def timings() -> AsyncIterator[Timing]:
    async with rig(rules=[_SMALL, _DENY]) as ready, hitl.AsyncClient(ready.url, ready.caller_token) as client:
        yield "Allowed, with two rules", await median_ms(partial(_ask, client, "rule:small"), 300)
        yield "Denied", await median_ms(partial(_ask, client, "rule:no", "payout"), 300)
        yield "Allowed, with 1 MB of args", await median_ms(partial(_ask, client, "rule:small", log=LOGS), 15)
    for name, rules, fill in (
        ("under a limit", [_LIMITED], None),
        (f"under a limit, after {_EARLIER_CALLS:,} calls in its period", [_LIMITED], _fill_usage),
    ):
        async with (
            rig(rules=rules, fill=fill) as ready,
            hitl.AsyncClient(ready.url, ready.caller_token) as client,
        ):
            yield f"Allowed, {name}", await median_ms(partial(_ask, client, "rule:small"), 200)

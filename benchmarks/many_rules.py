"""An allowed call with 1,000 rules and 1,000 grants, against the same call on a server with one rule."""

import time
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

from sqlalchemy import bindparam, select

from benchmarks.in_turn import medians_in_turn
from benchmarks.rig import policy_of, rig
from benchmarks.screens import allow_similar, as_the_approver
from engine.grants.model import Coverage, Effect, Scope
from engine.requests.model import Request
from hitl.async_client import AsyncClient
from hitl.decision import Decision
from storage import grants, requests
from storage.db.database import Database
from storage.db.session import Session, Statement, insert_into
from storage.db.states import REQUEST_STATE
from storage.db.tables import RequestRow, table_of

_MANY, _TIMES = 1000, 200
_ALLOWED, _GRANTED = "make build", "pytest -q"
_RULE = {"name": "builds", "command": "make *", "then": "allow"}
# Each shape gives the other 999 rules by their number.
_RULE_SHAPES: dict[str, Callable[[int], dict[str, Any]]] = {
    "For other tools": lambda n: {"tool": f"tool{n}", "when": "args.amount > 5", "then": "deny"},
    "Globs such as `crm_*` and `*_crm`": lambda n: {"tool": [f"app{n}_*", f"*_app{n}"], "then": "deny"},
    "Globs such as `*crm*`": lambda n: {"tool": f"*app{n}*", "then": "deny"},
    "Allow patterns, all for this program": lambda n: {"command": f"make job{n} *", "then": "allow"},
    "Deny patterns for other programs": lambda n: {"command": f"program{n} delete *", "then": "deny"},
    "Deny patterns, all for this program": lambda n: {"command": f"make job{n} *", "then": "deny"},
    "A `when` each, all for this tool": lambda n: {
        "tool": "Bash",
        "when": f"args.command == 'job{n}'",
        "then": "deny",
    },
}


class _Grants(NamedTuple):
    effect: Effect
    scope: Scope
    in_one_run: bool = True
    command: str = _ALLOWED


_EXACT = _Grants("allow", Scope.EXACT)
_GRANT_SHAPES = {
    "Each in another run": _Grants("allow", Scope.EXACT, in_one_run=False),
    "Exact actions in this run": _EXACT,
    "Prefixes in this run": _Grants("allow", Scope.PREFIX),
    "Prefixes in this run, of which one allows the call": _Grants("allow", Scope.PREFIX, command=_GRANTED),
    "Refused tools in this run": _Grants("deny", Scope.TOOL),
    "Refused prefixes in this run": _Grants("deny", Scope.PREFIX),
}
_requests = table_of(RequestRow)
_ROW = Statement(select(_requests).where(_requests.c.id == bindparam("id")))
_ADD = insert_into(_requests)


async def rules_table() -> AsyncIterator[str]:
    cases = [(name, shape, _EXACT) for name, shape in _RULE_SHAPES.items()]
    async for line in _table("1,000 rules", cases):
        yield line


async def grants_table() -> AsyncIterator[str]:
    cases = [(name, _RULE_SHAPES["For other tools"], shape) for name, shape in _GRANT_SHAPES.items()]
    async for line in _table("1,000 grants", cases):
        yield line


async def _table(
    heading: str, cases: Sequence[tuple[str, Callable[[int], dict[str, Any]], _Grants]]
) -> AsyncIterator[str]:
    yield f"| {heading} | ms | With one rule, ms | Ratio |\n|---|---|---|---|"
    async with rig(rules=[_RULE]) as small, AsyncClient(small.url, small.caller_token) as with_one:
        for name, rule_shape, grant_shape in cases:
            async with _with_many(rule_shape, grant_shape) as with_many:
                calls = [
                    partial(_allowed, with_many, grant_shape.command),
                    partial(_allowed, with_one, _ALLOWED),
                ]
                many, one = await medians_in_turn(calls, _TIMES)
            yield f"| {name} | {many:.2f} | {one:.2f} | {many / one:.2f} |"


@asynccontextmanager
async def _with_many(
    rule_shape: Callable[[int], dict[str, Any]], shape: _Grants
) -> AsyncIterator[AsyncClient]:
    rules = [*({"name": f"r{n}", **rule_shape(n)} for n in range(_MANY - 1)), _RULE]
    async with (
        rig(rules=rules, grants={"max": "8h"}) as ready,
        AsyncClient(ready.url, ready.caller_token) as client,
        as_the_approver(ready) as fetch,
    ):
        first = await client.create("Run?", **_fields(_GRANTED))
        await allow_similar(fetch, first.id)
        with Database(ready.environment["HITL_DATABASE_URL"]).session(writes=True) as session:
            _copy_grant(session, first, shape)
        yield client


def _copy_grant(session: Session, first: Decision, shape: _Grants) -> None:
    """Giving each through the dashboard would take most of a minute."""
    request, row = requests.get(session, first.id), session.one(_ROW, id=first.id)
    assert request and request.grant and request.grant.is_live(time.time()) and row
    columns = dict(zip(_requests.columns.keys(), row, strict=True))
    for n in range(_MANY - 1):
        covers = {
            Scope.EXACT: Coverage(Scope.EXACT, "Bash", f"hash{n}"),
            Scope.PREFIX: replace(request.grant.coverage, prefixes=(f"make job{n}",)),
            Scope.TOOL: Coverage(Scope.TOOL, f"tool{n}"),
        }
        copy: Request = replace(
            request,
            id=f"req_{n}",
            workflow_id=request.workflow_id if shape.in_one_run else f"run{n}",
            grant=replace(request.grant, id=f"grt_{n}", effect=shape.effect, coverage=covers[shape.scope]),
        )
        own = {"id": copy.id, "key": None, "action": None, "state": REQUEST_STATE.dump_json(copy).decode()}
        session.run(_ADD, **columns | own)
        grants.save(session, request, copy)


def _fields(command: str) -> dict[str, Any]:
    return {"policy": policy_of(0), "tool": "Bash", "args": {"command": command}, "workflow_id": "run"}


async def _allowed(client: AsyncClient, command: str) -> None:
    decision = await client.ask("Run?", **_fields(command))
    if not (decision and str(decision.source).startswith("grant:" if command == _GRANTED else "rule:")):
        raise RuntimeError(f"the call was {decision}")

import asyncio
import inspect
import json
import pickle
import subprocess
import sys
from dataclasses import dataclass
from datetime import timedelta
from decimal import Decimal
from itertools import count
from types import SimpleNamespace

import pytest

import hitl
from hitl._http.base_client import child_environment
from hitl._http.request_calls import RequestFlows
from hitl._http.retry import HttpResponse
from tests.support.world import ANA


@pytest.fixture
async def world(world, monkeypatch):
    await world.start()
    monkeypatch.setenv("HITL_URL", world.url)
    monkeypatch.setenv("HITL_TOKEN", world.token)
    return world


async def test_ask_reads_the_environment_and_gives_the_persons_words(world):
    asking = asyncio.create_task(asyncio.to_thread(hitl.ask, "Refund?", timeout=timedelta(minutes=5)))
    await world.answer(ANA, await world.next_card(), "Reject", "Too much")
    decision = await asking
    assert not decision
    assert str(decision) == f"rejected by {ANA}: Too much"


@pytest.mark.parametrize("is_async", [False, True])
async def test_a_gate_shows_the_call_runs_it_once_approved_and_reports_back(world, is_async):
    @dataclass
    class Order:
        id: int
        total: Decimal

    def refund(order, *notes, full=False):
        """Refunds."""
        return order.total

    async def refund_async(order, *notes, full=False):
        """Refunds."""
        return order.total

    gated = hitl.gate("Refund {order.id}?", key="refund:{order.id}")(refund_async if is_async else refund)
    assert (inspect.signature(gated), gated.__doc__) == (inspect.signature(refund), "Refunds.")
    assert inspect.iscoroutinefunction(gated) == is_async

    def call():
        order = Order(42, Decimal("8.10"))
        return asyncio.ensure_future(
            gated(order, "late") if is_async else asyncio.to_thread(gated, order, "late")
        )

    first, card = call(), await world.next_card()
    assert (
        """order: {"<class>": "Order", "id": 42, "total": 8.1}\nnotes: ["late"]\nfull: false"""
        in card.visible_text
    )
    await world.click(ANA, card, "Approve")
    assert await first == Decimal("8.10")
    await world.settle()
    assert "finished" in card.visible_text
    with pytest.raises(hitl.NotApproved, match="spent") as refusal:
        await call()
    assert pickle.loads(pickle.dumps(refusal.value)).decision.status == "spent"


async def test_a_gate_passes_on_an_error_and_shows_only_its_type(world):
    @hitl.gate
    async def explode():
        raise KeyError("private")

    calling, card = asyncio.create_task(explode()), await world.next_card()
    await world.click(ANA, card, "Approve")
    with pytest.raises(KeyError):
        await calling
    await world.settle()
    assert "Failed: explode raised KeyError." in card.visible_text


async def test_a_gate_does_not_run_with_arguments_that_changed_during_the_wait(world):
    @hitl.gate
    async def delete(paths):
        pytest.fail("it ran")

    paths = ["scratch"]
    calling, card = asyncio.create_task(delete(paths)), await world.next_card()
    paths.append("everything")
    await world.click(ANA, card, "Approve")
    with pytest.raises(hitl.NotApproved, match="changed after they were shown"):
        await calling


@pytest.mark.parametrize(("key", "status"), [(None, "cancelled"), ("k", "pending")])
async def test_a_cancelled_ask_withdraws_its_request_unless_it_has_a_key(world, key, status):
    asking = asyncio.create_task(world.client.ask("Deploy?", key=key))
    await world.slack.until(lambda: len(world.server.waiters))
    asking.cancel()
    with pytest.raises(asyncio.CancelledError):
        await asking
    assert world.sql("SELECT status FROM requests") == [(status,)]


async def test_a_wait_with_a_timeout_returns_the_open_request(world):
    id, _ = await world.ask()
    decision = await world.client.wait(id, timeout=0.05)
    assert (bool(decision), decision.is_open) == (False, True)


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"args": {"when": Decimal(1)}}, "Decimal has no JSON form"),
        ({"args": {"n": float("nan")}}, "not JSON"),
        ({"args": {"n": "x" * 5_000_000}}, "4 MiB"),
        ({"polcy": "finance"}, "did you mean 'policy'"),
        ({"policy": "finance"}, "may not use"),
    ],
)
async def test_a_mistake_in_the_call_raises(world, fields, words):
    with pytest.raises(hitl.Refused, match=words):
        await world.client.ask("Deploy?", **fields)


def test_importing_the_sdk_loads_no_library_and_nothing_of_the_server():
    code = (
        "import sys; before = set(sys.modules); from hitl import ask, gate; print(*set(sys.modules) - before)"
    )
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    ).stdout.split()
    assert {name.split(".")[0] for name in loaded if not name.startswith("_")} - sys.stdlib_module_names == {
        "hitl"
    }


async def test_a_gate_shows_which_object_it_would_act_on(world):
    class User:
        def __init__(self, name):
            self.name, self._private, self.me = name, "hidden", self

    @hitl.gate(key="delete")
    async def delete(user):
        pytest.fail("it ran")

    calling, card = asyncio.create_task(delete(User("test"))), await world.next_card()
    assert 'user: {"<User>": {"name": "test", "me": "<the same as user>"}}' in card.visible_text
    with pytest.raises(hitl.Refused, match="other content"):
        await delete(User("everybody"))
    calling.cancel()
    with pytest.raises(TypeError, match="not an argument"):
        hitl.gate("Delete {usr}?")(delete)


def test_polls_grow_longer_and_shrink_again_behind_a_proxy_that_cuts_them(monkeypatch):
    pending = {"id": "r", "status": "pending", "args": {}, "feedback": [], "digest": "d"}
    still_open = HttpResponse(
        200, json.dumps(pending | dict.fromkeys(("choice", "decided_by", "comment"))).encode()
    )
    monkeypatch.setattr("hitl._http.request_calls.time", SimpleNamespace(monotonic=count(step=2).__next__))
    waiting, polls = RequestFlows("", patience=1, outage=1).wait("r"), []
    call = next(waiting)
    for _ in range(24):
        polls.append(float(call.path.partition("=")[2]))
        call = waiting.send(still_open if polls[-1] < 30 else HttpResponse(504, b""))
    assert [poll if poll == 25 else 50 < poll < 60 for poll in polls] == [25, True, *[25] * 20, True, 25]


@pytest.mark.parametrize("args", [{1: "a", "1": "b"}, {"rows": [{None: 1}]}, {"by_id": {7: "x"}}])
async def test_a_key_that_is_not_text_is_refused_and_not_rewritten(world, args):
    with pytest.raises(hitl.Refused, match="is not text"):
        await world.client.create("Deploy?", args=args)


async def test_settings_work_in_the_quotes_that_docker_leaves_on_them(world, monkeypatch):
    monkeypatch.setenv("HITL_URL", f'"{world.url}"')
    monkeypatch.setenv("HITL_TOKEN", f"'{world.token}' # from the vault")
    monkeypatch.setenv("HITL_PATIENCE", '"5s"')
    async with hitl.AsyncClient() as client:
        assert (await client.create("Deploy?")).request["caller"] == "shop"
    for broken in (f'"{world.token}', f"\u201c{world.token}\u201d"):
        monkeypatch.setenv("HITL_TOKEN", broken)
        with pytest.raises(hitl.Refused, match=r"HITL_TOKEN .*quote") as refusal:
            hitl.Client()
        assert world.token not in str(refusal.value)


async def test_the_token_can_come_from_a_file_which_a_child_does_not_get_if_it_is_a_persons(
    world, monkeypatch
):
    file = world.folder / "token"
    monkeypatch.setenv("HITL_TOKEN_FILE", str(file))
    hitl.Client()  # HITL_TOKEN comes first, so the missing file is not read.
    monkeypatch.delenv("HITL_TOKEN")
    with pytest.raises(hitl.Refused, match=r"cannot read a token from .*token: No such file"):
        hitl.Client()
    file.write_text(f"export HITL_TOKEN={world.token}")
    with pytest.raises(hitl.Refused, match="a token and nothing else"):
        hitl.Client()
    file.write_bytes(f"\ufeff{world.token}\r\n".encode())
    async with hitl.AsyncClient() as client:
        assert (await client.create("Deploy?")).request["caller"] == "shop"
    assert "HITL_TOKEN_FILE" in child_environment()
    file.write_text(world.make_token("ana", person=ANA))
    assert "HITL_TOKEN_FILE" not in child_environment()


async def test_a_gate_waits_while_its_task_is_paused_and_does_not_run_once_it_is_aborted(world):
    ana = world.as_person(ANA)
    _, task = await world.http("POST", "/v1/tasks", json={"title": "Release"})

    @hitl.gate(task_id=task["id"])
    async def deploy():
        pytest.fail("it ran")

    calling, card = asyncio.create_task(deploy()), await world.next_card()
    await ana.steer(task["id"], "pause")
    await world.click(ANA, card, "Approve")
    while not await world.events(card.blocks[0]["block_id"].partition(":")[0], "claimed"):
        await asyncio.sleep(0.01)
    await ana.steer(task["id"], "abort")
    with pytest.raises(hitl.NotApproved, match="aborted"):
        await calling

"""Workflows on a real Temporal server, asking the real hitl server."""

import asyncio
import base64
import subprocess
import sys
import time
import uuid
from contextlib import AsyncExitStack

import pytest
from aiohttp.test_utils import TestServer
from temporalio.api.common.v1 import WorkflowExecution
from temporalio.api.enums.v1 import EventType
from temporalio.api.workflowservice.v1 import ResetStickyTaskQueueRequest, ResetWorkflowExecutionRequest
from temporalio.client import Client, WorkflowFailureError
from temporalio.exceptions import CancelledError
from temporalio.worker import Replayer, Worker

from devserver.environment import clean_environment
from devserver.ports import free_port
from examples import temporal_refund
from hitl import AsyncClient, Unreachable
from hitl.adapters.temporal import SIGNAL, HitlPlugin
from hitl.adapters.temporal_receiver import receiver
from tests.client.adapters.temporal_workflows import Asks, AsksAgainInItsNextRun
from tests.support.databases import program
from tests.support.world import ANA, BEN

pytestmark = [pytest.mark.xdist_group("temporal"), pytest.mark.end_to_end]
SECRET = "whsec_" + base64.b64encode(b"0123456789" * 3).decode()
WORKFLOWS = [Asks, AsksAgainInItsNextRun]
# So slow that only a signal can end the wait.
DEPLOY = {"title": "Deploy?", "poll": "1h"}
# A timer, and a workflow's next run, would each wait up to a second more.
QUICKLY = ['history.timerProcessorMaxTimeShift="10ms"', 'history.workflowIdReuseMinimalInterval="0s"']


@pytest.fixture(scope="module")
def temporal_address(tmp_path_factory):
    port, home = free_port(), tmp_path_factory.mktemp("temporal")
    # Neither the web UI nor the server may check for updates.
    command = [program("temporal"), "server", "start-dev", "--headless", "--ip", "127.0.0.1"]
    server = subprocess.Popen(
        [*command, "--port", str(port), *(f"--dynamic-config-value={each}" for each in QUICKLY)],
        env={"HOME": str(home), "TEMPORAL_VERSION_CHECK_DISABLED": "1", "GOGC": "400", "GOMAXPROCS": "1"},
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
    )
    with server:
        assert any(str(port).encode() in line for line in server.stdout), "Temporal did not start"
        yield f"127.0.0.1:{port}"
        server.kill()


class Rig:
    def __init__(self, world, client, stack):
        self.world, self.client, self.stack = world, client, stack
        self.queue = uuid.uuid4().hex

    async def start(self, webhook=True, worker=True, **policy):
        self.receiver = await self.stack.enter_async_context(TestServer(receiver(self.client, SECRET)))
        notify = {"webhook": str(self.receiver.make_url("/")), "secret_env": "HOOK", "events": ["ended"]}
        self.world.now = time.time()
        await self.world.start(**policy, **({"notify": [notify]} if webhook else {}))
        if worker:
            await self.work(self.queue, WORKFLOWS)

    async def work(self, queue, workflows, activities=()):
        plugins = [HitlPlugin(self.world.url, self.world.token)]
        await self.stack.enter_async_context(
            Worker(self.client, task_queue=queue, workflows=workflows, activities=activities, plugins=plugins)
        )

    async def run(self, *questions, workflow=Asks):
        return await self.client.start_workflow(
            workflow.run, list(questions), id=uuid.uuid4().hex, task_queue=self.queue
        )

    async def waiting(self, run, asks=1):
        """Until each ask has found its request open, and holds no worker. Their cards."""
        async with asyncio.timeout(30):
            while True:
                pending = (await run.describe()).raw_description.pending_activities
                idle = [each for each in pending if "waiting for people" in each.last_failure.message]
                if sum(each.attempt > 1 for each in idle) == asks:
                    await self.world.settle()
                    return self.world.cards()
                await asyncio.sleep(0.02)


@pytest.fixture
async def rig(world, temporal_address, monkeypatch):
    monkeypatch.setenv("HOOK", SECRET)
    async with AsyncExitStack() as stack:
        yield Rig(world, await Client.connect(temporal_address), stack)


def result(run):
    return asyncio.wait_for(run.result(), 30)


async def test_a_workflow_whose_worker_was_killed_mid_wait_resumes_by_webhook(world, rig, temporal_address):
    await rig.start(worker=False)
    reach = clean_environment(HITL_URL=world.url, HITL_TOKEN=world.token, TEMPORAL_ADDRESS=temporal_address)
    first = await asyncio.create_subprocess_exec(sys.executable, temporal_refund.__file__, env=reach)
    try:
        run = await rig.client.start_workflow("Refund", args=["42", 80], id="refund-42", task_queue="refunds")
        (card,) = await rig.waiting(run)
    finally:
        first.kill()
        await first.wait()
    # Temporal would keep the next task for the dead worker for ten seconds.
    await rig.client.workflow_service.reset_sticky_task_queue(
        ResetStickyTaskQueueRequest(namespace="default", execution=WorkflowExecution(workflow_id=run.id))
    )
    (request,) = await world.client.pending()
    await world.as_person(BEN).edit(request.id, {"amount": 60})
    await world.settle()
    await world.click(ANA, card, "Approve")
    await rig.work("refunds", [temporal_refund.Refund], [temporal_refund.pay])
    assert await result(run) == "Refunded 60 for order 42."
    assert (len(world.cards()), len(await world.events(request.id, "claimed"))) == (1, 1)
    assert request.request["workflow_id"] == "refund-42"


async def test_with_no_webhook_the_poll_finds_the_answer_and_adds_nothing_to_the_history(world, rig):
    await rig.start(webhook=False)
    run = await rig.run(DEPLOY | {"poll": 1})
    (card,) = await rig.waiting(run)
    await world.click(ANA, card, "Approve")
    (decision,) = await result(run)
    assert (bool(decision), decision.by) == (True, ANA)
    events = (await run.fetch_history()).events
    started = [each for each in events if each.event_type == EventType.EVENT_TYPE_ACTIVITY_TASK_STARTED]
    assert [each.activity_task_started_event_attributes.attempt > 1 for each in started] == [False, True]


async def test_several_asks_each_get_their_own_answer_and_forged_signals_approve_nothing(world, rig):
    await rig.start()
    run = await rig.run(DEPLOY, DEPLOY, DEPLOY | {"title": "Where?", "options": ["eu", "us"]})
    await rig.waiting(run, asks=3)
    where, yes, no = sorted(await world.client.pending(), key=lambda each: each.request["kind"] != "choice")
    for forged in ([yes.id], [no.id, no.id], [{"id": no.id, "status": "approved"}], []):
        await run.signal(SIGNAL, args=forged)
    await world.click(ANA, world.card_of(yes.id), "Approve")
    await world.answer(BEN, world.card_of(no.id), "Reject", "Not today")
    await world.as_person(ANA).decide(where.id, "us")

    got = {each.id: (bool(each), each.choice, each.comment) for each in await result(run)}
    assert got == {
        yes.id: (True, "approve", None),
        no.id: (False, "reject", "Not today"),
        where.id: (False, "us", None),
    }
    history = await run.fetch_history()
    assert not any(world.token.encode() in event.SerializeToString() for event in history.events)
    await Replayer(workflows=WORKFLOWS, plugins=[HitlPlugin()]).replay_workflow(history)


async def test_an_answer_that_comes_before_the_request_is_known_is_spent_by_one_ask_only(world, rig):
    await rig.start(enabled=False)
    decisions = await result(await rig.run(*[DEPLOY | {"key": "deploy:41"}] * 2))
    assert sorted((bool(each), each.status) for each in decisions) == [(False, "spent"), (True, "approved")]


async def test_a_claim_whose_answer_is_lost_still_counts_on_the_retry(world, rig, monkeypatch):
    claim, claims = AsyncClient.claim, []

    async def lose_the_first(client, id, nonce):
        claims.append(await claim(client, id, nonce))
        if len(claims) == 1:
            raise Unreachable("lost")
        return claims[-1]

    monkeypatch.setattr(AsyncClient, "claim", lose_the_first)
    await rig.start(enabled=False, webhook=False)
    (decision,) = await result(await rig.run(DEPLOY))
    assert (bool(decision), len(claims)) == (True, 2)


async def test_a_reset_to_the_middle_of_the_wait_cannot_spend_the_approval_again(world, rig):
    await rig.start()
    run = await rig.run(DEPLOY)
    (card,) = await rig.waiting(run)
    mid_wait = max(
        event.event_id
        for event in (await run.fetch_history()).events
        if event.event_type == EventType.EVENT_TYPE_WORKFLOW_TASK_COMPLETED
    )
    await world.click(ANA, card, "Approve")
    assert all(await result(run))
    reset = await rig.client.workflow_service.reset_workflow_execution(
        ResetWorkflowExecutionRequest(
            namespace=rig.client.namespace,
            workflow_execution=WorkflowExecution(workflow_id=run.id),
            workflow_task_finish_event_id=mid_wait,
            request_id=uuid.uuid4().hex,
        )
    )
    (again,) = await result(rig.client.get_workflow_handle_for(Asks.run, run.id, run_id=reset.run_id))
    assert (bool(again), again.status, len(world.cards())) == (False, "spent", 1)


async def test_a_key_carries_one_card_across_continue_as_new(world, rig):
    await rig.start()
    run = await rig.run(DEPLOY | {"key": "deploy:41"}, workflow=AsksAgainInItsNextRun)
    (card,) = await rig.waiting(run)
    await run.signal(AsksAgainInItsNextRun.move_on)
    while (await run.describe()).run_id == run.first_execution_run_id:
        await asyncio.sleep(0.02)
    await rig.waiting(run)
    await world.click(ANA, card, "Approve")
    assert (bool(await result(run)), len(world.cards())) == (True, 1)


async def test_cancelling_withdraws_requests_even_one_whose_id_is_not_yet_known(world, rig, monkeypatch):
    create, stalled = AsyncClient.create, asyncio.Event()

    async def stall_once(client, title, **fields):
        created = await create(client, title, **fields)
        if title == "Slow?" and not stalled.is_set():
            stalled.set()
            await asyncio.Event().wait()
        await asyncio.sleep(0.2 * (title == "Slow?"))  # Its withdrawal ends well after the others.
        return created

    monkeypatch.setattr(AsyncClient, "create", stall_once)
    await rig.start()
    run = await rig.run(DEPLOY, DEPLOY | {"key": "deploy:41"}, DEPLOY | {"title": "Slow?"})
    await rig.waiting(run, asks=2)
    await stalled.wait()
    await run.cancel()
    with pytest.raises(WorkflowFailureError) as failure:
        await result(run)
    assert isinstance(failure.value.cause, CancelledError)
    _, page = await world.http("GET", "/v1/requests?status=all")
    assert [each["status"] for each in page["items"]] == ["cancelled"] * 3
    await world.settle()
    assert not world.sql("SELECT 1 FROM outbox")  # A webhook for a closed workflow is not sent again.


async def test_an_approval_found_too_late_is_a_no_that_says_so(world, rig):
    await rig.start(webhook=False, valid_for="1m")
    run = await rig.run(DEPLOY)
    (card,) = await rig.waiting(run)
    (request,) = await world.client.pending()
    await world.click(ANA, card, "Approve")
    await world.advance(61)
    await run.signal(SIGNAL, request.id)
    (decision,) = await result(run)
    assert (bool(decision), decision.status) == (False, "lapsed")


async def test_a_server_that_is_away_past_the_timeout_is_a_no(world, rig, monkeypatch):
    monkeypatch.setattr("hitl.adapters.temporal_activities._PATIENCE_SECONDS", 0.1)
    await rig.start()
    await world.stop()
    (decision,) = await result(await rig.run(DEPLOY | {"timeout": 0.05}))
    assert (bool(decision), decision.status) == (False, "unreachable")


async def test_a_refused_request_fails_the_workflow_at_once_with_the_cause(world, rig):
    await rig.start()
    for fields, code, words in [
        ({"policy": "finance"}, "forbidden", "finance"),
        ({"detials": "x"}, "invalid", "did you mean 'details'"),
        ({"poll": "soon"}, "invalid", "poll:"),
        ({"metadata": {"temporal": 1}}, "invalid", "metadata:"),
        ({"details": "x" * 1_600_000}, "too_large", "limit in a Temporal workflow"),
    ]:
        with pytest.raises(WorkflowFailureError) as failure:
            await result(await rig.run(DEPLOY | fields))
        assert (failure.value.cause.type, words in failure.value.cause.message) == (code, True)


async def test_the_receiver_refuses_an_unsigned_webhook(world, rig):
    await rig.start(worker=False)
    event = {"type": "request.ended", "data": {"id": "req_1", "metadata": {}}}
    async with world.session.post(rig.receiver.make_url("/"), json=event) as response:
        assert response.status == 401

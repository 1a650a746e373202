"""Schemathesis is imported inside the tests, so that collecting the suite does not wait for it."""

import asyncio
import os

import pytest
from hypothesis import given, settings

from bot.api.app import build_api
from tests.support.world import ANA

# So that only one worker imports schemathesis.
pytestmark = pytest.mark.xdist_group("openapi")
# For each operation, of calls that fit the schema and of calls that break it.
EXAMPLES = int(os.environ.get("TEST_FUZZ_EXAMPLES", "4"))
FORM = {"properties": {"size": {"enum": ["S", 2]}}}


async def load(world):
    import schemathesis

    async with world.session.get(f"{world.url}/openapi.json") as response:
        schema = schemathesis.openapi.from_dict(await response.json())
    schema.config.update(base_url=world.url)
    # Every call gets its token from `send`, and the server ignores a query parameter that it does not know.
    schema.config.generation.update(with_security_parameters=False, allow_extra_parameters=False)
    return schema, {
        each.ok().definition.raw["operationId"]: each.ok() for each in schema.get_all_operations()
    }


def send(case, token):
    from schemathesis import checks

    # Rules that span fields, or that read the database, refuse some bodies that fit the schema.
    excluded = [checks.positive_data_acceptance, checks.ignored_auth]
    return case.call_and_validate(headers={"Authorization": f"Bearer {token}"}, excluded_checks=excluded)


async def test_the_document_is_valid_and_describes_every_routes_answer_to_a_good_call(world):
    await world.start()
    schema, operations = await load(world)
    schema.validate()
    ana, called = world.make_token("ana", person=ANA), set()

    async def call(name, id=None, token=world.token, /, **body):
        given = {"body": body, "media_type": "application/json"} if body else {}
        case = operations[name].Case(path_parameters=id and {"id": id}, **given)
        response = await asyncio.to_thread(send, case, token)
        assert response.status_code in (200, 201), response.text
        called.add(name)
        return name != "server_metrics" and response.json()

    links = {"Logs": "https://example.com"}
    asked = await call(
        "requests_create",
        title="Pay?",
        args={"n": 1},
        editable="n",
        links=links,
        timeout="1h",
        takes_questions=True,
    )
    await call("requests_ask_question", asked["id"], ana, text="Why?")
    await call("requests_answer_question", asked["id"], question=1, text="It is due.")
    await call("requests_edit", asked["id"], ana, args={"n": 2})
    await call("requests_reveal", asked["id"], ana, passwords=True)
    await call("requests_hand_over", asked["id"], ana, to="ben@example.com")
    await call("away_go_away", None, ana, duration="1d", stand_in="@ben")
    await call("away_list_absences", None, ana)
    await call("back_come_back", None, ana)
    await call("requests_withdraw_vote", asked["id"], ana)
    await call("requests_decide", asked["id"], ana, choice=1)
    for name, body in [("claim", {}), ("result", {"text": "Paid"}), ("get", {}), ("events", {})]:
        await call(f"requests_{name}", asked["id"], **body)
    action = {"tool": "pay", "args": {"n": 1}}
    asked = await call("requests_create", title="Pay?", **action)
    await call("requests_decide", asked["id"], ana, choice=1)
    await call("requests_redeem", asked["id"], world.make_token("bank", redeems=("default",)), **action)
    await call("requests_create", title="Which?", options=["A", {"label": "B", "pros": "quick"}], key=None)
    await call("requests_cancel", (await call("requests_create", title="Size?", schema=FORM))["id"])
    for risk in ("low", "high"):
        await call("checks_check", title="Drop?", facts={"risk": risk})
    task = await call("tasks_start", title="Fix", limits={"max_iterations": 1, "max_duration": "1h"})
    await call("checkpoints_restore", task["last_checkpoint"], ana)
    await call("tasks_steer", task["id"], ana, action="feedback", text="Go on")
    await call("tasks_checkpoint", task["id"], name="half")
    for name in ("get", "poll", "report", "heartbeat", "checkpoints", "events"):
        await call(f"tasks_{name}", task["id"])
    for name in ("requests_list", "tasks_running", "server_alive", "server_ready", "server_openapi"):
        await call(name)
    await call("tasks_finish", task["id"])
    await call("tools_denied_tools", tools=["pay"])
    await call("server_metrics")
    file = {"query": {"name": "a.log"}, "body": b"ok", "media_type": "application/octet-stream"}
    upload = await asyncio.to_thread(send, operations["attachments_upload"].Case(**file), world.token)
    asked = await call("requests_create", title="Ship?", attachments=[upload.json()["id"]])
    download = operations["requests_download"].Case(path_parameters={"id": asked["id"], "number": 1})
    assert (await asyncio.to_thread(send, download, world.token)).text == "ok"
    called |= {"attachments_upload", "requests_download"}
    assert called == operations.keys()
    app = build_api(world.server.services, None, None, None, [])
    served = {(route.method, route.resource.canonical) for route in app.router.routes()}
    described = {(each.method.upper(), each.path) for each in operations.values()}
    assert {each for each in served if each[0] != "HEAD"} == described - {("GET", "/metrics")}


async def test_generated_calls_get_described_answers_and_what_the_schema_forbids_is_refused(
    world, monkeypatch
):
    from schemathesis import GenerationMode

    monkeypatch.setattr("bot.api.middleware.MAX_WAIT", 0)
    await world.start()
    _, operations = await load(world)
    ana = world.make_token("ana", person=ANA)
    tokens = dict.fromkeys(("decide", "edit", "steer", "restore", "hand", "go", "come"), ana)
    tokens["redeem"] = world.make_token("bank", redeems=("default",))
    _, task = await world.http("POST", "/v1/tasks", json={"title": "Fix"})
    request, _ = await world.ask(args={"n": 1}, editable="n")
    ids = {"requests": request, "tasks": task["id"], "checkpoints": task["last_checkpoint"]}

    def fuzz(name, operation, mode):
        known = {"path_parameters": {"id": ids[name.split("_")[0]]}} if "{id}" in operation.path else {}

        @settings(max_examples=EXAMPLES)
        @given(operation.as_strategy(generation_mode=mode, **known))
        def run(case):
            send(case, tokens.get(name.split("_")[1], world.token))

        run()

    # What ends the request or the task comes last.
    for name in sorted(operations, key=lambda name: name.endswith(("decide", "cancel", "finish", "steer"))):
        for mode in GenerationMode if operations[name].method == "post" or name == "requests_list" else ():
            await asyncio.to_thread(fuzz, name, operations[name], mode)

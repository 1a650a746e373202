import asyncio
import json
import logging
import os

import pytest
from slack_sdk.errors import SlackApiError

from bot.api.requests.schemas import AskBody
from bot.observability import logs
from bot.slack.client.web_api import SlackError
from engine.errors import Refusal
from hitl.shared.constants import Code
from tests.support.world import ANA, finish

PRIVATE = "zebra"
ID = "req_0123456789abcdef"


@pytest.mark.end_to_end
async def test_a_servers_log_tells_each_requests_story_and_holds_no_token_or_payload(world, host):
    host.configure()
    server = await host.serve(**host.slack_settings)
    world.url = host.url
    body = dict.fromkeys(("title", "details", "key", "workflow_id"), PRIVATE) | {"args": {PRIVATE: PRIVATE}}
    id = (await world.http("POST", "/v1/requests", json=body))[1]["id"]
    ana, decision = world.make_token("ana", person=ANA), {"choice": "reject", "comment": PRIVATE}
    with world.failing():
        assert (await world.http("POST", f"/v1/requests/{id}/decision", ana, json=decision))[0] == 500
    assert (await world.http("POST", f"/v1/requests/{id}/decision", ana, json=decision))[0] == 200
    reader, writer = await asyncio.open_connection("127.0.0.1", host.port)
    writer.write(f"GET /{PRIVATE} HTTP/1.1\r\nAuthorization Bearer {PRIVATE} {ana}\r\n\r\n".encode())
    assert b" 400 " in await reader.readline()
    writer.close()
    server.terminate()
    log = (await finish(server)).err

    assert [word for word in (PRIVATE, ana, world.token, *host.slack_settings.values()) if word in log] == []
    lines = [json.loads(line) for line in log.splitlines()]
    # The courier may have met the full disk too.
    story = [line for line in lines if line["logger"] in ("bot.observability.logs", "bot.api.middleware")]
    created, failed, ended = story
    assert {line["request_id"] for line in story} == {id}
    assert (created["caller"], created["policy"], created["level"]) == ("shop", "default", "info")
    assert ("53100" if world.on_postgres else "SQLITE_CONSTRAINT_TRIGGER") in failed["error"]
    assert "storage/db/store.py" in failed["error"]
    assert (ended["status"], ended["by"]) == ("rejected", ANA)
    assert any(line["logger"] == "aiohttp.server" for line in lines)


def line(message, *args, error=None, logger="bot.any", as_json=True):
    record = logging.LogRecord(
        logger, logging.ERROR, "any.py", 1, message, args, error and (None, error, None)
    )
    return logs.Formatter(as_json).format(record)


@pytest.mark.parametrize("as_json", [True, False])
async def test_no_exception_brings_its_input_into_the_log(world, as_json):
    def raised(call, *args):
        with pytest.raises(Exception, match=PRIVATE) as caught:
            call(*args)
        return caught.value

    errors = [
        raised(AskBody.model_validate, {"title": [PRIVATE]}),
        raised(open, f"/{PRIVATE}/x"),
        raised(int, PRIVATE),
        SlackApiError("failed", {"message": {"text": PRIVATE}}),
        Refusal(Code.INVALID, PRIVATE),
    ]
    if world.on_postgres:
        errors.append(raised(world.sql, "INSERT INTO marks VALUES (?, 1), (?, 1)", PRIVATE, PRIVATE))
    for error in errors:
        outer = ExceptionGroup(PRIVATE, [RuntimeError(PRIVATE)])
        outer.exceptions[0].__cause__ = error
        for written in (
            line("it failed", error=outer, as_json=as_json),
            line("it failed (%s)", error, as_json=as_json),
            line(
                f"Failed to run listener (error: {error})", error=error, logger="slack_bolt", as_json=as_json
            ),
        ):
            assert PRIVATE not in written
            assert type(error).__name__ in written


def test_a_librarys_message_is_kept_masked_up_to_where_it_quotes():
    said = f"Can't connect with xapp-1234567890abc: HTTP 407 (body: {{'text': '{PRIVATE}'}})"
    written = line(said, logger="slack_sdk", as_json=False)
    assert written.endswith("Can't connect with [masked]: HTTP 407 (body: … (any.py:1)")


def test_our_own_words_stay_masked_and_on_one_line():
    failure = SlackError("chat.update", "cant_update_message")
    written = line("%s: %s (%s)", ID, "xoxb-1234567890abc\nINFO forged", failure, as_json=False)
    assert written.endswith(f"Z ERROR {ID}: [masked]\\nINFO forged (chat.update: cant_update_message)")
    assert json.loads(line("for %s", ID.replace("req", "task")))["task_id"] == ID.replace("req", "task")


async def test_a_reader_that_stalls_costs_lines_and_never_holds_up_the_server(monkeypatch):
    monkeypatch.setattr(logs, "_MAX_UNWRITTEN", 10)
    source, sink = os.pipe()
    writer = logs.Writer(sink)
    for _ in range(100):
        writer.handle(logging.makeLogRecord({"msg": "x" * 100_000}))
    with os.fdopen(source) as pipe:
        reading = asyncio.create_task(asyncio.to_thread(pipe.readlines))
        while not writer._lines.empty():
            await asyncio.sleep(0.005)
        writer.handle(logging.makeLogRecord({"msg": "last"}))
        await asyncio.to_thread(writer.close)
        os.close(sink)
        *lines, last = await reading
    dropped = sum(int(each.split()[0]) for each in lines if "dropped" in each)
    assert (dropped + sum(each.startswith("x") for each in lines), dropped > 0, last) == (100, True, "last\n")

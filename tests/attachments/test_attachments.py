import asyncio
import hashlib
import random

import aiohttp
import pytest

import hitl
import hitl.testing
from bot.services.attachments import uploads
from hitl._http.uploads import FileBody
from storage.backup import copying
from tests.bot.web.visitor import signed_in
from tests.support.audit import DAY
from tests.support.grants import GRANTS, allow_similar, refund, source_of
from tests.support.world import ANA, CAL, ESCALATE, LEE, finish

TOKEN = "ghp_" + "a1B2" * 9
PNG = b"\x89PNG\r\n\x1a\n" + random.Random(1).randbytes(300_000)
SHOT, LOG = ("shot.png", PNG), ("build.log", f"using {TOKEN}\n".encode())
SILENCE = {"after": "1h", "action": "approve"}
COMPLETE = "files.completeUploadExternal"


def files_under(world, card):
    return [
        (file["name"], world.slack.file_content(file["id"]))
        for message in world.under(card)
        for file in message.files
    ]


def stored(world):
    return [world.sql(f"SELECT count(*) FROM {table}")[0][0] for table in ("uploads", "upload_chunks")]


async def upload(world, name, data, token=None):
    return await world.http("POST", "/v1/attachments", token, params={"name": name}, data=data)


async def stalling():
    yield PNG
    await asyncio.Event().wait()


async def download(world, id, number, token=None):
    headers = {"Authorization": f"Bearer {token or world.token}"}
    async with world.session.get(
        f"{world.url}/v1/requests/{id}/attachments/{number}", headers=headers
    ) as got:
        return got.status, got.headers, await got.read()


async def test_files_reach_the_thread_the_api_the_dashboard_and_the_audit_log_masked(world):
    await world.start()
    page = ("<!channel><b>.html", b"<script>alert(1)</script>")
    id, card = await world.ask(attachments=[SHOT, LOG, page, ("empty.log", b"")])
    masked = b"using [masked]\n"
    assert files_under(world, card) == [SHOT, ("build.log", masked), ("__channel__b_.html.txt", page[1])]
    hashes = [hashlib.sha256(each).hexdigest() for each in (PNG, masked, page[1], b"")]
    assert f"shot.png (PNG image, 293 KiB, SHA-256 {hashes[0][:12]})" in card.visible_text
    assert "empty.log (empty)" in card.visible_text and "channel" not in str(card.pings)
    assert (card.updates, await world.status(id)) == (0, "pending")
    assert (await world.events(id, "created"))[0]["attachment_hashes"] == hashes
    listed = (await world.as_person(ANA).get(id)).request["attachments"]
    assert [each["sha256"] for each in listed] == hashes and "sent_sha256" not in listed[1]

    _, headers, data = await download(world, id, 1)
    assert (data, headers["Content-Type"]) == (PNG, "image/png")
    _, headers, data = await download(world, id, 3)
    assert (headers["Content-Type"], headers["X-Content-Type-Options"]) == (
        "text/plain; charset=utf-8",
        "nosniff",
    )
    assert headers["Content-Disposition"].startswith('attachment; filename="__channel__b_.html.txt"')
    assert headers["Content-Security-Policy"].startswith("sandbox")
    assert [(await download(world, id, number))[0] for number in (0, 4, 5, "x")] == [404, 200, 404, 404]

    ana, cal = await signed_in(world, ANA), await signed_in(world, CAL)
    await ana.go(f"/requests/{id}")
    assert f'<img src="/dashboard/requests/{id}/attachments/1"' in ana.text and "<b>.html" not in ana.text
    assert (await ana.go(f"/requests/{id}/attachments/2"), ana.text) == (200, masked.decode())
    assert await cal.go(f"/requests/{id}/attachments/2") == 404


async def test_an_upload_is_of_use_only_to_the_token_that_made_it(world):
    await world.start()
    other, redeemer = world.make_token("other"), world.make_token("bank", redeems=("default",))
    _, mine = await upload(world, *SHOT)
    body = {"title": "Deploy?", "attachments": [mine["id"]]}
    status, refused = await world.http("POST", "/v1/requests", other, json=body)
    assert (status, "has no upload" in refused["error"]["message"]) == (422, True)
    assert (await upload(world, *SHOT, other))[1]["id"] != mine["id"]
    id = (await world.http("POST", "/v1/requests", json=body))[1]["id"]
    assert [(await download(world, id, 1, token))[0] for token in (other, redeemer)] == [404, 403]
    for token in (redeemer, world.make_token("ana", person=ANA)):
        assert (await upload(world, *LOG, token))[0] == 403


async def test_a_key_and_an_exact_grant_cover_only_the_same_files_and_slack_gets_none_unasked(world):
    await world.start(grants=GRANTS)
    other = ("build.log", LOG[1].replace(b"a1", b"a2"))
    first = await world.client.create("Deploy?", key="k", attachments=[LOG])
    assert (await world.client.create("Deploy?", key="k", attachments=[LOG])).id == first.id
    assert stored(world) == [1, 1]
    with pytest.raises(hitl.Refused, match="with other content"):
        await world.client.create("Deploy?", key="k", attachments=[other])

    await allow_similar(world, refund(5, attachments=[LOG]))
    sent = len(world.calls(COMPLETE))
    assert (await source_of(world, refund(5, attachments=[LOG]))).startswith("grant:")
    await world.settle()
    assert len(world.calls(COMPLETE)) == sent
    assert await source_of(world, refund(5, attachments=[other])) is None
    assert await source_of(world, refund(5)) is None


async def test_uploads_that_are_cut_off_or_never_used_are_bounded_and_removed(world, monkeypatch):
    await world.start()
    sending = asyncio.create_task(upload(world, "shot.png", stalling()))
    await world.slack.until(lambda: stored(world) == [1, 2])
    sending.cancel()
    await world.slack.until(lambda: stored(world) == [0, 0])

    await world.ask(attachments=[LOG])
    monkeypatch.setattr(uploads, "MAX_UNUSED_BYTES", 400_000)
    assert [(await upload(world, name, PNG))[0] for name in "ab"] == [200, 413]
    world.tick_unnoticed(301)
    assert ((await upload(world, "b", PNG))[0], stored(world)) == (200, [2, 4])
    world.tick_unnoticed(uploads.UNUSED_SECONDS + 1)
    await world.server.audit_maintenance.do_what_is_due()
    assert stored(world) == [1, 1]


async def test_bad_files_are_refused_with_the_cause_and_a_growing_log_is_not(world, monkeypatch):
    await world.start()
    log, large = world.folder / "build.log", world.folder / "large.log"
    with large.open("wb") as file:
        file.truncate(20 * 2**20 + 1)
    for attachments, cause in (
        ([log], "cannot read .*No such file"),
        ([world.folder], "is a folder"),
        ([large], "over the limit of 20 MiB"),
        ([LOG] * 11, "the limit is 10"),
        (str(log), "give a list"),
        ([("a.zip", b"PK\3\4" + bytes(99))], "is not text"),
    ):
        with pytest.raises(hitl.Refused, match=cause):
            await world.client.create("Deploy?", attachments=attachments)
    assert stored(world) == [0, 0]

    hashed, changes = FileBody.sha256, [b"one", b"one\ntwo\n"]
    monkeypatch.setattr(FileBody, "sha256", lambda body: (hashed(body), log.write_bytes(changes.pop()))[0])
    log.write_bytes(b"one\n")
    assert files_under(world, (await world.ask(attachments=[log]))[1]) == [("build.log", b"one\n")]
    with pytest.raises(hitl.Refused, match="changed as it was sent"):
        await world.client.create("Deploy?", attachments=[log])


async def test_the_sdk_sends_a_file_again_after_the_server_has_failed(world):
    await world.start()
    world.expects_errors = True
    with world.failing("INSERT ON upload_chunks"):
        gave_up = await world.client_for(world.token, patience=0.05).ask("Deploy?", attachments=[SHOT])
    assert (bool(gave_up), world.cards(), stored(world)) == (False, [], [0, 0])

    with hitl.Client(world.url, world.token) as client:
        send, lost = client._send, [hitl._http.retry.HttpResponse(0, b"lost")]
        client._send = lambda call: (answer := send(call)) and (lost.pop() if lost else answer)
        await asyncio.to_thread(client.create, "Deploy?", attachments=[SHOT])
    assert files_under(world, await world.next_card()) == [SHOT]
    assert stored(world) == [1, 3]


async def test_failures_in_slack_hold_up_no_card_and_post_nothing_twice(world):
    await world.start()
    world.slack.fail("files.getUploadURLExternal", status=429, retry_after=1)
    world.slack.fail("upload_url", status=503)
    world.slack.fail(COMPLETE, "drop", after_effect=True)
    id, card = await world.ask(attachments=[SHOT])
    assert (await world.ask("Another"))[1] and not files_under(world, card)
    await world.advance(1)
    await world.restart(down_for=10)
    assert files_under(world, card) == [SHOT]
    assert len(world.calls(COMPLETE)) == len(await world.events(id, "files_shared")) == 1


async def test_silence_approves_only_evidence_that_people_could_read_whole(world):
    await world.start(timeout=SILENCE, escalate=ESCALATE)
    seen, _ = await world.ask(attachments=[LOG])
    guessed, _ = await world.ask(attachments=[("run.sh", b"export API_KEY=abc123")])
    world.slack.fail(COMPLETE, "service_unavailable")
    late, card = await world.ask(attachments=[SHOT])
    await world.advance(1900)
    assert files_under(world, card) == files_under(world, world.card_of(late, world.slack.dms(LEE))) == [SHOT]
    await world.advance(1700)
    assert [await world.status(id) for id in (seen, guessed, late)] == ["approved", "paused", "paused"]


async def test_without_the_scope_the_card_links_to_the_dashboard_and_silence_does_not_approve(world):
    world.slack.scopes.remove("files:write")
    await world.start(timeout=SILENCE)
    id, card = await world.ask(attachments=[SHOT])
    assert "could not be put in Slack" in card.visible_text and "automatically" not in card.visible_text
    assert f"{world.url}/dashboard/requests/{id}" in card.links
    await world.advance(3600)
    assert await world.status(id) == "paused"
    assert "missing_scope" in world.slack.violations.pop()


async def test_a_backup_holds_the_files_retention_erases_them_and_an_altered_one_is_not_served(world):
    await world.start(config={"audit": {"keep_payloads": "30d"}})
    old, _ = await world.ask(attachments=[("zebra.png", PNG), LOG])
    await world.client.cancel(old)
    kept, _ = await world.ask(attachments=[LOG])
    await asyncio.to_thread(copying.back_up, world.database_url, backup := world.folder / "backup.db")
    assert PNG[200_000:200_050] in backup.read_bytes()

    await world.settle()
    world.tick_unnoticed(31 * DAY)
    await world.server.audit_maintenance.do_what_is_due()
    assert stored(world) == [1, 1]
    assert [(await download(world, id, 1))[0] for id in (old, kept)] == [404, 200]
    created = (await world.events(old, "created"))[0]
    assert (created["attachments"], len(created["attachment_hashes"])) == (None, 2)

    world.sql("UPDATE upload_chunks SET data = ?", b"using [fakery]\n")
    with pytest.raises(aiohttp.ClientError):
        await download(world, kept, 1)


async def test_the_most_files_with_the_longest_names_fit_a_card_and_too_many_bytes_are_refused(
    world, monkeypatch
):
    await world.start()
    files = [(f"{number}" + '"\u200b' * 49, LOG[1]) for number in range(10)]
    _, card = await world.ask("Deploy? " * 30, details="log\n" * 900, args={"n": 1}, attachments=files)
    assert len(files_under(world, card)) == 10 and "follow in the thread" in card.visible_text
    assert world.calls("chat.postMessage")[-1].error is None

    monkeypatch.setattr("hitl.shared.attachments.MAX_REQUEST_BYTES", 400_000)
    body = {"title": "Deploy?", "attachments": [(await upload(world, *SHOT))[1]["id"]] * 2}
    assert (await world.http("POST", "/v1/requests", json=body))[0] == 413


async def test_one_token_s_stalled_uploads_keep_no_other_token_waiting(world, monkeypatch):
    await world.start()
    monkeypatch.setattr("bot.api.attachments._MAX_QUEUE_SECONDS", 0.05)
    stalled = [asyncio.create_task(upload(world, "shot.png", stalling())) for _ in range(4)]
    await world.slack.until(lambda: stored(world) == [4, 8])
    assert [(await upload(world, *LOG, token))[0] for token in (None, world.make_token("other"))] == [
        503,
        200,
    ]
    for each in stalled:
        each.cancel()
    await world.slack.until(lambda: stored(world) == [1, 1])


async def test_hitl_run_attaches_files(world):
    await world.start()
    (world.folder / "shot.png").write_bytes(PNG)
    running = await world.spawn("run", "--no-bind", "-", "--attach", "shot.png", "--", "true")
    card = await world.next_card()
    assert files_under(world, card) == [SHOT]
    await world.click(ANA, card, "Approve")
    assert (await finish(running)).code == 0


def test_the_scripted_people_see_the_files():
    with hitl.testing.people() as people:
        people.approve()
        decision = hitl.ask("Deploy?", attachments=[SHOT])
    assert decision.request["attachments"][0]["sha256"] == hashlib.sha256(PNG).hexdigest()
    assert people.asked[0]["attachments"] == [SHOT]

import logging

import pytest

from storage import tokens
from tests.bot.web.visitor import Visitor, link_for, signed_in
from tests.support.world import ANA, BEN, CAL


@pytest.mark.only_on("postgresql")
async def test_a_link_a_session_and_a_form_hold_on_either_replica(world):
    await world.start()
    id, _ = await world.ask()
    link, ana = (await link_for(world, ANA)).partition("/dashboard")[2], Visitor(world)
    async with world.replica() as other:
        await ana.go(link)
        ana.url = other.url
        assert await ana.go("/login", press="1") == 200
        ana.url = world.url
        assert (await ana.go(link), await ana.go(f"/requests/{id}")) == (401, 200)
        ana.url = other.url
        assert await ana.go(f"/requests/{id}", choice="approve") == 200
        kept = dict(ana.cookies)
        await ana.go("/logout", press="1")
    ana.url, ana.cookies = world.url, kept
    await ana.go()
    assert (ana.path, await world.status(id)) == ("/login?next=/dashboard", "approved")


async def test_behind_https_every_cookie_is_secure_and_bound_to_the_host(world):
    await world.start(settings={"hitl_public_url": "https://hitl.example"})
    assert (await link_for(world, ANA)).startswith("https://hitl.example/dashboard/login?code=")
    ana = await signed_in(world, ANA)
    assert await ana.go("/logout", {"Origin": "https://hitl.example"}, press="1") == 200
    assert sorted(ana.set_cookies) == [f"__Host-hitl_{name}" for name in ("done", "entry", "next", "session")]
    for cookie in ana.set_cookies.values():
        assert (cookie["secure"], cookie["httponly"], cookie["path"], cookie["domain"]) == (
            True,
            True,
            "/",
            "",
        )


async def test_a_revoked_token_and_a_deactivated_account_end_their_sessions(world):
    await world.start()
    path = f"/requests/{(await world.ask())[0]}"
    ana, ben = await signed_in(world, ANA), await signed_in(world, BEN)
    with world.database.session(writes=True) as session:
        tokens.revoke(session, ANA.lower(), world.now)
    world.slack.users[BEN].deleted = True
    world.tick_unnoticed(600)
    for visitor in (ana, ben):
        assert await visitor.go(path, choice="approve") == 401
        assert await visitor.go("", {"X-Hitl-Poll": "1"}) == 401
    await ben.go()
    assert await ben.go("/login", token=world.make_token("again", person=BEN)) == 401
    assert "deactivated" in ben.words


async def test_whoever_leaves_a_group_loses_what_it_gave_them(world):
    release = world.slack.add_group("S0REL", "release", members=[ANA, BEN])
    compliance = world.slack.add_group("S0AUD", "compliance", members=[CAL])
    await world.start(approvers=["@release"], config={"auditors": ["@compliance"]})
    id, _ = await world.ask("Refund")
    await world.client.cancel((await world.ask())[0])
    ben, cal = await signed_in(world, BEN), await signed_in(world, CAL)

    async def seen_by(visitor):
        pages = {"?view=open": "Refund", "/audit": "Refund", "/audit.csv": "Refund", "/charts": "Cancelled"}
        return {await visitor.go(path) == 200 and word in visitor.text for path, word in pages.items()}

    assert await seen_by(ben) == await seen_by(cal) == {True}
    await ben.go(f"/requests/{id}")
    release.members.remove(BEN)
    compliance.members.remove(CAL)
    await world.advance(120)
    assert await ben.go(f"/requests/{id}", choice="approve") == 404
    assert await seen_by(ben) == await seen_by(cal) == {False}
    assert await world.status(id) == "pending"


async def test_a_failure_keeps_the_words_and_logs_the_route_and_not_the_path(world, caplog):
    await world.start()
    id, _ = await world.ask()
    ana = await signed_in(world, ANA)
    with world.failing():
        assert await ana.go(f"/requests/{id}", choice="reject", filled="1", field0="my words") == 500
    assert "my words" in ana.words
    errors = [each.getMessage() for each in caplog.records if each.levelno >= logging.ERROR]
    assert errors == ["POST /dashboard/requests/{id} failed"]
    world.expects_errors = True

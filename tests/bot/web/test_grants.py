from tests.bot.web.visitor import signed_in
from tests.support.grants import GRANTS, bash, grant_of, refund, source_of
from tests.support.world import ANA, BEN, CAL


async def test_a_grant_is_given_once_listed_and_revoked_on_the_dashboard(world):
    await world.start(grants=GRANTS)
    ana, ben, cal = [await signed_in(world, person) for person in (ANA, BEN, CAL)]
    id, _ = await world.ask(**bash("pytest -x", workflow_id="<b>run</b>"))
    page = f"/requests/{id}"
    await ana.go(page)
    await ana.go(page, similar="1")
    assert 'value="exact" checked' in ana.text and 'value="3600" selected' in ana.text
    form = dict(ana.hidden)
    for scope, duration in (
        ("none", "3600"),
        ("all", "3600"),
        ("tool", "28801"),
        ("tool", "nan"),
        ("tool", ""),
    ):
        assert await ana.go(page, **form, scope=scope, duration=duration) >= 400
    assert await world.status(id) == "pending"
    for _ in range(2):
        assert await ana.go(page, **form, scope="prefix", duration="900") == 200
    assert len(await world.events(id, "grant_given")) == 1
    assert await ana.go(page, **form, scope="tool", duration="900") == 409

    again = bash("pytest -q", workflow_id="<b>run</b>")
    await cal.go("/grants")
    assert "No grant" in cal.words and await cal.go(f"{page}/revoke", go="") == 404
    assert await source_of(world, again) == grant_of(id)
    await ben.go("/grants")
    assert "commands that start with pytest" in ben.words and "<b>run" not in ben.text
    for _ in range(2):
        assert await ben.go(f"{page}/revoke", go="") == 200
    assert "Grant revoked by" in ben.words and await source_of(world, again) is None


async def test_what_is_masked_is_shown_before_a_grant_counts(world):
    await world.start(grants=GRANTS)
    ana = await signed_in(world, ANA)
    id, _ = await world.ask(**bash("mysql -phunter2hunter2 -e 'select 1'"))
    page, choice = f"/requests/{id}", {"choice": "approve", "scope": "exact", "duration": "3600"}
    await ana.go(f"{page}?similar=1")
    assert "Approve and allow" not in ana.words and await ana.go(page, **choice) >= 400
    await ana.go(page, reveal="similar")
    assert "hunter2" in ana.words and "Approve and allow" in ana.words
    assert await ana.go(page, **choice) == 200


async def test_the_reject_form_can_refuse_similar_actions(world):
    await world.start(grants=GRANTS)
    ana = await signed_in(world, ANA)
    id, _ = await world.ask(**refund(5))
    await ana.go(f"/requests/{id}?choice=reject")
    assert 'value="none" checked' in ana.text
    assert await ana.go(f"/requests/{id}", field0="No refunds.", scope="tool") == 200
    assert await source_of(world, refund(6)) == grant_of(id)

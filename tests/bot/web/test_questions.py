from tests.bot.web.visitor import signed_in
from tests.support.world import ANA, BEN


async def test_a_page_asks_shows_the_answer_as_text_and_approves_only_after_showing_it(world):
    await world.start()
    id, _ = await world.ask(takes_questions=True)
    ana, ben, path = await signed_in(world, ANA), await signed_in(world, BEN), f"/requests/{id}"
    await ben.go(path)
    await ana.go(path)
    assert await ana.go(f"{path}/questions", field_question="why" * 400) == 422
    assert "why" * 400 in ana.text
    for _ in range(2):
        assert await ana.go(f"{path}/questions", field_question="Why 80?") == 200
    assert len(await world.events(id, "question_asked")) == 1
    await world.client.answer(id, 1, "<b>It is due.</b>")
    await ana.go()
    assert "Read it all to approve" in ana.words

    assert await ben.go(path, choice="approve") == 409
    assert "Why 80?" in ben.words
    assert "&lt;b&gt;It is due." in ben.text
    assert await ben.go(path, choice="approve") == 200
    assert await world.status(id) == "approved"

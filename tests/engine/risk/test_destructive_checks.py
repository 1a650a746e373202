async def test_a_command_that_destroys_or_cannot_be_read_asks_and_mere_words_pass(world):
    await world.start()
    forced, computed = "git push origin main \\\n --force", "$TOOL --all"
    ordinary = ["git commit -m 'drop table users'", "psql -c 'select 1'"]
    assert (await world.client.check("Go on?", facts={"commands": ordinary})).status == "passed"
    body = {"title": "Go on?", "facts": {"commands": [forced, *ordinary, computed]}}
    await world.http("POST", "/v1/checks", json=body)
    card = await world.next_card()
    assert f"--force, {computed}" in card.visible_text.partition("Trigger: Destructive: git push")[2]

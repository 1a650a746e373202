"""Query parameters that a call does not take."""


async def test_every_call_refuses_an_unknown_parameter_by_name(world):
    await world.start()
    id, _ = await world.ask()
    paths = (await world.http("GET", "/openapi.json"))[1]["paths"]
    calls = [(method, path) for path in paths if path.startswith("/v1/") for method in paths[path]]
    assert len(calls) > 20
    for method, path in calls:
        address = path.replace("{id}", id).replace("{number}", "1")
        token = world.make_token("payments", redeems=("default",)) if path.endswith("/redeem") else None
        status, answer = await world.http(method, address + "?key=x", token)
        assert (status, "unknown query parameter 'key'" in answer["error"]["message"]) == (422, True), path
    assert await world.status(id) == "pending"

    for query, words in (
        ("?stauts=all", "did you mean 'status'?"),
        ("?status=open&status=approved", "status: is in the query twice"),
        (f"/{id}/events?wait=5", "this call takes none"),
    ):
        assert words in (await world.http("GET", f"/v1/requests{query}"))[1]["error"]["message"]
    assert (await world.http("GET", "/healthz?from=monitor"))[0] == 200

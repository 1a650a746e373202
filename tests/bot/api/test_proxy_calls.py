"""What the API offers a proxy: joining a request, claiming while asking, and the always denied tools."""

from tests.support.world import ANA

RULES = [
    {"name": "reads", "tool": "read", "then": "allow"},
    {"name": "no-drop", "tool": "drop_*", "then": "deny"},
    {"name": "no-large", "tool": "pay", "when": "args.amount > 5", "then": "deny"},
    {"name": "trial", "tool": "mail", "then": "deny", "log_only": True},
    {"name": "some", "tool": "wipe_some", "when": "args.all", "then": "ask", "policy": "strict"},
    {"name": "all", "tool": "wipe_all", "then": "ask", "policy": "strict"},
]
STRICT = {"approvers": [ANA], "rules": [{"name": "no-wipe", "tool": "wipe_*", "then": "deny"}]}


async def ask(world, **fields):
    body = {"title": "Run?", "tool": "write", "workflow_id": "run", **fields}
    return await world.http("POST", "/v1/requests", json=body)


async def test_an_allowed_request_is_claimed_by_the_call_that_makes_it_and_only_for_its_nonce(world):
    await world.start(rules=RULES, policies={"strict": STRICT})
    _, first = await ask(world, tool="read", key="k", claim_nonce="mine")
    assert first["approval"] == "spent"
    assert [each["type"] for each in await world.events(first["id"])][-1] == "claimed"
    assert await ask(world, tool="read", key="k", claim_nonce="mine") == (200, first)
    status, refused = await ask(world, tool="read", key="k", claim_nonce="another")
    assert (status, refused["error"]["code"]) == (409, "spent")
    assert (await ask(world, claim_nonce="mine"))[1]["claimed_at"] is None


async def test_a_request_is_joined_until_its_approval_is_spent_and_only_with_the_same_content(world):
    await world.start()
    _, first = await ask(world, join=True)
    assert await ask(world, join=True) == (200, first)
    await world.as_person(ANA).decide(first["id"], "approve")
    _, approved = await ask(world, join=True, claim_nonce="mine")
    assert (approved["id"], approved["approval"]) == (first["id"], "usable")
    assert (await ask(world, join=True, details="Other"))[0] == 201
    assert await world.client.claim(first["id"])
    assert (await ask(world, join=True))[0] == 201
    assert (await ask(world, join=True, workflow_id=None))[0] == 422


async def test_only_tools_that_no_arguments_could_save_are_named_and_only_to_a_token_of_the_policy(world):
    await world.start(rules=RULES, policies={"strict": STRICT})
    tools = ["read", "DROP_table", "pay", "mail", "wipe_some", "wipe_all", "other"]

    async def denied(token=None, **body):
        return await world.http("POST", "/v1/tools/denied", token, json={"tools": tools, **body})

    assert await denied() == (200, {"denied": ["DROP_table", "wipe_all"]})
    assert (await denied(policy="strict"))[0] == 403
    assert (await denied(world.make_token("ana", person=ANA)))[0] == 403

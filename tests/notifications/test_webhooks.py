from standardwebhooks import Webhook

from tests.notifications.receivers import SECRET
from tests.world import ANA

TOKEN = "ghp_" + "a1" * 18


async def test_a_webhook_is_signed_and_carries_the_metadata_whole(world, receiver):
    await world.start(notify=[receiver.hook("ended")])
    metadata = {"run": "é/1", "token": TOKEN, "n": [2**70, None]}
    id, card = await world.ask(f"Use {TOKEN}?", metadata=metadata, args={"private": "not sent"})
    await world.click(ANA, card, "Approve")

    (call,) = receiver.calls
    event = Webhook(SECRET).verify(call.body, call.headers)
    assert event == call.event
    assert (event["type"], event["timestamp"][:19]) == ("request.ended", "2027-01-15T08:00:00")
    expected = {
        **{"id": id, "status": "approved", "choice": "approve", "policy": "default", "caller": "shop"},
        **{"title": "Use [masked]?", "metadata": metadata, "decided_by": {"type": "user", "id": ANA}},
    }
    assert {name: event["data"][name] for name in expected} == expected
    assert call.headers["Content-Type"] == "application/json"
    assert b"not sent" not in call.body

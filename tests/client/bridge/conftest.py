import pytest

from tests.client.bridge.helpers import Desk


@pytest.fixture
async def desk(world):
    await world.start(timeout={"after": "10m", "action": "reject"}, valid_for="2m")
    desk = Desk(world)
    yield desk
    desk.client.close()

import pytest

from tests.bot.notifications.receivers import SECRET, Receiver


@pytest.fixture
async def receiver(monkeypatch):
    monkeypatch.setenv("HOOK_SECRET", SECRET)
    async with Receiver() as receiver:
        yield receiver

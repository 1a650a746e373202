"""The Events API's outer payload, and `app_home_opened`."""

from itertools import count

from bot.sandbox.errors_and_limits import Json, without_none
from bot.sandbox.state.directory import APP_ID, BOT_USER_ID, TEAM_ID
from bot.sandbox.state.records import Ack
from bot.sandbox.state.workspace import Workspace
from bot.sandbox.transport.delivery import Delivery


class Events:
    def __init__(self, workspace: Workspace, delivery: Delivery) -> None:
        self._workspace = workspace
        self._delivery = delivery
        self._numbers = count(1)

    async def open_home(self, user_id: str) -> Ack:
        """Open the Home tab, and wait for the first delivery attempt. People from outside have none."""
        user = self._workspace.active_user(user_id)
        if user.external:
            return Ack(ok=False)
        home = self._workspace.home(user.id)
        event = without_none(
            type="app_home_opened",
            user=user.id,
            channel=self._workspace.directory.open_dm(user).id,
            tab="home",
            view=home.as_json() if home else None,
            event_ts=self._workspace.timeline.next_ts(),
        )
        return await self._delivery.with_retries(self.wrap(event))

    def wrap(self, event: Json) -> Json:
        return {
            "type": "event_callback",
            "team_id": TEAM_ID,
            "api_app_id": APP_ID,
            "event_id": f"Ev{next(self._numbers):08d}",
            "event_time": int(self._workspace.now()),
            "authorizations": [
                {
                    "enterprise_id": self._workspace.directory.enterprise_id,
                    "team_id": TEAM_ID,
                    "user_id": BOT_USER_ID,
                    "is_bot": True,
                    "is_enterprise_install": False,
                }
            ],
            "event": event,
        }

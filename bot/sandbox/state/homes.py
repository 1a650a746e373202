"""Each person's Home tab."""

from bot.sandbox.errors_and_limits import Json
from bot.sandbox.state.directory import Directory
from bot.sandbox.state.records import View


class Homes:
    def __init__(self, directory: Directory) -> None:
        self._directory = directory
        self._by_user: dict[str, View] = {}

    def of(self, user_id: str) -> View | None:
        return self._by_user.get(user_id)

    def publish(self, user_id: str, view: Json) -> View:
        if home := self.of(user_id):
            home.replace(view)
        else:
            view_id = f"VH{len(self._by_user) + 1:07d}"
            home = self._by_user[user_id] = View(view_id, user_id, view, view_id, None, self._directory)
        return home

"""Slack's events about groups, channels and people, passed on to every replica.

An event gives nobody a right. It suspends one until Slack has been asked, so order and repeats do not matter.
"""

from bot.slack.client.web_api import Json
from bot.slack.directory.rosters import Directory
from storage.db.store import Store

# A message goes on with an id, a colon and the details.
_LIST, _PERSON = "list:", "person:"
_EVERYBODY = "*"
# A message between replicas holds 8,000 bytes.
_MAX_NAMED = 200


class DirectoryEvents:
    def __init__(self, directory: Directory, store: Store) -> None:
        self._directory = directory
        self._store = store

    async def on_event(self, event: Json) -> None:
        """Raises if the other replicas could not be told, so that Slack sends it again."""
        if news := self._news_in(event):
            self.on_news(news)
            await self._store.announce(news)

    def on_news(self, news: str | None) -> None:
        """None means that messages from other replicas were missed."""
        lists, accounts = self._directory.lists, self._directory.accounts
        if news is None:
            lists.mark_changed()
            accounts.doubt_everybody()
        elif news.startswith(_PERSON):
            accounts.doubt(*news.removeprefix(_PERSON).split(":"))
        elif news.startswith(_LIST):
            id, left = news.removeprefix(_LIST).split(":")
            lists.doubt(id, None if left == _EVERYBODY else list(filter(None, left.split(","))))
        else:
            return
        self._directory.wake()

    def _news_in(self, event: Json) -> str | None:
        lists = self._directory.lists
        match event["type"]:
            case "user_change":
                fingerprint = self._directory.accounts.news_in(event["user"])
                return fingerprint and f"{_PERSON}{event['user']['id']}:{fingerprint}"
            case "subteam_updated":
                group = event["subteam"]
                is_same = lists.handle_is(group["id"], f"@{group.get('handle', '').lower()}")
                id, left = group["id"], [] if is_same and not group.get("date_delete") else [_EVERYBODY]
            case "subteam_members_changed":
                id, left = event["subteam_id"], event.get("removed_users") or []
                if len(left) > _MAX_NAMED or len(left) < int(event.get("removed_users_count") or 0):
                    left = [_EVERYBODY]
            case _:
                id, left = event["channel"], [event["user"]] if event["type"] == "member_left_channel" else []
        return f"{_LIST}{id}:{','.join(left)}" if lists.is_about(id) else None

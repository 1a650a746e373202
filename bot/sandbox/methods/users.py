"""The users.* and usergroups.* methods."""

from operator import attrgetter

from bot.sandbox.errors_and_limits import Json, Refusal
from bot.sandbox.state.directory import TEAM_ID
from bot.sandbox.state.workspace import Workspace
from bot.sandbox.transport.arguments import Arguments


class Users:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace

    def info(self, args: Arguments) -> Json:
        user = self._workspace.users.get(args.required("user"))
        if user is None:
            raise Refusal("user_not_found")
        return {"user": self._workspace.describe(user)}

    def list_all(self, args: Arguments) -> Json:
        colleagues = [user for _, user in sorted(self._workspace.users.items()) if user.team_id == TEAM_ID]
        page, pagination = args.page(colleagues, attrgetter("id"), limit=self._workspace.page_size)
        return {"members": [self._workspace.describe(user) for user in page], **pagination}

    def lookup_by_email(self, args: Arguments) -> Json:
        email = args.required("email").lower()
        for user in self._workspace.users.values():
            if (user.email or "").lower() == email and not user.deleted and user.team_id == TEAM_ID:
                return {"user": self._workspace.describe(user)}
        raise Refusal("users_not_found")

    def list_groups(self, args: Arguments) -> Json:
        groups = [
            group.as_json() | ({"users": sorted(group.members)} if args.flag("include_users") else {})
            for group in self._workspace.groups.values()
            if args.flag("include_disabled") or not group.disabled
        ]
        return {"usergroups": groups}

    def list_group_members(self, args: Arguments) -> Json:
        group = self._workspace.groups.get(args.required("usergroup"))
        if group is None or (group.disabled and not args.flag("include_disabled")):
            raise Refusal("no_such_subteam")
        return {"users": sorted(group.members)}

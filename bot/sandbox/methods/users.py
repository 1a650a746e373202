"""The users.* and usergroups.* methods."""

from operator import attrgetter

from bot.sandbox.errors_and_limits import Json, Refusal, without_none
from bot.sandbox.state.directory import TEAM_ID, User
from bot.sandbox.state.workspace import Workspace
from bot.sandbox.transport.arguments import Arguments


class Users:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace

    def info(self, args: Arguments) -> Json:
        user = self._workspace.users.get(args.required("user"))
        if user is None:
            raise Refusal("user_not_found")
        return {"user": self._describe(user)}

    def list_all(self, args: Arguments) -> Json:
        colleagues = [user for _, user in sorted(self._workspace.users.items()) if user.team_id == TEAM_ID]
        page, pagination = args.page(colleagues, attrgetter("id"), limit=self._workspace.page_size)
        return {"members": [self._describe(user) for user in page], **pagination}

    def lookup_by_email(self, args: Arguments) -> Json:
        email = args.required("email").lower()
        for user in self._workspace.users.values():
            if (user.email or "").lower() == email and not user.deleted and user.team_id == TEAM_ID:
                return {"user": self._describe(user)}
        raise Refusal("users_not_found")

    def list_groups(self, args: Arguments) -> Json:
        groups = [
            without_none(
                id=group.id,
                team_id=TEAM_ID,
                is_usergroup=True,
                name=group.handle,
                handle=group.handle,
                date_delete=0,
                user_count=len(group.members),
                users=sorted(group.members) if args.flag("include_users") else None,
            )
            for group in self._workspace.groups.values()
        ]
        return {"usergroups": groups}

    def list_group_members(self, args: Arguments) -> Json:
        group = self._workspace.groups.get(args.required("usergroup"))
        if group is None:
            raise Refusal("no_such_subteam")
        return {"users": sorted(group.members)}

    def _describe(self, user: User) -> Json:
        described = user.as_json(with_email="users:read.email" in self._workspace.scopes)
        enterprise_id = self._workspace.directory.enterprise_id
        if enterprise_id and not user.external:
            described["enterprise_user"] = {
                "id": user.id,
                "enterprise_id": enterprise_id,
                "teams": [user.team_id],
            }
        return described

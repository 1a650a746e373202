"""The Web API methods that the stand-in knows, with the scope and the rate limit of each."""

from collections.abc import Callable
from dataclasses import dataclass

from bot.sandbox.errors_and_limits import Json, without_none
from bot.sandbox.methods.chat import Chat
from bot.sandbox.methods.conversations import Conversations
from bot.sandbox.methods.files import Files
from bot.sandbox.methods.users import Users
from bot.sandbox.methods.validation import validate
from bot.sandbox.methods.views import Views
from bot.sandbox.state.directory import BOT_ID, BOT_NAME, BOT_USER_ID, TEAM_ID
from bot.sandbox.state.workspace import Workspace
from bot.sandbox.transport.arguments import Arguments
from bot.sandbox.transport.publisher import Publisher
from bot.sandbox.transport.sockets import Sockets
from bot.sandbox.transport.throttle import SEVERAL_HUNDRED, TIER_2, TIER_3, TIER_4


@dataclass(frozen=True)
class Method:
    run: Callable[[Arguments], Json]
    per_minute: int
    scope: str | None = None
    """Left out where it depends on the kind of conversation, and the method checks for itself."""
    takes_app_token: bool = False
    needs_token: bool = True


def method_table(
    workspace: Workspace, publisher: Publisher, sockets: Sockets, files: Files
) -> dict[str, Method]:
    chat, views = Chat(workspace, publisher), Views(workspace)
    conversations, users = Conversations(workspace), Users(workspace)

    def identify(_: Arguments) -> Json:
        names = {"url": workspace.url, "team": "Sandbox", "user": BOT_NAME}
        return {
            **names,
            "team_id": TEAM_ID,
            "user_id": BOT_USER_ID,
            "bot_id": BOT_ID,
            "is_enterprise_install": False,
            **without_none(enterprise_id=workspace.directory.enterprise_id),
        }

    return {
        "auth.test": Method(identify, SEVERAL_HUNDRED),
        "apps.connections.open": Method(lambda _: {"url": sockets.issue_url()}, TIER_3, takes_app_token=True),
        "blocks.validate": Method(validate, TIER_3, needs_token=False),
        "chat.postMessage": Method(chat.post_message, SEVERAL_HUNDRED, "chat:write"),
        "chat.update": Method(chat.update, TIER_3, "chat:write"),
        "chat.postEphemeral": Method(chat.post_ephemeral, TIER_4, "chat:write"),
        "chat.getPermalink": Method(chat.get_permalink, SEVERAL_HUNDRED),
        "files.getUploadURLExternal": Method(files.get_upload_url, TIER_4, "files:write"),
        "files.completeUploadExternal": Method(files.complete_upload, TIER_4, "files:write"),
        "views.open": Method(views.open, TIER_4),
        "views.push": Method(views.push, TIER_4),
        "views.update": Method(views.update, TIER_4),
        "views.publish": Method(views.publish, TIER_4),
        "conversations.open": Method(conversations.open, TIER_3, "im:write"),
        "conversations.history": Method(conversations.history, TIER_3),
        "conversations.replies": Method(conversations.replies, TIER_3),
        "conversations.info": Method(conversations.info, TIER_3),
        "conversations.list": Method(conversations.list_all, TIER_2),
        "conversations.members": Method(conversations.members, TIER_4),
        "users.conversations": Method(conversations.list_joined, TIER_3),
        "users.info": Method(users.info, TIER_4, "users:read"),
        "users.list": Method(users.list_all, TIER_2, "users:read"),
        "users.lookupByEmail": Method(users.lookup_by_email, TIER_3, "users:read.email"),
        "usergroups.list": Method(users.list_groups, TIER_2, "usergroups:read"),
        "usergroups.users.list": Method(users.list_group_members, TIER_2, "usergroups:read"),
    }

"""The Slack app's manifest. deploy/slack-manifest.json is `hitl manifest`'s output."""

import json
from typing import Any
from urllib.parse import quote

COMMAND = "/hitl"
EVENTS_PATH = "/slack/events"
SCOPES = {
    "channels:history": "read replies under cards in public channels",
    "channels:read": "find a public channel by name, and its members",
    "chat:write": "post and update cards",
    "commands": "answer /hitl",
    "files:write": "put attachments in a card's thread",
    "groups:history": "read replies under cards in private channels",
    "groups:read": "find a private channel by name, and its members",
    "im:history": "read replies under cards in DMs",
    "im:write": "send cards by DM",
    "usergroups:read": "find the members of a user group",
    "users:read": "tell members from guests, bots and outside users",
    "users:read.email": "find people by email",
}
# An app from before this scope was needed goes on working.
OPTIONAL_SCOPE = "files:write"
# They make a change of people take effect at once. They need no scope of their own.
DIRECTORY_EVENTS = (
    "member_joined_channel",
    "member_left_channel",
    "subteam_members_changed",
    "subteam_updated",
    "user_change",
)


def manifest(public_url: str | None = None) -> dict[str, Any]:
    """For Socket Mode, or for signed HTTP when given the server's public address."""
    url = public_url.rstrip("/") + EVENTS_PATH if public_url else None
    request_url = {"request_url": url} if url else {}
    command = {
        "command": COMMAND,
        "description": "See and decide what waits for you",
        "usage_hint": "pending | history | show ID | tasks | grants | pause TASK | login | help",
        "should_escape": False,
    }
    return {
        "display_information": {"name": "hitl", "description": "Agents and scripts ask you before they act."},
        "features": {
            "bot_user": {"display_name": "hitl", "always_online": True},
            "app_home": {
                "home_tab_enabled": True,
                "messages_tab_enabled": True,
                "messages_tab_read_only_enabled": False,
            },
            "slash_commands": [command | ({"url": url} if url else {})],
        },
        "oauth_config": {"scopes": {"bot": list(SCOPES)}},
        "settings": {
            "socket_mode_enabled": url is None,
            "interactivity": {"is_enabled": True, **request_url},
            "event_subscriptions": {
                "bot_events": [
                    "app_home_opened",
                    "message.channels",
                    "message.groups",
                    "message.im",
                    *DIRECTORY_EVENTS,
                ],
                **request_url,
            },
        },
    }


def create_link(public_url: str | None = None) -> str:
    compact = json.dumps(manifest(public_url), separators=(",", ":"))
    return "https://api.slack.com/apps?new_app=1&manifest_json=" + quote(compact, safe="")

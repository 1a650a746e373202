"""Looks up the channel or user that an argument names, with Slack's errors for what the bot cannot see."""

from bot.sandbox.errors_and_limits import Refusal
from bot.sandbox.state.directory import Channel
from bot.sandbox.state.workspace import Workspace


def visible_channel(workspace: Workspace, channel_id: str) -> Channel:
    channel = workspace.channels.get(channel_id)
    if channel is None or (channel.private and not channel.bot_is_member):
        raise Refusal("channel_not_found")
    return channel


def dm_with(workspace: Workspace, user_id: str) -> Channel:
    user = workspace.users.get(user_id)
    if user is None:
        raise Refusal("user_not_found")
    if user.deleted:
        raise Refusal("user_disabled")
    if user.bot:
        raise Refusal("cannot_dm_bot")
    return workspace.directory.open_dm(user)

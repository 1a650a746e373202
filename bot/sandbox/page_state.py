"""Everything that one person can see, as JSON for the browser page."""

from operator import attrgetter
from typing import Any

from bot.sandbox.errors_and_limits import Json
from bot.sandbox.state.directory import BOT_NAME, Channel, Directory, User
from bot.sandbox.state.records import Message, View
from bot.sandbox.state.workspace import Workspace
from bot.sandbox.validation import mrkdwn, visible_text


def people(workspace: Workspace) -> dict[str, User]:
    """The people whom a visitor to the page may act as."""
    return {user.id: user for user in workspace.users.values() if not user.bot and not user.deleted}


def channels_of(workspace: Workspace, user: User) -> dict[str, Channel]:
    sees_public = not user.guest and not user.external
    channels = {
        channel.id: channel
        for channel in workspace.channels.values()
        if not channel.dm_with and (user.id in channel.members or (sees_public and not channel.private))
    }
    # The DM is listed before it exists: looking at the page must not open it.
    return {**channels, user.dm_id: Channel(user.dm_id, BOT_NAME, dm_with=user.id)}


def snapshot(workspace: Workspace, user: User, *, bot_connected: bool) -> Json:
    modal, home = workspace.modal(user.id), workspace.home(user.id)
    return {
        "me": user.id,
        "people": [{"id": each.id, "label": _label(each)} for each in people(workspace).values()],
        "users": {each.id: {"name": each.name, "bot": each.bot} for each in workspace.users.values()},
        "groups": {group.id: group.handle for group in workspace.groups.values()},
        "channels": [_channel(workspace, user, channel) for channel in channels_of(workspace, user).values()],
        "modal": _view(workspace.on_screen(modal)) if modal else None,
        "home": _view(workspace.on_screen(home)) if home else None,
        "has_home": not user.external,
        "command": workspace.command_name,
        "connected": bot_connected,
        "shortcut": workspace.shortcut and workspace.shortcut[0],
        "guide": workspace.guide,
        "output": list(workspace.output),
    }


def _label(user: User) -> str:
    if user.external:
        return f"{user.name} (external)"
    return f"{user.name} (guest)" if user.guest else user.name


def _channel(workspace: Workspace, user: User, channel: Channel) -> Json:
    ephemerals = [each for each in workspace.ephemerals(user.id) if each.channel == channel.id]
    messages = sorted(workspace.messages(channel.id) + ephemerals, key=attrgetter("ts"))
    return {
        "id": channel.id,
        "name": channel.name,
        "kind": channel.kind,
        "archived": channel.archived,
        "members": sorted(channel.members),
        "messages": [_message(workspace.on_screen(message)) for message in messages],
    }


def _message(message: Message) -> Json:
    blocks = message.blocks or [{"type": "rich_text", "block_id": "text", "elements": message.text_parts()}]
    return {
        "channel": message.channel,
        "ts": message.ts,
        "user": message.user,
        "thread_ts": message.thread_ts,
        "broadcast": message.broadcast,
        "ephemeral": message.only_for is not None,
        "edited": message.edited_ts is not None and message.only_for is None,
        "tombstone": message.is_tombstone,
        "typed": mrkdwn.as_typed(message.text, message.directory),
        "attachments": [_attachment(each, message.directory) for each in message.attachments],
        "updates": message.updates,
        "files": list(map(_file, message.files)),
        "blocks": _with_parsed_markup(blocks, message.directory),
    }


def _file(file: Json) -> Json:
    path = f"/files/{file['id']}" if "url_private" in file else None
    return {"name": file.get("name", file["id"]), "path": path, "is_image": "thumb_360" in file}


def _attachment(attachment: Json, directory: Directory) -> Json:
    if attachment.get("is_share"):
        parts = mrkdwn.parse(attachment["text"], directory, mrkdwn.VERBATIM)
        return {"author": attachment["author_name"], "parts": parts}

    def text_of(cell: Json) -> str:
        return str(
            cell.get("text") or visible_text.words(visible_text.paragraphs([cell], directory), directory)
        )

    return {"rows": [[text_of(cell) for cell in row] for row in attachment["blocks"][0]["rows"]]}


def _view(view: View) -> Json:
    counts = {"updates": view.updates, "submissions": view.submissions}
    return {**_with_parsed_markup(view.view, view.directory), **counts, "id": view.id, "errors": view.errors}


def _with_parsed_markup(node: Any, directory: Directory) -> Any:
    """Give each mrkdwn object its `parts`, so that the page needs no parser of its own."""
    if isinstance(node, list):
        return [_with_parsed_markup(child, directory) for child in node]
    if not isinstance(node, dict):
        return node
    if node.get("type") == "mrkdwn":
        return {**node, "parts": mrkdwn.parse_object(node, directory)}
    return {key: _with_parsed_markup(child, directory) for key, child in node.items()}

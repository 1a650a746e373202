"""The three steps of an upload: asking for a URL, sending the bytes there, and completing it."""

import secrets
from dataclasses import dataclass

from aiohttp import web

from bot.sandbox.errors_and_limits import Json, Refusal, Violation
from bot.sandbox.methods.lookup import visible_channel
from bot.sandbox.state.directory import BOT_USER_ID
from bot.sandbox.state.records import Content
from bot.sandbox.state.workspace import Workspace
from bot.sandbox.transport.arguments import Arguments
from bot.sandbox.transport.publisher import Publisher

_IMAGES = {
    "png": "image/png",
    "jpg": "image/jpeg",
    "jpeg": "image/jpeg",
    "gif": "image/gif",
    "webp": "image/webp",
}


@dataclass
class _Upload:
    name: str
    length: int
    data: bytes | None = None
    completed: bool = False

    @property
    def image_type(self) -> str | None:
        return _IMAGES.get(self.name.rpartition(".")[2].lower())


class Files:
    def __init__(self, workspace: Workspace, publisher: Publisher) -> None:
        self._workspace = workspace
        self._publisher = publisher
        self._uploads: dict[str, _Upload] = {}

    def get_upload_url(self, args: Arguments) -> Json:
        name, length = args.required("filename"), str(args.values.get("length", ""))
        if not length.isdecimal() or int(length) < 1:
            raise Violation("invalid_arguments", ["length must be at least 1"])
        id = f"F{secrets.token_hex(8).upper()}"
        self._uploads[id] = _Upload(name, int(length))
        return {"file_id": id, "upload_url": f"{self._workspace.url}upload/{id}"}

    def receive(self, id: str, data: bytes, has_token: bool) -> Json:
        upload = self._uploads.get(id)
        if has_token:
            raise Violation("token_sent_to_upload_url")
        if upload is None or upload.completed or len(data) != upload.length:
            raise Violation("invalid_upload")
        upload.data = data
        return {}

    def complete_upload(self, args: Arguments) -> Json:
        ids = [each["id"] for each in args.structure("files", "invalid_arguments") or ()]
        uploads = [self._uploads.get(id) for id in ids]
        if not uploads or any(each is None or each.data is None or each.completed for each in uploads):
            raise Violation("file_not_found")
        channel_id = args.optional("channel_id")
        channel = visible_channel(self._workspace, channel_id) if channel_id else None
        if channel and (channel.archived or not channel.bot_is_member):
            raise Refusal("is_archived" if channel.archived else "not_in_channel")
        for id in ids:
            self._uploads[id].completed = True
        if channel:
            comment = Content(args.optional("initial_comment") or "", [])
            files = list(map(self._describe, ids))
            self._publisher.post(channel.id, BOT_USER_ID, comment, args.optional("thread_ts"), files=files)
        return {"files": [{"id": id, "title": self._uploads[id].name} for id in ids]}

    def content_of(self, id: str) -> bytes | None:
        return self._uploads[id].data if id in self._uploads else None

    async def serve(self, request: web.Request) -> web.Response:
        upload = self._uploads.get(request.match_info["id"])
        if upload is None or not upload.completed:
            raise web.HTTPNotFound
        other_type = "application/pdf" if upload.name.endswith(".pdf") else "text/plain; charset=utf-8"
        headers = {"Content-Type": upload.image_type or other_type, "X-Content-Type-Options": "nosniff"}
        return web.Response(body=upload.data, headers=headers)

    def _describe(self, id: str) -> Json:
        upload, url = self._uploads[id], f"{self._workspace.url}files/{id}"
        file = {
            "id": id,
            "name": upload.name,
            "title": upload.name,
            "size": upload.length,
            "url_private": url,
        }
        return file | {"thumb_360": url} if upload.image_type else file

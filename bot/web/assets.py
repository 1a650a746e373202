"""The style sheet, the scripts and the icon. Each URL has a hash of the file, so browsers may cache it."""

import hashlib
from functools import cache
from pathlib import Path

from aiohttp import web

_TYPES = {
    "style.css": "text/css",
    "clicks.js": "text/javascript",
    "live.js": "text/javascript",
    "icon.svg": "image/svg+xml",
}


@cache
def _asset(name: str) -> tuple[bytes, str]:
    body = (Path(__file__).with_name("static") / name).read_bytes()
    return body, hashlib.sha256(body).hexdigest()[:12]


def asset_url(name: str) -> str:
    return f"/dashboard/static/{name}?v={_asset(name)[1]}"


async def serve_asset(http_request: web.Request) -> web.Response:
    if (name := http_request.match_info["name"]) not in _TYPES:
        raise web.HTTPNotFound
    body, version = _asset(name)
    # During an upgrade an old replica may be asked for a newer file. Its answer must not be cached.
    keep = "max-age=31536000, immutable" if http_request.query.get("v") == version else "no-store"
    return web.Response(
        body=body, content_type=_TYPES[name], charset="utf-8", headers={"Cache-Control": keep}
    )

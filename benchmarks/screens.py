"""Opens App Home and the dashboard as a person would."""

import re
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager

import aiohttp

from benchmarks.rig import APPROVER, Rig


async def home_opened(rig: Rig) -> None:
    def published() -> int:
        home = rig.slack.home(APPROVER)
        return home.updates + 1 if home else 0

    before = published()
    await rig.slack.open_home(APPROVER)
    await rig.slack.until(lambda: published() > before, 60)


@asynccontextmanager
async def as_the_approver(rig: Rig) -> AsyncIterator[Callable[..., Awaitable[str]]]:
    """Signs in to the dashboard, and yields a function that fetches a page, or posts a form to it."""
    jar = aiohttp.CookieJar(unsafe=True)  # Otherwise it ignores cookies from an IP address.
    async with aiohttp.ClientSession(rig.url, cookie_jar=jar, raise_for_status=True) as browser:

        async def fetch(path: str, **form: str) -> str:
            method, address = "POST" if form else "GET", f"/dashboard{path}"
            async with browser.request(method, address, data=form or None, allow_redirects=False) as page:
                if page.status != (303 if form else 200):
                    raise RuntimeError(f"{path} answered {page.status}")
                return await page.text()

        (csrf, *_) = re.findall(r'name="csrf" value="([^"]+)"', await fetch("/login"))
        (await browser.post("/dashboard/login", data={"csrf": csrf, "token": rig.person_token})).close()
        yield fetch


async def allow_similar(fetch: Callable[..., Awaitable[str]], id: str) -> bool:
    """Grants the command's prefix, or else the exact action. False if the page offers neither."""
    page = await fetch(f"/requests/{id}?similar=1")
    scopes = re.findall(r'name="scope" value="(exact|prefix)"', page)
    if scopes:
        hidden = dict(re.findall(r'type="hidden" name="(\w+)" value="([^"]*)"', page))
        await fetch(f"/requests/{id}", **hidden, scope=scopes[-1], duration="3600")
    return bool(scopes)

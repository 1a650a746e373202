"""Using the dashboard over plain HTTP."""

import html
import re


class Visitor:
    """A browser with no script, which sends back the hidden fields of the last page."""

    def __init__(self, world):
        self.world, self.cookies, self.hidden = world, {}, {}
        self.url, self.set_cookies = world.url, {}

    async def go(self, path="", headers=(), **form):
        sent = {"Cookie": "; ".join(map("=".join, self.cookies.items())), **dict(headers)}
        method, data = ("POST", self.hidden | form) if form else ("GET", None)
        url = f"{self.url}/dashboard{path}"
        async with self.world.session.request(
            method, url, headers=sent, data=data, allow_redirects=False
        ) as got:
            self.set_cookies |= got.cookies
            self.cookies |= {name: each.value for name, each in got.cookies.items()}
            if got.status == 303:
                self.path = got.headers["Location"].removeprefix("/dashboard")
                return await self.go(self.path)
            self.text = await got.text()
        if hidden := re.findall(r'type="hidden" name="(\w+)" value="([^"]*)"', self.text):
            self.hidden = {name: html.unescape(value) for name, value in hidden}
        return got.status

    @property
    def words(self):
        return " ".join(html.unescape(re.sub(r"<[^>]+>", " ", self.text)).split())

    @property
    def listed(self):
        return re.findall(r'<article [^>]*\bid="(req_\w+)"', self.text)


async def signed_in(world, person, **options):
    visitor = Visitor(world)
    await visitor.go()
    assert await visitor.go("/login", token=world.make_token(person.lower(), person=person, **options)) == 200
    return visitor


async def link_for(world, person):
    return (await world.command(person, "login")).blocks[1]["elements"][0]["url"]


async def end_pauses(page):
    """As if the person had taken a moment to read the page, after which its buttons work."""
    await page.wait_for_load_state()
    await page.evaluate("document.getAnimations().forEach((pause) => pause.finish())")

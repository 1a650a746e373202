"""What is on people's screens, which may lag behind what Slack has stored."""

from collections.abc import Callable
from copy import copy
from typing import TypeVar, cast

from bot.sandbox.state.records import Message, View

Surface = TypeVar("Surface", bound=Message | View)


class Screens:
    def __init__(self, now: Callable[[], float]) -> None:
        self._now = now
        # For each message or view, its earlier versions, oldest first, and until when each is shown.
        self._replaced: dict[str, list[tuple[float, Message | View]]] = {}

    def hold(self, surface: Message | View, seconds: float) -> None:
        """Keep the current version on screen for `seconds`. Call this just before changing the surface."""
        key, now = _key(surface), self._now()
        earlier = self._replaced.pop(key, [])
        if seconds > 0:
            still_shown = [(until, version) for until, version in earlier if until > now]
            self._replaced[key] = [*still_shown, (now + seconds, copy(surface))]

    def showing(self, surface: Surface) -> Surface:
        for until, version in self._replaced.get(_key(surface), ()):
            if until > self._now():
                return cast(Surface, version)
        return surface


def _key(surface: Message | View) -> str:
    return surface.id if isinstance(surface, View) else surface.ts

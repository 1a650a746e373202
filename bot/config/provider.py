"""The one holder of the current config."""

from collections.abc import Callable

from engine.config.root import Config


class ConfigProvider:
    """Read `current` at each use and keep no copy, because it is replaced whole."""

    def __init__(self, config: Config) -> None:
        self._current = config
        self._subscribers: list[Callable[[Config], None]] = []

    @property
    def current(self) -> Config:
        return self._current

    def subscribe(self, subscriber: Callable[[Config], None]) -> None:
        """For state that is derived from the config. It is called now, and with each later config."""
        self._subscribers.append(subscriber)
        subscriber(self._current)

    def replace(self, config: Config) -> None:
        self._current = config
        for subscriber in self._subscribers:
            subscriber(config)

"""The one holder of the current config."""

from collections.abc import Callable

from engine.config.root import Config


class ConfigProvider:
    """Read `current` at each use and keep no copy, because it is replaced whole."""

    def __init__(self, config: Config) -> None:
        self._current = config
        self._is_outdated = False
        self._subscribers: list[Callable[[Config], None]] = []

    @property
    def current(self) -> Config:
        return self._current

    def subscribe(self, subscriber: Callable[[Config], None]) -> None:
        """For state that is derived from the config. It is called now, and with each later config."""
        self._subscribers.append(subscriber)
        subscriber(self._current)

    def mark_outdated(self) -> None:
        """The other servers have taken a config that this one cannot read."""
        self._is_outdated = True

    def problem(self) -> str | None:
        return "this server missed a change of config; run `hitl reload`" if self._is_outdated else None

    def replace(self, config: Config) -> None:
        self._current, self._is_outdated = config, False
        for subscriber in self._subscribers:
            subscriber(config)

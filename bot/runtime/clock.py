"""The clock is passed in, so that tests can move it."""

from collections.abc import Callable

# It gives seconds since the epoch.
Clock = Callable[[], float]

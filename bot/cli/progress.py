"""A count on the terminal, which appears only if the work takes a while."""

import sys
import time

import click

from hitl.cli.output import CLEAR_LINE

_EVERY_SECONDS = 0.5


class Progress:
    def __init__(self, label: str, is_wanted: bool = True) -> None:
        self.count = 0
        self._label = label
        self._is_wanted = is_wanted and sys.stderr.isatty()
        self._next_at = time.monotonic() + _EVERY_SECONDS

    def add(self, count: int) -> None:
        self.count += count
        self.show(f"{self.count:,}")

    def show(self, how_far: str) -> None:
        if self._is_wanted and time.monotonic() >= self._next_at:
            self._next_at = time.monotonic() + _EVERY_SECONDS
            click.echo(f"\r{self._label}: {how_far}", nl=False, err=True)

    def clear(self) -> None:
        if self._is_wanted:
            click.echo(CLEAR_LINE, nl=False, err=True)

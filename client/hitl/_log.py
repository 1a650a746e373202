"""The SDK's logger."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from logging import Logger


def logger() -> "Logger":
    # Few calls log anything, and the hook starts for every tool call.
    import logging

    return logging.getLogger("hitl")

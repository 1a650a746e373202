"""Progress for one call of a host's: first the proxy's while people decide, then the upstream's."""

from mcp.shared.dispatcher import ProgressFnT


class Progress:
    """MCP requires the numbers to rise, so the upstream's are raised by those that came before."""

    def __init__(self, send: ProgressFnT) -> None:
        self._send = send
        self._offset = 0

    async def waiting(self, message: str) -> None:
        await self._send(self._offset, None, message)
        self._offset += 1

    async def from_upstream(self, progress: float, total: float | None, message: str | None) -> None:
        await self._send(progress + self._offset, None if total is None else total + self._offset, message)
